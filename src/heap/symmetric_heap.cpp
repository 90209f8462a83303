#include "src/heap/symmetric_heap.hpp"

#include <algorithm>
#include <bit>

#include "src/gather.hpp"

namespace belfry {
namespace {

/// Small enough to pin in milliseconds, and large enough to keep the tables of keys short.
std::uint32_t chunk_shift_for(std::size_t capacity) {
  constexpr std::size_t least_chunk = std::size_t{2} << 20;
  constexpr std::size_t most_chunks = 512;
  return std::countr_zero(std::bit_ceil(std::max(least_chunk, capacity / most_chunks)));
}

struct HeapAddress {
  hal::SharedName name;
  std::byte* base;
  std::uint64_t has_atomics;
};

}  // namespace

SymmetricHeap::SymmetricHeap(std::size_t capacity, const Topology& topology, hal::Nic& nic)
    : topology_(topology),
      nic_(&nic),
      chunk_shift_(chunk_shift_for(capacity)),
      memory_(hal::Mapping::create(hal::round_up(capacity, std::size_t{1} << chunk_shift_),
                                   /*shared=*/!topology.one_process)) {}

void SymmetricHeap::meet(Bootstrap& bootstrap) {
  const hal::Processor& gpu = topology_.gpu;
  const bool has_atomics = gpu.calls == nullptr || gpu.calls->has_host_atomics(gpu.device);
  const std::vector<HeapAddress> all =
      gather(bootstrap, HeapAddress{memory_.name(), base(), has_atomics ? 1U : 0U});
  processor_atomics_ = topology_.is_one_node() &&
                       std::ranges::all_of(all, [](const auto& pe) { return pe.has_atomics != 0; });

  copies_.assign(all.size(), nullptr);
  for (int pe = 0; pe < topology_.placement.size; ++pe) {
    if (!topology_.shares_node_with(pe)) continue;
    if (topology_.one_process || pe == topology_.placement.rank) {
      copies_[pe] = all[pe].base;
    } else {
      copies_[pe] =
          neighbours_.emplace_back(hal::Mapping::attach(all[pe].name, 0, memory_.size())).data();
    }
  }
}

bool SymmetricHeap::commit(std::size_t bytes, Bootstrap& bootstrap) {
  const std::size_t chunk_bytes = std::size_t{1} << chunk_shift_;
  const std::size_t start = chunks_.size() * chunk_bytes;
  const std::size_t end = hal::round_up(bytes, chunk_bytes);
  if (end <= start) return false;

  memory_.pin(topology_.gpu, start, end - start);
  for (hal::Mapping& neighbour : neighbours_) neighbour.pin(topology_.gpu, start, end - start);

  std::vector<hal::mlx5::Be32> mine;
  for (std::size_t offset = start; offset < end; offset += chunk_bytes) {
    const auto& chunk =
        chunks_.emplace_back(nic_->register_memory({.bytes = {base() + offset, chunk_bytes},
                                                    .address = nic_address + offset,
                                                    .access = hal::Access::all(),
                                                    .shared = memory_.name(),
                                                    .shared_offset = offset}));
    local_keys_.emplace_back(chunk->local_key());
    mine.emplace_back(chunk->remote_key());
  }
  const std::vector<hal::mlx5::Be32> by_pe = gather_each<hal::mlx5::Be32>(bootstrap, mine);
  for (std::size_t chunk = 0; chunk < mine.size(); ++chunk) {
    for (std::size_t at = chunk; at < by_pe.size(); at += mine.size()) {
      remote_keys_.push_back(by_pe[at]);
    }
  }
  return true;
}

detail::SymmetricRegion SymmetricHeap::region() const {
  return {.base = base(),
          .size = chunks_.size() << chunk_shift_,
          .address = nic_address,
          .chunk_shift = chunk_shift_,
          .processor_atomics = processor_atomics_,
          .local_keys = nullptr,
          .remote_keys = nullptr,
          .copies = nullptr};
}

}  // namespace belfry
