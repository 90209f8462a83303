// The calls of a PE that has started. Starting one is in src/backend/.
#include <fmt/core.h>

#include <cstdio>

#include <belfry/host_runtime.hpp>

#include "src/runtime/joined_job.hpp"
#include "src/runtime/pe.hpp"
#include "src/runtime/stats_text.hpp"

namespace belfry {
namespace {

using detail::CollectiveKind;

void* allocate_on(detail::Pe& pe, std::size_t bytes, std::size_t alignment, bool clear) {
  hal::Announced call =
      pe.announce(CollectiveKind::allocate, Team::world(), bytes != 0, bytes, 0, alignment);
  return call.gives(
      pe.on_heap([&](SymmetricHeap& heap) { return heap.allocate(bytes, alignment, clear); }));
}

}  // namespace

HostRuntime::HostRuntime(std::unique_ptr<detail::JoinedJob> job)
    : job_(std::move(job)), pe_(&job_->start()), context_(pe_->default_context()) {}

HostRuntime::HostRuntime(detail::Pe& pe) : pe_(&pe), context_(pe.default_context()) {}

HostRuntime::~HostRuntime() {
  if (!job_) return;
  if (job_->is_unwinding()) {
    // The other PEs may be waiting for this one anywhere, so it cannot meet them. They may also
    // still be using its memory. Its exit will end the job.
    [[maybe_unused]] const detail::JoinedJob* abandoned = job_.release();
    return;
  }
  job_->leave(*this);
}

int HostRuntime::my_pe() const { return pe_->placement().rank; }

int HostRuntime::n_pes() const { return pe_->placement().size; }

void* HostRuntime::allocate_bytes(std::size_t bytes, std::size_t alignment) {
  return allocate_on(*pe_, bytes, alignment, /*clear=*/false);
}

void* HostRuntime::allocate_zeroed(std::size_t count, std::size_t size, std::size_t alignment) {
  return allocate_on(*pe_, product(count, size), alignment, /*clear=*/true);
}

void* HostRuntime::reallocate(void* object, std::size_t bytes) {
  hal::Announced call =
      pe_->announce(CollectiveKind::reallocate, Team::world(), object != nullptr || bytes != 0,
                    bytes, detail::address_of(object));
  return call.gives(pe_->on_heap(
      [&](SymmetricHeap& heap) { return heap.reallocate(object, bytes, default_alignment); }));
}

void HostRuntime::free(void* object) {
  const hal::Announced call = pe_->announce(CollectiveKind::free, Team::world(), object != nullptr,
                                            0, detail::address_of(object));
  pe_->on_heap([&](SymmetricHeap& heap) { heap.free(object); });
}

void* HostRuntime::kernel_ptr(const void* object, int pe) const {
  const int peer = detail::world_pe(*context_.host, pe);
  const RegionPlan heap = pe_->heap_for_kernels();
  const detail::Place place = detail::locate_in(heap.region, object, 0);
  if (place.region == nullptr) {
    // Outside the heap, a PE reaches only its own copy.
    const detail::Region* region = detail::locate_symmetric(*context_.host->side, object, 0).region;
    return region != nullptr && peer == my_pe() ? const_cast<void*>(object) : nullptr;
  }
  std::byte* copy = heap.copies[peer];
  return copy == nullptr ? nullptr : copy + place.offset;
}

void HostRuntime::register_buffer(void* buffer, std::size_t bytes) {
  pe_->buffers().add({static_cast<std::byte*>(buffer), bytes});
}

void HostRuntime::unregister_buffer(void* buffer) { pe_->buffers().remove(buffer); }

void HostRuntime::unregister_buffers() { pe_->buffers().remove_all(); }

void HostRuntime::register_symmetric(void* buffer, std::size_t bytes) {
  hal::Announced call =
      pe_->announce(CollectiveKind::register_buffer, Team::world(), /*collective=*/true, bytes);
  detail::quiet_for_barrier<detail::Thread>(*context_.host);
  pe_->buffers().add_symmetric({static_cast<std::byte*>(buffer), bytes});
  call.gives(buffer);
}

void HostRuntime::unregister_symmetric(void* buffer) {
  const std::uint64_t known = pe_->buffers().is_symmetric(buffer) ? detail::address_of(buffer) : 0;
  const hal::Announced call = pe_->announce(CollectiveKind::unregister_buffer, Team::world(),
                                            /*collective=*/true, 0, known);
  if (!pe_->on_heap([&](SymmetricHeap&) { return pe_->buffers().remove_symmetric(buffer); })) {
    throw Error(fmt::format(
        "no symmetric buffer starts at {}; give the address that was registered", buffer));
  }
}

void HostRuntime::exit(int status) { pe_->exit(status); }

Stats HostRuntime::stats() const { return pe_->stats(); }

void HostRuntime::reset_stats() { pe_->reset_stats(); }

void HostRuntime::print_stats() const {
  if (pe_->settings().stats) {
    fmt::print(stderr, "{}", describe(stats(), my_pe()));
  } else if (my_pe() == 0) {
    fmt::print(stderr, "belfry: nothing has been counted; run with --stats (BELFRY_STATS=on)\n");
  }
}

}  // namespace belfry
