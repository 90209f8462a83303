// Runs Belfry's own kernels on an AMD GPU, past any kernel of the program's that waits for them.
//
// HIP deals the streams of each priority out to four hardware queues, and each queue runs in order.
// A stream with a CU mask has a queue to itself, but waits for the null stream. So the program can
// get ahead of any one stream at any moment. A kernel that does not start is therefore launched
// again on another stream, and a Claim lets only one of those launches do the work.
#pragma once

#if defined(__HIP__)

#include <hip/hip_runtime.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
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
///
/// A block is at most one wave, so its threads agree without shared memory. The program's kernels
/// may have taken all of that.
struct Claim {
  static constexpr unsigned most_blocks = 256;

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
    return __builtin_amdgcn_readfirstlane(threadIdx.x == 0 && take(blockIdx.x) ? 1 : 0) != 0;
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
    static const pid_t process = getpid();
    // HIP has started by now, so this runs before HIP's own handlers.
    [[maybe_unused]] static const int registered = std::atexit([] {
      if (getpid() != process) return;  // A forked child has none of the threads.
      const std::scoped_lock lock(mutex);
      for (auto& [number, launcher] : *by_device) launcher.prepare_for_exit();
    });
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
    check(hipDeviceGetAttribute(&wave_, hipDeviceAttributeWarpSize, device), "describe a GPU");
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

  /// The most threads that a block may have.
  [[nodiscard]] unsigned wave() const { return static_cast<unsigned>(wave_); }

  /// Returns once each block has run, or no launch is left that could run them.
  hipError_t run(unsigned blocks, unsigned threads, const Argument& argument) {
    const std::scoped_lock turn(turn_mutex_);
    std::unique_lock lock(mutex_);
    if (streams_[0].handle == nullptr) {
      if (const hipError_t status = open(0); status != hipSuccess) return status;
    }
    work_.argument = argument;
    work_.blocks = blocks;
    work_.threads = threads;
    const std::uint64_t ticket = work_.claim.ticket += 2;
    // Pairs with the acquire in Claim::take().
    __atomic_store_n(&work_.claim.board->wanted, ticket, __ATOMIC_RELEASE);
    failure_ = hipErrorUnknown;
    launches_ = 0;
    const std::size_t first = last_free_;
    std::size_t asked = 0;
    // The board tells when the work is done. HIP's own marker may be behind the program's kernel.
    while (blocks_at(ticket + 1) < blocks && (asked == 0 || launches_ != 0)) {
      const bool started = blocks_at(ticket) + blocks_at(ticket + 1) != 0;
      if (!started && asked < streams_.size() && !ask((first + asked++) % streams_.size()))
        continue;
      changed_.wait_for(lock, patience);
    }
    for (Stream& stream : streams_) stream.asked = false;
    __atomic_store_n(&work_.claim.board->wanted, 0, __ATOMIC_RELAXED);
    const hipError_t status = blocks_at(ticket + 1) == blocks ? hipSuccess : failure_;
    if (exiting_) await_threads(lock);
    return status;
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

  /// Gives whether the stream can launch at once. One that cannot be made is left out.
  bool ask(std::size_t index) {
    Stream& stream = streams_[index];
    if (stream.handle == nullptr && open(index) != hipSuccess) return false;
    ++launches_;
    stream.asked = true;
    stream.wake.notify_one();
    return !stream.busy;
  }

  /// Makes a stream and its thread. It never throws, since run() may have a launch under way.
  hipError_t open(std::size_t index) {
    try {
      const OnDevice on(device_);
      const BesideCapture beside;
      hipStream_t handle = nullptr;
      if (const hipError_t status = create(index, &handle); status != hipSuccess) {
        static_cast<void>(hipGetLastError());
        return status;
      }
      std::thread(&SideLauncher::serve, this, index).detach();
      streams_[index].handle = handle;
      return hipSuccess;
    } catch (const std::exception&) {
      return hipErrorOperatingSystem;
    }
  }

  /// Programs seldom use the least priority and often the null stream, hence the order.
  hipError_t create(std::size_t index, hipStream_t* handle) const {
    if (index < 2 * queues_per_priority) {
      int least = 0;
      int greatest = 0;
      const hipError_t status = hipDeviceGetStreamPriorityRange(&least, &greatest);
      if (status != hipSuccess) return status;
      return hipStreamCreateWithPriority(handle, hipStreamNonBlocking,
                                         index < queues_per_priority ? least : greatest);
    }
    int units = 0;
    const hipError_t status =
        hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, device_);
    if (status != hipSuccess) return status;
    const std::vector<std::uint32_t> every_unit(static_cast<std::size_t>(units + 31) / 32, ~0U);
    return hipExtStreamCreateWithCUMask(handle, static_cast<std::uint32_t>(every_unit.size()),
                                        every_unit.data());
  }

  /// The thread calls HIP only while its stream is marked busy.
  [[noreturn]] void serve(std::size_t index) {
    Stream& stream = streams_[index];
    std::unique_lock lock(mutex_);
    for (;;) {
      stream.wake.wait(lock, [&] { return stream.asked; });
      stream.asked = false;
      stream.busy = true;
      Work work = work_;
      lock.unlock();
      const hipError_t status = launch(work, stream.handle);
      lock.lock();
      stream.busy = false;
      if (is_wanted(work)) {
        --launches_;
        if (status == hipSuccess) {
          last_free_ = index;
        } else {
          failure_ = status;
        }
      } else if (!exiting_) {
        continue;
      }
      changed_.notify_all();
    }
  }

  static bool is_wanted(const Work& work) {
    return __atomic_load_n(&work.claim.board->wanted, __ATOMIC_RELAXED) == work.claim.ticket;
  }

  /// Launches, and waits for the stream. hipStreamSynchronize() would keep a core busy for as long
  /// as the stream is stuck.
  hipError_t launch(Work& work, hipStream_t stream) const {
    using std::chrono::microseconds;
    const BesideCapture beside;
    void* arguments[]{&work.argument, &work.claim};
    hipError_t status = hipSetDevice(device_);
    if (status != hipSuccess) return status;
    status = hipLaunchKernel(entry_, dim3(work.blocks), dim3(work.threads), arguments, 0, stream);
    if (status != hipSuccess) return status;
    const auto start = std::chrono::steady_clock::now();
    while ((status = hipStreamQuery(stream)) == hipErrorNotReady &&
           (!exiting_ || is_wanted(work))) {
      const auto waited = std::chrono::steady_clock::now() - start;
      if (waited < microseconds{100}) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(
            std::min<std::chrono::nanoseconds>(waited / 8, microseconds{1000}));
      }
    }
    return status;
  }

  /// A launch that has lost its claim may outlast main(), and HIP is taken down after that.
  void prepare_for_exit() {
    std::unique_lock lock(mutex_);
    exiting_ = true;
    await_threads(lock);
  }

  /// It gives up on a call that is blocked behind a kernel, which may never end.
  void await_threads(std::unique_lock<std::mutex>& lock) {
    changed_.wait_for(lock, std::chrono::seconds{1}, [&] {
      return std::none_of(streams_.begin(), streams_.end(),
                          [](const Stream& stream) { return stream.busy; });
    });
  }

  int device_;
  int wave_ = 0;
  const void* entry_;
  std::atomic<bool> exiting_{false};
  std::mutex turn_mutex_;  ///< Held for the whole of run().
  std::mutex mutex_;       ///< Guards what follows.
  std::condition_variable changed_;
  Work work_;
  unsigned launches_ = 0;  ///< The streams that were asked for this work, and have not returned.
  hipError_t failure_ = hipSuccess;  ///< What run() gives if the work is left undone.
  std::array<Stream, 2 * queues_per_priority + 1> streams_;
  std::size_t last_free_ = 0;
};

}  // namespace gpu_runtime
}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal

#endif
