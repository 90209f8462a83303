// The streams of Belfry's own copies and kernels. A program's kernel may be waiting for one of
// those, so they must never queue behind it.
#pragma once

#include <hip/hip_runtime.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <thread>

#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/hip_device.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {
namespace gpu_runtime {

#if defined(__HIP__)

/// HIP deals the streams of each priority out to four hardware queues, and each queue runs in
/// order. A stream with a CU mask has a queue to itself, but waits for the null stream. So no
/// stream is safe for ever, and this class tries one before each use.
class SideStreams {
 public:
  /// A stream whose hardware queue has just run a fill.
  hipStream_t find_free() {
    const std::lock_guard<std::mutex> lock(mutex_);
    while (!is_free(current_)) current_ = (current_ + 1) % streams_.size();
    return streams_[current_];
  }

 private:
  static constexpr std::size_t queues_per_priority = 4;

  bool is_free(std::size_t index) {
    hipStream_t& stream = streams_[index];
    if (stream == nullptr) stream = create(index);
    if (word_ == nullptr) check(hipMalloc(&word_, sizeof(std::uint32_t)), "allocate a word");
    // A stream that is still stuck gets no second fill.
    if (!drains(stream)) return false;
    check(hipMemsetAsync(word_, 0, sizeof(std::uint32_t), stream), "try a stream");
    return drains(stream);
  }

  /// Programs seldom use the least priority, so the first streams have it.
  static hipStream_t create(std::size_t index) {
    int least = 0;
    int greatest = 0;
    check(hipDeviceGetStreamPriorityRange(&least, &greatest), "create a stream");
    hipStream_t stream = nullptr;
    check(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking,
                                      index < queues_per_priority ? least : greatest),
          "create a stream");
    return stream;
  }

  static bool drains(hipStream_t stream) {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::milliseconds{20};
    for (;;) {
      const bool late = std::chrono::steady_clock::now() > limit;
      if (const hipError_t status = hipStreamQuery(stream); status != hipErrorNotReady) {
        check(status, "try a stream");
        return true;
      }
      if (late) return false;
      std::this_thread::yield();
    }
  }

  std::mutex mutex_;
  std::array<hipStream_t, 2 * queues_per_priority> streams_{};
  std::size_t current_ = 0;
  void* word_ = nullptr;
};

/// A stream on the current GPU that does not wait for the program's kernels. Use it at once.
inline hipStream_t side_stream(int device) {
  static std::mutex mutex;
  static std::map<int, SideStreams> by_device;
  std::unique_lock<std::mutex> lock(mutex);
  SideStreams& streams = by_device[device];
  lock.unlock();
  return streams.find_free();
}

#else

/// A stream on the current GPU that does not wait for the program's kernels.
inline hipStream_t side_stream(int device) {
  static std::mutex mutex;
  static std::map<int, hipStream_t> streams;
  const std::scoped_lock lock(mutex);
  hipStream_t& stream = streams[device];
  if (stream == nullptr) {
    // Streams of one priority share a few hardware queues, where this one could be stuck behind a
    // kernel that waits for it.
    int least = 0;
    int greatest = 0;
    check(hipDeviceGetStreamPriorityRange(&least, &greatest), "create a stream");
    check(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, greatest), "create a stream");
  }
  return stream;
}

#endif

/// Calls `launch` with a stream of the current GPU, and waits for the kernel that it queues there.
/// That kernel may run for long, so on CUDA it leaves the one side stream to other threads.
template <class Launch>
hipError_t run_aside([[maybe_unused]] int device, const Launch& launch) {
#if defined(__HIP__)
  hipStream_t stream = side_stream(device);
#else
  hipStream_t stream = nullptr;
  check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "create a stream");
#endif
  hipError_t status = launch(stream);
  if (status == hipSuccess) status = hipStreamSynchronize(stream);
#if !defined(__HIP__)
  static_cast<void>(hipStreamDestroy(stream));
#endif
  return status;
}

}  // namespace gpu_runtime
}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
