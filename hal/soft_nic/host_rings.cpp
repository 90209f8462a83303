#include "hal/soft_nic/host_rings.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstring>

#include <belfry/hal/error.hpp>

#include "hal/soft_nic/cqe_writer.hpp"

namespace belfry::hal {
namespace {

/// The doorbell records and the doorbell of one queue pair.
struct alignas(64) Doorbells {
  std::uint32_t receive_record;
  std::uint32_t send_record;
  std::uint32_t completion_record;
  std::uint64_t doorbell;
};

}  // namespace

HostRings::HostRings(const QueueRequest& request, std::uint32_t first_number,
                     std::uint64_t first_count, Prepared prepared)
    : count_(request.count),
      depth_(request.depth),
      first_number_(first_number),
      first_count_(first_count) {
  if (depth_ < 2 || depth_ > mlx5::max_depth || !std::has_single_bit(depth_)) {
    throw Error(fmt::format("a queue's depth is a power of two from 2 to {}, not {}",
                            mlx5::max_depth, depth_));
  }
  const std::size_t each = depth_ * mlx5::slot_bytes + sizeof(Doorbells);
  memory_ = Mapping::create(round_up(count_ * each, page_bytes), /*shared=*/false);
  memory_.pin(request.poster, 0, memory_.size());
  // The shape says where the queues lie, and at which entry each starts.
  completions_ = Mapping::reuse({.use = Spares::Use::completions,
                                 .bytes = round_up(sizeof(mlx5::Cqe) * count_ * depth_, page_bytes),
                                 .shape = depth_ + first_count % depth_});
  completions_.pin(request.poster, 0, completions_.size());
  for (std::uint32_t i = 0; i < count_ && prepared == Prepared::all; ++i) prepare(i);
}

void HostRings::prepare(std::uint32_t index) const {
  const QueuePair queue = pair(index);
  // A queue is written in order from its first entry. So in memory that has been used before, all
  // that follows an unwritten entry is unwritten too.
  mlx5::Cqe unwritten{};
  mark_unwritten({&unwritten, 1});
  for (std::uint32_t i = 0; i < depth_; ++i) {
    mlx5::Cqe& entry = queue.completions[(first_count_ + i) & (depth_ - 1)];
    if (completions_.was_used() && std::memcmp(&entry, &unwritten, sizeof entry) == 0) break;
    entry = unwritten;
  }
  *queue.record = mlx5::Be32(first_count_ & 0xffff).wire();
  *queue.completion_record = mlx5::Be32(first_count_ & 0xffffff).wire();
}

QueuePair HostRings::pair(std::uint32_t index) const {
  const std::size_t slots = std::size_t{count_} * depth_;
  const std::size_t first_slot = std::size_t{index} * depth_;
  auto* rings = reinterpret_cast<mlx5::Segment*>(memory_.data());
  auto* completions = reinterpret_cast<mlx5::Cqe*>(completions_.data());
  Doorbells& words = reinterpret_cast<Doorbells*>(memory_.data() + slots * mlx5::slot_bytes)[index];
  return {.ring = rings + first_slot * mlx5::segments_per_slot,
          .record = &words.send_record,
          .doorbell = &words.doorbell,
          .completions = completions + first_slot,
          .completion_record = &words.completion_record,
          .trap = nullptr,
          .number = first_number_ + index,
          .depth = depth_,
          .nic_scope = Scope::system};
}

}  // namespace belfry::hal
