// reduce and reduce_scatter. All members get the same bits, because an element is either computed
// on one PE and copied, or computed by each from the same operands in the same order.
#pragma once

#include <cstddef>

#include <belfry/detail/collectives/broadcast.hpp>
#include <belfry/detail/collectives/collective.hpp>
#include <belfry/detail/collectives/gather.hpp>
#include <belfry/detail/collectives/local.hpp>

namespace belfry::detail {

/// Room to fetch other members' operands into.
struct Landing {
  std::byte* base;
  std::size_t pitch;
  /// If there is one for each member, the rank picks it and the caller's own is left alone.
  int areas;
};

inline namespace BELFRY_PLATFORM {

/// The most that reduce_by_doubling() takes: an inbox has an area for each round.
BELFRY_INLINE std::size_t doubling_bytes(const Collective& collective) {
  const auto areas = static_cast<unsigned>(collective.size() == 1 ? 1 : collective.rounds());
  return static_cast<unsigned>(collective.room()) / areas / TeamMemory::alignment *
         TeamMemory::alignment;
}

/// One phase of recursive doubling. The members beyond a power of two each have a deputy below it.
/// Gives the result, which lasts until the next phase.
template <class Group, class Math>
BELFRY_OUTLINED const std::byte* reduce_by_doubling(Collective& collective, const Math& arithmetic,
                                                    const std::byte* source, std::size_t bytes) {
  int last = 0;
  while (collective.size() >> (last + 1) != 0) ++last;
  const int core = 1 << last;
  enter_phase<Group>(collective);
  const auto area = [&, pitch = doubling_bytes(collective)](int round) {
    return collective.inbox + round * pitch;
  };
  if (collective.rank >= core) {
    run_round<Group>(collective, {last, collective.rank - core, {area(last), source, bytes}});
    return area(last);
  }
  std::byte* sum = collective.work;
  copy_here<Group>(collective, sum, source, bytes);
  const bool deputy = collective.rank + core < collective.size();
  if (deputy) {
    run_round<Group>(collective, {last, Round::nobody});
    combine_here<Group>(collective, arithmetic, sum, sum, area(last), bytes);
  }
  for (int number = 0; number < last; ++number) {
    const int partner = collective.rank ^ 1 << number;
    run_round<Group>(collective, {number, partner, {area(number), sum, bytes}});
    const bool lower = collective.rank < partner;
    combine_here<Group>(collective, arithmetic, sum, lower ? sum : area(number),
                        lower ? area(number) : sum, bytes);
  }
  if (deputy)
    run_round<Group>(collective,
                     {last, collective.rank + core, {area(last), sum, bytes}, {}, false});
  return sum;
}

/// A word on its way between two members of an active set, in the even inbox of their `sync` words.
/// Each half travels with a mark, and only into a cell that its reader has emptied. So it needs no
/// flag, and a partner that has gone on to the next call cannot overwrite it.
class Mailbox {
 public:
  static constexpr int halves = 2;
  static constexpr int most = static_cast<int>(Collective::active_inbox_words) / halves;

  BELFRY_HD Mailbox(const Collective& collective, int number)
      : collective_(&collective),
        cells_(collective.words + TeamMemory::max_rounds + number * halves) {}

  BELFRY_HD void send(std::uint64_t word, int rank) const {
    for (int i = 0; i < halves; ++i) {
      const std::uint64_t marked = (word >> 32 * i) << 32 | 1;
      hal::spin_until(collective_->side().errors, [&] {
        return fetch_atomic<std::uint64_t>(*collective_->context, AtomicOp::compare_swap,
                                           cells_ + i, marked, 0,
                                           collective_->members.at(rank)) == 0;
      });
    }
  }

  [[nodiscard]] BELFRY_HD std::uint64_t receive() const {
    std::uint64_t word = 0;
    // The last half first, so that the cells are not pulled away from a sender that is at work.
    for (int i = halves - 1; i >= 0; --i) {
      wait_for<std::uint64_t>(collective_->side(), cells_ + i, Cmp::ne, 0);
      word =
          word << 32 | fetch_atomic<std::uint64_t>(*collective_->context, AtomicOp::swap,
                                                   cells_ + i, 0, 0, collective_->side().my_pe) >>
                           32;
    }
    return word;
  }

 private:
  const Collective* collective_;
  std::uint64_t* cells_;
};

/// As reduce_by_doubling(), for an active set and at most 8 bytes. Only host threads have those.
template <class Math>
BELFRY_OUTLINED void reduce_by_mail(const Collective& collective, const Math& arithmetic,
                                    std::byte* dest, const std::byte* source, std::size_t bytes) {
  int last = 0;
  while (collective.size() >> (last + 1) != 0) ++last;
  const int core = 1 << last;
  std::uint64_t sum = 0;
  copy_here<Thread>(collective, &sum, source, bytes);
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
  const Mailbox extra(collective, last);
  if (collective.rank >= core) {
    extra.send(sum, collective.rank - core);
    sum = extra.receive();
  } else {
    const bool deputy = collective.rank + core < collective.size();
    if (deputy) add(sum, extra.receive());
    for (int number = 0; number < last; ++number) {
      const int partner = collective.rank ^ 1 << number;
      const Mailbox box(collective, number);
      box.send(sum, partner);
      const std::uint64_t theirs = box.receive();
      add(collective.rank < partner ? sum : theirs, collective.rank < partner ? theirs : sum);
    }
    if (deputy) extra.send(sum, collective.rank + core);
  }
  copy_here<Thread>(collective, dest, &sum, bytes);
}

/// Up a binomial tree to the last rank, in the rounds of a barrier, and down again. It needs no
/// inbox, and `bytes` must fit the work area.
template <class Group, class Math>
BELFRY_OUTLINED void reduce_by_tree(Collective& collective, const Math& arithmetic,
                                    std::byte* array, std::size_t bytes) {
  const int root = collective.size() - 1;
  enter_phase<Group>(collective);
  for (int number = 0; number < collective.rounds(); ++number) {
    const int distance = 1 << number;
    run_round<Group>(collective, {number, collective.ahead(distance)});
    if ((root - collective.rank) % (2 * distance) != 0 || collective.rank < distance) continue;
    const Pending pending = dispatch<Direction::get, Group>(
        collective, {array, collective.work, bytes}, collective.rank - distance);
    await(*collective.context, pending);
    combine_here<Group>(collective, arithmetic, array, collective.work, array, bytes);
  }
  enter_phase<Group>(collective);
  spread<Group>(collective, array, array, bytes, root);
}

/// Combines every member's `bytes` at `source` into `out`, which may be the caller's `source`.
template <class Group, class Math>
BELFRY_OUTLINED void combine_all(const Collective& collective, const Math& arithmetic,
                                 std::byte* out, const std::byte* source, std::size_t bytes,
                                 const Landing& landing) {
  const auto in_reach = [&](int rank) {
    return resolve(collective.side(), source, bytes, collective.members.at(rank)).direct;
  };
  const std::byte* sum = source;
  for (int nearest = 1; nearest < collective.size(); nearest += landing.areas) {
    const int count = hal::smaller(landing.areas, collective.size() - nearest);
    const auto area = [&](int i) {
      return landing.base +
             (landing.areas == collective.size() ? collective.ahead(nearest + i) : i) *
                 landing.pitch;
    };
    share_out<Group>(count, [&](int i) {
      const int rank = collective.ahead(nearest + i);
      if (in_reach(rank) != nullptr) return;
      dispatch<Direction::get, Thread>(collective, {source, area(i), bytes}, rank);
    });
    complete<Group>(collective);
    for (int i = 0; i < count; ++i) {
      const std::byte* operand = in_reach(collective.ahead(nearest + i));
      combine_here<Group>(collective, arithmetic, out, sum, operand != nullptr ? operand : area(i),
                          bytes);
      sum = out;
    }
  }
}

/// The same with only the work area to land in.
template <class Group, class Math>
BELFRY_OUTLINED void combine_all_in_work(const Collective& collective, const Math& arithmetic,
                                         std::byte* out, const std::byte* source,
                                         std::size_t bytes) {
  const std::size_t most =
      TeamMemory::work_bytes - TeamMemory::work_bytes % arithmetic.element_bytes;
  for (std::size_t done = 0; done < bytes; done += most) {
    const std::size_t piece = hal::smaller(most, bytes - done);
    const int areas = hal::smaller(static_cast<int>(most / piece), collective.size());
    combine_all<Group>(collective, arithmetic, out + done, source + done, piece,
                       {collective.work, piece, areas});
  }
}

/// Each member reduces one slice, and then they gather the slices. Operands land in the other
/// slices of `dest`. In place those hold operands too, so the members go through them in step, each
/// time into what all have finished with, which doubles.
template <class Group, class Math>
BELFRY_OUTLINED void reduce_by_slices(Collective& collective, const Math& arithmetic,
                                      std::byte* dest, const std::byte* source, std::size_t bytes) {
  const std::size_t element = arithmetic.element_bytes;
  const std::size_t each = bytes / element / collective.size() * element;
  const std::size_t mine = collective.rank * each;
  meet<Group>(collective);
  if (collective.rank == collective.size() - 1) {
    const std::size_t rest = mine + each;
    combine_all_in_work<Group>(collective, arithmetic, dest + rest, source + rest, bytes - rest);
  }
  std::size_t done = 0;
  if (source == dest) {
    done = hal::smaller(each, TeamMemory::work_bytes / element * element);
    combine_all_in_work<Group>(collective, arithmetic, dest + mine, source + mine, done);
  }
  while (done < each) {
    if (source == dest) meet<Group>(collective);
    const std::size_t piece = source == dest ? hal::smaller(done, each - done) : each;
    combine_all<Group>(collective, arithmetic, dest + mine + done, source + mine + done, piece,
                       {dest, each, collective.size()});
    done += piece;
  }
  meet<Group>(collective);
  enter_phase<Group>(collective);
  gather_blocks<Group>(collective, dest, {each, bytes});
}

template <class Group, class Math>
BELFRY_OUTLINED void reduce(Collective& collective, const Math& arithmetic, std::byte* dest,
                            const std::byte* source, std::size_t count) {
  if (count == 0) return;
  const std::size_t bytes = times(collective, count, arithmetic.element_bytes);
  require_destination(collective, dest, bytes);
  require_source(collective, source, bytes);
  if (source != dest) require_apart(collective, dest, bytes, source, bytes);
  if (collective.size() == 1) return copy_here<Group>(collective, dest, source, bytes);
  if (bytes <= doubling_bytes(collective)) {
    return copy_here<Group>(
        collective, dest, reduce_by_doubling<Group>(collective, arithmetic, source, bytes), bytes);
  }
  if (!hal::in_kernel() && collective.team == nullptr && bytes <= sizeof(std::uint64_t) &&
      collective.rounds() <= Mailbox::most) {
    reduce_by_mail(collective, arithmetic, dest, source, bytes);
    return;
  }
  if (bytes <= TeamMemory::work_bytes) {
    copy_here<Group>(collective, dest, source, bytes);
    return reduce_by_tree<Group>(collective, arithmetic, dest, bytes);
  }
  if (locate_symmetric(collective.side(), source, bytes).region == nullptr) {
    copy_here<Group>(collective, dest, source, bytes);
    source = dest;
  }
  reduce_by_slices<Group>(collective, arithmetic, dest, source, bytes);
}

template <class Group, class Math>
BELFRY_OUTLINED void reduce_scatter(Collective& collective, const Math& arithmetic, std::byte* dest,
                                    const std::byte* source, std::size_t count) {
  if (count == 0) return;
  const std::size_t element = arithmetic.element_bytes;
  const std::size_t each = times(collective, count, element);
  const std::size_t total = times(collective, collective.size(), each);
  const std::size_t mine = collective.rank * each;
  require_destination(collective, dest, each);
  resolve(collective.side(), source, total, collective.side().my_pe);
  require_apart(collective, dest, each, source, total);
  if (collective.size() == 1) return copy_here<Group>(collective, dest, source, each);
  if (total <= doubling_bytes(collective)) {
    return copy_here<Group>(collective, dest,
                            reduce_by_doubling<Group>(collective, arithmetic, source, total) + mine,
                            each);
  }
  meet<Group>(collective);
  // The operands of one half of what is left land in the other half.
  std::size_t done = 0;
  while (each - done > 2 * TeamMemory::work_bytes) {
    const std::size_t half = (each - done) / element / 2 * element;
    combine_all<Group>(collective, arithmetic, dest + done, source + mine + done, half,
                       {dest + done + half, half, 1});
    done += half;
  }
  combine_all_in_work<Group>(collective, arithmetic, dest + done, source + mine + done,
                             each - done);
  meet<Group>(collective);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
