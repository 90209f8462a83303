#include "hal/gpu/side_launches.hpp"

#include <chrono>

#include "hal/base/scheduler.hpp"

namespace belfry::hal {

SideLaunches::SideLaunches(const Processor& gpu)
    : gpu_(gpu),
      board_(Mapping::pinned(gpu, page_bytes())),
      gate_(gpu, sizeof(Permit::Gate)),
      permit_{reinterpret_cast<Permit::Board*>(board_.data()),
              static_cast<Permit::Gate*>(gate_.data()), 0},
      stream_(gpu.calls->side->open(gpu.device), gpu.calls->side->close) {}

std::uint32_t SideLaunches::progress() const {
  return __atomic_load_n(&permit_.board->progress, __ATOMIC_SEQ_CST);
}

bool SideLaunches::offer() {
  // Until a withdrawn launch has declined, the GPU is still full.
  if (withdrawn_ && progress() != Permit::declined) return false;
  withdrawn_ = false;
  permit_.ticket += 2;
  __atomic_store_n(&permit_.board->progress, Permit::queued, __ATOMIC_SEQ_CST);
  __atomic_store_n(&permit_.board->wanted, 1, __ATOMIC_SEQ_CST);
  return true;
}

bool SideLaunches::finish() {
  // About what it costs to make a full ring's writes without a kernel.
  constexpr std::chrono::microseconds patience{500};
  // A real GPU keeps the system's time, whatever the task's scheduler.
  const Scheduler::Duration deadline = free_running().now() + patience;
  for (std::uint32_t attempt = 0; progress() == Permit::queued; ++attempt) {
    if (free_running().now() > deadline) {
      __atomic_store_n(&permit_.board->wanted, 0, __ATOMIC_SEQ_CST);
      withdrawn_ = progress() == Permit::queued;
      if (withdrawn_) return false;
    }
    free_running().pause(attempt);
  }
  // One block has found room. The others can have that room after it, so the kernel will end.
  gpu_.calls->side->await(stream_.get());
  return progress() != Permit::declined;
}

}  // namespace belfry::hal
