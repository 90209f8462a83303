// The members of one collective call, and the phases and rounds in which they talk.
//
// Every algorithm keeps three rules, and so needs no barrier between calls. No PE leaves a phase
// before all have entered it. Whatever is sent to a PE is awaited by it within the call. A PE has
// finished with a phase's inbox before it enters the next phase.
//
// In these files a function with a `Group` is called by all its threads with equal arguments.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/atomics.hpp>
#include <belfry/detail/barrier.hpp>
#include <belfry/detail/group.hpp>
#include <belfry/detail/ordering.hpp>
#include <belfry/detail/transfer.hpp>
#include <belfry/detail/wait.hpp>
#include <belfry/team.hpp>

namespace belfry::detail {

struct Collective {
  const ContextState* context;
  PeRange members;
  int rank;
  /// Null for an active set.
  const TeamState* team;
  /// An active set's words: a count of arrivals for each round, then two small inboxes.
  std::uint64_t* words;
  std::byte* work;  ///< TeamMemory::work_bytes of this PE's own.

  // The phase that this PE is in.
  std::uint64_t phase;
  std::uint64_t* flags;
  std::byte* inbox;

  [[nodiscard]] BELFRY_HD const SideState& side() const { return *context->side; }
  [[nodiscard]] BELFRY_HD int size() const { return members.count; }
  /// The rank `distance` places on, which is from -size() to size().
  [[nodiscard]] BELFRY_HD int ahead(int distance) const {
    const int sum = rank + distance;
    return sum < 0 ? sum + size() : sum >= size() ? sum - size() : sum;
  }
  /// The rounds in which news can reach every member.
  [[nodiscard]] BELFRY_HD int rounds() const {
    int count = 0;
    while ((size() - 1) >> count != 0) ++count;
    return count;
  }
  /// The room for data that is left lying in the inbox, which an active set's words do not allow.
  [[nodiscard]] BELFRY_HD std::size_t room() const {
    return team != nullptr ? TeamMemory::inbox_bytes : 0;
  }

  static constexpr std::size_t active_inbox_words =
      (ActiveSet::sync_words - TeamMemory::max_rounds) / 2;
};

/// Bytes on their way to or from another PE.
struct Transfer {
  const std::byte* remote = nullptr;
  const std::byte* local = nullptr;
  std::size_t bytes = 0;
};

/// A Transfer and the rank at its other end.
struct Delivery {
  Transfer transfer;
  int rank;
};

inline namespace BELFRY_PLATFORM {

BELFRY_INLINE Collective collective_of(const ContextState& context, Team team) {
  const TeamState& known = team_state(*context.side, team);
  return {&context, known.members, known.my_rank, &known, nullptr, known.memory->work,
          0,        nullptr,       nullptr};
}

/// It has no work area yet.
BELFRY_OUTLINED Collective collective_of(const ContextState& context, const ActiveSet& set) {
  const SideState& side = *context.side;
  if (hal::in_kernel()) fail(side.errors, ErrorCode::active_set_in_kernel, 0);
  const std::int64_t last = set.first + (std::int64_t{set.count} - 1) * set.stride;
  if (set.count < 1 || set.first < 0 || set.first >= side.n_pes || last < 0 || last >= side.n_pes ||
      (set.stride == 0 && set.count > 1)) {
    fail(side.errors, ErrorCode::bad_active_set, set.first, set.stride, set.count);
  }
  const PeRange members{set.first, set.stride, set.count};
  const int rank = members.rank_of(side.my_pe);
  if (rank < 0) fail(side.errors, ErrorCode::not_member, set.first, set.stride, set.count);
  static_assert(sizeof(long) == sizeof(std::uint64_t));
  auto* words = reinterpret_cast<std::uint64_t*>(set.sync);
  require_waitable(side, words, 1);
  return {&context, members, rank, nullptr, words, nullptr, 0, nullptr, nullptr};
}

/// Faults alike at every size, though small calls never let another PE touch the array.
BELFRY_OUTLINED void require_destination(const Collective& collective, const void* dest,
                                         std::size_t bytes) {
  require_writable(collective.side(),
                   resolve(collective.side(), dest, bytes, collective.side().my_pe).place);
}

BELFRY_INLINE void require_source(const Collective& collective, const void* source,
                                  std::size_t bytes) {
  if (source == nullptr && bytes != 0)
    fail(collective.side().errors, ErrorCode::null_buffer, bytes);
}

BELFRY_INLINE void require_apart(const Collective& collective, const void* dest,
                                 std::size_t dest_bytes, const void* source,
                                 std::size_t source_bytes) {
  const std::uint64_t to = address_of(dest);
  const std::uint64_t from = address_of(source);
  if (from - to < dest_bytes || to - from < source_bytes) {
    fail(collective.side().errors, ErrorCode::overlap, to, from);
  }
}

BELFRY_INLINE std::size_t times(const Collective& collective, std::size_t count, std::size_t size) {
  return times(collective.side(), count, size);
}

BELFRY_INLINE void require_root(const Collective& collective, int root) {
  if (root < 0 || root >= collective.size()) {
    fail(collective.side().errors, ErrorCode::bad_root, root, collective.size());
  }
}

template <class Group>
BELFRY_OUTLINED void enter_phase(Collective& collective) {
  if (collective.team == nullptr) {
    ++collective.phase;
    collective.flags = collective.words;
    collective.inbox =
        reinterpret_cast<std::byte*>(collective.words + TeamMemory::max_rounds +
                                     collective.phase % 2 * Collective::active_inbox_words);
    return;
  }
  collective.phase =
      once<Group>([&] { return hal::fetch_add<Scope::device>(collective.team->phases, 1) + 1; });
  collective.flags = collective.team->memory->flags[collective.phase % 2];
  collective.inbox = collective.team->memory->inboxes[collective.phase % 2];
}

/// As start_transfer(), for any length.
template <Direction D, class Group>
BELFRY_OUTLINED Pending dispatch(const Collective& collective, const Transfer& transfer, int rank) {
  if (transfer.bytes == 0) return {};
  const Target target =
      resolve(collective.side(), transfer.remote, transfer.bytes, collective.members.at(rank));
  return start_transfer<D, Group>(*collective.context, target,
                                  const_cast<std::byte*>(transfer.local), transfer.bytes);
}

/// Starts the transfers `delivery(0)` to `delivery(count - 1)`. Threads post one each to the NIC,
/// and all share those that are copies.
template <Direction D, class Group, class Describe>
BELFRY_INLINE void dispatch_each(const Collective& collective, int count, Describe delivery) {
  const auto is_copy = [&](const Delivery& one) {
    return Group::size() > 1 &&
           collective.side().heap.copies[collective.members.at(one.rank)] != nullptr;
  };
  Group::sync();
  for (unsigned i = Group::rank(); i < static_cast<unsigned>(count); i += Group::size()) {
    const Delivery one = delivery(static_cast<int>(i));
    if (!is_copy(one)) dispatch<D, Thread>(collective, one.transfer, one.rank);
  }
  for (int i = 0; Group::size() > 1 && i < count; ++i) {
    const Delivery one = delivery(i);
    if (is_copy(one)) dispatch<D, Group>(collective, one.transfer, one.rank);
  }
  Group::sync();
}

template <class Group>
BELFRY_OUTLINED void complete(const Collective& collective) {
  quiet<Group>(*collective.context);
}

/// One thread raises a round's flag at `rank`, behind all that this PE has sent there.
BELFRY_OUTLINED void raise_flag(const Collective& collective, int round, int rank) {
  const ContextState& context = *collective.context;
  const int pe = collective.members.at(rank);
  fence<Thread>(context, pe);
  if (hal::in_kernel() || collective.team != nullptr) {
    put_value(context, collective.flags + round, collective.phase, pe);
    return;
  }
  // An active set's flag does not say which call it is from, so it must not be left for one on
  // another context to overtake.
  fetch_atomic<std::uint64_t>(context, AtomicOp::add, collective.flags + round, 1, 0, pe);
}

/// One thread waits for a round's flag.
BELFRY_OUTLINED void await_flag(const Collective& collective, int round) {
  const bool counted = !hal::in_kernel() && collective.team == nullptr;
  wait_for<std::uint64_t>(collective.side(), collective.flags + round, Cmp::ge,
                          counted ? 1 : collective.phase);
  if (!counted) return;
  // Storing 0 could wipe out the partner's arrival at the next phase.
  fetch_atomic<std::uint64_t>(*collective.context, AtomicOp::add, collective.flags + round,
                              ~std::uint64_t{0}, 0, collective.side().my_pe);
}

/// What a PE does in one round.
struct Round {
  int number;
  int to;  ///< The rank that gets the transfers and then the flag, or `nobody`.
  Transfer transfer{};
  Transfer second_transfer{};
  bool listens = true;  ///< Whether somebody raises this PE's flag.

  static constexpr int nobody = -1;
};

/// On return the transfers' local bytes are free again, and what the partner sent can be read.
template <class Group>
BELFRY_OUTLINED void run_round(const Collective& collective, const Round& round) {
  Group::sync();
  Pending pending = dispatch<Direction::put, Group>(collective, round.transfer, round.to);
  const Pending later =
      dispatch<Direction::put, Group>(collective, round.second_transfer, round.to);
  if (later.queue != nullptr) pending = later;
  // Releases each thread's stores to the acquire in the partner's await_flag().
  hal::fence<Scope::system>();
  once<Group>([&] {
    if (round.to != Round::nobody) raise_flag(collective, round.number, round.to);
    if (round.listens) await_flag(collective, round.number);
    await(*collective.context, pending);
  });
}

/// The rounds of a phase that carries nothing: a barrier by dissemination.
template <class Group>
BELFRY_OUTLINED void hear_from_all(const Collective& collective) {
  hal::fence<Scope::system>();  // As in run_round().
  once<Group>([&] {
    disseminate(
        collective.rank, collective.size(),
        [&](int round, int partner) { raise_flag(collective, round, partner); },
        [&](int round) { await_flag(collective, round); });
  });
}

template <class Group>
BELFRY_INLINE void meet(Collective& collective) {
  enter_phase<Group>(collective);
  hear_from_all<Group>(collective);
}

/// On return all that the members have dispatched has landed.
template <class Group>
BELFRY_INLINE void complete_and_meet(Collective& collective) {
  complete<Group>(collective);
  meet<Group>(collective);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
