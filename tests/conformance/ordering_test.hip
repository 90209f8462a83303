// Signals, fence, quiet, barrier and sync, and the counts of all calls.
#include <vector>

#include "tests/conformance/callers.hpp"

namespace belfry::test::ordering_test {
namespace {

constexpr unsigned message_words = 70;

struct Messages {
  static constexpr unsigned count = 8;

  std::uint64_t outgoing[count][message_words];
  std::uint64_t incoming[count][message_words];
  std::uint64_t signals[count];

  BELFRY_HD static bool adds(unsigned i) { return (i & 1) != 0; }
  BELFRY_HD static bool blocks(unsigned i) { return (i & 2) != 0; }
  BELFRY_HD static unsigned words(unsigned i) { return (i & 4) != 0 ? message_words : 2; }
};

constexpr std::uint64_t signal_before = 0xffffffff;
constexpr std::uint64_t signal_value = 0x0102030405060708;

struct SendMessages {
  Messages* box;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    const int pe = next_pe(context.thread());
    for (unsigned i = 0; i < Messages::count; ++i) {
      const SignalOp op = Messages::adds(i) ? SignalOp::add : SignalOp::set;
      if (Messages::blocks(i)) {
        context.put_signal(box->incoming[i], box->outgoing[i], Messages::words(i), box->signals + i,
                           signal_value, op, pe);
        if (Group::rank() == 0) box->outgoing[i][0] = 0;
      } else {
        context.put_signal_nbi(box->incoming[i], box->outgoing[i], Messages::words(i),
                               box->signals + i, signal_value, op, pe);
      }
    }
  }
};

TEST_CASE("put_signal sets or adds to its word once, after its data") {
  for_each_caller({}, [](Runtime& runtime, Caller caller) {
    const Context context = runtime.context();
    const Array<Messages> box(runtime);
    for (unsigned i = 0; i < Messages::count; ++i) {
      box->signals[i] = signal_before;
      for (unsigned k = 0; k < message_words; ++k) {
        box->outgoing[i][k] = pattern(context.my_pe(), i * message_words + k);
      }
    }
    context.barrier();
    run_as(runtime, caller, SendMessages{box.get()});
    for (unsigned i = 0; i < Messages::count; ++i) {
      CAPTURE(i);
      const std::uint64_t signal = signal_value + (Messages::adds(i) ? signal_before : 0);
      CHECK(context.wait_until(box->signals + i, Cmp::ne, signal_before) == signal);
      unsigned wrong = 0;
      for (unsigned k = 0; k < message_words; ++k) {
        const std::uint64_t sent = pattern(previous_pe(context), i * message_words + k);
        wrong += box->incoming[i][k] != (k < Messages::words(i) ? sent : 0) ? 1 : 0;
      }
      CHECK(wrong == 0);
    }
  });
}

struct SignalEverybody {
  std::uint64_t* words;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int me = context.my_pe();
    for (int pe = 0; pe < context.n_pes(); ++pe) context.signal(words, me + 1, SignalOp::add, pe);
    context.signal(words + 1, signal_value, SignalOp::set, me);
    context.quiet();
    EXPECT_EQ(context.signal_fetch(words + 1), signal_value);
  }
};

TEST_CASE("signals without data add up, and signal_fetch reads them") {
  for_each_caller({}, [](Runtime& runtime, Caller caller) {
    const Array<std::uint64_t> words(runtime, 2);
    run_as(runtime, caller, SignalEverybody{words.get()});
    check_verdict(runtime);
    runtime.context().barrier();
    const std::uint64_t pes = runtime.n_pes();
    CHECK(runtime.context().signal_fetch(words.get()) == pes * (pes + 1) / 2);
  });
}

struct OverwriteInOrder {
  std::uint64_t* words;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    const int pe = next_pe(context.thread());
    context.atomic_set(words, 1, pe);
    context.fence();
    context.p(words, 2, pe);

    context.atomic_set(words + 1, 1, pe);
    context.fence(pe);
    context.p(words + 1, 20, pe);
    context.fence(pe);
    context.atomic_add(words + 1, 3, pe);
  }
};

TEST_CASE("a fence keeps puts and atomics to one word in order") {
  for_each_caller({}, [](Runtime& runtime, Caller caller) {
    const Array<std::uint64_t> words(runtime, 2);
    run_as(runtime, caller, OverwriteInOrder{words.get()});
    runtime.context().barrier();
    CHECK(words[0] == 2);
    CHECK(words[1] == 23);
  });
}

struct PutToAllAndQuiet {
  std::uint64_t* words;  ///< By PE.
  bool one_by_one;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    const int me = context.my_pe();
    for (int pe = 0; pe < context.n_pes(); ++pe) context.p(words + me, pattern(me, pe), pe);
    for (int pe = 0; one_by_one && pe < context.n_pes(); ++pe) context.quiet(pe);
    if (!one_by_one) context.quiet();
  }
};

TEST_CASE("after quiet, a sync is enough for every PE to see what was put") {
  for_each_caller({}, [](Runtime& runtime, Caller caller) {
    for (const bool one_by_one : {false, true}) {
      const Array<std::uint64_t> words(runtime, runtime.n_pes());
      run_as(runtime, caller, PutToAllAndQuiet{words.get(), one_by_one});
      runtime.context().sync();
      for (int pe = 0; pe < runtime.n_pes(); ++pe) CHECK(words[pe] == pattern(pe, runtime.my_pe()));
    }
  });
}

/// The barrier keeps reads after the round's puts, and the sync keeps them before the next one's.
struct MeetInRounds {
  std::uint64_t* words;  ///< By PE.

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int me = context.my_pe();
    for (unsigned round = 0; round < 3; ++round) {
      for (int pe = 0; pe < context.n_pes(); ++pe) context.p(words + me, pattern(me, round), pe);
      context.barrier();
      for (int pe = 0; pe < context.n_pes(); ++pe) EXPECT_EQ(words[pe], pattern(pe, round));
      context.sync();
    }
  }
};

TEST_CASE("barrier and sync hold each PE back until all have come" * concurrent()) {
  for_each_caller({}, [](Runtime& runtime, Caller caller) {
    const Array<std::uint64_t> words(runtime, runtime.n_pes());
    run_as(runtime, caller, MeetInRounds{words.get()});
    check_verdict(runtime);
  });
}

/// Makes a different number of calls of each kind.
struct MakeCountedCalls {
  std::uint64_t* words;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int pe = next_pe(context.thread());
    context.put_nbi(words + 32, words + 16, 16, pe);
    for (int i = 0; i < 2; ++i) EXPECT_EQ(context.g(words, pe), 0);
    for (int i = 0; i < 3; ++i) context.signal(words + 1, 1, SignalOp::add, pe);
    for (int i = 0; i < 4; ++i) context.atomic_add(words + 2, 1, pe);
    for (int i = 0; i < 5; ++i) EXPECT_EQ(context.atomic_fetch_add(words + 3, 1, pe), i);
    for (int i = 0; i < 6; ++i) context.fence();
    for (int i = 0; i < 7; ++i) context.quiet();
    for (int i = 0; i < 8; ++i) EXPECT(context.test(words, Cmp::eq, 0));
  }
};

TEST_CASE("stats count each call once, and the WQEs and doorbells that the NIC saw") {
  const std::vector<Job> jobs{{.stats = true},
                              {.fabric = Fabric::dc_full, .wave = 32, .stats = true}};
  for_each_cluster(jobs, [](Runtime& runtime, Cluster& cluster, const Job&) {
    const int me = runtime.my_pe();
    const int peer = 1 - me;
    for (const Caller caller : all_callers) {
      INFO("called by ", name_of(caller));
      const Array<std::uint64_t> words(runtime, 48);
      runtime.context().quiet();
      const Stats before = runtime.stats();
      const sim::Marks marks = cluster.marks(me);
      run_as(runtime, caller, MakeCountedCalls{words.get()});
      check_verdict(runtime);
      const Stats now = runtime.stats();
      for (std::size_t kind = 0; kind <= static_cast<std::size_t>(Operation::wait); ++kind) {
        CHECK(now.operations.at(kind) - before.operations.at(kind) == kind + 1);
      }
      CHECK(now.peers[peer].operations - before.peers[peer].operations == 15);
      CHECK(now.peers[peer].bytes - before.peers[peer].bytes == 128 + 14 * 8);
      CHECK(now.peers[peer].wqes - before.peers[peer].wqes == 15);
      CHECK(now.peers[peer].doorbells - before.peers[peer].doorbells == 15);
      CHECK(now.peers[me].operations == before.peers[me].operations);
      CHECK(cluster.marks(me).wqes - marks.wqes == 15);

      runtime.context().sync();
      CHECK(runtime.stats().count(Operation::collective) == now.count(Operation::collective) + 1);
    }
  });
}

}  // namespace
}  // namespace belfry::test::ordering_test
