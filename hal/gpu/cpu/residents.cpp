#include "hal/gpu/cpu/residents.hpp"

#include <atomic>

#include "hal/base/scheduler.hpp"
#include "hal/gpu/cpu/kernel.hpp"

namespace belfry::hal::executor {
namespace {

/// No mutex, because a seed would schedule its waiters, and a survey is no task.
constinit std::atomic_flag kernels_held;
constinit std::atomic<void (*)()> first_kernel_action{nullptr};

}  // namespace

constinit Residents* RunningKernels::first = nullptr;

RunningKernels::RunningKernels() {
  for (std::uint32_t attempt = 0; kernels_held.test_and_set(std::memory_order_acquire); ++attempt) {
    free_running().pause(attempt);
  }
}

RunningKernels::~RunningKernels() { kernels_held.clear(std::memory_order_release); }

void before_first_kernel(void (*action)()) { first_kernel_action = action; }

Residents::Residents(const Machine* owner, std::uint64_t blocks, std::uint64_t threads)
    : machine(owner), blocks_in_grid(blocks), threads_in_block(threads) {
  if (void (*action)() = first_kernel_action.exchange(nullptr)) action();
  const RunningKernels held;
  next = RunningKernels::first;
  RunningKernels::first = this;
}

Residents::~Residents() {
  const RunningKernels held;
  Residents** link = &RunningKernels::first;
  while (*link != this) link = &(*link)->next;
  *link = next;
}

void Residents::add(Block& block) {
  block.next_resident = first;
  block.link_to_this = &first;
  if (first != nullptr) first->link_to_this = &block.next_resident;
  // Pairs with a signal handler on this thread, which must find the block filled in.
  std::atomic_signal_fence(std::memory_order_release);
  first = &block;
  ++blocks_started;
}

void Residents::remove(Block& block) {
  *block.link_to_this = block.next_resident;
  if (block.next_resident != nullptr) block.next_resident->link_to_this = block.link_to_this;
}

}  // namespace belfry::hal::executor
