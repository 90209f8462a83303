#include "hal/soft_nic/ring_reader.hpp"

#include <endian.h>
#include <fmt/core.h>

#include <array>
#include <cstring>

namespace belfry::hal {

using mlx5::Segment;

RingReader::RingReader(const QueuePair& pair, std::uint64_t first_slot, std::size_t max_segments)
    : pair_(pair),
      retired_(first_slot),
      fetched_(first_slot),
      limit_(first_slot),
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
  if (rung.qpn != pair_.number) return fmt::format("its doorbell names QP {:#x}", rung.qpn);
  // The record may have been ahead of the last doorbell, and a whole ring may have followed it.
  const auto since_last = [&](std::uint64_t index) {
    return static_cast<std::uint16_t>(index - last_index_.value_or(0));
  };
  const std::uint32_t lead = since_last(limit_) <= mlx5::max_depth ? since_last(limit_) : 0;
  if (last_index_ && since_last(rung.index) > lead + mlx5::max_depth) {
    return fmt::format("its doorbell went back from index {} to {}", *last_index_, rung.index);
  }
  last_index_ = rung.index;
  return take_record();
}

RingReader::Mistake RingReader::take_record() {
  // Pairs with the fence before the poster's store to the record.
  last_record_ = __atomic_load_n(pair_.record, __ATOMIC_ACQUIRE);
  const std::uint32_t record = be32toh(last_record_);
  const auto added = static_cast<std::uint16_t>(record - limit_);
  if (added > mlx5::max_depth) {
    return fmt::format("its doorbell record went back from {} to {}", limit_ & 0xffff, record);
  }
  if (limit_ + added - retired_ > pair_.depth) {
    return fmt::format("its doorbell record went to {}, which overwrites unfinished slot {}",
                       record, retired_ & 0xffff);
  }
  limit_ += added;
  return std::nullopt;
}

RingReader::Mistake RingReader::fetch(std::span<const std::byte>& wqe) {
  if (Mistake mistake = check_segment(0)) return mistake;
  copy_[0] = *segment(fetched_, 0);
  const WqeControl control = decode_control(std::as_bytes(std::span(copy_)));
  // A size that is out of range is the decoder's to refuse, and cannot be trusted to skip by.
  const bool sized = control.segments >= 1 && control.segments <= copy_.size();
  const std::uint32_t segments = sized ? control.segments : 1;
  const std::uint32_t slots = sized ? control.slots() : 1;
  if (slots > limit_ - fetched_) {
    return fmt::format("its doorbell record ends inside the {}-slot WQE at slot {}", slots,
                       fetched_ & 0xffff);
  }
  for (std::uint32_t i = 1; i < segments; ++i) {
    if (Mistake mistake = check_segment(i)) return mistake;
    copy_.at(i) = *segment(fetched_, i);
  }
  fetched_ += slots;
  wqe = std::as_bytes(std::span(copy_).first(segments));
  return std::nullopt;
}

std::optional<Defect> check_place(const WqeControl& control, std::uint64_t slot,
                                  std::uint32_t number) {
  if (control.index != static_cast<std::uint16_t>(slot)) {
    return Defect{Syndrome::local_operation, fmt::format("it has index {}", control.index)};
  }
  if (control.qpn != number) {
    return Defect{Syndrome::local_operation, fmt::format("it names QP {:#x}", control.qpn)};
  }
  return std::nullopt;
}

}  // namespace belfry::hal
