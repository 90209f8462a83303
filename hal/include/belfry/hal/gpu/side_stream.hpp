// The streams of Belfry's own copies and kernels. A program's kernel may be waiting for one of
// those, so they must never queue behind it.
#pragma once

#include <hip/hip_runtime.h>

#include <map>
#include <mutex>

#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/hip_device.hpp>
#include <belfry/hal/gpu/launch.hpp>
#include <belfry/hal/gpu/side_launcher.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {
namespace gpu_runtime {

#if defined(__HIP__)

/// Runs at most one wave of a kernel on the current GPU, and waits for it.
template <class Argument>
hipError_t run_aside(int device, void (*kernel)(Argument, Claim), unsigned threads,
                     Argument argument) {
  return SideLauncher<Argument>::of(device, kernel).run(1, threads, argument);
}

#else

/// Makes a stream on the current GPU that does not wait for the program's kernels.
inline hipStream_t create_urgent_stream() {
  // Streams of one priority share a few hardware queues, where this one could be stuck behind a
  // kernel that waits for it.
  int least = 0;
  int greatest = 0;
  check(hipDeviceGetStreamPriorityRange(&least, &greatest), "create a stream");
  hipStream_t stream = nullptr;
  check(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, greatest), "create a stream");
  return stream;
}

/// The one such stream that all copies on the current GPU share.
inline hipStream_t side_stream(int device) {
  static std::mutex mutex;
  static std::map<int, hipStream_t> streams;
  const std::scoped_lock lock(mutex);
  hipStream_t& stream = streams[device];
  if (stream == nullptr) stream = create_urgent_stream();
  return stream;
}

/// Only on AMD can a kernel be launched twice: see side_launcher.hpp.
struct Claim {
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): as on AMD.
  [[nodiscard]] BELFRY_HD bool enter() const { return true; }
  BELFRY_HD void leave() const {}
};

/// Runs one block of a kernel on the current GPU, and waits for it. It may run for long, so it
/// leaves the one side stream to other threads.
template <class Argument>
hipError_t run_aside(int /*device*/, void (*kernel)(Argument, Claim), unsigned threads,
                     Argument argument) {
  hipStream_t stream = nullptr;
  check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "create a stream");
  Claim claim;
  void* arguments[]{&argument, &claim};
  hipError_t status = launch_block(kernel, threads, arguments, stream);
  if (status == hipSuccess) status = hipStreamSynchronize(stream);
  static_cast<void>(hipStreamDestroy(stream));
  return status;
}

#endif

}  // namespace gpu_runtime
}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
