#include "hal/nic/soft/ring_reader.hpp"

#include <endian.h>
#include <fmt/core.h>

#include <array>
#include <cstring>

#include "hal/nic/soft/dma.hpp"
#include "hal/nic/soft/ring_copy.hpp"

namespace belfry::hal {

using mlx5::Segment;

RingReader::RingReader(const QueuePair& pair, std::uint64_t first_wqebb, std::size_t max_segments,
                       const Owners& owners)
    : pair_(pair),
      owners_(owners),
      wqebbs_(pair.ring),
      retired_(first_wqebb),
      fetched_(first_wqebb),
      limit_(first_wqebb),
      copy_(max_segments) {}

bool RingReader::has_new_doorbell() const {
  return __atomic_load_n(pair_.doorbell, __ATOMIC_RELAXED) !=
         last_doorbell_.load(std::memory_order_relaxed);
}

RingReader::Mistake RingReader::take_doorbell() {
  // Pairs with the fence before the poster's store to the doorbell.
  const std::uint64_t doorbell = __atomic_load_n(pair_.doorbell, __ATOMIC_ACQUIRE);
  last_doorbell_.store(doorbell, std::memory_order_relaxed);

  std::array<std::byte, sizeof(Segment)> as_segment{};
  std::memcpy(as_segment.data(), &doorbell, sizeof doorbell);
  const WqeControl rung = decode_control(as_segment);
  if (rung.qpn != pair_.qpn) return fmt::format("its doorbell names QP {:#x}", rung.qpn);
  // The record may have been ahead of the last doorbell, and a whole ring may have followed it.
  const auto since_last = [&](std::uint64_t index) {
    return static_cast<std::uint16_t>(index - last_index_.value_or(0));
  };
  const std::uint32_t lead = since_last(limit_) <= mlx5::max_depth ? since_last(limit_) : 0;
  if (last_index_ && since_last(rung.index) > lead + mlx5::max_depth) {
    return fmt::format("its doorbell went back from index {} to {}", *last_index_, rung.index);
  }
  last_index_ = rung.index;
  return take_dbrec();
}

RingReader::Mistake RingReader::take_dbrec() {
  // Pairs with the fence before the poster's store to the record.
  last_dbrec_ = dma_load(owners_.dbrec, pair_.dbrec);
  const std::uint32_t dbrec = be32toh(last_dbrec_);
  const auto added = static_cast<std::uint16_t>(dbrec - limit_);
  if (added > mlx5::max_depth) {
    return fmt::format("its doorbell record went back from {} to {}", limit_ & 0xffff, dbrec);
  }
  if (limit_ + added - retired_ > pair_.depth) {
    return fmt::format("its doorbell record went to {}, which overwrites unfinished WQEBB {}",
                       dbrec, retired_ & 0xffff);
  }
  if (owners_.ring.is_real_gpu()) mirror(added);
  limit_ += added;
  return std::nullopt;
}

void RingReader::mirror(std::uint32_t count) {
  if (count != 0 && mirror_.empty()) {
    mirror_.resize(std::size_t{pair_.depth} * mlx5::segments_per_wqebb);
    wqebbs_ = mirror_.data();
  }
  copy_ring_entries(owners_.ring, mirror_.data(), pair_.ring,
                    {.entry_bytes = mlx5::wqebb_bytes, .depth = pair_.depth}, limit_, count);
}

RingReader::Mistake RingReader::fetch(std::span<const std::byte>& wqe) {
  if (Mistake mistake = check_segment(0)) return mistake;
  copy_[0] = *segment(fetched_, 0);
  const WqeControl control = decode_control(std::as_bytes(std::span(copy_)));
  // A size that is out of range is the decoder's to refuse, and cannot be trusted to skip by.
  const bool sized = control.segments >= 1 && control.segments <= copy_.size();
  const std::uint32_t segments = sized ? control.segments : 1;
  const std::uint32_t wqebbs = sized ? control.wqebbs() : 1;
  if (wqebbs > limit_ - fetched_) {
    return fmt::format("its doorbell record ends inside the {}-WQEBB WQE at WQEBB {}", wqebbs,
                       fetched_ & 0xffff);
  }
  for (std::uint32_t i = 1; i < segments; ++i) {
    if (Mistake mistake = check_segment(i)) return mistake;
    copy_.at(i) = *segment(fetched_, i);
  }
  fetched_ += wqebbs;
  wqe = std::as_bytes(std::span(copy_).first(segments));
  return std::nullopt;
}

std::optional<Defect> check_place(const WqeControl& control, std::uint64_t wqebb,
                                  std::uint32_t number) {
  if (control.index != static_cast<std::uint16_t>(wqebb)) {
    return Defect{Syndrome::local_operation, fmt::format("it has index {}", control.index)};
  }
  if (control.qpn != number) {
    return Defect{Syndrome::local_operation, fmt::format("it names QP {:#x}", control.qpn)};
  }
  return std::nullopt;
}

}  // namespace belfry::hal
