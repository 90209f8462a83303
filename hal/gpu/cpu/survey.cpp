#include "hal/gpu/cpu/survey.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <iterator>
#include <utility>

#include "hal/base/scheduler.hpp"
#include "hal/gpu/cpu/call_stacks.hpp"
#include "hal/gpu/cpu/residents.hpp"
#include "hal/gpu/cpu/running.hpp"

namespace belfry::hal::executor {
namespace {

/// Debuggers pass it on without stopping, and one that comes late does nothing.
constexpr int stop_signal = SIGURG;

/// Holds a kernel's thread in a signal handler. RunningKernels lets only one exist at a time.
class StoppedThread {
 public:
  /// What the thread was doing.
  struct View {
    const Lane* lane;
    /// A fiber whose context may not have been stored yet.
    const Fiber* unsettled;
    Backtrace trace;  ///< Of `lane`.
  };

  explicit StoppedThread(pthread_t thread) {
    if (pthread_equal(thread, pthread_self()) != 0) {
      look();
      stopped_ = true;
      return;
    }
    struct sigaction action{};
    action.sa_handler = answer;
    action.sa_flags = SA_RESTART;
    struct sigaction before{};
    sigaction(stop_signal, &action, &before);
    stopped_ = stop(thread);
    sigaction(stop_signal, &before, nullptr);
  }

  ~StoppedThread() {
    if (step != Step::stopped) return;
    go_to(Step::released);
    while (step != Step::idle) await_change(Step::released, Scheduler::forever);
  }

  StoppedThread(const StoppedThread&) = delete;
  StoppedThread& operator=(const StoppedThread&) = delete;

  /// Null if the thread did not answer.
  [[nodiscard]] const View* view() const { return stopped_ ? &seen : nullptr; }

 private:
  enum class Step : std::uint8_t { idle, asked, answering, stopped, released };

  static void go_to(Step next) {
    step = next;
    free_running().notify(changed);
  }

  static void await_change(Step from, Scheduler::Duration limit) {
    const std::uint32_t count = changed.count;
    if (step == from) free_running().wait(changed, count, limit);
  }

  static bool may_be_switching() { return running.lane != nullptr && running.preempt_count != 0; }

  static void look() {
    seen.lane = running.lane;
    seen.unsettled = may_be_switching() ? left_fiber : nullptr;
    seen.trace.depth = 0;
    const Fiber* fiber = seen.lane != nullptr ? seen.lane->fiber : nullptr;
    if (fiber != nullptr &&
        stack_pointer() - reinterpret_cast<std::uintptr_t>(fiber->bottom) < fiber->size)
      seen.trace.take();
  }

  static void answer(int /*signal*/) {
    // The thread may hold a lock of the C library that the survey turns out to need.
    constexpr std::chrono::seconds longest_stop{5};
    Step expected = Step::asked;
    if (pthread_equal(asked_thread, pthread_self()) == 0 ||
        !step.compare_exchange_strong(expected, Step::answering)) {
      return;
    }
    const int error = errno;
    if (insists || !may_be_switching()) {
      look();
      go_to(Step::stopped);
      const auto deadline = free_running().now() + longest_stop;
      while (step == Step::stopped && free_running().now() < deadline) {
        await_change(Step::stopped, longest_stop);
      }
    }
    go_to(Step::idle);
    errno = error;
  }

  // A thread that is in the executor's own code is asked again, unless it stays there.
  static bool stop(pthread_t thread) {
    constexpr std::chrono::milliseconds longest_wait{500};
    constexpr int polite_tries = 200;
    const auto started = free_running().now();
    asked_thread = thread;
    for (int tries = 0; step != Step::stopped; ++tries) {
      insists = tries >= polite_tries || free_running().now() - started > longest_wait;
      step = Step::asked;
      pthread_kill(thread, stop_signal);
      const auto deadline = free_running().now() + longest_wait;
      while (step == Step::asked && free_running().now() < deadline) {
        await_change(Step::asked, longest_wait);
      }
      if (Step asked = Step::asked; step.compare_exchange_strong(asked, Step::idle)) return false;
      while (step == Step::answering) await_change(Step::answering, longest_wait);
      // Lets the thread get on, if the two share a core.
      if (step == Step::idle) await_change(Step::idle, std::chrono::microseconds{20});
    }
    return true;
  }

  static inline constinit std::atomic<pthread_t> asked_thread{};
  static inline constinit std::atomic<bool> insists{false};
  static inline constinit std::atomic<Step> step{Step::idle};
  static inline constinit Event changed;
  static inline constinit View seen{};

  bool stopped_ = false;
};

LaneState state_of(const Lane& lane) {
  const Wave& wave = *lane.wave;
  if (lane.fiber == nullptr) return LaneState::unstarted;
  if (((wave.masked | wave.converging) & lane.bit) != 0) return LaneState::wave_operation;
  if ((wave.at_block & lane.bit) != 0) return LaneState::block_barrier;
  if ((wave.at_named & lane.bit) != 0) return LaneState::named_barrier;
  if ((wave.at_grid & lane.bit) != 0) return LaneState::grid_barrier;
  return LaneState::runnable;
}

std::vector<LaneGroup> groups_of(const Residents& kernel, const StoppedThread::View& view) {
  CallStacks stacks;
  const std::size_t no_stack = stacks.add({});
  const std::size_t running_stack = stacks.add(view.trace);
  std::map<std::pair<LaneState, std::size_t>, LaneGroup> groups;
  for (const Block* block = kernel.first; block != nullptr; block = block->next_resident) {
    for (const Lane& lane : block->lanes) {
      if ((lane.wave->live & lane.bit) == 0) continue;
      std::size_t stack = no_stack;
      if (&lane == view.lane) {
        stack = running_stack;
      } else if (lane.fiber != nullptr && lane.fiber != view.unsettled) {
        stack = stacks.number_of(*lane.fiber);
      }
      LaneGroup& group = groups[{state_of(lane), stack}];
      ++group.lanes;
      group.blocks.add(block->index, block->index);
      group.threads.add(lane.thread, lane.thread);
    }
  }
  std::vector<LaneGroup> all;
  for (auto& [key, group] : groups) {
    group.state = key.first;
    group.stack = stacks.places(key.second);
    all.push_back(std::move(group));
  }
  return all;
}

}  // namespace

void NumberSet::add(std::uint64_t first, std::uint64_t last) {
  auto run = runs.upper_bound(first);
  if (run != runs.begin() && std::prev(run)->second + 1 >= first) {
    --run;
  } else {
    run = runs.emplace_hint(run, first, last);
  }
  run->second = std::max(run->second, last);
  for (auto next = std::next(run); next != runs.end() && next->first <= run->second + 1;) {
    run->second = std::max(run->second, next->second);
    next = runs.erase(next);
  }
}

Survey survey_lanes(const Machine* machine) {
  const OwnCalls own;
  const RunningKernels held;
  Survey survey;
  for (const Residents* kernel = RunningKernels::first; kernel != nullptr; kernel = kernel->next) {
    if (machine != nullptr && kernel->machine != machine) continue;
    KernelSurvey& found = survey.emplace_back();
    found.blocks_in_grid = kernel->blocks_in_grid;
    found.threads_in_block = kernel->threads_in_block;
    const StoppedThread thread(kernel->thread);
    if (thread.view() == nullptr) continue;
    found.stopped = true;
    found.blocks_started = kernel->blocks_started;
    found.groups = groups_of(*kernel, *thread.view());
  }
  std::ranges::reverse(survey);
  return survey;
}

}  // namespace belfry::hal::executor
