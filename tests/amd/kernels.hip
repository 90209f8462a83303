// Kernels that are built only to be disassembled.
#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>

#include <belfry/context.hpp>
#include <belfry/hal/gpu/gpu_runtime.hpp>

namespace hal = belfry::hal;

extern "C" {

__global__ void put_kernel(belfry::Context context, int* to, const int* from, std::size_t count) {
  context.put(to + threadIdx.x * count, from, count, 1);
}

__global__ void put_signal_kernel(belfry::Context context, int* to, const int* from,
                                  std::size_t count, std::uint64_t* word) {
  context.work_group().put_signal(to, from, count, word, 1, belfry::SignalOp::add, 1);
}

__global__ void fetch_add_kernel(belfry::Context context, int* word, int* old) {
  old[threadIdx.x] = context.atomic_fetch_add(word, 1, static_cast<int>(threadIdx.x % 2));
}

__global__ void heap_atomics_kernel(belfry::detail::AtomicOp op, std::uint32_t* narrow,
                                    std::uint64_t* wide) {
  using belfry::detail::processor_atomic;
  narrow[1] = processor_atomic<std::uint32_t>(op, narrow, threadIdx.x, 1);
  wide[1] = processor_atomic<std::uint64_t>(op, wide, threadIdx.x, 1);
  wide[2] = processor_atomic<std::uint64_t>(belfry::detail::AtomicOp::add, wide, 0, 0);
}

__global__ void device_or_kernel(std::uint32_t* words) {
  hal::update<hal::AtomicKind::bit_or, hal::Scope::device>(words + threadIdx.x, 1);
}

/// Needs nearly all the registers that a block of 1,024 threads allows, and calls a function that
/// spills. If the two together need more, clang's warning fails the build.
__global__ void crowded_kernel(const belfry::detail::SideState* side, volatile int* words) {
  constexpr int count = 112;
  int live[count];
#pragma unroll
  for (int i = 0; i < count; ++i) live[i] = words[threadIdx.x + i];
#pragma unroll
  for (int i = 0; i < count; ++i) words[threadIdx.x + i] = live[i];
  belfry::detail::dump_and_await(*side);
}

/// Holds more scalar values than a wave has registers for.
__global__ void spilling_kernel() {
#if defined(BELFRY_AMD_PASS)
  constexpr int count = 120;
  int live[count];
#pragma unroll
  for (int& value : live) asm volatile("" : "=s"(value));
#pragma unroll
  for (const int value : live) asm volatile("" : : "s"(value));
#endif
}

// The controls. Each publishes its WQE properly, and then rings too early.

__global__ void control_without_barrier(hal::QueuePair pair, std::uint32_t index) {
  hal::write_segment(pair.ring, {{index}});
  hal::publish_to_nic(pair.nic_scope);
  hal::write_dbrec(pair, hal::mlx5::Be32(index));
  hal::write_doorbell(pair, hal::mlx5::Be64(index));
}

__global__ void control_with_barrier_on_one_path(hal::QueuePair pair, std::uint32_t index) {
  hal::write_segment(pair.ring, {{index}});
  hal::publish_to_nic(pair.nic_scope);
  hal::write_dbrec(pair, hal::mlx5::Be32(index));
  if (index % 2 == 0) hal::publish_to_nic(pair.nic_scope);
  hal::write_doorbell(pair, hal::mlx5::Be64(index));
}

}  // extern "C"

/// The table brings in the kernel that every program runs at start-up.
int main() { return hal::gpu_calls().emulated ? 1 : 0; }
