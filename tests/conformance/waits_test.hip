// Every form of wait and test.
#include "tests/conformance/callers.hpp"

namespace belfry::test::waits_test {
namespace {

/// Bit 0, 1 or 2 says whether it holds for a word below, at or above the value.
BELFRY_HD unsigned truth_table(Cmp cmp) {
  switch (cmp) {
    case Cmp::eq: return 0b010;
    case Cmp::ne: return 0b101;
    case Cmp::gt: return 0b100;
    case Cmp::ge: return 0b110;
    case Cmp::lt: return 0b001;
    case Cmp::le: break;
  }
  return 0b011;
}

/// Three ascending words of each type, which the wrong width or sign would put in another order.
struct Ladders {
  std::int8_t bytes[3] = {-1, 0, 1};
  std::uint16_t shorts[3] = {0x00ff, 0x7f00, 0x8000};
  std::int32_t ints[3] = {-0x10000, 0, 0x10000};
  std::uint64_t longs[3] = {0xffffffff, 0x7fffffff00000000, 0x8000000000000000};
};

struct CompareEachWay {
  const Ladders* ladders;

  template <class Group, class T>
  BELFRY_HD static void compare(BasicContext<Group> context, Verdict* verdict, const T* words) {
    const T middle = words[1];
    for (unsigned way = 0; way < 6; ++way) {
      const auto cmp = static_cast<Cmp>(way);
      for (unsigned i = 0; i < 3; ++i) {
        const bool holds = (truth_table(cmp) >> i & 1) != 0;
        EXPECT_EQ(context.test(words + i, cmp, middle), holds);
        if (holds) EXPECT(context.wait_until(words + i, cmp, middle) == words[i]);
      }
    }
  }

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    compare(context, verdict, ladders->bytes);
    compare(context, verdict, ladders->shorts);
    compare(context, verdict, ladders->ints);
    compare(context, verdict, ladders->longs);
  }
};

TEST_CASE("test and wait_until make each comparison with the width and sign of the word") {
  for_each_caller({.most_pes = 2}, [](Runtime& runtime, Caller caller) {
    const Array<Ladders> ladders(runtime);
    *ladders = {};
    run_as(runtime, caller, CompareEachWay{ladders.get()});
    check_verdict(runtime);
  });
}

struct Sets {
  static constexpr std::size_t count = 4;

  int words[count] = {5, 0, 5, 7};
  int values[count] = {5, 1, 4, 7};
  int some_excluded[count] = {0, 1, 0, 9};
  int all_excluded[count] = {1, 1, 1, 1};
  std::size_t indices[count] = {};
};

struct SurveySets {
  Sets* sets;

  /// `met` has a bit for each word that is included and meets its condition.
  template <class Group>
  BELFRY_HD void survey(BasicContext<Group> context, Verdict* verdict,
                        const Conditions<int>& wanted, unsigned included, unsigned met) const {
    const auto listed = [&](std::size_t count) {
      unsigned bits = 0;
      for (std::size_t i = 0; i < count; ++i) bits += 1U << sets->indices[i];
      return bits;
    };
    const auto named = [](std::size_t index) { return index == no_index ? 0 : 1U << index; };

    EXPECT_EQ(context.test_all(wanted), met == included);
    if (met == included) context.wait_until_all(wanted);
    EXPECT_EQ(listed(context.test_some(wanted, sets->indices)), met);
    const bool can_wait = met != 0 || included == 0;
    if (can_wait) EXPECT_EQ(listed(context.wait_until_some(wanted, sets->indices)), met);

    // A word that goes on meeting its condition must not hide the others.
    unsigned tested = 0;
    unsigned awaited = 0;
    for (unsigned call = 0; call == 0 || (call < 200 && (tested & awaited) != met); ++call) {
      tested |= named(context.test_any(wanted));
      if (can_wait) awaited |= named(context.wait_until_any(wanted));
    }
    EXPECT_EQ(tested, met);
    EXPECT_EQ(awaited, met);
  }

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int* words = sets->words;
    const struct {
      Conditions<int> wanted;
      unsigned included;
      unsigned met;
    } cases[] = {
        {{words, Sets::count, Cmp::ge, 0}, 0b1111, 0b1111},
        {{words, Sets::count, Cmp::eq, 5}, 0b1111, 0b0101},
        {{words, Sets::count, Cmp::gt, 7}, 0b1111, 0},
        {{words, Sets::count, Cmp::eq, 0, sets->values}, 0b1111, 0b1001},
        {{words, Sets::count, Cmp::eq, 5, nullptr, sets->some_excluded}, 0b0101, 0b0101},
        {{words, Sets::count, Cmp::eq, 0, sets->values, sets->some_excluded}, 0b0101, 0b0001},
        {{words, Sets::count, Cmp::eq, 5, nullptr, sets->all_excluded}, 0, 0},
        {{nullptr, 0, Cmp::eq, 5}, 0, 0},
    };
    for (const auto& each : cases) survey(context, verdict, each.wanted, each.included, each.met);
  }
};

TEST_CASE("the all, any and some forms honour vectors of values, exclusions and empty sets") {
  for_each_caller({.most_pes = 2}, [](Runtime& runtime, Caller caller) {
    const Array<Sets> sets(runtime);
    *sets = {};
    run_as(runtime, caller, SurveySets{sets.get()});
    check_verdict(runtime);
  });
}

enum class Form : std::uint8_t { until, all, any, some, test, test_all, test_any, test_some };
constexpr int forms = 8;

struct Handshake {
  int asked;  ///< PE 1's: the round for which PE 0 is about to wait.
  int flags[2];
  std::uint64_t data;
  std::size_t indices[2];
};

struct AwaitEachForm {
  Handshake* shake;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    for (int round = 1; round <= forms; ++round) {
      const Conditions<int> wanted{shake->flags, 2, Cmp::eq, round};
      context.p(&shake->asked, round, 1);
      for (bool seen = false; !seen;) {
        seen = true;
        switch (static_cast<Form>(round - 1)) {
          case Form::until: context.wait_until(shake->flags, Cmp::eq, round); break;
          case Form::all: context.wait_until_all(wanted); break;
          case Form::any: EXPECT(context.wait_until_any(wanted) < 2); break;
          case Form::some: EXPECT(context.wait_until_some(wanted, shake->indices) > 0); break;
          case Form::test: seen = context.test(shake->flags, Cmp::eq, round); break;
          case Form::test_all: seen = context.test_all(wanted); break;
          case Form::test_any: seen = context.test_any(wanted) != no_index; break;
          case Form::test_some: seen = context.test_some(wanted, shake->indices) != 0; break;
        }
      }
      EXPECT_EQ(shake->data, pattern(1, round));
    }
  }
};

TEST_CASE("each form of wait and test sees a flag that comes later, and then the data before it") {
  for_each_caller({.least_pes = 2, .most_pes = 3}, [](Runtime& runtime, Caller caller) {
    const Context context = runtime.context();
    const Array<Handshake> shake(runtime);
    if (runtime.my_pe() == 0) {
      run_as(runtime, caller, AwaitEachForm{shake.get()});
      check_verdict(runtime);
    }
    for (int round = 1; runtime.my_pe() == 1 && round <= forms; ++round) {
      context.wait_until(&shake->asked, Cmp::eq, round);
      context.p(&shake->data, pattern(1, round), 0);
      context.fence();
      for (int& flag : shake->flags) context.p(&flag, round, 0);
    }
  });
}

}  // namespace
}  // namespace belfry::test::waits_test
