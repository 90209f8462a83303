// Each atomic, against plain arithmetic.
#include <type_traits>

#include "tests/conformance/callers.hpp"

namespace belfry::test::atomics_test {
namespace {

enum class Step : std::uint8_t {
  set,
  fetch,
  add,
  fetch_add,
  bit_and,
  fetch_or,
  bit_xor,
  fetch_and,
  bit_or,
  fetch_xor,
  compare_swap_equal,
  compare_swap_unequal,
  swap,
};
constexpr unsigned steps = 13;
constexpr unsigned rounds = 2;

template <class T>
BELFRY_HD T operand(int pe, unsigned turn) {
  return static_cast<T>(pattern(pe, turn));
}

template <class T>
BELFRY_HD T after(Step step, T old, T value) {
  using Bits = std::make_unsigned_t<T>;
  switch (step) {
    case Step::fetch:
    case Step::compare_swap_unequal: return old;
    case Step::add:
    case Step::fetch_add: return static_cast<T>(static_cast<Bits>(old) + static_cast<Bits>(value));
    case Step::bit_and:
    case Step::fetch_and: return old & value;
    case Step::bit_or:
    case Step::fetch_or: return old | value;
    case Step::bit_xor:
    case Step::fetch_xor: return old ^ value;
    default: return value;
  }
}

/// Every step that gives no value is followed by one that shows what it did.
template <class T>
struct EachAtomic {
  T* word;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int pe = next_pe(context.thread());
    T old = 0;
    for (unsigned turn = 0; turn < rounds * steps; ++turn) {
      const auto step = static_cast<Step>(turn % steps);
      const T value = operand<T>(context.my_pe(), turn);
      // It differs in one bit, of the high half in one round and of the low half in the other.
      const T other = old ^ (turn < steps ? T{1} << (8 * sizeof(T) - 2) : T{1});
      T given = old;
      switch (step) {
        case Step::set: context.atomic_set(word, value, pe); break;
        case Step::add: context.atomic_add(word, value, pe); break;
        case Step::bit_and: context.atomic_and(word, value, pe); break;
        case Step::bit_or: context.atomic_or(word, value, pe); break;
        case Step::bit_xor: context.atomic_xor(word, value, pe); break;
        case Step::fetch: given = context.atomic_fetch(word, pe); break;
        case Step::fetch_add: given = context.atomic_fetch_add(word, value, pe); break;
        case Step::fetch_and: given = context.atomic_fetch_and(word, value, pe); break;
        case Step::fetch_or: given = context.atomic_fetch_or(word, value, pe); break;
        case Step::fetch_xor: given = context.atomic_fetch_xor(word, value, pe); break;
        case Step::swap: given = context.atomic_swap(word, value, pe); break;
        case Step::compare_swap_equal:
        case Step::compare_swap_unequal:
          given = context.atomic_compare_swap(word, step == Step::compare_swap_equal ? old : other,
                                              value, pe);
          break;
      }
      EXPECT_EQ(given, old);
      context.fence(pe);
      old = after(step, old, value);
    }
  }
};

template <class T>
void check_each_atomic() {
  for_each_caller({}, [](Runtime& runtime, Caller caller) {
    const Array<T> words(runtime, 4);
    // A word of 4 bytes is the low half of 8 for some callers, and the high half for others.
    const std::size_t at = 1 + static_cast<std::size_t>(caller) % 2;
    run_as(runtime, caller, EachAtomic<T>{&words[at]});
    check_verdict(runtime);
    runtime.context().barrier();
    CHECK(words[at] == operand<T>(previous_pe(runtime.context()), rounds * steps - 1));
    CHECK(words[at - 1] == 0);
    CHECK(words[at + 1] == 0);
  });
}

TEST_CASE("every atomic on 4 bytes gives the old value and leaves the right one") {
  check_each_atomic<std::int32_t>();
}

TEST_CASE("every atomic on 8 bytes gives the old value and leaves the right one") {
  check_each_atomic<std::uint64_t>();
}

struct Floats {
  double wide;
  float narrow;
};

struct FloatAtomics {
  Floats* floats;

  template <class Group, class T>
  BELFRY_HD static void exchange(BasicContext<Group> context, Verdict* verdict, T* word) {
    const int pe = next_pe(context.thread());
    const T first = T{-1} / 3;
    context.atomic_set(word, first, pe);
    context.fence();
    EXPECT(context.atomic_fetch(word, pe) == first);
    EXPECT(context.atomic_swap(word, static_cast<T>(pe + 1) / 7, pe) == first);
  }

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    exchange(context, verdict, &floats->wide);
    exchange(context, verdict, &floats->narrow);
  }
};

TEST_CASE("floats and doubles can be set, fetched and swapped") {
  for_each_caller({}, [](Runtime& runtime, Caller caller) {
    const Array<Floats> floats(runtime);
    run_as(runtime, caller, FloatAtomics{floats.get()});
    check_verdict(runtime);
    runtime.context().barrier();
    CHECK(floats->wide == static_cast<double>(runtime.my_pe() + 1) / 7);
    CHECK(floats->narrow == static_cast<float>(runtime.my_pe() + 1) / 7);
  });
}

}  // namespace
}  // namespace belfry::test::atomics_test
