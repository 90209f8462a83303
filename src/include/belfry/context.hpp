// Communication. Everything here may be called from kernels and from host threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/detail/atomics.hpp>
#include <belfry/detail/barrier.hpp>
#include <belfry/detail/context_pool.hpp>
#include <belfry/detail/describe.hpp>
#include <belfry/detail/group.hpp>
#include <belfry/detail/ordering.hpp>
#include <belfry/detail/short_put.hpp>
#include <belfry/detail/state.hpp>
#include <belfry/detail/transfer.hpp>
#include <belfry/detail/wait.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/stats.hpp>
#include <belfry/team.hpp>

namespace belfry {

namespace detail {
/// Keeps an argument out of template deduction, so that `atomic_add(long_pointer, 1, pe)` works.
template <class T>
using Same = std::enable_if_t<true, T>;
}  // namespace detail

inline namespace BELFRY_PLATFORM {

/// A stream of operations that are ordered and completed together. It is a small handle: copy it,
/// and pass it to kernels by value.
///
/// `Group` says who makes each call. A Context's calls are each thread's own, from any code however
/// divergent. Those of wave() and work_group() are made by all the threads of that group with equal
/// arguments; they act once, and give every thread the result.
///
/// Counts are in elements, or in bytes for `void`. A remote address is that of the caller's own
/// copy of a symmetric object. A local buffer may be any memory. A mistake ends the job with a
/// message.
template <class Group>
class BasicContext {
  template <class T>
  using Same = detail::Same<T>;
  using AtomicOp = detail::AtomicOp;
  using CallKind = detail::CallKind;
  using Blocking = detail::Blocking;
  using Direction = detail::Direction;

 public:
  /// Leaves the handle unset, so that it can be a __shared__ variable.
  BasicContext() = default;
  BELFRY_HD explicit BasicContext(detail::ContextHandle handle) : handle_(handle) {}
  [[nodiscard]] BELFRY_HD detail::ContextHandle handle() const { return handle_; }

  [[nodiscard]] BELFRY_HD BasicContext<detail::Thread> thread() const {
    return BasicContext<detail::Thread>(handle_);
  }
  [[nodiscard]] BELFRY_HD BasicContext<detail::Wave> wave() const {
    return BasicContext<detail::Wave>(handle_);
  }
  [[nodiscard]] BELFRY_HD BasicContext<detail::WorkGroup> work_group() const {
    return BasicContext<detail::WorkGroup>(handle_);
  }

  /// A context with queues of its own, whose operations take ranks in `members`. It works only on
  /// the side, host or kernels, that created it, but any of that side's threads may use it. The
  /// result is not valid() if the team is not, or if the side has no context free.
  [[nodiscard]] BELFRY_HD BasicContext create(Team members = Team::world()) const {
    const hal::Announced call(Group::callers, [&] { return hal::Call{}; });
    return create_from(state().side->shareable, members);
  }
  /// create(), for a context that only the threads of the calling wave or work-group will use, and
  /// only in this kernel. They post to it with no device-wide atomic. Use by anybody else is a
  /// mistake. On the host it is just create().
  [[nodiscard]] BELFRY_HD BasicContext create_owned(Team members = Team::world()) const {
    static_assert(Group::callers != hal::Callers::thread,
                  "call it on wave() or work_group(), whichever is to own the context");
    if (!hal::in_kernel()) return create(members);
    const hal::Announced call(Group::callers, [&] { return hal::Call{}; });
    const detail::SideState& side = *state().side;
    const BasicContext made = create_from(side.owned, members);
    if (made.valid()) {
      detail::take_ownership<Group>(*detail::context_with(side, made.handle_.serial));
    }
    return made;
  }
  /// One of the contexts on the world team that the caller's side always has. They are numbered
  /// from 0, and there are as many as the side may create. They are never destroyed.
  [[nodiscard]] BELFRY_HD BasicContext numbered(int number) const {
    const detail::ContextState* found = detail::numbered_context(*state().side, number);
    return BasicContext(hal::in_kernel() ? detail::ContextHandle{nullptr, found, 0}
                                         : detail::ContextHandle{found, nullptr, 0});
  }
  /// Completes the context's operations, then frees it. Does nothing if it is not valid().
  BELFRY_HD void destroy() const {
    if (!valid()) return;
    const detail::ContextState& context = state();
    const hal::Announced call(Group::callers,
                              [&] { return detail::call_on(context, CallKind::quiet); });
    detail::quiet<Group>(context);
    detail::once<Group>([&] { detail::destroy_context(context); });
  }
  [[nodiscard]] BELFRY_HD bool valid() const {
    return handle_.host != nullptr || handle_.kernel != nullptr;
  }
  /// The calls of one kind that the caller's side has made on this context, if Settings::stats is
  /// on.
  [[nodiscard]] BELFRY_HD std::uint64_t count(Operation kind) const {
    const std::uint64_t* counts = state().operations;
    return counts == nullptr ? 0 : hal::load<hal::Scope::device>(counts + static_cast<int>(kind));
  }

  /// The team whose ranks this context's operations take.
  [[nodiscard]] BELFRY_HD Team team() const {
    const detail::ContextState& context = state();
    return Team(static_cast<int>(context.team - context.side->teams), context.team_generation);
  }
  [[nodiscard]] BELFRY_HD int my_pe() const { return state().my_rank; }
  [[nodiscard]] BELFRY_HD int n_pes() const { return state().members.count; }
  // These three give -1 for the invalid team.
  [[nodiscard]] BELFRY_HD int my_pe(Team in) const { return in.valid() ? queried(in).my_rank : -1; }
  [[nodiscard]] BELFRY_HD int n_pes(Team in) const { return in.valid() ? queried(in).size : -1; }
  /// The rank in `to` of the PE that has rank `pe` in `from`. -1 unless it is in both.
  [[nodiscard]] BELFRY_HD int translate(Team from, int pe, Team to) const {
    if (!from.valid() || !to.valid()) return -1;
    const detail::SideState& side = *state().side;
    const detail::PeRange& source = detail::team_state(side, from).members;
    if (pe < 0 || pe >= source.count) return -1;
    return detail::team_state(side, to).members.rank_of(source.at(pe));
  }

  /// Where loads and stores reach `pe`'s copy of a symmetric object. Null if they do not.
  template <class T>
  [[nodiscard]] BELFRY_HD T* ptr(T* object, int pe) const {
    const detail::ContextState& context = state();
    const int peer = detail::world_pe(context, pe);
    if (detail::locate_symmetric(*context.side, object, 0).region == nullptr) return nullptr;
    return reinterpret_cast<T*>(detail::resolve(*context.side, object, 0, peer).direct);
  }

  // Transfers. On return a put's source may be reused and a get's destination may be read. For the
  // _nbi forms that holds only after quiet(). A count of 0 does nothing.

  template <class T>
  BELFRY_HD void put(T* dest, const Same<T>* source, std::size_t count, int pe) const {
    move<Direction::put, T>(dest, source, count, pe, Blocking::yes);
  }
  template <class T>
  BELFRY_HD void put_nbi(T* dest, const Same<T>* source, std::size_t count, int pe) const {
    move<Direction::put, T>(dest, source, count, pe, Blocking::no);
  }
  template <class T>
  BELFRY_HD void get(T* dest, const Same<T>* source, std::size_t count, int pe) const {
    move<Direction::get, T>(source, dest, count, pe, Blocking::yes);
  }
  template <class T>
  BELFRY_HD void get_nbi(T* dest, const Same<T>* source, std::size_t count, int pe) const {
    move<Direction::get, T>(source, dest, count, pe, Blocking::no);
  }

  template <class T>
  BELFRY_HD void p(T* dest, Same<T> value, int pe) const {
    const detail::ContextState& context = state_for_short_path();
    const hal::Announced call(Group::callers, [&] {
      return detail::transfer_call(context, CallKind::put, pe, {dest, sizeof(T)},
                                   {&value, sizeof(T)}, true);
    });
    detail::once<Group>([&]() BELFRY_LAMBDA {
      // Only a type that is aligned to less than its size can be elsewhere without being
      // misaligned.
      if constexpr (detail::is_word_size(sizeof(T)) && alignof(T) == sizeof(T)) {
        detail::put_by_thread(context, handle_.serial, dest,
                              detail::GivenWord{detail::word_of(value)}, pe);
      } else {
        const detail::ContextState& checked = begin(Operation::put);
        detail::put_value(checked, dest, value, detail::world_pe(checked, pe));
      }
    });
  }
  template <class T>
  [[nodiscard]] BELFRY_HD T g(const T* source, int pe) const {
    const hal::Announced call(Group::callers, [&] {
      return detail::transfer_call(state(), CallKind::get, pe, {source, sizeof(T)}, {}, true);
    });
    return detail::once<Group>([&] {
      T value{};
      thread().get(&value, source, 1, pe);
      return value;
    });
  }

  // Signals. Whoever sees the signal of a put_signal also sees that call's data.

  template <class T>
  BELFRY_HD void put_signal(T* dest, const Same<T>* source, std::size_t count, std::uint64_t* word,
                            std::uint64_t value, SignalOp op, int pe) const {
    signalled<T>(dest, source, count, word, value, op, pe, Blocking::yes);
  }
  template <class T>
  BELFRY_HD void put_signal_nbi(T* dest, const Same<T>* source, std::size_t count,
                                std::uint64_t* word, std::uint64_t value, SignalOp op,
                                int pe) const {
    signalled<T>(dest, source, count, word, value, op, pe, Blocking::no);
  }
  BELFRY_HD void signal(std::uint64_t* word, std::uint64_t value, SignalOp op, int pe) const {
    signalled<void>(nullptr, nullptr, 0, word, value, op, pe, Blocking::no);
  }
  /// Reads a signal word of this PE.
  [[nodiscard]] BELFRY_HD std::uint64_t signal_fetch(const std::uint64_t* word) const {
    return watch(CallKind::test, word, 1, [&](const auto& side) {
      return detail::wait_for(side, word, Cmp::ge, std::uint64_t{0});
    });
  }

  // Atomics, on aligned words of 4 or 8 bytes. Those that give a value give the old one, and are
  // complete on return. Only fetch, set and swap take floating-point types.

  template <class T>
  [[nodiscard]] BELFRY_HD T atomic_fetch(const T* word, int pe) const {
    return fetch(AtomicOp::add, word, hal::bit_cast<T>(hal::Unsigned<sizeof(T)>{0}), pe);
  }
  template <class T>
  BELFRY_HD void atomic_set(T* word, Same<T> value, int pe) const {
    update(AtomicOp::swap, word, value, pe);
  }
  template <class T>
  BELFRY_HD T atomic_swap(T* word, Same<T> value, int pe) const {
    return fetch(AtomicOp::swap, word, value, pe);
  }
  template <class T>
  BELFRY_HD T atomic_compare_swap(T* word, Same<T> expected, Same<T> value, int pe) const {
    return fetch(AtomicOp::compare_swap, integer(word), value, pe, expected);
  }
  template <class T>
  BELFRY_HD void atomic_add(T* word, Same<T> value, int pe) const {
    update(AtomicOp::add, integer(word), value, pe);
  }
  template <class T>
  BELFRY_HD T atomic_fetch_add(T* word, Same<T> value, int pe) const {
    return fetch(AtomicOp::add, integer(word), value, pe);
  }
  template <class T>
  BELFRY_HD void atomic_and(T* word, Same<T> value, int pe) const {
    update(AtomicOp::bit_and, integer(word), value, pe);
  }
  template <class T>
  BELFRY_HD T atomic_fetch_and(T* word, Same<T> value, int pe) const {
    return fetch(AtomicOp::bit_and, integer(word), value, pe);
  }
  template <class T>
  BELFRY_HD void atomic_or(T* word, Same<T> value, int pe) const {
    update(AtomicOp::bit_or, integer(word), value, pe);
  }
  template <class T>
  BELFRY_HD T atomic_fetch_or(T* word, Same<T> value, int pe) const {
    return fetch(AtomicOp::bit_or, integer(word), value, pe);
  }
  template <class T>
  BELFRY_HD void atomic_xor(T* word, Same<T> value, int pe) const {
    update(AtomicOp::bit_xor, integer(word), value, pe);
  }
  template <class T>
  BELFRY_HD T atomic_fetch_xor(T* word, Same<T> value, int pe) const {
    return fetch(AtomicOp::bit_xor, integer(word), value, pe);
  }

  // Ordering. These cover what the caller's side (host or kernels) has issued on this context.

  /// At each PE, earlier puts, signals and atomics land before later ones.
  BELFRY_HD void fence() const {
    const detail::ContextState& context = begin(Operation::fence);
    const hal::Announced call(Group::callers,
                              [&] { return detail::call_on(context, CallKind::fence); });
    detail::fence<Group>(context);
  }
  BELFRY_HD void fence(int pe) const {
    const detail::ContextState& context = begin(Operation::fence);
    const hal::Announced call(Group::callers,
                              [&] { return detail::call_to(context, CallKind::fence, pe); });
    detail::fence<Group>(context, detail::world_pe(context, pe));
  }
  /// Returns once all earlier operations are complete.
  BELFRY_HD void quiet() const {
    const detail::ContextState& context = begin(Operation::quiet);
    const hal::Announced call(Group::callers,
                              [&] { return detail::call_on(context, CallKind::quiet); });
    detail::quiet<Group>(context);
  }
  BELFRY_HD void quiet(int pe) const {
    const detail::ContextState& context = begin(Operation::quiet);
    const hal::Announced call(Group::callers,
                              [&] { return detail::call_to(context, CallKind::quiet, pe); });
    detail::quiet<Group>(context, detail::world_pe(context, pe));
  }

  /// Returns once every member has called it from the same side. One caller a PE takes part in a
  /// team's collectives at a time.
  BELFRY_HD void sync(Team members) const {
    const detail::ContextState& context = begin(Operation::collective);
    const hal::Announced call(Group::callers, [&] {
      return detail::collective_call(context, members, detail::CollectiveKind::sync);
    });
    const detail::TeamState& known = detail::team_state(*context.side, members);
    detail::once<Group>([&] { detail::rendezvous(context, known); });
  }
  BELFRY_HD void sync() const { sync(team()); }
  /// quiet(), then sync(). On the host's default context it also completes what kernels have posted
  /// on theirs so far, though it does not wait for them to end.
  BELFRY_HD void barrier(Team members) const {
    const hal::Announced call(Group::callers, [&] {
      return detail::collective_call(state(), members, detail::CollectiveKind::barrier);
    });
    detail::quiet_for_barrier<Group>(state());
    sync(members);
  }
  BELFRY_HD void barrier() const { barrier(team()); }

  // Waits and tests, on symmetric words of this PE. Once a condition has been seen to hold, the
  // data that was ordered ahead of the word can be read.

  /// Gives the value that met the condition.
  template <class T>
  BELFRY_HD T wait_until(const T* word, Cmp cmp, Same<T> value) const {
    return watch(CallKind::wait, word, 1,
                 [&](const auto& side) { return detail::wait_for(side, word, cmp, value); });
  }
  template <class T>
  BELFRY_HD void wait_until_all(const Conditions<T>& wanted) const {
    watch(CallKind::wait, wanted.words, wanted.count,
          [&](const auto& side) { detail::wait_for_all(side, wanted); });
  }
  /// Gives the index of a word that meets its condition, or no_index if all are left out.
  template <class T>
  BELFRY_HD std::size_t wait_until_any(const Conditions<T>& wanted) const {
    return watch(CallKind::wait, wanted.words, wanted.count, [&](const auto& side) {
      const std::size_t start = detail::next_start(side, wanted.count);
      return detail::wait_for_some(side, wanted, nullptr, start).first_met;
    });
  }
  /// Stores the indices of the words that meet their conditions, and gives their number.
  template <class T>
  BELFRY_HD std::size_t wait_until_some(const Conditions<T>& wanted, std::size_t* indices) const {
    return watch(CallKind::wait, wanted.words, wanted.count, [&](const auto& side) {
      return detail::wait_for_some(side, wanted, indices).met;
    });
  }

  template <class T>
  [[nodiscard]] BELFRY_HD bool test(const T* word, Cmp cmp, Same<T> value) const {
    return test_all(Conditions<T>{word, 1, cmp, value});
  }
  template <class T>
  [[nodiscard]] BELFRY_HD bool test_all(const Conditions<T>& wanted) const {
    return watch(CallKind::test, wanted.words, wanted.count, [&](const auto& side) {
      const detail::Survey found = detail::survey(side, wanted, nullptr);
      return detail::polled(side, found.met == found.included);
    });
  }
  template <class T>
  [[nodiscard]] BELFRY_HD std::size_t test_any(const Conditions<T>& wanted) const {
    return watch(CallKind::test, wanted.words, wanted.count, [&](const auto& side) {
      const auto found =
          detail::survey(side, wanted, nullptr, detail::next_start(side, wanted.count));
      detail::polled(side, found.met != 0);
      return found.first_met;
    });
  }
  template <class T>
  [[nodiscard]] BELFRY_HD std::size_t test_some(const Conditions<T>& wanted,
                                                std::size_t* indices) const {
    return watch(CallKind::test, wanted.words, wanted.count, [&](const auto& side) {
      const std::size_t met = detail::survey(side, wanted, indices).met;
      detail::polled(side, met != 0);
      return met;
    });
  }

  /// Ends every PE of the job with `status`.
  [[noreturn]] BELFRY_HD void exit(int status) const {
    detail::fail(state().side->errors, detail::ErrorCode::exit, static_cast<std::uint64_t>(status));
  }

  /// The state of the caller's side.
  [[nodiscard]] BELFRY_HD const detail::ContextState& state() const {
    const detail::ContextState& context = unchecked_state();
    detail::require_usable(context, handle_.serial);
    return context;
  }

 private:
  [[nodiscard]] BELFRY_INLINE const detail::ContextState& unchecked_state() const {
    const detail::ContextState* context = hal::in_kernel() ? handle_.kernel : handle_.host;
    if (context == nullptr) {
      hal::die(
          "a call used a context that is not valid here. Start the library first, and use a "
          "context only on the side, host or kernel, that created it");
    }
    hal::observe_with(context->side->audit_hooks);
    return *context;
  }

  /// On a real GPU the short path makes state()'s tests itself, together with its own.
  [[nodiscard]] BELFRY_INLINE const detail::ContextState& state_for_short_path() const {
    return BELFRY_GPU_OR_HOST(unchecked_state(), state());
  }

  [[nodiscard]] BELFRY_HD BasicContext create_from(const detail::ContextPool& pool,
                                                   Team members) const {
    const detail::SideState& side = *state().side;
    const std::uint64_t serial =
        detail::once<Group>([&] { return detail::create_context(side, pool, members); });
    const detail::ContextState* made = serial != 0 ? detail::context_with(side, serial) : nullptr;
    return BasicContext(hal::in_kernel() ? detail::ContextHandle{nullptr, made, serial}
                                         : detail::ContextHandle{made, nullptr, serial});
  }

  /// These two teams have a rank and a size even where their PEs are not evenly spaced.
  [[nodiscard]] BELFRY_HD const detail::TeamState& queried(Team in) const {
    const detail::SideState& side = *state().side;
    return in == Team::machine() || in == Team::rail() ? side.teams[in.index()]
                                                       : detail::team_state(side, in);
  }

  [[nodiscard]] BELFRY_INLINE const detail::ContextState& begin(Operation kind) const {
    const detail::ContextState& context = state();
    if (Group::rank() == 0) detail::count(context, kind);
    return context;
  }

  template <class T>
  BELFRY_HD static T* integer(T* word) {
    static_assert(std::is_integral_v<T>, "this atomic takes integers only");
    return word;
  }

  template <Direction D, class T>
  BELFRY_INLINE void move(const void* remote, const void* local, std::size_t count, int pe,
                          Blocking blocking) const {
    const detail::ContextState& context = state_for_short_path();
    const std::size_t bytes = detail::bytes_of<T>(*context.side, count);
    const hal::Announced call(Group::callers, [&] {
      return detail::transfer_call(context, D == Direction::put ? CallKind::put : CallKind::get, pe,
                                   {remote, bytes}, {local, bytes}, blocking == Blocking::yes);
    });
    if (D == Direction::put && (Group::callers == hal::Callers::thread ||
                                detail::takes_one_thread(context, remote, local, bytes, pe))) {
      detail::once<Group>([&]() BELFRY_LAMBDA {
        detail::put_by_thread(context, handle_.serial, remote,
                              detail::GivenBuffer{local, bytes, blocking}, pe);
      });
      return;
    }
    const detail::ContextState& checked =
        begin(D == Direction::put ? Operation::put : Operation::get);
    detail::transfer<D, Group>(checked, remote, local, bytes, detail::world_pe(checked, pe),
                               blocking);
  }

  template <class T>
  BELFRY_INLINE void signalled(void* dest, const void* source, std::size_t count,
                               std::uint64_t* word, std::uint64_t value, SignalOp op, int pe,
                               Blocking blocking) const {
    const detail::ContextState& context = begin(Operation::put_signal);
    const std::size_t bytes = detail::bytes_of<T>(*context.side, count);
    const hal::Announced call(Group::callers, [&] {
      return detail::signal_call(context, pe, {dest, bytes}, {source, bytes}, word, value,
                                 detail::atomic_for(op), blocking == Blocking::yes);
    });
    detail::put_with_signal<Group>(context, dest, source, bytes, word, value, op,
                                   detail::world_pe(context, pe), blocking);
  }

  template <class T>
  BELFRY_INLINE void update(AtomicOp op, T* word, T value, int pe) const {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8, "atomics take words of 4 or 8 bytes");
    const detail::ContextState& context = begin(Operation::atomic);
    const hal::Announced call(Group::callers, [&] {
      return detail::atomic_call(context, pe, op, word,
                                 hal::bit_cast<hal::Unsigned<sizeof(T)>>(value), 0, false);
    });
    detail::once<Group>([&] {
      detail::post_atomic(context, op, word, hal::bit_cast<hal::Unsigned<sizeof(T)>>(value),
                          detail::world_pe(context, pe));
    });
  }

  template <class T>
  BELFRY_INLINE T fetch(AtomicOp op, const T* word, Same<T> value, int pe,
                        Same<T> expected = {}) const {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8, "atomics take words of 4 or 8 bytes");
    using Word = hal::Unsigned<sizeof(T)>;
    const detail::ContextState& context = begin(Operation::fetching_atomic);
    const auto operand = hal::bit_cast<Word>(value);
    const auto compare = hal::bit_cast<Word>(expected);
    hal::Announced call(Group::callers, [&] {
      return detail::atomic_call(context, pe, op, word, operand, compare, true);
    });
    return hal::bit_cast<T>(call.gives(detail::once<Group>([&] {
      return detail::fetch_atomic(context, op, word, operand, compare,
                                  detail::world_pe(context, pe));
    })));
  }

  template <class T, class Look>
  BELFRY_INLINE auto watch(CallKind kind, const T* words, std::size_t count, Look look) const {
    const detail::SideState& side = *begin(Operation::wait).side;
    const hal::Announced call(Group::callers, [&] { return detail::call_on(state(), kind); });
    detail::require_waitable(side, words, count);
    return detail::once<Group>([&] { return look(side); });
  }

  detail::ContextHandle handle_;
};

using Context = BasicContext<detail::Thread>;
using WaveContext = BasicContext<detail::Wave>;
using WorkGroupContext = BasicContext<detail::WorkGroup>;

}  // namespace BELFRY_PLATFORM
}  // namespace belfry
