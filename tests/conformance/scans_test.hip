// Inclusive and exclusive scans, by each algorithm.
#include <belfry/collectives.hpp>

#include "tests/conformance/callers.hpp"

namespace belfry::test::scans_test {
namespace {

/// The map x -> scale * x + shift, modulo 2^32. Its size divides no buffer's.
struct Map {
  std::uint32_t scale;
  std::uint32_t shift;
  std::uint32_t terms;

  bool operator==(const Map&) const = default;
};

/// Not commutative, so it shows the order of the operands.
struct Compose {
  BELFRY_HD Map operator()(const Map& first, const Map& then) const {
    return {then.scale * first.scale, then.scale * first.shift + then.shift,
            first.terms + then.terms};
  }
};

Map input(int pe, std::size_t i) {
  const std::uint64_t bits = pattern(pe, i);
  return {static_cast<std::uint32_t>(bits) | 1, static_cast<std::uint32_t>(bits >> 32), 1};
}

/// How many of the first `count` elements are not the inputs of PEs 0 to `pes` - 1 composed.
std::size_t count_wrong(const Map* found, std::size_t count, int pes) {
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < count; ++i) {
    Map wanted{1, 0, 0};
    for (int pe = 0; pe < pes; ++pe) wanted = Compose{}(wanted, input(pe, i));
    wrong += found[i] == wanted ? 0 : 1;
  }
  return wrong;
}

struct Scan {
  Map* dest;
  const Map* source;
  std::size_t count;
  bool exclusive;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    if (exclusive) {
      exscan(context, Team::world(), dest, source, count, Compose{}, {1, 0, 0});
    } else {
      inscan(context, Team::world(), dest, source, count, Compose{});
    }
  }
};

void check_scans(Runtime& runtime, Caller caller, std::size_t count) {
  const Array<Map> dest(runtime, count + 1);
  const Array<Map> apart(runtime, count + 1);
  const Array<Map> unshared(runtime, count + 1, Memory::pinned);
  for (const bool exclusive : {false, true}) {
    for (Map* source : {apart.get(), dest.get(), unshared.get()}) {
      INFO(count, " elements, exclusive ", exclusive, ", in place ", source == dest.get());
      for (std::size_t i = 0; i < count; ++i) source[i] = input(runtime.my_pe(), i);
      run_as(runtime, caller, Scan{dest.get(), source, count, exclusive});
      CHECK(count_wrong(dest.get(), count, runtime.my_pe() + (exclusive ? 0 : 1)) == 0);
      CHECK(dest[count] == Map{});
    }
  }
}

TEST_CASE("a scan gives each rank the lower ranks' sources in order, in place or not") {
  for_each_job({}, [](Runtime& runtime) {
    // Nothing; through the inbox; through the work area; and through `dest` first.
    for (const std::size_t count : {0, 7, 401, 801}) check_scans(runtime, Caller::host, count);
  });
  for_each_caller({.least_pes = 3, .most_pes = 3}, [](Runtime& runtime, Caller caller) {
    if (caller == Caller::host) return;
    for (const std::size_t count : {7, 701}) check_scans(runtime, caller, count);
  });
}

/// So large that the work area holds the operands of only two members at a time.
struct Row {
  std::uint32_t words[300];

  BELFRY_HD Row operator+(const Row& other) const {
    Row sum = other;
    for (int i = 0; i < 300; ++i) sum.words[i] += words[i];
    return sum;
  }
};

TEST_CASE("a scan on an active set carries its sum from one batch of members to the next") {
  for_each_job({.least_pes = 3}, [](Runtime& runtime) {
    const Array<long> sync(runtime, ActiveSet::sync_words);
    const Array<Row> row(runtime);
    const int last = runtime.n_pes() - 1;
    const ActiveSet backwards{last, -1, last + 1, sync.get()};
    const unsigned rank = last - runtime.my_pe();
    row->words[299] = 1U << rank;
    inscan(runtime.context(), backwards, row.get(), row.get(), 1, op::Sum{});
    CHECK(row->words[299] == (2U << rank) - 1);
    row->words[299] = 1U << rank;
    exscan(runtime.context(), backwards, row.get(), row.get(), 1, op::Sum{}, {});
    CHECK(row->words[299] == (1U << rank) - 1);
  });
}

TEST_CASE("a scan whose arrays partly overlap is refused") {
  check_each_fails({Job{}}, {"overlaps the source"}, [](Runtime& runtime) {
    Map* maps = runtime.allocate<Map>(3);
    inscan(runtime.context(), Team::world(), maps, maps + 1, 2, Compose{});
  });
}

}  // namespace
}  // namespace belfry::test::scans_test
