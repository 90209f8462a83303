#include "src/runtime/memory/heap_backing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include <belfry/hal/base/error.hpp>

#include "src/bootstrap/gather.hpp"
#include "src/runtime/memory/nic_addresses.hpp"

namespace belfry {
namespace {

constexpr std::size_t least_chunk = std::size_t{2} << 20;

/// Small enough to pin in milliseconds, and large enough to keep the tables of keys short. A real
/// GPU's memory needs no pinning, so its long puts are cut into fewer WQEs.
std::uint32_t chunk_shift_for(std::size_t capacity, bool on_real_gpu) {
  constexpr std::size_t longest_wqe = std::size_t{1} << 30;
  const std::size_t least = on_real_gpu ? std::min(capacity / 4, longest_wqe) : 0;
  constexpr std::size_t most_chunks = 512;
  return std::countr_zero(std::bit_floor(std::max({least_chunk, least, capacity / most_chunks})));
}

struct HeapAddress {
  hal::SharedName name;
  std::byte* base;
  std::uint32_t has_atomics;
  std::uint32_t relaxes_ordering;
  std::uint64_t takes_gpu_views;
};

struct GpuHeapOffer {
  hal::BusId gpu;  ///< Empty if the heap cannot be opened.
  hal::GpuMemoryName name;
  std::uintptr_t base;
};

}  // namespace

HeapBacking::HeapBacking(std::size_t capacity, const Settings& settings, const Topology& topology,
                         hal::Nic& nic)
    : topology_(topology),
      nic_(&nic),
      in_gpu_(settings.heap_memory == HeapMemory::gpu),
      // A fence that does not wait could not keep a later payload behind.
      relaxes_payloads_(settings.relaxed_ordering && !settings.queue_order),
      chunk_shift_(chunk_shift_for(capacity, in_gpu_ && topology.gpu.is_real_gpu())),
      capacity_(hal::round_up(capacity, least_chunk)),
      alignment_(std::min(std::bit_floor(capacity_), std::size_t{1} << 30)) {
  if (in_gpu_ && topology.gpu.calls == nullptr) {
    throw Error(
        "this program has no kernels, so its heap cannot be in GPU memory; use --heap-memory host");
  }
  if (owner().is_real_gpu()) {
    gpu_memory_ = hal::DeviceBytes::shared(topology.gpu, capacity_);
    base_ = static_cast<std::byte*>(gpu_memory_.data());
  } else {
    mapping_ = hal::Mapping::create(capacity_, /*shared=*/!topology.one_process, alignment_);
    if (is_pinned() && topology.gpu.calls->pins_may_move) {
      probe_ = hal::Mapping::pinned(topology.gpu, hal::page_bytes());
    }
    if (probe_.has_moved()) mapping_.pin(topology.gpu);
    base_ = mapping_.data();
  }
}

void HeapBacking::map_peers(Bootstrap& bootstrap) {
  const hal::Processor& gpu = topology_.gpu;
  const bool opened_by_name = owner().is_real_gpu() && !topology_.one_process;
  const bool has_atomics = !is_pinned() || gpu.calls->has_host_atomics(gpu.device);
  const bool takes_views =
      opened_by_name && gpu.calls->side != nullptr && nic_->traits().takes_gpu_views;
  const std::vector<HeapAddress> all = gather(
      bootstrap, HeapAddress{mapping_.name(), base_, has_atomics ? 1U : 0U,
                             nic_->traits().relaxes_ordering ? 1U : 0U, takes_views ? 1U : 0U});
  if (std::ranges::all_of(all, &HeapAddress::takes_gpu_views)) show_heaps_to_nic(bootstrap);
  std::vector<hal::GpuMemoryName> gpu_names;
  if (in_gpu_ && !topology_.one_process && topology_.pes_per_node > 1) {
    gpu_names = gather(
        bootstrap, opened_by_name ? gpu.calls->name_of(gpu.device, base_) : hal::GpuMemoryName{});
  }

  processor_atomics_ = topology_.is_one_node() && (!in_gpu_ || nic_->traits().shares_atomics);
  copies_.assign(all.size(), nullptr);
  if (in_gpu_) host_copies_ = copies_;
  if (topology_.host_reaches_gpu_heap) host_copies_.at(topology_.placement.rank) = base_;
  for (int pe = 0; pe < topology_.placement.size; ++pe) {
    const HeapAddress& peer = all[pe];
    processor_atomics_ = processor_atomics_ && peer.has_atomics != 0;
    relaxes_payloads_ = relaxes_payloads_ && peer.relaxes_ordering != 0;
    while ((reinterpret_cast<std::uintptr_t>(peer.base) & (alignment_ - 1)) != 0) alignment_ /= 2;
    if (!topology_.shares_node_with(pe)) continue;
    if (topology_.one_process || pe == topology_.placement.rank) {
      copies_[pe] = peer.base;
    } else if (opened_by_name) {
      gpu_neighbours_.emplace_back(gpu.calls->open(gpu.device, gpu_names.at(pe)), gpu.calls->close);
      copies_[pe] = static_cast<std::byte*>(gpu_neighbours_.back().get());
    } else {
      hal::Mapping& heap = neighbours_.emplace_back(hal::Mapping::attach(peer.name, 0, capacity_));
      if (probe_.has_moved()) heap.pin(gpu);
      copies_[pe] = heap.data();
    }
  }
}

// Processes take turns of milliseconds on a GPU that they share. So the NIC of the PE whose kernel
// is running should not have to wait for another PE's turn. Opening the memory of any other GPU
// would enable peer access behind the program's back.
void HeapBacking::show_heaps_to_nic(Bootstrap& bootstrap) {
  const hal::Processor& gpu = topology_.gpu;
  // Where the driver refuses to share a heap, the NIC sends packets to its owner.
  const auto attempt = [](auto step) {
    try {
      step();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
  };
  GpuHeapOffer mine{};
  attempt([&] {
    mine = {gpu.calls->bus_id(gpu.device), gpu.calls->name_of(gpu.device, base_),
            reinterpret_cast<std::uintptr_t>(base_)};
  });
  const std::vector<GpuHeapOffer> offers = gather(bootstrap, mine);
  for (int pe = 0; pe < topology_.placement.size && mine.gpu != hal::BusId{}; ++pe) {
    if (topology_.shares_node_with(pe) || offers[pe].gpu != mine.gpu) continue;
    attempt([&] {
      void* heap = gpu.calls->open(gpu.device, offers[pe].name);
      gpu_neighbours_.emplace_back(heap, gpu.calls->close);
      nic_->view_gpu_memory(pe, {offers[pe].base, {static_cast<std::byte*>(heap), capacity_}, gpu});
    });
  }
}

void HeapBacking::commit(std::size_t bytes, Bootstrap& bootstrap) {
  const std::size_t chunk_bytes = std::size_t{1} << chunk_shift_;
  const std::size_t start = committed();
  const std::size_t end = std::min(hal::round_up(bytes, chunk_bytes), capacity_);
  if (end <= start) return;
  pin(start, end);

  try {
    register_chunks(start, end, /*relaxed=*/false, chunks_, rkeys_, bootstrap);
    if (relaxes_payloads_) {
      register_chunks(start, end, /*relaxed=*/true, relaxed_chunks_, payload_keys_, bootstrap);
    }
  } catch (const Error& error) {
    if (in_gpu_)
      throw Error(fmt::format("{}; --heap-memory host needs none of that", error.what()));
    if (!relaxes_payloads_) throw;
    throw Error(fmt::format("{}. With --relaxed-ordering=off the heap counts once instead of twice",
                            error.what()));
  }
  // The NIC writes a get's data with the local key, and only its completion has to follow that.
  const Chunks& local = relaxes_payloads_ ? relaxed_chunks_ : chunks_;
  while (lkeys_.size() < local.size()) {
    lkeys_.emplace_back(local[lkeys_.size()]->lkey());
  }
}

void HeapBacking::register_chunks(std::size_t start, std::size_t end, bool relaxed, Chunks& chunks,
                                  Keys& keys, Bootstrap& bootstrap) {
  const std::size_t chunk_bytes = std::size_t{1} << chunk_shift_;
  Keys mine;
  for (std::size_t offset = start; offset < end; offset += chunk_bytes) {
    const auto& chunk = chunks.emplace_back(
        nic_->register_memory({.bytes = {base_ + offset, std::min(chunk_bytes, end - offset)},
                               .address = nic_addresses::heap + offset,
                               .access = hal::Access::all(),
                               .owner = owner(),
                               .shares_atomics = processor_atomics_,
                               .shared = mapping_.name(),
                               .shared_offset = offset,
                               .relaxed = relaxed}));
    mine.emplace_back(chunk->rkey());
  }
  const Keys by_pe = gather_each<hal::Mkey>(bootstrap, mine);
  for (std::size_t chunk = 0; chunk < mine.size(); ++chunk) {
    for (std::size_t at = chunk; at < by_pe.size(); at += mine.size()) keys.push_back(by_pe[at]);
  }
}

void HeapBacking::pin(std::size_t start, std::size_t end) {
  if (!pins_commits()) return;
  mapping_.pin_part(topology_.gpu, start, end - start);
  for (hal::Mapping& neighbour : neighbours_) neighbour.pin_part(topology_.gpu, start, end - start);
}

void HeapBacking::pin_as_one() {
  mapping_.unpin_parts();
  for (hal::Mapping& neighbour : neighbours_) neighbour.unpin_parts();
  pin(0, committed());
}

std::vector<std::byte*> HeapBacking::mappings() const {
  if (owner().is_real_gpu()) return {};
  std::vector<std::byte*> bases{base_};
  for (const hal::Mapping& neighbour : neighbours_) bases.push_back(neighbour.data());
  return bases;
}

RegionPlan HeapBacking::plan(bool for_kernels) const {
  const bool across_bus = in_gpu_ && !for_kernels;
  detail::Region region{};
  region.base = base_;
  region.size = committed();
  region.address = nic_addresses::heap;
  region.chunk_shift = chunk_shift_;
  region.processor_atomics = processor_atomics_ && !across_bus;
  region.opaque = across_bus && !topology_.host_reaches_gpu_heap;
  region.in_gpu = in_gpu_;
  return {region, ((capacity_ - 1) >> chunk_shift_) + 1, lkeys_,
          rkeys_, across_bus ? host_copies_ : copies_,   payload_keys_};
}

}  // namespace belfry
