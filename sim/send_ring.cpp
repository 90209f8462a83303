#include "sim/send_ring.hpp"

#include <endian.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace belfry::sim {

using hal::mlx5::Segment;
using hal::mlx5::segments_per_slot;

SendRing::SendRing(const hal::QueuePair& pair, std::uint64_t first_slot, std::size_t max_segments,
                   Audit* audit)
    : pair_(pair),
      audit_(audit),
      retired_(first_slot),
      fetched_(first_slot),
      limit_(first_slot),
      copy_(max_segments) {}

bool SendRing::has_new_doorbell() const {
  return __atomic_load_n(pair_.doorbell, __ATOMIC_RELAXED) !=
         last_doorbell_.load(std::memory_order_relaxed);
}

SendRing::Mistake SendRing::take_doorbell() {
  // These two acquires pair with the fences before the poster's two stores.
  const std::uint64_t doorbell = __atomic_load_n(pair_.doorbell, __ATOMIC_ACQUIRE);
  const std::uint32_t record = be32toh(__atomic_load_n(pair_.record, __ATOMIC_ACQUIRE));
  last_doorbell_.store(doorbell, std::memory_order_relaxed);

  std::array<std::byte, sizeof(Segment)> as_segment{};
  std::memcpy(as_segment.data(), &doorbell, sizeof doorbell);
  const hal::WqeControl rung = hal::decode_control(as_segment);
  if (rung.qpn != pair_.number) return fmt::format("its doorbell names QP {:#x}", rung.qpn);
  // A full ring of the greatest depth is half the index's range ahead.
  if (last_index_ && static_cast<std::uint16_t>(rung.index - *last_index_) > hal::mlx5::max_depth) {
    return fmt::format("its doorbell went back from index {} to {}", *last_index_, rung.index);
  }
  last_index_ = rung.index;

  if (audit_ != nullptr) {
    const Audit::Epochs with_doorbell = audit_->published_by(pair_.doorbell);
    if (const auto writer = audit_->unpublished(pair_.record, sizeof record, with_doorbell)) {
      return fmt::format("its doorbell was rung before {} had published the record", *writer);
    }
    // A NIC may fetch as soon as the record is stored, so that is what must publish the WQEs.
    published_ = audit_->published_by(pair_.record);
  }
  return extend_to(record);
}

SendRing::Mistake SendRing::take_record() {
  // Pairs with the fence before the poster's store.
  return extend_to(be32toh(__atomic_load_n(pair_.record, __ATOMIC_ACQUIRE)));
}

SendRing::Mistake SendRing::extend_to(std::uint32_t record) {
  const auto added = static_cast<std::uint16_t>(record - limit_);
  if (added > hal::mlx5::max_depth) {
    return fmt::format("its doorbell record went back from {} to {}", limit_ & 0xffff, record);
  }
  if (limit_ + added - retired_ > pair_.depth) {
    return fmt::format("its doorbell record went to {}, which overwrites unfinished slot {}",
                       record, retired_ & 0xffff);
  }
  limit_ += added;
  return std::nullopt;
}

const Segment* SendRing::segment(std::uint64_t slot, std::uint32_t index) const {
  return pair_.ring + ((slot * segments_per_slot + index) & (pair_.depth * segments_per_slot - 1));
}

SendRing::Mistake SendRing::check_published(std::uint32_t index) {
  if (audit_ == nullptr) return std::nullopt;
  const Segment* place = segment(fetched_, index);
  const std::uint64_t slot = (fetched_ + index / segments_per_slot) & 0xffff;
  if (!audit_->is_written(place)) {
    return fmt::format("slot {} is stale: it was rung for before it was written", slot);
  }
  if (const auto writer = audit_->unpublished(place, sizeof *place, published_)) {
    return fmt::format("slot {} is stale: it was rung for before {} had published it", slot,
                       *writer);
  }
  return std::nullopt;
}

SendRing::Mistake SendRing::fetch(std::span<const std::byte>& wqe) {
  if (Mistake mistake = check_published(0)) return mistake;
  copy_[0] = *segment(fetched_, 0);
  const hal::WqeControl control = hal::decode_control(std::as_bytes(std::span(copy_)));
  // A size that is out of range is the decoder's to refuse, and cannot be trusted to skip by.
  const bool sized = control.segments >= 1 && control.segments <= copy_.size();
  const std::uint32_t segments = sized ? control.segments : 1;
  const std::uint32_t slots = sized ? control.slots() : 1;
  if (slots > limit_ - fetched_) {
    return fmt::format("its doorbell record ends inside the {}-slot WQE at slot {}", slots,
                       fetched_ & 0xffff);
  }
  for (std::uint32_t i = 1; i < segments; ++i) {
    if (Mistake mistake = check_published(i)) return mistake;
    copy_.at(i) = *segment(fetched_, i);
  }
  last_fetched_ = fetched_;
  fetched_ += slots;
  wqe = std::as_bytes(std::span(copy_).first(segments));
  return std::nullopt;
}

SendRing::Mistake SendRing::check_payload(const std::byte* payload, std::size_t bytes) {
  if (audit_ == nullptr) return std::nullopt;
  if (const auto writer = audit_->unpublished(payload, bytes, published_)) {
    return fmt::format(
        "the payload of slot {} is stale: it was rung for before {} had published it",
        last_fetched_ & 0xffff, *writer);
  }
  audit_->release(payload, bytes);
  return std::nullopt;
}

void SendRing::retire() {
  if (audit_ != nullptr) {
    for (; retired_ != fetched_; ++retired_) {
      audit_->release(segment(retired_, 0), hal::mlx5::slot_bytes);
    }
  }
  retired_ = fetched_;
}

}  // namespace belfry::sim
