// Single values, and pointers to other PEs' memory.
#include <cstring>

#include "tests/conformance/callers.hpp"

namespace belfry::test::values_test {
namespace {

/// Its size is no machine word's.
struct Triple {
  std::uint32_t parts[3];
};

/// Each value lies between two that must stay 0.
struct Values {
  std::uint8_t bytes[3];
  std::int16_t shorts[3];
  std::uint32_t words[3];
  std::int64_t longs[3];
  float floats[3];
  double doubles[3];
  Triple triples[3];
};

BELFRY_HD void fill(Values& values, int pe) {
  const std::uint64_t bits = pattern(pe, 0);
  values.bytes[1] = static_cast<std::uint8_t>(0x80 + pe);
  values.shorts[1] = static_cast<std::int16_t>(-2 - pe);
  values.words[1] = static_cast<std::uint32_t>(bits);
  values.longs[1] = static_cast<std::int64_t>(bits);
  values.floats[1] = -1.1F - static_cast<float>(pe);
  values.doubles[1] = 1e100 / (pe + 3);
  values.triples[1] = {{values.words[1], 7, ~values.words[1]}};
}

struct PutEachWidth {
  Values* values;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    const int pe = next_pe(context.thread());
    Values mine{};
    fill(mine, context.my_pe());
    context.p(values->bytes + 1, mine.bytes[1], pe);
    context.p(values->shorts + 1, mine.shorts[1], pe);
    context.p(values->words + 1, mine.words[1], pe);
    context.p(values->longs + 1, mine.longs[1], pe);
    context.p(values->floats + 1, mine.floats[1], pe);
    context.p(values->doubles + 1, mine.doubles[1], pe);
    context.p(values->triples + 1, mine.triples[1], pe);
  }
};

TEST_CASE("p writes a value of each width and leaves its neighbours alone") {
  for_each_caller({}, [](Runtime& runtime, Caller caller) {
    const Array<Values> values(runtime);
    run_as(runtime, caller, PutEachWidth{values.get()});
    runtime.context().barrier();

    Values expected;
    std::memset(&expected, 0, sizeof expected);
    fill(expected, previous_pe(runtime.context()));
    const auto* found = reinterpret_cast<const std::byte*>(values.get());
    CHECK(std::memcmp(found, reinterpret_cast<const std::byte*>(&expected), sizeof expected) == 0);
  });
}

struct GetEachWidth {
  const Values* values;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int pe = next_pe(context.thread());
    Values theirs{};
    fill(theirs, pe);
    EXPECT_EQ(context.g(values->bytes + 1, pe), theirs.bytes[1]);
    EXPECT_EQ(context.g(values->shorts + 1, pe), theirs.shorts[1]);
    EXPECT_EQ(context.g(values->words + 1, pe), theirs.words[1]);
    EXPECT_EQ(context.g(values->longs + 1, pe), theirs.longs[1]);
    EXPECT(context.g(values->floats + 1, pe) == theirs.floats[1]);
    EXPECT(context.g(values->doubles + 1, pe) == theirs.doubles[1]);
    const Triple triple = context.g(values->triples + 1, pe);
    for (int i = 0; i < 3; ++i) EXPECT_EQ(triple.parts[i], theirs.triples[1].parts[i]);
  }
};

TEST_CASE("g gives a value of each width to every thread of the caller") {
  for_each_caller({}, [](Runtime& runtime, Caller caller) {
    const Array<Values> values(runtime);
    fill(*values, runtime.my_pe());
    runtime.context().barrier();
    run_as(runtime, caller, GetEachWidth{values.get()});
    check_verdict(runtime);
  });
}

struct FollowPointers {
  std::uint64_t* words;  ///< By PE.
  int pes_per_node;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int me = context.my_pe();
    EXPECT(context.ptr(words, me) == words);
    EXPECT(context.ptr(verdict, me) == nullptr);
    for (int pe = 0; pe < context.n_pes(); ++pe) {
      std::uint64_t* theirs = context.ptr(words + me, pe);
      EXPECT_EQ(theirs != nullptr, pe / pes_per_node == me / pes_per_node);
      if (theirs != nullptr) *theirs = pattern(me, pe);
    }
  }
};

TEST_CASE("ptr reaches the PEs of the caller's node, and is null for others and private memory") {
  for_each_cluster(covering_jobs(), [](Runtime& runtime, Cluster&, const Job& job) {
    const int me = runtime.my_pe();
    for (const Caller caller : {Caller::host, Caller::thread}) {
      const Array<std::uint64_t> words(runtime, job.pes);
      run_as(runtime, caller, FollowPointers{words.get(), job.pes_per_node});
      check_verdict(runtime);
      runtime.context().barrier();
      for (int pe = 0; pe < job.pes; ++pe) {
        const bool near = pe / job.pes_per_node == me / job.pes_per_node;
        CHECK(words[pe] == (near ? pattern(pe, me) : 0));
      }
    }
  });
}

}  // namespace
}  // namespace belfry::test::values_test
