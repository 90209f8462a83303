// The host's copies, fills and atomics on an AMD GPU's memory. HIP's own copy cannot be called back
// once it is stuck in a queue, so all three are one kernel of a SideLauncher.
#pragma once

#if defined(__HIP__)

#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>

#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/gpu_direct.hpp>
#include <belfry/hal/gpu/hip_device.hpp>
#include <belfry/hal/gpu/side_launcher.hpp>
#include <belfry/hal/nic/atomic_update.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {
namespace gpu_runtime {

struct MemoryTask {
  static constexpr std::size_t word_bytes = sizeof(std::uint64_t);

  std::byte* to = nullptr;
  const std::byte* from = nullptr;  ///< Null for zeros.
  std::size_t bytes = 0;
  /// If this is set, `update` is applied to the word at `to`, whose old value goes here.
  std::uint64_t* old = nullptr;
  AtomicUpdate update{};

  /// Does one thread's share.
  BELFRY_HD void run(std::size_t thread, std::size_t threads) const {
    if (old != nullptr) {
      if (thread == 0) *old = bytes == word_bytes ? apply<std::uint64_t>() : apply<std::uint32_t>();
      return;
    }
    // A share is made of the destination's aligned words, so that no reader sees half of a value.
    const std::size_t lead = reinterpret_cast<std::uintptr_t>(to) % word_bytes;
    for (std::size_t end = (thread + 1) * word_bytes - lead; end < bytes + word_bytes;
         end += threads * word_bytes) {
      const std::size_t stop = end < bytes ? end : bytes;
      for (std::size_t at = end < word_bytes ? 0 : end - word_bytes; at < stop;) {
        at += move_widest<std::uint64_t, std::uint32_t, std::uint16_t, std::uint8_t>(at, stop - at);
      }
    }
  }

 private:
  /// Moves one value of the first type that is aligned and fits, and gives its size.
  template <class Word, class... Narrower>
  BELFRY_HD std::size_t move_widest(std::size_t at, std::size_t room) const {
    const std::byte* source = from != nullptr ? from + at : nullptr;
    if constexpr (sizeof...(Narrower) != 0) {
      const auto addresses =
          reinterpret_cast<std::uintptr_t>(to + at) | reinterpret_cast<std::uintptr_t>(source);
      if (room < sizeof(Word) || addresses % sizeof(Word) != 0) {
        return move_widest<Narrower...>(at, room);
      }
    }
    Word value = 0;
    if (source != nullptr) {
      value = __atomic_load_n(reinterpret_cast<const Word*>(source), __ATOMIC_RELAXED);
    }
    __atomic_store_n(reinterpret_cast<Word*>(to + at), value, __ATOMIC_RELAXED);
    return sizeof(Word);
  }

  template <class Word>
  [[nodiscard]] BELFRY_HD Word apply() const {
    auto* word = reinterpret_cast<Word*>(to);
    Word seen = __atomic_load_n(word, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(word, &seen, static_cast<Word>(update.applied_to(seen)),
                                        false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return seen;
  }
};

/// Makes the calling kernel take HIP's hidden argument for device-side malloc(), as most kernels
/// that call Belfry do. HIP 6.3 sets that heap up within the first such launch. If that launch is
/// cooperative, the set-up overwrites its grid barrier, and the kernel hangs. Start-up always runs
/// memory_kernel, so the program's launch is never the first.
__device__ inline __attribute__((always_inline)) void ask_for_malloc_heap(bool never) {
#if defined(BELFRY_AMD_PASS)
  constexpr std::size_t heap_argument = 12;  // In words, from code object version 5.
  using Word = const __attribute__((address_space(4))) std::uint64_t;
  if (never) asm volatile("" : : "v"(((Word*)__builtin_amdgcn_implicitarg_ptr())[heap_argument]));
#else
  static_cast<void>(never);
#endif
}

template <class Task>
__global__ void memory_kernel(Task task, Claim claim) {
  ask_for_malloc_heap(claim.board == nullptr);
  if (!claim.enter()) return;
  task.run(blockIdx.x * blockDim.x + threadIdx.x, std::size_t{gridDim.x} * blockDim.x);
  claim.leave();
}

inline SideLauncher<MemoryTask>& memory_launcher(int device) {
  return SideLauncher<MemoryTask>::of(device, memory_kernel<MemoryTask>);
}

/// A small task is one wave, which finds room on a busy GPU most easily.
inline void run_task(int device, const MemoryTask& task, const char* purpose) {
  constexpr std::size_t block_bytes = 4 << 10;
  const auto blocks = std::min<std::size_t>(task.bytes / block_bytes + 1, Claim::most_blocks);
  SideLauncher<MemoryTask>& launcher = memory_launcher(device);
  check(launcher.run(static_cast<unsigned>(blocks), launcher.wave(), task), purpose);
}

/// Holds a GPU's pinned buffer, through which its kernels reach any memory but their own GPU's.
class BounceBuffer {
 public:
  static constexpr std::size_t size = 4 << 20;

  explicit BounceBuffer(int device) : shared_(of(device)), lock_(shared_.mutex) {
    if (shared_.bytes != nullptr) return;
    const OnDevice on(device);
    const BesideCapture beside;
    shared_.bytes = static_cast<std::byte*>(allocate_coherent(size));
  }

  [[nodiscard]] std::byte* data() const { return shared_.bytes; }

 private:
  struct Shared {
    std::mutex mutex;
    std::byte* bytes = nullptr;
  };

  static Shared& of(int device) {
    static std::mutex mutex;
    static auto* const by_device = new std::map<int, Shared>;
    const std::scoped_lock lock(mutex);
    return (*by_device)[device];
  }

  Shared& shared_;
  std::scoped_lock<std::mutex> lock_;
};

/// The handle of the HSA agent whose memory holds an address, or 0.
inline std::uint64_t hsa_owner(const void* address) {
  struct Info {  // The start of hsa_amd_pointer_info_t.
    std::uint32_t size = sizeof(Info);
    std::uint32_t type = 0;
    std::uint64_t unused[4]{};
    std::uint64_t owner = 0;
  } info;
  using Query = int (*)(const void*, Info*, void*, void*, void*);
  static const auto query = reinterpret_cast<Query>(dlsym(RTLD_DEFAULT, "hsa_amd_pointer_info"));
  return query != nullptr && query(address, &info, nullptr, nullptr, nullptr) == 0 ? info.owner : 0;
}

/// The GPU whose kernels reach an address, or nothing for host memory. `device` is the likely one.
inline std::optional<int> gpu_at(const void* address, int device) {
  const std::optional<int> named = gpu_named_for(address);
  // HIP names GPU 0 for every GPU's __device__ variables.
  if (named == 0 && device != 0 &&
      hsa_owner(address) == hsa_owner(memory_launcher(device).own_memory())) {
    return device;
  }
  return named;
}

inline void clear(int device, void* memory, std::size_t bytes) {
  if (const std::optional<int> gpu = gpu_at(memory, device)) {
    run_task(*gpu, {static_cast<std::byte*>(memory), nullptr, bytes}, "clear GPU memory");
  } else {
    std::memset(memory, 0, bytes);
  }
}

/// Copies on a GPU that reaches both ends, or else on the host.
inline void copy_on(std::optional<int> gpu, std::byte* to, const std::byte* from,
                    std::size_t bytes) {
  if (gpu) {
    run_task(*gpu, {to, from, bytes}, "copy memory");
  } else {
    std::memcpy(to, from, bytes);
  }
}

inline void copy(int device, void* destination, const void* source, std::size_t bytes) {
  auto* to = static_cast<std::byte*>(destination);
  const auto* from = static_cast<const std::byte*>(source);
  const std::optional<int> writer = gpu_at(to, device);
  const std::optional<int> reader = gpu_at(from, device);
  if (writer == reader) {
    copy_on(writer, to, from, bytes);
    return;
  }
  const BounceBuffer buffer(device);
  for (std::size_t done = 0; done < bytes;) {
    // The bytes lie in the buffer as they do in the GPU's words.
    const std::size_t lead =
        reinterpret_cast<std::uintptr_t>((writer ? to : from) + done) % MemoryTask::word_bytes;
    const std::size_t part = std::min(bytes - done, BounceBuffer::size - lead);
    copy_on(reader, buffer.data() + lead, from + done, part);
    copy_on(writer, to + done, buffer.data() + lead, part);
    done += part;
  }
}

inline std::uint64_t update(int device, void* word, const AtomicUpdate& update) {
  const BounceBuffer buffer(device);
  auto* old = reinterpret_cast<std::uint64_t*>(buffer.data());
  run_task(device, {static_cast<std::byte*>(word), nullptr, update.bytes, old, update},
           "run an atomic for the host");
  return *old;
}

}  // namespace gpu_runtime
}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal

#endif
