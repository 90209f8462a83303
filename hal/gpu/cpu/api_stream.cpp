// HIP's streams and events.

#include <chrono>
#include <utility>

#include "hal/gpu/cpu/machine.hpp"
#include "hal/gpu/cpu/operation.hpp"

using namespace belfry::hal::executor;

namespace {

struct TimedEvent {
  /// When the stream reached the record. Shared with the stream, which may outlive the event.
  using Stamp = std::shared_ptr<belfry::hal::Scheduler::Duration>;
  struct Recording {
    std::vector<Mark> marks;
    Stamp stamp;
    /// Set instead if it was recorded in a capture.
    std::optional<CapturePoint> captured{};
  };

  Recording latest() {
    const std::scoped_lock lock(mutex);
    return recording;
  }

  unsigned flags = hipEventDefault;
  int device = 0;
  std::mutex mutex;
  Recording recording;
};

TimedEvent& event_of(hipEvent_t handle) { return *reinterpret_cast<TimedEvent*>(handle); }

/// hipStreamSynchronize or hipStreamQuery, as `await` is one or the other member of the machine.
hipError_t await_stream(hipStream_t handle, auto await) {
  Machine::State& machine = this_machine();
  const auto stream = machine.find(handle);
  if (!stream) return record(hipErrorInvalidHandle);
  hipError_t status = machine.captures.permit_wait_for(*stream);
  if (status == hipSuccess) status = permit_unsafe_call();
  return record(status == hipSuccess ? (machine.*await)(machine.marks_of(stream)) : status);
}

hipError_t await_event(hipEvent_t event, auto await) {
  if (event == nullptr) return record(hipErrorInvalidHandle);
  Machine::State& machine = this_machine();
  const TimedEvent::Recording recording = event_of(event).latest();
  if (recording.captured) {
    machine.captures.spoil(*recording.captured);
    return record(hipErrorCapturedEvent);
  }
  const hipError_t status = permit_unsafe_call();
  return record(status == hipSuccess ? (machine.*await)(recording.marks) : status);
}

}  // namespace

inline namespace belfry_cpu {

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  if (stream == nullptr || flags > hipStreamNonBlocking) return record(hipErrorInvalidValue);
  *stream = this_machine().create_stream(flags);
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  const bool created = stream != nullptr && stream != hipStreamPerThread;
  const auto found = created ? this_machine().find(stream) : nullptr;
  if (!found) return record(hipErrorInvalidHandle);
  this_machine().captures.forget(*found);
  this_machine().close(*found);
  return hipSuccess;
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
  const auto found = this_machine().find(stream);
  if (!found) return record(hipErrorInvalidHandle);
  if (flags == nullptr) return record(hipErrorInvalidValue);
  *flags = found->flags;
  return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return await_stream(stream, &Machine::State::synchronize);
}

hipError_t hipStreamQuery(hipStream_t stream) {
  return await_stream(stream, &Machine::State::query);
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  Machine::State& machine = this_machine();
  const auto found = machine.find(stream);
  if (event == nullptr || !found) return record(hipErrorInvalidHandle);
  if (flags != 0) return record(hipErrorInvalidValue);
  TimedEvent::Recording recording = event_of(event).latest();
  if (recording.captured) return record(machine.captures.join(*found, *recording.captured));
  if (recording.marks.empty()) return hipSuccess;
  if (const auto refusal = machine.captures.refuse(*found, hipErrorStreamCaptureIsolation)) {
    return record(*refusal);
  }
  machine.submit(found,
                 {.run = [](FiberPool&) { return true; }, .after = std::move(recording.marks)});
  return hipSuccess;
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  return issue(stream, make_host_call(function, data));
}

hipError_t hipDeviceSynchronize() {
  Machine::State& machine = this_machine();
  if (machine.captures.spoil_all()) return record(hipErrorStreamCaptureUnsupported);
  return record(machine.synchronize(machine.marks_of_device(machine.host_thread().device)));
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  constexpr unsigned known = hipEventBlockingSync | hipEventDisableTiming;
  if (event == nullptr || (flags & ~known) != 0) return record(hipErrorInvalidValue);
  auto made = std::make_unique<TimedEvent>();
  made->flags = flags;
  made->device = this_machine().host_thread().device;
  *event = reinterpret_cast<hipEvent_t>(made.release());
  return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
  if (event == nullptr) return record(hipErrorInvalidHandle);
  delete &event_of(event);
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  Machine::State& machine = this_machine();
  const auto found = machine.find(stream);
  if (event == nullptr || !found || found->device != event_of(event).device) {
    return record(hipErrorInvalidHandle);
  }
  CapturePoint point;
  if (const auto status = machine.captures.mark(*found, point)) {
    const std::scoped_lock lock(event_of(event).mutex);
    if (*status == hipSuccess) event_of(event).recording = {{}, nullptr, std::move(point)};
    return record(*status);
  }
  const auto stamp = std::make_shared<TimedEvent::Stamp::element_type>();
  const Mark mark = machine.submit(found, {[stamp](FiberPool&) {
                                     *stamp = belfry::hal::scheduler().now();
                                     return true;
                                   }});
  const std::scoped_lock lock(event_of(event).mutex);
  event_of(event).recording = {{mark}, stamp};
  return hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return await_event(event, &Machine::State::synchronize);
}

hipError_t hipEventQuery(hipEvent_t event) { return await_event(event, &Machine::State::query); }

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  if (milliseconds == nullptr) return record(hipErrorInvalidValue);
  if (start == nullptr || stop == nullptr) return record(hipErrorInvalidHandle);
  const auto from = event_of(start).latest();
  const auto to = event_of(stop).latest();
  const bool untimed =
      ((event_of(start).flags | event_of(stop).flags) & hipEventDisableTiming) != 0;
  if (from.captured || to.captured) return record(hipErrorCapturedEvent);
  if (untimed || !from.stamp || !to.stamp || event_of(start).device != event_of(stop).device) {
    return record(hipErrorInvalidHandle);
  }
  const hipError_t status = this_machine().query({from.marks.front(), to.marks.front()});
  if (status != hipSuccess) return record(status);
  *milliseconds = std::chrono::duration<float, std::milli>(*to.stamp - *from.stamp).count();
  return hipSuccess;
}

}  // namespace belfry_cpu
