// Runs Belfry's own kernels on an AMD GPU, past any kernel of the program's that waits for them.
//
// HIP deals the streams of each priority out to four hardware queues, and each queue runs in order.
// A stream with a CU mask has a queue to itself, but waits for the null stream. So the program can
// get ahead of any one stream at any moment. A kernel that does not start is therefore launched
// again on another stream, and a Claim lets only one of those launches do the work.
#pragma once

#if defined(__HIP__)

#include <hip/hip_runtime.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/gpu_direct.hpp>
#include <belfry/hal/gpu/hip_device.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {
namespace gpu_runtime {

/// Gives each block of a piece of work to the first launch that reaches it. All the launches of
/// that work have the same ticket, an even number that is never used again.
struct Claim {
  static constexpr unsigned most_blocks = 64;

  /// In pinned memory.
  struct Board {
    /// The ticket of the work that is wanted now. The host writes it.
    std::uint64_t wanted;
    /// By block: the ticket once the block is claimed, and one more once it is done. The launch
    /// that has claimed the block writes it.
    std::uint64_t progress[most_blocks];
  };

  std::uint64_t ticket;
  Board* board;
  std::uint64_t* last_claims;  ///< By block, in GPU memory: the last ticket that claimed it.

  /// Every thread calls this first, and returns at once if it gives false.
  [[nodiscard]] __device__ bool enter() const {
    return __syncthreads_or(threadIdx.x == 0 && take(blockIdx.x) ? 1 : 0) != 0;
  }

  /// Every thread that has entered calls this last.
  __device__ void leave() const {
    __threadfence_system();  // With finish()'s store, pairs with SideLauncher::blocks_at().
    __syncthreads();
    if (threadIdx.x == 0) finish(blockIdx.x);
  }

  [[nodiscard]] BELFRY_HD bool take(unsigned block) const {
    // The acquire keeps the loads in order. So `last` is from before any later work, and the
    // compare-swap fails if this work has been done in the meantime.
    std::uint64_t last = __atomic_load_n(&last_claims[block], __ATOMIC_ACQUIRE);
    if (last == ticket || __atomic_load_n(&board->wanted, __ATOMIC_ACQUIRE) != ticket ||
        !__atomic_compare_exchange_n(&last_claims[block], &last, ticket, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED)) {
      return false;
    }
    __atomic_store_n(&board->progress[block], ticket, __ATOMIC_RELAXED);
    return true;
  }

  BELFRY_HD void finish(unsigned block) const {
    __atomic_store_n(&board->progress[block], ticket + 1, __ATOMIC_RELEASE);
  }
};

/// Host memory that every GPU reaches at the host's address, without a cache. It is never freed.
inline void* allocate_coherent(std::size_t bytes) {
  void* memory = nullptr;
  check(hipHostMalloc(&memory, bytes, hipHostMallocPortable | hipHostMallocCoherent),
        "allocate pinned memory");
  return memory;
}

/// The launches of one kernel on one GPU. Each stream has a thread of its own, because any call on
/// a stuck stream may block: HIP 7's hipDeviceSynchronize() holds a stream's lock while it waits.
template <class Argument>
class SideLauncher {
 public:
  using Kernel = void (*)(Argument, Claim);

  /// It is never destroyed, because its threads outlive main().
  static SideLauncher& of(int device, Kernel kernel) {
    static std::mutex mutex;
    static auto* const by_device = new std::map<int, SideLauncher>;
    const std::scoped_lock lock(mutex);
    return by_device->try_emplace(device, device, kernel).first->second;
  }

  SideLauncher(int device, Kernel kernel)
      : device_(device), entry_(reinterpret_cast<const void*>(kernel)) {
    const OnDevice on(device);
    const BesideCapture beside;
    // This loads the kernel, which takes so long that a first launch would seem to be stuck.
    hipFuncAttributes attributes{};
    check(hipFuncGetAttributes(&attributes, entry_), "load a kernel");
    void* words = nullptr;
    check(malloc_state(&words, Claim::most_blocks * sizeof(std::uint64_t)), "allocate GPU memory");
    // Clearing those words would need a stream. Instead, tickets start far from any small number.
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    work_.claim = {2 * static_cast<std::uint64_t>(std::chrono::nanoseconds(now).count()),
                   static_cast<Claim::Board*>(allocate_coherent(sizeof(Claim::Board))),
                   static_cast<std::uint64_t*>(words)};
    *work_.claim.board = {};
  }

  /// Some address in this GPU's memory.
  [[nodiscard]] const void* own_memory() const { return work_.claim.last_claims; }

  /// Returns once each block has run, or a launch has failed.
  hipError_t run(unsigned blocks, unsigned threads, const Argument& argument) {
    const std::scoped_lock turn(turn_mutex_);
    std::unique_lock lock(mutex_);
    work_.argument = argument;
    work_.blocks = blocks;
    work_.threads = threads;
    const std::uint64_t ticket = work_.claim.ticket += 2;
    // Pairs with the acquire in Claim::take().
    __atomic_store_n(&work_.claim.board->wanted, ticket, __ATOMIC_RELEASE);
    status_ = hipSuccess;
    const std::size_t first = last_free_;
    std::size_t asked = 0;
    // The board tells when the work is done. HIP's own marker may be behind the program's kernel.
    while (status_ == hipSuccess && blocks_at(ticket + 1) < blocks) {
      const bool started = blocks_at(ticket) + blocks_at(ticket + 1) != 0;
      if (!started && asked < streams_.size() && !ask((first + asked++) % streams_.size()))
        continue;
      returned_.wait_for(lock, patience);
    }
    for (Stream& stream : streams_) stream.asked = false;
    __atomic_store_n(&work_.claim.board->wanted, 0, __ATOMIC_RELAXED);
    return status_;
  }

 private:
  static constexpr std::size_t queues_per_priority = 4;
  static constexpr std::chrono::milliseconds patience{20};

  struct Work {
    Argument argument{};
    Claim claim{};
    unsigned blocks = 0;
    unsigned threads = 0;
  };

  struct Stream {
    hipStream_t handle = nullptr;
    bool asked = false;  ///< Its thread is to launch the current work.
    bool busy = false;   ///< Its thread is in a call of HIP's.
    std::condition_variable wake;
  };

  [[nodiscard]] unsigned blocks_at(std::uint64_t progress) const {
    const std::uint64_t* words = work_.claim.board->progress;
    return static_cast<unsigned>(
        std::count_if(words, words + work_.blocks, [progress](const std::uint64_t& word) {
          return __atomic_load_n(&word, __ATOMIC_ACQUIRE) == progress;  // See Claim::leave().
        }));
  }

  /// Gives whether the stream can launch at once. Only the first stream is essential.
  bool ask(std::size_t index) {
    Stream& stream = streams_[index];
    if (stream.handle == nullptr) {
      if (const hipError_t status = create(index); status != hipSuccess) {
        if (index == 0) status_ = status;
        static_cast<void>(hipGetLastError());
        return false;
      }
      std::thread(&SideLauncher::serve, this, index).detach();
    }
    stream.asked = true;
    stream.wake.notify_one();
    return !stream.busy;
  }

  /// Programs seldom use the least priority and often the null stream, hence the order.
  hipError_t create(std::size_t index) {
    const OnDevice on(device_);
    const BesideCapture beside;
    hipStream_t* handle = &streams_[index].handle;
    if (index < 2 * queues_per_priority) {
      int least = 0;
      int greatest = 0;
      check(hipDeviceGetStreamPriorityRange(&least, &greatest), "create a stream");
      return hipStreamCreateWithPriority(handle, hipStreamNonBlocking,
                                         index < queues_per_priority ? least : greatest);
    }
    int units = 0;
    check(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, device_),
          "describe a GPU");
    const std::vector<std::uint32_t> every_unit(static_cast<std::size_t>(units + 31) / 32, ~0U);
    return hipExtStreamCreateWithCUMask(handle, static_cast<std::uint32_t>(every_unit.size()),
                                        every_unit.data());
  }

  [[noreturn]] void serve(std::size_t index) {
    Stream& stream = streams_[index];
    const hipError_t selected = hipSetDevice(device_);
    const BesideCapture beside;
    std::unique_lock lock(mutex_);
    for (;;) {
      stream.wake.wait(lock, [&] { return stream.asked; });
      stream.asked = false;
      stream.busy = true;
      Work work = work_;
      lock.unlock();
      const hipError_t status = selected == hipSuccess ? launch(work, stream.handle) : selected;
      lock.lock();
      stream.busy = false;
      if (work.claim.ticket != work_.claim.ticket) continue;
      if (status == hipSuccess) {
        last_free_ = index;
      } else {
        status_ = status;
      }
      returned_.notify_one();
    }
  }

  hipError_t launch(Work& work, hipStream_t stream) const {
    void* arguments[]{&work.argument, &work.claim};
    const hipError_t status =
        hipLaunchKernel(entry_, dim3(work.blocks), dim3(work.threads), arguments, 0, stream);
    return status == hipSuccess ? await(stream) : status;
  }

  /// hipStreamSynchronize() would keep a core busy for as long as the stream is stuck.
  static hipError_t await(hipStream_t stream) {
    using std::chrono::microseconds;
    const auto start = std::chrono::steady_clock::now();
    for (;;) {
      if (const hipError_t status = hipStreamQuery(stream); status != hipErrorNotReady)
        return status;
      const auto waited = std::chrono::steady_clock::now() - start;
      if (waited < microseconds{100}) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(
            std::min<std::chrono::nanoseconds>(waited / 8, microseconds{1000}));
      }
    }
  }

  int device_;
  const void* entry_;
  std::mutex turn_mutex_;  ///< Held for the whole of run().
  std::mutex mutex_;       ///< Guards what follows.
  std::condition_variable returned_;
  Work work_;
  hipError_t status_ = hipSuccess;
  std::array<Stream, 2 * queues_per_priority + 1> streams_;
  std::size_t last_free_ = 0;
};

}  // namespace gpu_runtime
}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal

#endif
