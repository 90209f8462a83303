// A task is anything the scheduler runs: a host thread, a lane of the CPU executor or a simulated
// NIC. State that would be thread_local elsewhere hangs off the task, because many lanes share one
// thread and many PEs share one process.
#pragma once

#include <cstdint>

namespace belfry::hal {

class AuditHooks;
class Scheduler;
class Spares;
class CheckerHooks;

namespace executor {
class Machine;
struct Frame;
struct Lane;
}  // namespace executor

/// What a task hands down to the tasks and kernels that it starts.
struct TaskLocals {
  Scheduler* scheduler = nullptr;        ///< Null: the process's.
  AuditHooks* audit_hooks = nullptr;     ///< Null: nobody watches.
  executor::Machine* machine = nullptr;  ///< Null: the process's own emulated GPUs.
  void* pe = nullptr;                    ///< For the API spellings. Null: the process's PE.
  CheckerHooks* checker = nullptr;       ///< Null: the job is not being checked.
  Spares* spares = nullptr;              ///< Null: memory goes back to the system.
};

struct Task : TaskLocals {
  executor::Lane* lane = nullptr;    ///< Set for the lanes of a kernel on the CPU executor.
  executor::Frame* frame = nullptr;  ///< The innermost of a lane's position.
  std::uint64_t id = 0;              ///< Filled in by the audit when it first sees the task.
  // These two are the checker's.
  void* notes = nullptr;
  std::uint32_t calls = 0;  ///< How many announced calls it is inside.
};

namespace detail {
// A fiber never changes thread, so the compiler may keep these addresses across a switch.
// The library defines them, so that all the shared objects of a process use one copy.
[[gnu::tls_model("initial-exec")]] extern __thread Task thread_task;
[[gnu::tls_model("initial-exec")]] extern __thread Task* lane_task;
}  // namespace detail

[[gnu::always_inline]] inline Task& current_task() {
  return detail::lane_task != nullptr ? *detail::lane_task : detail::thread_task;
}

/// The attempt to give when the loop is the program's own, and so may do more than poll. It is late
/// enough to offer the core and to look at the error word, and too early to sleep.
constexpr std::uint32_t attempt_of_unknown_wait = 255;

/// Lets other tasks run while this one polls. `attempt` counts the failed polls of this wait.
void pause_host(std::uint32_t attempt);
/// A switch point of a host thread.
void offer_host();

}  // namespace belfry::hal
