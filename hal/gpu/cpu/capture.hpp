// The stream captures that are under way on one machine, and the calls that they forbid. Where
// AMD's runtime and NVIDIA's differ, the stricter is followed.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "hal/gpu/cpu/operation.hpp"

namespace belfry::hal::executor {

struct Graph;
struct HostThread;

/// Where a capturing stream stood when an event was recorded on it.
struct CapturePoint {
  std::uint64_t capture = 0;
  /// The nodes that the stream's next would depend on.
  std::vector<std::size_t> frontier;
};

/// A call that gives an optional gives nothing if no capture has a say, and the stream does the
/// work.
class Captures {
 public:
  struct Status {
    hipError_t error = hipSuccess;
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    std::uint64_t id = 0;
  };

  Captures();
  ~Captures();

  bool any() const { return any_; }
  Status status_of(const Stream& stream);

  hipError_t begin(const Stream& stream, hipStreamCaptureMode mode, const HostThread& thread);
  /// Sets `graph` only on success.
  hipError_t end(const Stream& stream, const HostThread& thread, std::unique_ptr<Graph>& graph);
  /// The stream is being destroyed.
  void forget(const Stream& stream);

  /// Takes the operation only on success.
  std::optional<hipError_t> add(const Stream& stream, Operation& operation);
  std::optional<hipError_t> mark(const Stream& stream, CapturePoint& point);
  /// Makes the stream wait for the point, and so brings it into that capture.
  hipError_t join(const Stream& stream, const CapturePoint& point);
  /// For work that cannot be captured: spoils the stream's capture, and gives `error`.
  std::optional<hipError_t> refuse(const Stream& stream, hipError_t error);

  hipError_t permit_wait_for(const Stream& stream);
  hipError_t permit_unsafe_call(const HostThread& thread);
  void spoil(const CapturePoint& point);
  /// False if there is none.
  bool spoil_all();

 private:
  struct Capture;

  Capture* capture_of(const Stream& stream);
  Capture* with_id(std::uint64_t id);
  /// The null stream would wait for a blocking stream of its device that is capturing.
  static bool holds_up(const Capture& capture, const Stream& stream);
  /// Calls `action` with the stream's capture, if it has one that is not spoilt.
  template <class Action>
  std::optional<hipError_t> divert(const Stream& stream, Action action);
  void remove(const Capture& capture);

  /// Never held across a call to the scheduler.
  std::mutex mutex_;
  std::vector<std::unique_ptr<Capture>> captures_;
  std::atomic<bool> any_{false};
};

}  // namespace belfry::hal::executor
