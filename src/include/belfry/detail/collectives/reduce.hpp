// reduce and reduce_scatter. All members get the same bits, because an element is either computed
// on one PE and copied, or computed by each from the same operands in the same order.
#pragma once

#include <cstddef>

#include <belfry/detail/collectives/broadcast.hpp>
#include <belfry/detail/collectives/gather.hpp>
#include <belfry/detail/collectives/local.hpp>
#include <belfry/detail/collectives/party.hpp>

namespace belfry::detail {

/// Room to fetch other members' operands into.
struct Landing {
  std::byte* base;
  std::size_t pitch;
  /// If there is one for each member, the rank picks it and the caller's own is left alone.
  int slots;
};

inline namespace BELFRY_PLATFORM {

/// The most that reduce_by_doubling() takes: an inbox has a slot for each round.
BELFRY_INLINE std::size_t doubling_bytes(const Party& party) {
  const auto slots = static_cast<unsigned>(party.size() == 1 ? 1 : party.rounds());
  return static_cast<unsigned>(party.room()) / slots / TeamMemory::alignment *
         TeamMemory::alignment;
}

/// One phase of recursive doubling. The members beyond a power of two each have a deputy below it.
/// Gives the result, which lasts until the next phase.
template <class Group>
BELFRY_OUTLINED const std::byte* reduce_by_doubling(Party& party, const Arithmetic& arithmetic,
                                                    const std::byte* source, std::size_t bytes) {
  int last = 0;
  while (party.size() >> (last + 1) != 0) ++last;
  const int core = 1 << last;
  enter_phase<Group>(party);
  const auto slot = [&, pitch = doubling_bytes(party)](int round) {
    return party.inbox + round * pitch;
  };
  if (party.rank >= core) {
    play<Group>(party, {last, party.rank - core, {slot(last), source, bytes}});
    return slot(last);
  }
  std::byte* sum = party.work;
  copy_here<Group>(party, sum, source, bytes);
  const bool deputy = party.rank + core < party.size();
  if (deputy) {
    play<Group>(party, {last, Round::nobody});
    combine_here<Group>(party, arithmetic, sum, sum, slot(last), bytes);
  }
  for (int number = 0; number < last; ++number) {
    const int partner = party.rank ^ 1 << number;
    play<Group>(party, {number, partner, {slot(number), sum, bytes}});
    const bool lower = party.rank < partner;
    combine_here<Group>(party, arithmetic, sum, lower ? sum : slot(number),
                        lower ? slot(number) : sum, bytes);
  }
  if (deputy) play<Group>(party, {last, party.rank + core, {slot(last), sum, bytes}, {}, false});
  return sum;
}

/// A word on its way between two members of an active set, in the even inbox of their `sync` words.
/// Each half travels with a mark, and only into a cell that its reader has emptied. So it needs no
/// flag, and a partner that has gone on to the next call cannot overwrite it.
class Mailbox {
 public:
  static constexpr int halves = 2;
  static constexpr int most = static_cast<int>(Party::active_inbox_words) / halves;

  BELFRY_HD Mailbox(const Party& party, int number)
      : party_(&party), cells_(party.words + TeamMemory::max_rounds + number * halves) {}

  BELFRY_HD void send(std::uint64_t word, int rank) const {
    for (int i = 0; i < halves; ++i) {
      const std::uint64_t marked = (word >> 32 * i) << 32 | 1;
      hal::spin_until(party_->side().alarm, [&] {
        return fetch_atomic<std::uint64_t>(*party_->context, AtomicOp::compare_swap, cells_ + i,
                                           marked, 0, party_->members.at(rank)) == 0;
      });
    }
  }

  [[nodiscard]] BELFRY_HD std::uint64_t receive() const {
    std::uint64_t word = 0;
    // The last half first, so that the cells are not pulled away from a sender that is at work.
    for (int i = halves - 1; i >= 0; --i) {
      wait_for<std::uint64_t>(party_->side(), cells_ + i, Cmp::ne, 0);
      word = word << 32 | fetch_atomic<std::uint64_t>(*party_->context, AtomicOp::swap, cells_ + i,
                                                      0, 0, party_->side().my_pe) >>
                              32;
    }
    return word;
  }

 private:
  const Party* party_;
  std::uint64_t* cells_;
};

/// As reduce_by_doubling(), for an active set and at most 8 bytes. Only host threads have those.
BELFRY_OUTLINED void reduce_by_mail(const Party& party, const Arithmetic& arithmetic,
                                    std::byte* dest, const std::byte* source, std::size_t bytes) {
  int last = 0;
  while (party.size() >> (last + 1) != 0) ++last;
  const int core = 1 << last;
  std::uint64_t sum = 0;
  copy_here<Thread>(party, &sum, source, bytes);
  const auto add = [&](std::uint64_t left, std::uint64_t right) {
    // As bytes, because they are read as the reduction's type.
    struct alignas(std::uint64_t) Bytes {
      std::byte at[sizeof(std::uint64_t)];
    };
    Bytes words[]{{}, hal::bit_cast<Bytes>(left), hal::bit_cast<Bytes>(right)};
    arithmetic.combine(words[0].at, words[1].at, words[2].at, bytes / arithmetic.element_bytes, 0,
                       1);
    sum = hal::bit_cast<std::uint64_t>(words[0]);
  };
  const Mailbox extra(party, last);
  if (party.rank >= core) {
    extra.send(sum, party.rank - core);
    sum = extra.receive();
  } else {
    const bool deputy = party.rank + core < party.size();
    if (deputy) add(sum, extra.receive());
    for (int number = 0; number < last; ++number) {
      const int partner = party.rank ^ 1 << number;
      const Mailbox box(party, number);
      box.send(sum, partner);
      const std::uint64_t theirs = box.receive();
      add(party.rank < partner ? sum : theirs, party.rank < partner ? theirs : sum);
    }
    if (deputy) extra.send(sum, party.rank + core);
  }
  copy_here<Thread>(party, dest, &sum, bytes);
}

/// Up a binomial tree to the last rank, in the rounds of a barrier, and down again. It needs no
/// inbox, and `bytes` must fit the work area.
template <class Group>
BELFRY_OUTLINED void reduce_by_tree(Party& party, const Arithmetic& arithmetic, std::byte* array,
                                    std::size_t bytes) {
  const int root = party.size() - 1;
  enter_phase<Group>(party);
  for (int number = 0; number < party.rounds(); ++number) {
    const int distance = 1 << number;
    play<Group>(party, {number, party.ahead(distance)});
    if ((root - party.rank) % (2 * distance) != 0 || party.rank < distance) continue;
    const Pending pending =
        dispatch<Direction::get, Group>(party, {array, party.work, bytes}, party.rank - distance);
    await(*party.context, pending);
    combine_here<Group>(party, arithmetic, array, party.work, array, bytes);
  }
  enter_phase<Group>(party);
  spread<Group>(party, array, array, bytes, root);
}

/// Combines every member's `bytes` at `source` into `out`, which may be the caller's `source`.
template <class Group>
BELFRY_OUTLINED void combine_all(const Party& party, const Arithmetic& arithmetic, std::byte* out,
                                 const std::byte* source, std::size_t bytes,
                                 const Landing& landing) {
  const auto in_reach = [&](int rank) {
    return resolve(party.side(), source, bytes, party.members.at(rank)).direct;
  };
  const std::byte* sum = source;
  for (int nearest = 1; nearest < party.size(); nearest += landing.slots) {
    const int count = hal::smaller(landing.slots, party.size() - nearest);
    const auto slot = [&](int i) {
      return landing.base +
             (landing.slots == party.size() ? party.ahead(nearest + i) : i) * landing.pitch;
    };
    share_out<Group>(count, [&](int i) {
      const int rank = party.ahead(nearest + i);
      if (in_reach(rank) != nullptr) return;
      dispatch<Direction::get, Thread>(party, {source, slot(i), bytes}, rank);
    });
    complete<Group>(party);
    for (int i = 0; i < count; ++i) {
      const std::byte* operand = in_reach(party.ahead(nearest + i));
      combine_here<Group>(party, arithmetic, out, sum, operand != nullptr ? operand : slot(i),
                          bytes);
      sum = out;
    }
  }
}

/// The same with only the work area to land in.
template <class Group>
BELFRY_OUTLINED void combine_all_in_work(const Party& party, const Arithmetic& arithmetic,
                                         std::byte* out, const std::byte* source,
                                         std::size_t bytes) {
  const std::size_t most =
      TeamMemory::work_bytes - TeamMemory::work_bytes % arithmetic.element_bytes;
  for (std::size_t done = 0; done < bytes; done += most) {
    const std::size_t piece = hal::smaller(most, bytes - done);
    const int slots = hal::smaller(static_cast<int>(most / piece), party.size());
    combine_all<Group>(party, arithmetic, out + done, source + done, piece,
                       {party.work, piece, slots});
  }
}

/// Each member reduces one slice, and then they gather the slices. Operands land in the other
/// slices of `dest`. In place those hold operands too, so the members go through them in step, each
/// time into what all have finished with, which doubles.
template <class Group>
BELFRY_OUTLINED void reduce_by_slices(Party& party, const Arithmetic& arithmetic, std::byte* dest,
                                      const std::byte* source, std::size_t bytes) {
  const std::size_t element = arithmetic.element_bytes;
  const std::size_t each = bytes / element / party.size() * element;
  const std::size_t mine = party.rank * each;
  meet<Group>(party);
  if (party.rank == party.size() - 1) {
    const std::size_t rest = mine + each;
    combine_all_in_work<Group>(party, arithmetic, dest + rest, source + rest, bytes - rest);
  }
  std::size_t done = 0;
  if (source == dest) {
    done = hal::smaller(each, TeamMemory::work_bytes / element * element);
    combine_all_in_work<Group>(party, arithmetic, dest + mine, source + mine, done);
  }
  while (done < each) {
    if (source == dest) meet<Group>(party);
    const std::size_t piece = source == dest ? hal::smaller(done, each - done) : each;
    combine_all<Group>(party, arithmetic, dest + mine + done, source + mine + done, piece,
                       {dest, each, party.size()});
    done += piece;
  }
  meet<Group>(party);
  enter_phase<Group>(party);
  gather_blocks<Group>(party, dest, {each, bytes});
}

template <class Group>
BELFRY_OUTLINED void reduce(Party& party, const Arithmetic& arithmetic, std::byte* dest,
                            const std::byte* source, std::size_t count) {
  if (count == 0) return;
  const std::size_t bytes = times(party, count, arithmetic.element_bytes);
  require_destination(party, dest, bytes);
  require_source(party, source, bytes);
  if (source != dest) require_apart(party, dest, bytes, source, bytes);
  if (party.size() == 1) return copy_here<Group>(party, dest, source, bytes);
  if (bytes <= doubling_bytes(party)) {
    return copy_here<Group>(party, dest,
                            reduce_by_doubling<Group>(party, arithmetic, source, bytes), bytes);
  }
  if (!hal::in_kernel() && party.team == nullptr && bytes <= sizeof(std::uint64_t) &&
      party.rounds() <= Mailbox::most) {
    reduce_by_mail(party, arithmetic, dest, source, bytes);
    return;
  }
  if (bytes <= TeamMemory::work_bytes) {
    copy_here<Group>(party, dest, source, bytes);
    return reduce_by_tree<Group>(party, arithmetic, dest, bytes);
  }
  if (locate_symmetric(party.side(), source, bytes).region == nullptr) {
    copy_here<Group>(party, dest, source, bytes);
    source = dest;
  }
  reduce_by_slices<Group>(party, arithmetic, dest, source, bytes);
}

template <class Group>
BELFRY_OUTLINED void reduce_scatter(Party& party, const Arithmetic& arithmetic, std::byte* dest,
                                    const std::byte* source, std::size_t count) {
  if (count == 0) return;
  const std::size_t element = arithmetic.element_bytes;
  const std::size_t each = times(party, count, element);
  const std::size_t total = times(party, party.size(), each);
  const std::size_t mine = party.rank * each;
  require_destination(party, dest, each);
  resolve(party.side(), source, total, party.side().my_pe);
  require_apart(party, dest, each, source, total);
  if (party.size() == 1) return copy_here<Group>(party, dest, source, each);
  if (total <= doubling_bytes(party)) {
    return copy_here<Group>(
        party, dest, reduce_by_doubling<Group>(party, arithmetic, source, total) + mine, each);
  }
  meet<Group>(party);
  // The operands of one half of what is left land in the other half.
  std::size_t done = 0;
  while (each - done > 2 * TeamMemory::work_bytes) {
    const std::size_t half = (each - done) / element / 2 * element;
    combine_all<Group>(party, arithmetic, dest + done, source + mine + done, half,
                       {dest + done + half, half, 1});
    done += half;
  }
  combine_all_in_work<Group>(party, arithmetic, dest + done, source + mine + done, each - done);
  meet<Group>(party);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
