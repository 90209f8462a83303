// HIP's launches, streams and events.

#include <chrono>
#include <cstdio>
#include <utility>

#include "hal/gpu/cpu/kernel.hpp"
#include "hal/gpu/cpu/machine.hpp"

using namespace belfry::hal::executor;

namespace {

struct TimedEvent {
  /// When the stream reached the record. Shared with the stream, which may outlive the event.
  using Stamp = std::shared_ptr<belfry::hal::Scheduler::Duration>;
  struct Recording {
    std::vector<Mark> marks;
    Stamp stamp;
  };

  Recording latest() {
    const std::scoped_lock lock(mutex);
    return recording;
  }

  unsigned flags = hipEventDefault;
  std::mutex mutex;
  Recording recording;
};

TimedEvent& event_of(hipEvent_t handle) { return *reinterpret_cast<TimedEvent*>(handle); }

hipError_t submit(hipStream_t handle, Work work) {
  Machine::State& machine = this_machine();
  const auto stream = machine.find(handle);
  if (!stream) return record(hipErrorInvalidHandle);
  machine.submit(stream, std::move(work));
  return hipSuccess;
}

bool has_valid_shape(const Launch& launch) {
  const auto fits = [](dim3 size, unsigned x, unsigned y_and_z) {
    return size.x - 1 < x && size.y - 1 < y_and_z && size.z - 1 < y_and_z;
  };
  return fits(launch.grid, widest_grid, tallest_grid) &&
         fits(launch.block, most_threads_in_block, most_threads_in_block) &&
         launch.block.volume() <= most_threads_in_block;
}

}  // namespace

hipError_t belfry::hal::executor::enqueue(const Launch& launch, const KernelBody* body) {
  if (in_kernel()) {
    delete body;
    std::fputs("belfry: kernel failed: it launched a kernel. Launch from the host.\n", stderr);
    abort_kernel();
  }
  std::shared_ptr<const KernelBody> owner(body);
  Machine::State& machine = this_machine();
  const int cap = machine.options.resident_blocks;
  if (!has_valid_shape(launch)) return record(hipErrorInvalidConfiguration);
  if (launch.shared_bytes > most_dynamic_shared_bytes) return record(hipErrorInvalidValue);
  if (launch.cooperative && cap > 0 && std::cmp_greater(launch.grid.volume(), cap)) {
    return record(hipErrorCooperativeLaunchTooLarge);
  }
  const std::uint64_t seed = Random(machine.options.scatter_seed).next() + machine.launches++;
  // The body is moved, so that the stream frees it. ThreadSanitizer cannot see a reference count
  // in here unless the library is built with it.
  return submit(
      launch.stream, {[&machine, launch, owner = std::move(owner), seed](FiberPool& fibers) {
        return Kernel(launch, *owner, machine.options, fibers, seed).run(machine.cancelled);
      }});
}

inline namespace belfry_cpu {

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  if (stream == nullptr || flags > hipStreamNonBlocking) return record(hipErrorInvalidValue);
  *stream = this_machine().create_stream(flags);
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  const auto found = stream != nullptr ? this_machine().find(stream) : nullptr;
  if (!found) return record(hipErrorInvalidHandle);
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
  Machine::State& machine = this_machine();
  const auto found = machine.find(stream);
  return record(found ? machine.synchronize(machine.marks_of(found)) : hipErrorInvalidHandle);
}

hipError_t hipStreamQuery(hipStream_t stream) {
  Machine::State& machine = this_machine();
  const auto found = machine.find(stream);
  return record(found ? machine.query(machine.marks_of(found)) : hipErrorInvalidHandle);
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  if (event == nullptr) return record(hipErrorInvalidHandle);
  if (flags != 0) return record(hipErrorInvalidValue);
  return submit(stream,
                {.run = [](FiberPool&) { return true; }, .after = event_of(event).latest().marks});
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  if (function == nullptr) return record(hipErrorInvalidValue);
  return submit(stream, {[function, data](FiberPool&) {
                  function(data);
                  return true;
                }});
}

hipError_t hipDeviceSynchronize() {
  Machine::State& machine = this_machine();
  return record(machine.synchronize(machine.marks_of_device(machine.host_thread().device)));
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  constexpr unsigned known = hipEventBlockingSync | hipEventDisableTiming;
  if (event == nullptr || (flags & ~known) != 0) return record(hipErrorInvalidValue);
  auto made = std::make_unique<TimedEvent>();
  made->flags = flags;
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
  if (event == nullptr || !found) return record(hipErrorInvalidHandle);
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
  if (event == nullptr) return record(hipErrorInvalidHandle);
  return record(this_machine().synchronize(event_of(event).latest().marks));
}

hipError_t hipEventQuery(hipEvent_t event) {
  if (event == nullptr) return record(hipErrorInvalidHandle);
  return record(this_machine().query(event_of(event).latest().marks));
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  if (milliseconds == nullptr) return record(hipErrorInvalidValue);
  if (start == nullptr || stop == nullptr) return record(hipErrorInvalidHandle);
  const auto from = event_of(start).latest();
  const auto to = event_of(stop).latest();
  const bool untimed =
      ((event_of(start).flags | event_of(stop).flags) & hipEventDisableTiming) != 0;
  if (untimed || !from.stamp || !to.stamp) return record(hipErrorInvalidHandle);
  const hipError_t status = this_machine().query({from.marks.front(), to.marks.front()});
  if (status != hipSuccess) return record(status);
  *milliseconds = std::chrono::duration<float, std::milli>(*to.stamp - *from.stamp).count();
  return hipSuccess;
}

}  // namespace belfry_cpu
