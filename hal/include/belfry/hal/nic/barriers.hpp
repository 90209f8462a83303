// Memory barriers, named for what they order, and the stores that a NIC acts on.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/audit_hooks.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/lanes.hpp>
#include <belfry/hal/nic/mlx5.hpp>
#include <belfry/hal/nic/queue_pair.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

#if defined(BELFRY_AMD_PASS)
/// Waits for the wave's outstanding stores. A fence should include this wait, but clang drops the
/// wait after an atomic load and on some paths round a loop.
BELFRY_INLINE void await_write_back() {
#if defined(__GFX8__) || defined(__GFX9__)
  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
#elif defined(__GFX10__) || defined(__GFX11__)
  asm volatile("s_waitcnt_vscnt null, 0x0" ::: "memory");
#endif
}
#endif

/// A release and an acquire. The release orders the caller's earlier accesses, and those it has
/// acquired, before its later atomic stores. The acquire orders its earlier atomic loads before its
/// later accesses.
template <Scope S>
BELFRY_INLINE void fence() {
#if defined(BELFRY_NVIDIA_PASS)
  if constexpr (S == Scope::block) {
    asm volatile("fence.acq_rel.cta;" ::: "memory");
  } else if constexpr (S == Scope::device) {
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
  } else {
    asm volatile("fence.acq_rel.sys;" ::: "memory");
  }
#elif defined(BELFRY_AMD_PASS)
  if constexpr (S == Scope::block) {
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
  } else if constexpr (S == Scope::device) {
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent");
  } else {
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "");
  }
  await_write_back();
#else
  // The host's atomics acquire and release by themselves.
  if (AuditHooks* audit_hooks = current_task().audit_hooks) audit_hooks->fence(S, FenceKind::both);
#endif
}

// From sm_90 on, NVIDIA has separate acquire and release fences, the half fences. An acquire
// beyond the block empties the nearest cache, which holds the program's data and the descriptors
// that the next post will read. So a poster acquires only when it must.
#if defined(BELFRY_NVIDIA_PASS) && __CUDA_ARCH__ >= 900 && \
    __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define BELFRY_PTX_HALF_FENCES
#endif

/// The release half of fence(). It passes on only what the caller has written or acquired.
template <Scope S>
BELFRY_INLINE void release() {
#if defined(BELFRY_PTX_HALF_FENCES)
  if constexpr (S == Scope::block) {
    asm volatile("fence.release.cta;" ::: "memory");
  } else if constexpr (S == Scope::device) {
    asm volatile("fence.release.gpu;" ::: "memory");
  } else {
    asm volatile("fence.release.sys;" ::: "memory");
  }
#elif defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
  fence<S>();
#else
  if (AuditHooks* audit_hooks = current_task().audit_hooks)
    audit_hooks->fence(S, FenceKind::release);
#endif
}

/// The acquire half of fence().
template <Scope S>
BELFRY_INLINE void acquire() {
#if defined(BELFRY_PTX_HALF_FENCES)
  static_assert(S != Scope::system);
  if constexpr (S == Scope::block) {
    asm volatile("fence.acquire.cta;" ::: "memory");
  } else {
    asm volatile("fence.acquire.gpu;" ::: "memory");
  }
#elif defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
  fence<S>();
#else
  if (AuditHooks* audit_hooks = current_task().audit_hooks)
    audit_hooks->fence(S, FenceKind::acquire);
#endif
}

/// Acquires what other posters published before the stores that the caller has loaded.
/// publish_to_posters() or publish_to_nic() must follow: on a GPU without half fences this function
/// does nothing, and their full fence does the acquire.
template <Scope S = Scope::device>
BELFRY_INLINE void acquire_from_posters() {
#if defined(BELFRY_PTX_HALF_FENCES) || (!defined(BELFRY_NVIDIA_PASS) && !defined(BELFRY_AMD_PASS))
  acquire<S>();
#endif
}

#undef BELFRY_PTX_HALF_FENCES

/// Orders the caller's earlier accesses before a later store to a word that other posters read.
BELFRY_INLINE void publish_to_posters() { release<Scope::device>(); }

/// Orders earlier stores before a later store that tells the NIC to read them. At device scope it
/// covers only stores to the GPU's own memory. It also does all that publish_to_posters() does.
BELFRY_INLINE void publish_to_nic([[maybe_unused]] Scope nic_scope) {
#if defined(BELFRY_AMD_PASS)
  // An AMD GPU's L2 is not coherent with the bus at any narrower scope.
  fence<Scope::system>();
#else
  if (nic_scope == Scope::device) {
    release<Scope::device>();
  } else {
    release<Scope::system>();
  }
#endif
}

/// Whether publish_to_nic() is quicker with a constant scope. On NVIDIA's GPUs even the fence that
/// is not taken costs a lone put a twentieth of its time.
#if defined(BELFRY_NVIDIA_PASS)
constexpr bool fixed_scope_is_quicker = true;
#else
constexpr bool fixed_scope_is_quicker = false;
#endif

/// Makes the caller's earlier stores visible to every processor before any later load or store.
BELFRY_INLINE void complete_stores() {
#if defined(BELFRY_NVIDIA_PASS)
  asm volatile("fence.sc.sys;" ::: "memory");
#elif defined(BELFRY_AMD_PASS)
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
  await_write_back();
#else
  fence<Scope::system>();
#if !defined(__SANITIZE_THREAD__)
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
#endif
}

/// From now on, reports the calling task's accesses to `audit_hooks`, or to nobody if it is null.
BELFRY_INLINE void observe_with([[maybe_unused]] AuditHooks* audit_hooks) {
#if !defined(BELFRY_NVIDIA_PASS) && !defined(BELFRY_AMD_PASS)
  current_task().audit_hooks = audit_hooks;
#endif
}

/// Tells the audit of a store that the NIC will read.
BELFRY_INLINE void will_write([[maybe_unused]] const void* address,
                              [[maybe_unused]] std::size_t bytes, [[maybe_unused]] QueueWord what) {
#if !defined(BELFRY_NVIDIA_PASS) && !defined(BELFRY_AMD_PASS)
  if (AuditHooks* audit_hooks = current_task().audit_hooks)
    audit_hooks->will_write(address, bytes, what);
#endif
}

/// Tells the audit of a load of something that the NIC wrote.
BELFRY_INLINE void will_read([[maybe_unused]] const void* address,
                             [[maybe_unused]] std::size_t bytes) {
#if !defined(BELFRY_NVIDIA_PASS) && !defined(BELFRY_AMD_PASS)
  if (AuditHooks* audit_hooks = current_task().audit_hooks) audit_hooks->will_read(address, bytes);
#endif
}

BELFRY_INLINE void write_segment(mlx5::Segment* place, const mlx5::Segment& segment) {
  will_write(place, sizeof segment, QueueWord::wqe);
#if defined(BELFRY_NVIDIA_PASS)
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
               :
               : "l"(__cvta_generic_to_global(place)), "r"(segment.words[0]), "r"(segment.words[1]),
                 "r"(segment.words[2]), "r"(segment.words[3])
               : "memory");
#else
  *place = segment;
#endif
}

/// Stores one word of a segment that several lanes share. `offset` is a multiple of the word's
/// size.
template <class Word>
BELFRY_INLINE void write_in_segment(mlx5::Segment* segment, std::uint32_t offset, Word word) {
  void* place = reinterpret_cast<std::byte*>(segment) + offset;
  will_write(place, sizeof word, QueueWord::wqe);
  BELFRY_GPU_OR_HOST(*static_cast<Word*>(place) = word,
                     __builtin_memcpy(place, &word, sizeof word));
}

/// A host's atomics order its stores only for other processors. This barrier makes a card, too, see
/// earlier stores to memory before later ones.
BELFRY_INLINE void order_for_card([[maybe_unused]] const QueuePair& pair) {
#if !defined(BELFRY_NVIDIA_PASS) && !defined(BELFRY_AMD_PASS) && defined(__aarch64__)
  if (pair.trap == nullptr) asm volatile("dmb oshst" ::: "memory");
#endif
}

/// A host maps a card's doorbell write-combining, so a store to it may pass earlier stores, linger,
/// or merge with the next. This barrier flushes all earlier stores from the processor's buffers.
BELFRY_INLINE void drain_write_combining([[maybe_unused]] const QueuePair& pair) {
#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
#elif defined(__x86_64__)
  if (pair.trap == nullptr) asm volatile("sfence" ::: "memory");
#elif defined(__aarch64__)
  if (pair.trap == nullptr) asm volatile("dsb st" ::: "memory");
#else
  if (pair.trap == nullptr) __sync_synchronize();
#endif
}

BELFRY_INLINE void write_dbrec(const QueuePair& pair, mlx5::Be32 count) {
  will_write(pair.dbrec, sizeof *pair.dbrec, QueueWord::dbrec);
  order_for_card(pair);
  store<Scope::system>(pair.dbrec, count.wire());
}

/// One untorn store, whose bytes are shaped like the first eight of a WQE. No other lane of the
/// wave may store to the same register at the same time. `near` is the mask of lanes that the
/// caller found active. The audit counts only those lanes, because the CPU executor may split a
/// wave and join it again anywhere.
BELFRY_INLINE void write_doorbell(const QueuePair& pair, mlx5::Be64 value,
                                  [[maybe_unused]] Lanes near = ~Lanes{0}) {
#if defined(BELFRY_NVIDIA_PASS) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1202
  // An MMIO store is never cached, repeated or combined with another.
  asm volatile("st.mmio.relaxed.sys.global.b64 [%0], %1;"
               :
               : "l"(__cvta_generic_to_global(pair.doorbell)), "l"(value.wire())
               : "memory");
#elif defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
  store<Scope::system>(pair.doorbell, value.wire());
#else
  if (AuditHooks* audit_hooks = current_task().audit_hooks; audit_hooks != nullptr && in_kernel()) {
    audit_hooks->will_ring(pair.doorbell, active_lanes() & near);
  }
  will_write(pair.doorbell, sizeof *pair.doorbell, QueueWord::doorbell);
  drain_write_combining(pair);
  store<Scope::system>(pair.doorbell, value.wire());
  drain_write_combining(pair);
  if (pair.trap != nullptr) pair.trap->rung();
#endif
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
