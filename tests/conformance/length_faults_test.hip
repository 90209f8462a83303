// Transfers that take no WQE, or more than one.
#include <cstring>
#include <vector>

#include "tests/conformance/callers.hpp"

namespace belfry::test::length_faults_test {
namespace {

using enum Fabric;

struct MoveNothing {
  std::uint64_t* word;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    const int pe = next_pe(context.thread());
    for (int i = 0; i < 2; ++i) {
      std::uint64_t* pointer = i == 0 ? nullptr : word;
      context.put(pointer, pointer, 0, pe);
      context.put_nbi(pointer, pointer, 0, pe);
      context.get(pointer, pointer, 0, pe);
      context.get_nbi(pointer, pointer, 0, pe);
      context.put_signal(pointer, pointer, 0, word, 1, SignalOp::add, pe);
    }
    context.quiet();
  }
};

TEST_CASE("a transfer of no elements takes null pointers, and still sends its signal") {
  for_each_caller({.most_pes = 3}, [](Runtime& runtime, Caller caller) {
    const Array<std::uint64_t> word(runtime);
    run_as(runtime, caller, MoveNothing{word.get()});
    runtime.context().sync();
    CHECK(*word == 2);
  });
}

TEST_CASE("a transfer of 0 bytes posts no WQE but that of its signal") {
  const std::vector<Job> jobs = at_both_widths({{}, {.fabric = dc_full}});
  for_each_cluster(jobs, [](Runtime& runtime, Cluster& cluster, const Job&) {
    auto* word = runtime.allocate<std::uint64_t>(1);
    std::uint64_t signals = 0;
    for (const Caller caller : all_callers) {
      run_as(runtime, caller, MoveNothing{word});
      signals += 2;
      CHECK(cluster.marks(runtime.my_pe()).wqes == signals);
    }
  });
}

/// PE 0 sends bytes to PE 1 with a signal, and gets them back.
struct ThereAndBack {
  const char* source;
  char* remote;
  char* back;
  std::size_t bytes;
  std::uint64_t* signal;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    context.put_signal_nbi(remote, source, bytes, signal, 1, SignalOp::add, 1);
    context.quiet();
    context.get(back, remote, bytes, 1);
  }
};

/// Gives the WQEs that PE 0 posted. Each buffer has a byte on either side that must stay 0.
std::uint64_t check_trip(Runtime& runtime, Cluster& cluster, Caller caller,
                         const ThereAndBack& trip) {
  INFO("called by ", name_of(caller), " for ", trip.bytes, " bytes");
  const Context context = runtime.context();
  std::vector<char> expected(trip.bytes + 2);
  for (std::size_t i = 1; i <= trip.bytes; ++i) expected[i] = static_cast<char>(pattern(0, i) | 1);
  std::memset(trip.remote - 1, 0, expected.size());
  std::memset(trip.back - 1, 0, expected.size());
  *trip.signal = 0;
  if (runtime.my_pe() == 0) std::memcpy(const_cast<char*>(trip.source), &expected[1], trip.bytes);
  context.barrier();
  context.quiet();

  const std::uint64_t before = cluster.marks(0).wqes;
  if (runtime.my_pe() == 0) {
    run_as(runtime, caller, trip);
  } else {
    context.wait_until(trip.signal, Cmp::eq, 1);
  }
  const char* arrived = runtime.my_pe() == 0 ? trip.back : trip.remote;
  CHECK(std::memcmp(arrived - 1, expected.data(), expected.size()) == 0);
  const std::uint64_t wqes = cluster.marks(0).wqes - before;
  context.barrier();
  return wqes;
}

TEST_CASE("a transfer over the port's limit goes in pieces, with its signal after the last") {
  const std::vector<Job> jobs{{.max_message = 1000, .queue_order = true},
                              {.fabric = dc_compact,
                               .depth = 2,
                               .packets_only = true,
                               .max_message = 8,
                               .queue_order = true},
                              {.fabric = dc_full, .max_message = 4096, .queue_order = true}};
  for_each_cluster(at_both_widths(jobs), [](Runtime& runtime, Cluster& cluster, const Job& job) {
    const std::size_t limit = job.max_message;
    const std::size_t room = 16 * limit;
    const Array<char> heap(runtime, 3 * room);
    const Array<std::uint64_t> signal(runtime);
    for (const Caller caller : {Caller::host, Caller::thread, Caller::work_group}) {
      for (const std::size_t bytes : {limit, limit + 1, 15 * limit + 1}) {
        const std::uint64_t wqes =
            check_trip(runtime, cluster, caller,
                       {&heap[0], &heap[room + 1], &heap[2 * room + 2], bytes, signal.get()});
        if (runtime.my_pe() == 0) CHECK(wqes == 2 * ((bytes + limit - 1) / limit) + 1);
      }
    }
    if (runtime.my_pe() == 0) CHECK(cluster.marks(0).longest_message == limit);
  });
}

TEST_CASE("a transfer is cut at each border between registrations, local or remote") {
  const std::vector<Job> jobs{{.queue_order = true},
                              {.fabric = dc_full, .packets_only = true, .queue_order = true}};
  for_each_cluster(at_both_widths(jobs), [](Runtime& runtime, Cluster& cluster, const Job&) {
    const detail::Region& region = runtime.context().state().side->heap;
    const std::size_t chunk = std::size_t{1} << region.chunk_shift;
    const Array<std::uint64_t> signal(runtime);
    const Array<char> unregistered(runtime, 2000, Memory::pinned);
    REQUIRE(runtime.allocate<char>(3 * chunk + 4096) != nullptr);
    const auto before_border = [&](std::size_t border, std::size_t bytes) {
      return reinterpret_cast<char*>(region.base) + border * chunk - bytes;
    };

    struct Case {
      ThereAndBack trip;
      std::uint64_t wqes;  ///< Those of the put, the signal and the get.
    };
    std::uint64_t* word = signal.get();
    const Case cases[] = {
        {{before_border(1, 100), before_border(2, 701), before_border(3, 999), 1000, word}, 7},
        {{before_border(1, 500), before_border(2, 500), before_border(3, 500), 1000, word}, 5},
        {{before_border(1, 1000), before_border(2, 1000), before_border(3, 0), 1000, word}, 3},
        // The put is inline, so only its remote border counts.
        {{before_border(1, 5), before_border(2, 13), before_border(3, 1), 30, word}, 6},
        {{&unregistered[0], before_border(2, 77), &unregistered[1000], 200, word}, 5},
    };
    for (const Caller caller : {Caller::host, Caller::thread, Caller::wave}) {
      for (const auto& [trip, expected] : cases) {
        const std::uint64_t wqes = check_trip(runtime, cluster, caller, trip);
        if (runtime.my_pe() == 0) CHECK(wqes == expected);
      }
    }
  });
}

}  // namespace
}  // namespace belfry::test::length_faults_test
