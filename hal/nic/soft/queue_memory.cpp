#include "hal/nic/soft/queue_memory.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstring>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/soft/cqe_writer.hpp"
#include "hal/nic/soft/dma.hpp"

namespace belfry::hal {
namespace {

/// The doorbell records and the doorbell of one queue pair.
struct alignas(64) Doorbells {
  std::uint32_t receive_dbrec;
  std::uint32_t send_dbrec;
  std::uint32_t cq_dbrec;
  std::uint64_t doorbell;
};

}  // namespace

QueueMemory::QueueMemory(const QueueRequest& request, std::uint32_t first_number,
                         std::uint64_t first_count, Prepared prepared)
    : count_(request.count),
      depth_(request.depth),
      first_number_(first_number),
      first_count_(first_count),
      poster_owns_(request.in_gpu) {
  if (depth_ < 2 || depth_ > mlx5::max_depth || !std::has_single_bit(depth_)) {
    throw Error(fmt::format("a queue's depth is a power of two from 2 to {}, not {}",
                            mlx5::max_depth, depth_));
  }
  const std::size_t ring_bytes = std::size_t{count_} * depth_ * mlx5::wqebb_bytes;
  const std::size_t word_bytes = count_ * sizeof(Doorbells);
  const std::size_t completion_bytes = sizeof(mlx5::Cqe) * count_ * depth_;
  const bool in_real_gpu = request.in_gpu && request.poster.is_real_gpu();
  memory_ = Mapping::pinned(request.poster,
                            round_up(word_bytes + (in_real_gpu ? 0 : ring_bytes), page_bytes()));
  if (in_real_gpu) {
    in_gpu_ = NicPages(request.poster, true, ring_bytes + word_bytes + completion_bytes);
    prepare_dma(request.poster, in_gpu_.data());
  } else {
    // The shape says where the queues lie, and at which entry each starts.
    completions_ = Mapping::reuse({.use = Spares::Use::completions,
                                   .bytes = round_up(completion_bytes, page_bytes()),
                                   .shape = depth_ + first_count % depth_});
    completions_.pin(request.poster);
  }
  for (std::uint32_t i = 0; i < count_ && prepared == Prepared::all; ++i) prepare(i);
}

void QueueMemory::prepare(std::uint32_t index) const {
  const QueuePair queue = pair(index);
  const std::array dbrecs{mlx5::Be32(first_count_ & 0xffff), mlx5::Be32(first_count_ & 0xffffff)};
  copy_with(owner(), queue.dbrec, dbrecs.data(), sizeof dbrecs);
  if (owner().is_real_gpu()) {
    write_unwritten(owner(), {queue.completions, depth_});
    return;
  }
  // A queue is written in order from its first entry. So in memory that has been used before, all
  // that follows an unwritten entry is unwritten too.
  mlx5::Cqe unwritten{};
  mark_unwritten({&unwritten, 1});
  for (std::uint32_t i = 0; i < depth_; ++i) {
    mlx5::Cqe& entry = queue.completions[(first_count_ + i) & (depth_ - 1)];
    if (completions_.was_used() && std::memcmp(&entry, &unwritten, sizeof entry) == 0) break;
    entry = unwritten;
  }
}

QueuePair QueueMemory::pair(std::uint32_t index) const {
  const std::size_t first_wqebb = std::size_t{index} * depth_;
  const bool in_real_gpu = owner().is_real_gpu();
  std::byte* rings = in_real_gpu ? in_gpu_.data() : memory_.data();
  auto* words =
      reinterpret_cast<Doorbells*>(rings + std::size_t{count_} * depth_ * mlx5::wqebb_bytes);
  auto* doorbells = in_real_gpu ? reinterpret_cast<Doorbells*>(memory_.data()) : words;
  auto* completions = in_real_gpu ? reinterpret_cast<mlx5::Cqe*>(words + count_)
                                  : reinterpret_cast<mlx5::Cqe*>(completions_.data());
  return {.ring = reinterpret_cast<mlx5::Segment*>(rings) + first_wqebb * mlx5::segments_per_wqebb,
          .dbrec = &words[index].send_dbrec,
          .doorbell = &doorbells[index].doorbell,
          .completions = completions + first_wqebb,
          .cq_dbrec = &words[index].cq_dbrec,
          .trap = nullptr,
          .qpn = first_number_ + index,
          .depth = depth_,
          .nic_scope = poster_owns_ ? Scope::device : Scope::system,
          .shares_doorbell = false,
          .in_gpu = poster_owns_};
}

}  // namespace belfry::hal
