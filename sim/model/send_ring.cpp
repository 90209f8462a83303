#include "sim/model/send_ring.hpp"

#include <fmt/core.h>

namespace belfry::sim {

SendRing::Mistake SendRing::take_doorbell() {
  if (Mistake mistake = RingReader::take_doorbell()) return mistake;
  if (audit_ == nullptr) return std::nullopt;
  const std::uint32_t* dbrec = pair().dbrec;
  const Audit::Epochs with_doorbell = audit_->published_by(pair().doorbell, pair().nic_scope);
  if (const auto writer = audit_->unpublished(dbrec, sizeof *dbrec, with_doorbell)) {
    return fmt::format("its doorbell was rung before {} had published the record", *writer);
  }
  // A NIC may fetch as soon as the record is stored, so that is what must publish the WQEs.
  published_ = audit_->published_by(dbrec, pair().nic_scope);
  return std::nullopt;
}

SendRing::Mistake SendRing::check_segment(std::uint32_t index) {
  if (audit_ == nullptr) return std::nullopt;
  const hal::mlx5::Segment* place = segment(fetched(), index);
  const std::uint64_t wqebb = (fetched() + index / hal::mlx5::segments_per_wqebb) & 0xffff;
  if (!audit_->is_written(place)) {
    return fmt::format("WQEBB {} is stale: it was rung for before it was written", wqebb);
  }
  if (const auto writer = audit_->unpublished(place, sizeof *place, published_)) {
    return fmt::format("WQEBB {} is stale: it was rung for before {} had published it", wqebb,
                       *writer);
  }
  return std::nullopt;
}

SendRing::Mistake SendRing::check_payload(std::uint64_t wqebb, const std::byte* payload,
                                          std::size_t bytes) {
  if (audit_ == nullptr) return std::nullopt;
  if (const auto writer = audit_->unpublished(payload, bytes, published_)) {
    return fmt::format(
        "the payload of WQEBB {} is stale: it was rung for before {} had published it",
        wqebb & 0xffff, *writer);
  }
  audit_->release(payload, bytes);
  return std::nullopt;
}

void SendRing::retire(std::uint64_t end) {
  if (audit_ != nullptr) {
    for (std::uint64_t wqebb = retired(); wqebb != end; ++wqebb) {
      audit_->release(segment(wqebb, 0), hal::mlx5::wqebb_bytes);
    }
  }
  RingReader::retire(end);
}

}  // namespace belfry::sim
