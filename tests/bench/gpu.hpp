// A stream that times what is queued on it.
#pragma once

#include <hip/hip_runtime.h>

#include <array>
#include <string>
#include <tuple>
#include <vector>

#include "tests/bench/report.hpp"

namespace belfry::bench {

inline void check(hipError_t status) { require(status == hipSuccess, hipGetErrorString(status)); }

inline std::string gpu_name() {
  int device = 0;
  check(hipGetDevice(&device));
  hipDeviceProp_t properties{};
  check(hipGetDeviceProperties(&properties, device));
  return static_cast<const char*>(properties.name);
}

class TimedStream {
 public:
  TimedStream() {
    check(hipStreamCreateWithFlags(&stream_, hipStreamNonBlocking));
    for (hipEvent_t& event : events_) check(hipEventCreate(&event));
  }
  ~TimedStream() {
    for (hipEvent_t event : events_) std::ignore = hipEventDestroy(event);
    std::ignore = hipStreamDestroy(stream_);
  }
  TimedStream(const TimedStream&) = delete;
  TimedStream& operator=(const TimedStream&) = delete;

  /// The seconds that the GPU spends on what `enqueue(stream)` queues.
  template <class Enqueue>
  double seconds_of(Enqueue enqueue) const {
    check(hipEventRecord(events_[0], stream_));
    enqueue(stream_);
    check(hipGetLastError());
    check(hipEventRecord(events_[1], stream_));
    check(hipEventSynchronize(events_[1]));
    float milliseconds = 0;
    check(hipEventElapsedTime(&milliseconds, events_[0], events_[1]));
    return 1e-3 * milliseconds;
  }

  /// Between any two kinds of memory. It returns when the bytes have arrived.
  void copy(void* to, const void* from, std::size_t bytes) const {
    check(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream_));
    check(hipStreamSynchronize(stream_));
  }

 private:
  hipStream_t stream_{};
  std::array<hipEvent_t, 2> events_{};
};

}  // namespace belfry::bench
