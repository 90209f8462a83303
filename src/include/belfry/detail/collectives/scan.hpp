// Scans: rank i gets the sources of ranks 0 to i combined, or in an exclusive scan 0 to i - 1. The
// lower ranks are always the left operand.
#pragma once

#include <cstddef>

#include <belfry/detail/collectives/collective.hpp>
#include <belfry/detail/collectives/local.hpp>
#include <belfry/detail/collectives/reduce.hpp>

namespace belfry::detail {

struct Scan {
  Arithmetic arithmetic;
  /// The element that fills rank 0's result in an exclusive scan. Null in an inclusive one.
  const void* identity;

  [[nodiscard]] BELFRY_HD bool is_exclusive() const { return identity != nullptr; }
};

inline namespace BELFRY_PLATFORM {

/// One phase, in the rounds of a barrier. After round k the work area holds the sum of the 2^(k+1)
/// ranks that end with the caller's. An exclusive scan sums just what was received, in `dest`.
template <class Group>
BELFRY_OUTLINED void scan_by_doubling(Collective& collective, const Scan& scan, std::byte* dest,
                                      const std::byte* source, std::size_t bytes) {
  enter_phase<Group>(collective);
  std::byte* sum = collective.work;
  copy_here<Group>(collective, sum, source, bytes);
  for (int number = 0; number < collective.rounds(); ++number) {
    const int distance = 1 << number;
    std::byte* area = collective.inbox + number * doubling_bytes(collective);
    const bool passes_on = distance < collective.size() - collective.rank;
    run_round<Group>(collective,
                     {number, collective.ahead(distance), {area, sum, passes_on ? bytes : 0}});
    if (collective.rank < distance) continue;
    combine_here<Group>(collective, scan.arithmetic, sum, area, sum, bytes);
    if (!scan.is_exclusive()) continue;
    if (number == 0) {
      copy_here<Group>(collective, dest, area, bytes);
    } else {
      combine_here<Group>(collective, scan.arithmetic, dest, area, dest, bytes);
    }
  }
  if (!scan.is_exclusive()) copy_here<Group>(collective, dest, sum, bytes);
}

/// Scans every member's `bytes` at `source` into its `dest`, as many members at a time as there are
/// areas. If those are too few, one more area follows them, for the sum so far.
template <class Group>
BELFRY_OUTLINED void scan_slice(const Collective& collective, const Scan& scan, std::byte* dest,
                                const std::byte* source, std::size_t bytes,
                                const Landing& landing) {
  const auto area = [&](int i) {
    return landing.base + (i < 0 ? landing.areas : i) * landing.pitch;
  };
  const int lag = scan.is_exclusive() ? 1 : 0;
  for (int first = 0; first < collective.size(); first += landing.areas) {
    if (first != 0) copy_here<Group>(collective, area(-1), area(landing.areas - 1), bytes);
    const int count = hal::smaller(landing.areas, collective.size() - first);
    dispatch_each<Direction::get, Group>(
        collective, count, [&](int i) { return Delivery{{source, area(i), bytes}, first + i}; });
    complete<Group>(collective);
    for (int i = first == 0 ? 1 : 0; i < count; ++i) {
      combine_here<Group>(collective, scan.arithmetic, area(i), area(i - 1), area(i), bytes);
    }
    dispatch_each<Direction::put, Group>(collective, count, [&](int i) {
      return Delivery{{dest, area(i - lag), first + i < lag ? 0 : bytes}, first + i};
    });
    complete<Group>(collective);
  }
}

/// Each member scans one slice for all. The operands of one half of what is left land in the other
/// half of `dest`. In place there is no such room, so they land in the work area.
template <class Group>
BELFRY_OUTLINED void scan_by_slices(Collective& collective, const Scan& scan, std::byte* dest,
                                    const std::byte* source, std::size_t bytes) {
  const std::size_t element = scan.arithmetic.element_bytes;
  const auto members = static_cast<std::size_t>(collective.size());
  meet<Group>(collective);
  std::size_t done = 0;
  while (source != dest && bytes - done > 2 * TeamMemory::work_bytes) {
    const std::size_t each = (bytes - done) / element / (2 * members) * element;
    if (each == 0) break;
    const std::size_t mine = done + collective.rank * each;
    done += members * each;
    scan_slice<Group>(collective, scan, dest + mine, source + mine, each,
                      {dest + done, each, collective.size()});
    meet<Group>(collective);  // The next results go where these operands were.
  }
  const std::size_t each = (((bytes - done) / element + members - 1) / members) * element;
  const std::size_t end = hal::smaller(done + (collective.rank + 1) * each, bytes);
  const std::size_t fitting = TeamMemory::work_bytes / element / (members + 1) * element;
  const std::size_t most = fitting != 0 ? fitting : element;
  const auto areas = static_cast<int>(hal::smaller(TeamMemory::work_bytes / most - 1, members));
  for (std::size_t at = done + collective.rank * each; at < end; at += most) {
    scan_slice<Group>(collective, scan, dest + at, source + at, hal::smaller(most, end - at),
                      {collective.work, most, areas});
  }
  meet<Group>(collective);
}

template <class Group>
BELFRY_OUTLINED void fill_with_identity(const Collective& collective, const Scan& scan,
                                        std::byte* dest, std::size_t bytes) {
  const std::size_t element = scan.arithmetic.element_bytes;
  once<Group>([&] { copy_here<Thread>(collective, dest, scan.identity, element); });
  for (std::size_t done = element; done < bytes; done *= 2) {
    copy_here<Group>(collective, dest + done, dest, hal::smaller(done, bytes - done));
  }
}

template <class Group>
BELFRY_OUTLINED void run_scan(Collective& collective, const Scan& scan, std::byte* dest,
                              const std::byte* source, std::size_t count) {
  if (count == 0) return;
  const std::size_t bytes = times(collective, count, scan.arithmetic.element_bytes);
  require_destination(collective, dest, bytes);
  require_source(collective, source, bytes);
  if (source != dest) require_apart(collective, dest, bytes, source, bytes);
  if (collective.size() == 1) {
    copy_here<Group>(collective, dest, source, bytes);
  } else if (bytes <= doubling_bytes(collective)) {
    scan_by_doubling<Group>(collective, scan, dest, source, bytes);
  } else if (locate_symmetric(collective.side(), source, bytes).region != nullptr) {
    scan_by_slices<Group>(collective, scan, dest, source, bytes);
  } else {
    copy_here<Group>(collective, dest, source, bytes);
    scan_by_slices<Group>(collective, scan, dest, dest, bytes);
  }
  if (scan.is_exclusive() && collective.rank == 0) {
    fill_with_identity<Group>(collective, scan, dest, bytes);
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
