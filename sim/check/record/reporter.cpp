// Threads, sites, and the program's own accesses. calls.cpp has the API's calls.
#include "sim/check/record/reporter.hpp"

#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

#include "hal/base/symbols.hpp"
#include "hal/gpu/cpu/position.hpp"
#include "sim/check/record/notes.hpp"
#include "sim/seeded/scheduler.hpp"

extern "C" void* __libc_stack_end;  // NOLINT(readability-identifier-naming)

namespace belfry::sim::check {
namespace {

using Kind = Event::Kind;

/// A spinning thread gives way this often.
constexpr std::uint64_t steps_in_turn = 16;

std::span<const std::byte> text_of(std::string_view text) { return std::as_bytes(std::span(text)); }

/// How many steps of a loop are searched for a state that comes twice.
constexpr std::size_t sampled_steps = 64;
/// Loops whose states keep changing get this many times the spin limit between them.
constexpr std::uint64_t patience_with_moving_loops = 100;

[[gnu::noinline]] std::uint64_t digest_of_callers_frames(std::uint64_t stack_end) {
  std::uint64_t digest = 0;
  for (const auto* word = static_cast<const volatile std::uint64_t*>(__builtin_frame_address(0));
       number_of(word) < stack_end; ++word) {
    digest = (digest ^ *word ^ digest >> 32) * 0x9e3779b97f4a7c15;
  }
  return digest;
}

/// Covers all that a thread can change unseen by the checker: its stack and its registers.
[[gnu::noinline]] std::uint64_t digest_of_thread(std::uint64_t stack_end) {
  __builtin_unwind_init();  // Puts the registers that calls preserve in this frame.
  // The complement keeps the call from becoming a jump, made after the frame has gone.
  return ~digest_of_callers_frames(stack_end);
}

constinit bool instrumented = false;

/// The bytes that a lane of this thread was last about to store to, as they were before.
struct Overwritten {
  const volatile void* address = nullptr;
  std::size_t bytes = 0;
  const std::byte* old = nullptr;

  /// `room` keeps the bytes, since a library that dlopen() loads gets little thread-local storage.
  void note(const volatile void* first, std::size_t size, std::vector<std::byte>& room) {
    constexpr std::size_t most_bytes = 1024;
    if (!hal::executor::in_kernel() || size > most_bytes) return;
    room.resize(most_bytes);
    address = first;
    bytes = size;
    old = room.data();
    std::memcpy(room.data(), const_cast<const void*>(first), size);
  }

  bool take_unchanged() {
    const void* first = const_cast<const void*>(std::exchange(address, nullptr));
    return first != nullptr && std::memcmp(old, first, bytes) == 0;
  }
};
constinit thread_local Overwritten overwritten;

/// The bounds of this thread's frames. Both are 0 if they are not known.
std::pair<std::uint64_t, std::uint64_t> host_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* bottom = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &bottom, &bytes);
  pthread_attr_destroy(&attributes);
  // glibc rounds the main thread's top up to a page, which takes in a random part of the program's
  // arguments. Reads of those would count towards the thread's turn in some runs and not in others.
  const std::uint64_t main_top = number_of(__libc_stack_end);
  const bool is_main = main_top - number_of(bottom) < bytes;
  return {number_of(bottom), is_main ? main_top : number_of(bottom) + bytes};
}

Event describe_executable() {
  const dl_phdr_info executable = *hal::object_at(0);
  const hal::AddressRange span = hal::span_of(executable);
  return {.kind = Kind::process,
          .flags = instrumented,
          .a = executable.dlpi_addr,
          .b = span.start,
          .c = span.end};
}

}  // namespace

Reporter::Reporter(Channel& channel, std::uint16_t job, int pe, std::function<void()> end_job)
    : channel_(&channel),
      job_(job),
      pe_(static_cast<std::uint16_t>(pe)),
      end_job_(std::move(end_job)) {
  const Busy busy;
  // An announcement reads this object's table of virtual functions, which nobody writes.
  constexpr std::size_t announcing_functions = 8;
  library_reads_.set(this, sizeof(void*));
  library_reads_.set(*reinterpret_cast<void* const*>(this), announcing_functions * sizeof(void*));
  send_for_pe(describe_executable(), text_of(hal::executable_path()));
}

Reporter::Notes& Reporter::notes(hal::Task& task) {
  if (task.notes != nullptr) return *static_cast<Notes*>(task.notes);
  auto* made = new Notes;
  task.notes = made;
  made->id = ++threads_;
  Event event{.kind = Kind::thread};
  if (task.lane != nullptr) {
    event.a = notes(hal::detail::thread_task).id;
    event.b = hal::executor::block_in_grid();
    event.c = hal::executor::thread_in_block();
    const auto [bottom, bytes] = hal::executor::lane_stack();
    made->stack = {number_of(bottom), number_of(bottom) + bytes};
  } else {
    const auto [bottom, top] = host_stack();
    made->stack = {bottom, top};
  }
  send(*made, event);
  return *made;
}

void Reporter::send_for_pe(Event event, std::span<const std::byte> payload) {
  event.job = job_;
  event.pe = pe_;
  channel_->send(event, payload);
}

void Reporter::send_idle(const Notes& from, Event event, std::span<const std::byte> payload) {
  // A copy's reads are reported after its write, but before the write is made.
  if (event.kind != Kind::read && event.kind != Kind::thread && overwritten.take_unchanged())
    send_for_pe({.kind = Kind::unchanged, .thread = from.id});
  event.thread = from.id;
  send_for_pe(event, payload);
}

void Reporter::send(Notes& from, Event event, std::span<const std::byte> payload) {
  // A spin loop may read other things too.
  if (event.kind == Kind::read && from.spinning) {
    send_idle(from, event, payload);
    return;
  }
  if (event.kind != Kind::load && event.kind != Kind::look && event.kind != Kind::read)
    from.load_count = 0;
  from.spinning = false;
  from.fence_in_spin.reset();
  // Only a change matters, so two threads that race may count as one.
  channel_->activity.store(channel_->activity.load(std::memory_order_relaxed) + 1,
                           std::memory_order_relaxed);
  send_idle(from, event, payload);
}

void Reporter::note_instrumented() {
  if (std::exchange(instrumented, true)) return;
  // A shared libbelfry starts to report before the code that needs it is initialized.
  if (Reporter* reporter = of_program()) {
    const Busy busy;
    reporter->send_for_pe({.kind = Kind::instrumented});
  }
}

void Reporter::note_hang(bool certain) { send_for_pe({.kind = Kind::hang, .flags = certain}); }

void Reporter::refuse(const char* reason) {
  const Busy busy;
  send(notes(), {.kind = Kind::refusal, .site = site_of(nullptr)}, text_of(reason));
}

void Reporter::set_library_state(const void* base, std::uint64_t bytes) {
  const Busy busy;
  library_reads_.set(base, bytes);
}

void Reporter::access(const volatile void* address, std::uint64_t bytes, bool writes,
                      const void* code) {
  const hal::Task& task = hal::current_task();
  const auto* own = static_cast<const Notes*>(task.notes);
  const std::uint64_t at = number_of(address);
  if ((own != nullptr && own->is_private(at, bytes)) || at - number_of(&task) < sizeof task ||
      (!writes && library_reads_.covers(at)))
    return;
  report_access(address, bytes, writes, code);
}

// Apart, so that the many accesses which are not reported need no frame.
[[gnu::noinline]] void Reporter::report_access(const volatile void* address, std::uint64_t bytes,
                                               bool writes, const void* code) {
  constexpr std::uint32_t accesses_in_turn = 256;
  bool gives_way = false;
  {
    const Busy busy;
    Notes& own = notes();
    if (bytes == 0 || own.is_private(number_of(address), bytes)) return;
    const auto holds_it = [&](const Notes::Range& range) {
      return range.overlaps(number_of(address), 1);
    };
    if (hal::executor::in_kernel() &&
        std::ranges::any_of(notes(hal::detail::thread_task).thread_locals, holds_it))
      return;
    send(own, {.kind = writes ? Kind::write : Kind::read,
               .site = site_of(code),
               .a = number_of(address),
               .b = bytes});
    if (writes) overwritten.note(address, bytes, notes(hal::detail::thread_task).overwritten);
    gives_way = ++own.accesses % accesses_in_turn == 0;
  }
  if (gives_way) hal::offer_host();
}

void Reporter::before_load() {
  const auto* own = static_cast<Notes*>(hal::current_task().notes);
  if (own == nullptr || !own->spinning) {
    hal::offer_host();
  } else if (hal::executor::in_kernel()) {
    if (own->steps % steps_in_turn == steps_in_turn - 1) hal::executor::pause();
  } else if (own->steps % steps_in_turn == 0 && hal::executor::may_be_preempted()) {
    hal::pause_host(hal::attempt_of_unknown_wait);
  }
}

void Reporter::before_store() {
  if (hal::executor::in_kernel()) hal::executor::switch_point();
  hal::offer_host();
}

bool Reporter::repeats(Notes& own, const volatile void* address, std::uint64_t bytes,
                       std::uint64_t value, const void* code) {
  const Notes::Load load{number_of(address), value};
  const std::span known =
      std::span(own.loads).first(std::min<std::size_t>(own.load_count, own.loads.size()));
  if (std::ranges::find(known, load) == known.end()) {
    own.loads.at(own.load_count++ % own.loads.size()) = load;
    return false;
  }
  if (!std::exchange(own.spinning, true)) {
    send_idle(own, {.kind = Kind::repeat,
                    .site = code != nullptr ? site_of(code) : own.site,
                    .a = load.address,
                    .b = bytes | (code == nullptr ? own.target : 0) << 32,
                    .c = value});
  }
  // Early, so that threads which wait for this loop learn of it before they reach the limit.
  if (code != nullptr && own.loop == Notes::Loop::unknown && channel_->spin_limit != 0 &&
      own.steps >= channel_->spin_limit / 4 &&
      own.stack.overlaps(number_of(__builtin_frame_address(0)), 1)) {
    own.note_state(digest_of_thread(own.stack.end), sampled_steps);
  }
  count_step(own);
  return true;
}

void Reporter::count_step(Notes& own) {
  const auto start_again = [&] {
    own.steps %= steps_in_turn;
    own.loop = Notes::Loop::unknown;
    own.states.clear();
    own.moving_steps = channel_->moving_steps.load(std::memory_order_relaxed);
  };
  const std::uint64_t activity = channel_->activity.load(std::memory_order_relaxed);
  if (std::exchange(own.activity, activity) != activity) start_again();
  // Another task's long sleep will end. A short one may be that of another loop like this.
  constexpr std::uint64_t steps_between_looks = 128;
  const auto* seeded = dynamic_cast<SeededScheduler*>(
      own.steps % steps_between_looks == steps_between_looks - 1 ? &hal::scheduler() : nullptr);
  if (seeded != nullptr && seeded->takes_turns() &&
      seeded->schedule().has_timer_beyond(std::chrono::milliseconds{20}))
    start_again();
  const bool moves = own.loop == Notes::Loop::moves;
  if (moves) channel_->moving_steps.fetch_add(1, std::memory_order_relaxed);
  if (++own.steps <= channel_->spin_limit || channel_->spin_limit == 0) return;

  const std::uint64_t moved =
      channel_->moving_steps.load(std::memory_order_relaxed) - own.moving_steps;
  if (moves && moved / patience_with_moving_loops < channel_->spin_limit) return;
  if (!moves && moved != 0) {  // It may be waiting for a loop that will end.
    start_again();
    return;
  }
  note_hang(/*certain=*/false);
  end_job_();
}

void Reporter::load(const volatile void* address, std::uint64_t bytes, std::uint64_t value,
                    std::uint8_t flags, int order, const void* code) {
  const Busy busy;
  Notes& own = notes();
  const hal::Ordering ordering = own.ordering(order);
  Event event{.kind = Kind::load, .flags = flags, .a = number_of(address), .b = bytes, .c = value};
  if (flags != 0 || !repeats(own, address, bytes, value, code)) {
    if (flags == 0 && !ordering.acquires() &&
        !hal::executor::may_be_polling(hal::current_task().frame))
      event.flags = Event::reads_data;
    event.site = site_of(code);
    send(own, event, bytes_of(ordering));
    return;
  }
  // The value may be a later store's by now, and this load may acquire where the first did not.
  Notes::Load& last = *std::ranges::find(own.loads, Notes::Load{event.a, value});
  if (last.activity == own.activity && last.ordering == ordering) return;
  last.activity = own.activity;
  last.ordering = ordering;
  event.flags = Event::repeats;
  event.site = site_of(code);
  send_idle(own, event, bytes_of(ordering));
}

void Reporter::store(const volatile void* address, std::uint64_t bytes, std::uint64_t value,
                     std::uint8_t flags, int order, const void* code) {
  const Busy busy;
  Notes& own = notes();
  send(own,
       {.kind = Kind::store,
        .flags = flags,
        .site = site_of(code),
        .a = number_of(address),
        .b = bytes,
        .c = value},
       bytes_of(own.ordering(order)));
  overwritten.note(address, bytes, notes(hal::detail::thread_task).overwritten);
}

void Reporter::set_scope(hal::MemoryScope scope) {
  const Busy busy;
  notes().scope = scope;
}

void Reporter::fence(int order, const void* code) {
  const Busy busy;
  Notes& own = notes();
  const hal::Ordering ordering = own.ordering(order);
  if (!ordering.releases() && !ordering.acquires()) return;
  const bool again = own.spinning && std::exchange(own.fence_in_spin, ordering) == ordering;
  // Idle, because a spin loop may have one.
  send_idle(own,
            {.kind = Kind::fence,
             .flags = static_cast<std::uint8_t>(again ? Event::repeats : 0),
             .site = site_of(code)},
            bytes_of(ordering));
}

void Reporter::forget(const void* address, std::uint64_t bytes) {
  const Busy busy;
  Notes& own = notes();
  send_idle(own, {.kind = Kind::forget,
                  .flags = own.has_lent,
                  .site = own.has_lent ? site_of(nullptr) : 0,
                  .a = number_of(address),
                  .b = bytes});
}

void Reporter::map_heap(int pe, const void* base, std::uint64_t bytes) {
  const Busy busy;
  send(notes(), {.kind = Kind::heap,
                 .a = number_of(base),
                 .b = bytes,
                 .c = static_cast<std::uint64_t>(process_of(pe))});
}

void Reporter::note_storage(const hal::Storage& storage) {
  const Busy busy;
  send_idle(notes(),
            {.kind = Kind::storage,
             .site = storage.bytes != 0 || storage.room != 0 ? site_of(nullptr) : 0},
            bytes_of(storage));
}

void Reporter::release(const void* object, std::uint64_t turn, bool queues) {
  const Busy busy;
  // Host threads pass each other pointers to their stacks.
  if (Notes& own = notes(); turn == 0 && !hal::executor::in_kernel()) own.lent = own.stack;
  // Work that is queued on a stream is known by the place that queued it.
  send(notes(), {.kind = Kind::release,
                 .site = queues ? site_of(nullptr) : 0,
                 .a = number_of(object),
                 .b = turn});
}

void Reporter::acquire(const void* object, std::uint64_t turn) {
  const Busy busy;
  send(notes(), {.kind = Kind::acquire, .a = number_of(object), .b = turn});
}

void Reporter::serve_device(int device) {
  const Busy busy;
  notes().device = device;
}

void Reporter::begin_kernel(std::uint64_t blocks, std::uint64_t resident, unsigned threads,
                            unsigned wave_size) {
  const Busy busy;
  notes().thread_locals.clear();
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* own) {
        const std::uint64_t start = number_of(object->dlpi_tls_data);
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (segment.p_type == PT_TLS && start != 0)
            static_cast<Notes*>(own)->thread_locals.push_back({start, start + segment.p_memsz});
        }
        return 0;
      },
      &notes());
  send(notes(), {.kind = Kind::kernel,
                 .flags = static_cast<std::uint8_t>(wave_size),
                 .a = blocks,
                 .b = resident,
                 .c = threads | std::uint64_t{notes().device} << 32});
}

void Reporter::end_kernel() {
  const Busy busy;
  send(notes(), {.kind = Kind::kernel_end});
}

void Reporter::begin_thread() {
  const Busy busy;
  notes();
}

void Reporter::come_to_named_barrier(unsigned number, bool waits) {
  const Busy busy;
  send_idle(notes(), {.kind = Kind::named_arrival, .flags = waits, .a = number});
}

void Reporter::end_thread() {
  const Busy busy;
  hal::Task& task = hal::current_task();
  const std::unique_ptr<Notes> own(static_cast<Notes*>(std::exchange(task.notes, nullptr)));
  if (!own) return;
  if (own->lent.end != 0) {
    send(*own, {.kind = Kind::forget, .a = own->lent.start, .b = own->lent.end - own->lent.start});
  }
  send(*own, {.kind = Kind::thread_end});
}

void Reporter::open_barrier(BarrierScope scope, std::uint64_t block, unsigned first_thread,
                            std::uint64_t lanes) {
  const Busy busy;
  // Idle, because a spin loop may have one.
  send_idle(notes(hal::detail::thread_task), {.kind = Kind::barrier,
                                              .flags = static_cast<std::uint8_t>(scope),
                                              .a = block,
                                              .b = first_thread,
                                              .c = lanes});
}

}  // namespace belfry::sim::check
