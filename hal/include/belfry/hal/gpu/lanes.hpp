// Waves and blocks on each platform. A host thread is a block of one wave of one lane.
#pragma once

#include <cstdint>

#include <belfry/hal/base/audit_hooks.hpp>
#include <belfry/hal/base/bits.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/base/task.hpp>
#include <belfry/hal/gpu/executor.hpp>

namespace belfry::hal {

/// Bit i stands for lane i of the caller's wave. Every lane of a mask that is passed to a function
/// here must make the same call with the same mask. Its width differs between a kernel and its
/// host, so nothing that both use may hold one.
#if defined(BELFRY_NVIDIA_PASS)
using Lanes = std::uint32_t;
#else
using Lanes = std::uint64_t;
#endif

constexpr std::uint32_t most_lanes = 8 * sizeof(Lanes);

/// Whether a lane that spins is sure not to hold up the lanes of its wave that are in other
/// branches.
#if defined(BELFRY_NVIDIA_PASS)
constexpr bool lanes_run_apart = true;
#else
constexpr bool lanes_run_apart = false;
#endif

inline namespace BELFRY_PLATFORM {

/// `lane` is less than most_lanes.
BELFRY_INLINE Lanes lanes_below(std::uint32_t lane) { return (Lanes{1} << lane) - 1; }

#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)

BELFRY_INLINE bool in_kernel() { return true; }
BELFRY_INLINE unsigned thread_in_block() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
BELFRY_INLINE unsigned threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }
BELFRY_INLINE std::uint64_t block_in_grid() {
  return blockIdx.x + gridDim.x * (blockIdx.y + std::uint64_t{gridDim.y} * blockIdx.z);
}
BELFRY_INLINE void sync_block() { __syncthreads(); }

/// A block barrier that gives every thread the value passed by thread 0.
BELFRY_HD inline std::uint64_t broadcast_block(std::uint64_t value) {
  __shared__ std::uint64_t passed;
  if (thread_in_block() == 0) passed = value;
  __syncthreads();
  value = passed;
  __syncthreads();
  return value;
}

#endif

#if defined(BELFRY_NVIDIA_PASS)

BELFRY_INLINE unsigned wave_size() { return 32; }
BELFRY_INLINE unsigned lane_id() {
  unsigned lane;
  // Volatile, or the compiler keeps all that follows from it in registers round a caller's loop.
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}
BELFRY_INLINE Lanes active_lanes() {
  unsigned mask;
  asm volatile("activemask.b32 %0;" : "=r"(mask));
  // The caller's bit is set already. Setting it again keeps ptxas (13.0) from taking the mask to be
  // the same in all lanes that run together later. Two sets of lanes that spin in one loop do get
  // merged, and it would then check only one set's mask before a ballot.
  return mask | 1U << lane_id();
}
/// A mask that is not a constant costs a check that its lanes agree on it, which takes longer than
/// the operation. The two commonest need none.
template <class Result, class Operation>
BELFRY_INLINE Result among(Lanes mask, Result alone, Operation operation) {
  if (mask == ~0U) return operation(~0U);
  return (mask & (mask - 1)) == 0 ? alone : operation(mask);
}
BELFRY_INLINE void sync_wave(Lanes mask) {
  among(mask, true, [](Lanes lanes) {
    __syncwarp(lanes);
    return true;
  });
}
// As active_lanes() says, this and match_any() may hear from lanes outside their mask.
BELFRY_INLINE Lanes ballot(Lanes mask, bool vote) {
  return among(mask, vote ? mask : 0,
               [&](Lanes lanes) { return __ballot_sync(lanes, vote) & lanes; });
}
BELFRY_INLINE std::uint64_t shuffle(Lanes mask, std::uint64_t value, unsigned source) {
  return among(mask, value,
               [&](Lanes lanes) { return __shfl_sync(lanes, value, static_cast<int>(source)); });
}
BELFRY_INLINE Lanes match_any(Lanes mask, std::uint64_t value) {
  return among(mask, mask, [&](Lanes lanes) { return __match_any_sync(lanes, value) & lanes; });
}
BELFRY_INLINE std::uint32_t launch_number() {
  std::uint64_t grid;
  asm("mov.u64 %0, %%gridid;" : "=l"(grid));
  return static_cast<std::uint32_t>(grid);
}
BELFRY_INLINE void pause(std::uint32_t attempt) {
  if (attempt >= 16) __nanosleep(attempt < 256 ? 100 : 1000);
}
[[noreturn]] BELFRY_INLINE void end_lane() {
  // A trap would take the process's whole CUDA context with it.
  asm volatile("exit;");
  __builtin_unreachable();
}

#elif defined(BELFRY_AMD_PASS)

#if __has_builtin(__builtin_amdgcn_wavefrontsize)
BELFRY_INLINE unsigned wave_size() { return __builtin_amdgcn_wavefrontsize(); }
#else
BELFRY_INLINE unsigned wave_size() { return __AMDGCN_WAVEFRONT_SIZE; }
#endif
BELFRY_INLINE unsigned lane_id() { return __lane_id(); }
BELFRY_INLINE Lanes active_lanes() { return __ballot(1); }
BELFRY_INLINE void sync_wave(Lanes /*mask*/) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
BELFRY_INLINE Lanes ballot(Lanes mask, bool vote) { return __ballot(vote) & mask; }
BELFRY_INLINE std::uint64_t shuffle(Lanes /*mask*/, std::uint64_t value, unsigned source) {
  return __shfl(static_cast<unsigned long long>(value), static_cast<int>(source));
}
BELFRY_INLINE Lanes match_any(Lanes mask, std::uint64_t value) {
  Lanes mine = 0;
  for (Lanes left = mask; left != 0;) {
    const bool same = shuffle(mask, value, highest_one(left)) == value;
    const Lanes group = ballot(mask, same);
    if (same) mine = group;
    left &= ~group;
  }
  return mine;
}
BELFRY_INLINE std::uint32_t launch_number() { return 0; }
BELFRY_INLINE void pause(std::uint32_t /*attempt*/) { __builtin_amdgcn_s_sleep(2); }
[[noreturn]] BELFRY_INLINE void end_lane() { __builtin_amdgcn_endpgm(); }

#else

BELFRY_INLINE bool in_kernel() { return executor::in_kernel(); }
BELFRY_INLINE unsigned wave_size() { return in_kernel() ? executor::wave_size() : 1; }
BELFRY_INLINE unsigned lane_id() { return in_kernel() ? executor::lane_id() : 0; }
BELFRY_INLINE unsigned thread_in_block() { return in_kernel() ? executor::thread_in_block() : 0; }
BELFRY_INLINE unsigned threads_in_block() { return in_kernel() ? executor::threads_in_block() : 1; }
BELFRY_INLINE std::uint64_t block_in_grid() { return in_kernel() ? executor::block_in_grid() : 0; }
/// Differs between the kernels that run at one time, except on AMD's GPUs, where it is always 0.
BELFRY_INLINE std::uint32_t launch_number() { return in_kernel() ? executor::launch_number() : 0; }

/// The lanes that are here together. It may be any subset of those that will get here.
BELFRY_INLINE Lanes active_lanes(executor::Site site = executor::Site::here()) {
  return in_kernel() ? executor::any_subset(site) : 1;
}
/// Also orders memory among those lanes.
BELFRY_INLINE void sync_wave(Lanes mask) {
  if (!in_kernel()) return;
  AuditHooks* audit_hooks = current_task().audit_hooks;
  if (audit_hooks != nullptr) audit_hooks->arrive(mask);
  executor::sync_wave(mask);
  if (audit_hooks != nullptr) audit_hooks->depart(mask);
}
BELFRY_INLINE Lanes ballot(Lanes mask, bool vote) {
  return in_kernel() ? executor::ballot(mask, vote) : static_cast<Lanes>(vote);
}
BELFRY_INLINE std::uint64_t shuffle(Lanes mask, std::uint64_t value, unsigned source) {
  return in_kernel() ? executor::shuffle(mask, value, source) : value;
}
/// The lanes that pass the same value as the caller.
BELFRY_INLINE Lanes match_any(Lanes mask, std::uint64_t value) {
  return in_kernel() ? executor::match_any(mask, value) : 1;
}
BELFRY_INLINE void sync_block() {
  if (!in_kernel()) return;
  AuditHooks* audit_hooks = current_task().audit_hooks;
  if (audit_hooks != nullptr) audit_hooks->arrive(AuditHooks::whole_block);
  executor::sync_block();
  if (audit_hooks != nullptr) audit_hooks->depart(AuditHooks::whole_block);
}
BELFRY_INLINE std::uint64_t broadcast_block(std::uint64_t value) {
  if (!in_kernel()) return value;
  AuditHooks* audit_hooks = current_task().audit_hooks;
  if (audit_hooks != nullptr) audit_hooks->arrive(AuditHooks::whole_block);
  value = executor::broadcast_block(value);
  if (audit_hooks != nullptr) audit_hooks->depart(AuditHooks::whole_block);
  return value;
}
/// Called between polls. `attempt` counts the failed polls of this wait.
BELFRY_INLINE void pause(std::uint32_t attempt) {
  if (in_kernel()) {
    executor::pause(attempt);
  } else {
    pause_host(attempt);
  }
}

#endif

BELFRY_INLINE Lanes whole_wave() { return ~Lanes{0} >> (most_lanes - wave_size()); }
BELFRY_INLINE unsigned wave_in_block() { return thread_in_block() / wave_size(); }

/// Marks a scope that `lanes`, from active_lanes(), enter together and leave together. A GPU with
/// one program counter a wave runs no other lane of the wave meanwhile, so none can stop them by
/// spinning. The CPU executor interleaves lanes, and must be told.
class ConvergedScope {
 public:
  BELFRY_INLINE explicit ConvergedScope(Lanes lanes) : outer_(replace(lanes)) {}
  BELFRY_INLINE ~ConvergedScope() { replace(outer_); }
  ConvergedScope(const ConvergedScope&) = delete;
  ConvergedScope& operator=(const ConvergedScope&) = delete;

 private:
  BELFRY_INLINE static Lanes replace([[maybe_unused]] Lanes lanes) {
    return BELFRY_GPU_OR_HOST(0, in_kernel() ? executor::set_converged_scope(lanes) : 0);
  }

  Lanes outer_;
};

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
