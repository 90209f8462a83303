// OpenMP's tasks. Each runs at once on the thread that makes it, which OpenMP allows. But the
// checker hears of it as of another thread, and so gives it only the order that OpenMP promises.
#include <link.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include "sim/check/hooks/openmp.hpp"
#include "sim/check/record/notes.hpp"

extern "C" int omp_in_final();

namespace belfry::sim::check {

void* Reporter::begin_strand(void* strand, const void* frame) {
  void* const outer = std::exchange(hal::current_task().notes, strand);
  const Busy busy;
  notes().stack.end = number_of(frame);
  notes().lent = {};
  return outer;
}

void Reporter::forget_for_strand(const void* address, std::uint64_t bytes) {
  const Busy busy;
  send_idle(notes(), {.kind = Event::Kind::forget, .a = number_of(address), .b = bytes});
}

void Reporter::forget_strand_stack() {
  const Notes::Range lent = notes().lent;
  if (lent.end != 0) forget_for_strand(reinterpret_cast<void*>(lent.start), lent.end - lent.start);
}

namespace openmp {
namespace {

// libgomp's flags.
constexpr unsigned has_dependences = 1 << 3;
constexpr unsigned loop_is_deferrable = 1 << 10;
constexpr unsigned loop_has_no_group = 1 << 11;

/// One of the checker's threads. A thread's tasks take turns among a few, because a new one for
/// each task would make clocks grow without bound.
struct Strand {
  void* notes = nullptr;
  bool busy = false;
  char start = 0;
  char end = 0;
  Task task;
};

constexpr unsigned strand_count = 64;
thread_local Strand strands[strand_count];
thread_local unsigned strands_taken = 0;

/// Null if tasks are nested so deeply that none is free.
Strand* free_strand() {
  for (unsigned tried = 0; tried < strand_count; ++tried) {
    Strand& strand = strands[strands_taken++ % strand_count];
    if (!strand.busy) return &strand;
  }
  return nullptr;
}

/// Calls `use(address, writes)` for each item of libgomp's list, which has two layouts.
void for_each_dependence(void* const* list, auto use) {
  if (list == nullptr) return;
  const auto number = [](void* word) { return reinterpret_cast<std::uintptr_t>(word); };
  if (list[0] != nullptr) {
    for (std::size_t i = 0; i < number(list[0]); ++i) use(number(list[2 + i]), i < number(list[1]));
    return;
  }
  const std::size_t writers = number(list[2]) + number(list[3]);
  for (std::size_t i = 0; i < number(list[1]); ++i) {
    if (i < writers + number(list[4])) {
      use(number(list[5 + i]), i < writers);
    } else {
      constexpr std::uintptr_t kind_in = 1;
      const auto* object = static_cast<void* const*>(list[5 + i]);
      use(number(object[0]), number(object[1]) != kind_in);
    }
  }
}

/// Stands for the tasks that have written an item, or read it. No real object has such an address.
const void* users_of(std::uintptr_t item, bool writers) {
  return reinterpret_cast<const void*>(item | std::uintptr_t{1} << (writers ? 63 : 62));
}

void await_dependences(void* const* list) {
  for_each_dependence(list, [](std::uintptr_t item, bool writes) {
    acquire(users_of(item, /*writers=*/true));
    if (writes) acquire(users_of(item, /*writers=*/false));
  });
}

/// The executable's threadprivate variables, which tasks on one thread use in turn.
hal::Extent thread_variables() {
  thread_local hal::Extent found;
  if (found.first != nullptr) return found;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void*) {
        for (int i = 0; i < object->dlpi_phnum; ++i) {
          if (object->dlpi_phdr[i].p_type == PT_TLS) {
            found = {object->dlpi_tls_data, object->dlpi_phdr[i].p_memsz};
          }
        }
        return 1;
      },
      nullptr);
  return found;
}

/// A construct that makes one task or several.
struct Construct {
  void (*body)(void*);
  long data_bytes;
  bool deferrable;
  void* const* dependences;
};

thread_local const Construct* current_construct = nullptr;

void announce_end(const Construct& construct, const Task& parent) {
  for_each_dependence(construct.dependences,
                      [](std::uintptr_t item, bool writes) { release(users_of(item, writes)); });
  release(&parent.children);
  if (const char* group = parent.innermost_group()) release(group);
  release(membership.next_barrier());
  release(&membership.region->end);
}

void run_task(void* data) {
  const Construct& construct = *current_construct;
  Reporter* reporter = Reporter::of_program();
  Task* const parent = membership.task;
  if (reporter == nullptr || parent == nullptr) {
    construct.body(data);
    return;
  }
  Strand* const strand = free_strand();
  if (strand == nullptr) {
    await_dependences(construct.dependences);
    construct.body(data);
    announce_end(construct, *parent);
    return;
  }

  strand->busy = true;
  strand->task = {.outer_group = parent->innermost_group()};
  membership.task = &strand->task;
  release(&strand->start);
  void* const outer = reporter->begin_strand(strand->notes, __builtin_frame_address(0));
  acquire(&strand->start);
  await_dependences(construct.dependences);
  construct.body(data);

  // The thread will use this memory again, with nothing to order that after the task.
  reporter->forget_strand_stack();
  if (construct.data_bytes != 0) reporter->forget_for_strand(data, construct.data_bytes);
  if (const hal::Extent own = thread_variables(); own.first != nullptr) {
    reporter->forget_for_strand(own.first, own.bytes);
  }
  announce_end(construct, *parent);
  const bool awaited = !construct.deferrable || strand->task.knows_thread;
  if (awaited) release(&strand->end);
  strand->notes = std::exchange(hal::current_task().notes, outer);
  if (awaited) acquire(&strand->end);
  parent->knows_thread = parent->knows_thread || strand->task.knows_thread;
  membership.task = parent;
  strand->busy = false;
}

void make_tasks(Construct construct, auto call) {
  construct.deferrable = construct.deferrable && omp_in_final() == 0;
  const Construct* outer = std::exchange(current_construct, &construct);
  call();
  current_construct = outer;
}

void open_group() {
  if (membership.task != nullptr) ++membership.task->open_groups;
}

void close_group() {
  if (membership.task == nullptr) return;
  acquire(membership.task->innermost_group());
  --membership.task->open_groups;
}

}  // namespace

using Body = void (*)(void*);
using Copy = void (*)(void*, void*);

#define TASK_LOOP(name, Index)                                                                    \
  void __real_##name(Body, void*, Copy, long, long, unsigned, unsigned long, int, Index, Index,   \
                     Index);                                                                      \
  void __wrap_##name(Body body, void* data, Copy copy, long size, long alignment, unsigned flags, \
                     unsigned long tasks, int priority, Index first, Index end, Index step) {     \
    const bool grouped = (flags & loop_has_no_group) == 0;                                        \
    if (grouped) open_group();                                                                    \
    make_tasks({body, size, (flags & loop_is_deferrable) != 0, nullptr}, [&] {                    \
      __real_##name(run_task, data, copy, size, alignment, flags & ~loop_is_deferrable, tasks,    \
                    priority, first, end, step);                                                  \
    });                                                                                           \
    if (grouped) close_group();                                                                   \
  }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void __real_GOMP_task(Body, void*, Copy, long, long, bool, unsigned, void**, int, void*);
void __wrap_GOMP_task(Body body, void* data, Copy copy, long size, long alignment, bool deferrable,
                      unsigned flags, void** depends, int priority, void* detach) {
  make_tasks({body, size, deferrable, (flags & has_dependences) != 0 ? depends : nullptr}, [&] {
    __real_GOMP_task(run_task, data, copy, size, alignment, false, flags, depends, priority,
                     detach);
  });
}

TASK_LOOP(GOMP_taskloop, long)
TASK_LOOP(GOMP_taskloop_ull, unsigned long long)

void __real_GOMP_taskwait();
void __wrap_GOMP_taskwait() {
  __real_GOMP_taskwait();
  if (membership.task != nullptr) acquire(&membership.task->children);
}

void __real_GOMP_taskwait_depend(void** depends);
void __wrap_GOMP_taskwait_depend(void** depends) {
  __real_GOMP_taskwait_depend(depends);
  await_dependences(depends);
}

void __real_GOMP_taskgroup_start();
void __wrap_GOMP_taskgroup_start() {
  __real_GOMP_taskgroup_start();
  open_group();
}

void __real_GOMP_taskgroup_end();
void __wrap_GOMP_taskgroup_end() {
  __real_GOMP_taskgroup_end();
  close_group();
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace openmp
}  // namespace belfry::sim::check
