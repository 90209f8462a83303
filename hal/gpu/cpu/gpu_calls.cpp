// The CPU executor's GpuCalls. Its GPU memory is the host's.
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include <belfry/hal/base/task.hpp>
#include <belfry/hal/gpu/gpu_calls.hpp>

#include "hal/base/mapping.hpp"
#include "hal/gpu/cpu/include/hip/hip_runtime_api.h"
#include "hal/gpu/cpu/nvidia.hpp"

namespace belfry::hal {
namespace {

// calloc aligns too little for words that have a cache line to themselves. And whether it leaves a
// large table untouched depends on what the process has freed before, so those are mapped.
constexpr std::size_t line_bytes = 128;
constexpr std::size_t least_mapped = std::size_t{256} << 10;
// A spare mapping is cleared only where it has been touched.
constexpr std::size_t least_spared = std::size_t{16} << 10;

/// Lies just below the aligned address.
struct Origin {
  void* block;
  Mapping* mapping;  ///< Owns the block, unless that is from calloc.
};

void* allocate_on_host(int /*device*/, std::size_t bytes) {
  bytes += line_bytes + sizeof(Origin);
  Origin origin{};
  if (bytes < (current_task().spares != nullptr ? least_spared : least_mapped)) {
    origin.block = std::calloc(bytes, 1);
    if (origin.block == nullptr) throw std::bad_alloc();
  } else {
    origin.mapping = new Mapping(Mapping::create(bytes, /*shared=*/false));
    origin.block = origin.mapping->data();
    if (!origin.mapping->was_used()) madvise(origin.block, bytes, MADV_NOHUGEPAGE);
  }
  std::byte* aligned = static_cast<std::byte*>(origin.block) + sizeof origin;
  aligned += -reinterpret_cast<std::uintptr_t>(aligned) % line_bytes;
  std::memcpy(aligned - sizeof origin, &origin, sizeof origin);
  return aligned;
}

void release_on_host(void* memory) noexcept {
  Origin origin{};
  std::memcpy(&origin, static_cast<std::byte*>(memory) - sizeof origin, sizeof origin);
  if (origin.mapping == nullptr) {
    std::free(origin.block);
  } else {
    delete origin.mapping;
  }
}

}  // namespace

const GpuCalls& emulated_gpu_calls() {
  static constexpr GpuCalls table{
      .emulated = true,
      .current_device = [] { return 0; },
      .allocate = allocate_on_host,
      .release = release_on_host,
      .pin = [](int, void* memory, std::size_t) { return memory; },
      .unpin = [](void*) noexcept {},
      .copy = [](int, void* to, const void* from,
                 std::size_t bytes) { std::memcpy(to, from, bytes); },
      .synchronize = [](int) noexcept { static_cast<void>(hipDeviceSynchronize()); },
      .has_host_atomics = [](int) { return true; },
      .clear = [](int, void* memory, std::size_t bytes) { std::memset(memory, 0, bytes); },
      .is_gpu_memory = nullptr,
      .name_of = nullptr,
      .open = nullptr,
      .close = nullptr,
      .update = nullptr,
      .allocate_shared = allocate_on_host,
      .release_shared = release_on_host,
      .count_as_gpu_memory = executor::count_as_gpu_memory,
  };
  return table;
}

}  // namespace belfry::hal
