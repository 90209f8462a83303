// The part of the start-up self-test that a kernel runs. The library links no GPU runtime, so the
// program carries this kernel and lends it with its other calls.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include <belfry/detail/kernel_trial.hpp>
#include <belfry/detail/queue/post.hpp>
#include <belfry/hal/gpu/hip_device.hpp>
#include <belfry/hal/gpu/side_stream.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// The rings never fill, so posting never waits and needs no alarm.
template <class Trial>
__global__ void self_test_kernel(Trial trial, hal::gpu_runtime::Claim claim) {
  if (!claim.enter()) return;
  const unsigned lane = hal::thread_in_block();
  const SendQueue& queue = trial.queues[lane];
  const hal::ErrorChannel no_errors{};
  const std::uint64_t word = 0x0123456789abcdef + lane;
  trial.words->source[lane] = word;
  if (!trial.in_gpu) hal::publish_to_nic(Scope::system);

  TrialOutcome outcome = TrialOutcome::passed;
  for (int reads = 0; reads <= 1 && outcome == TrialOutcome::passed; ++reads) {
    trial.report->steps[lane] = reads != 0 ? TrialStep::read : TrialStep::write;
    const TransferBody body{reads != 0 ? Direction::get : Direction::put,
                            reads != 0 ? trial.fetched[lane] : trial.sources[lane], sizeof word};
    outcome = await_trial(trial, lane, post(queue, trial.to[lane], body, no_errors));
  }
  if (outcome == TrialOutcome::passed && trial.flushes) {
    trial.report->steps[lane] = TrialStep::dump;
    outcome = await_trial(trial, lane,
                          post(queue, Destination{}, DumpBody{trial.fetched[lane]}, no_errors));
  }
  if (outcome == TrialOutcome::passed &&
      hal::load<Scope::system>(&trial.words->fetched[lane]) != word) {
    trial.report->steps[lane] = TrialStep::write;
    outcome = TrialOutcome::wrong_data;
  }
  trial.report->outcomes[lane] = outcome;
  claim.leave();
}

/// See hal::GpuCalls::run_self_test.
template <class Trial = KernelTrial>
void run_self_test(int device, const void* trial) {
  const hal::gpu_runtime::OnDevice on(device);
  const hipError_t status = hal::gpu_runtime::run_aside(
      device, self_test_kernel<Trial>, Trial::lanes, *static_cast<const Trial*>(trial));
  hal::gpu_runtime::check(status, "run the NIC's self-test");
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
