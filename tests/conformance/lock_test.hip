// Locks.
#include <belfry/lock.hpp>

#include "tests/conformance/callers.hpp"

namespace belfry::test::lock_test {
namespace {

constexpr int turns = 4;

/// Adds to PE 0's count without atomics, and leaves it to clear_lock() to complete the put.
struct CountInTurns {
  long* lock;
  long* count;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    for (int turn = 0; turn < turns; ++turn) {
      if (turn % 2 == 0 || !try_lock(context, lock)) set_lock(context, lock);
      context.p(count, context.g(count, 0) + 1, 0);
      clear_lock(context, lock);
    }
  }
};

TEST_CASE("a lock admits one caller at a time, also while its count of turns wraps" *
          concurrent()) {
  for_each_caller({}, [](Runtime& runtime, Caller caller) {
    const Array<long> words(runtime, 2);
    words[0] = -(2L << 32);
    runtime.context().barrier();
    run_as(runtime, caller, CountInTurns{words.get(), words.get() + 1});
    runtime.context().barrier();
    CHECK(runtime.context().g(words.get() + 1, 0) == turns * runtime.n_pes());
  });
}

TEST_CASE("a PE's host thread and several of its blocks can all ask for one lock" * concurrent()) {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    constexpr unsigned blocks = 3;
    const Array<long> words(runtime, 2);
    const CountInTurns code{words.get(), words.get() + 1};
    launch(runtime, call_as<detail::WorkGroup, CountInTurns>, {blocks, 2},
           runtime.context().work_group(), nullptr, code);
    code(runtime.context(), nullptr);
    await_kernels(runtime);
    runtime.context().barrier();
    CHECK(runtime.context().g(code.count, 0) == turns * (blocks + 1) * runtime.n_pes());
  });
}

TEST_CASE("callers get a lock in the order in which they asked") {
  for_each_job({.least_pes = 3}, [](Runtime& runtime) {
    const Context context = runtime.context();
    const Array<long> lock(runtime);
    const Array<int> served(runtime);
    const int place = runtime.n_pes() - 1 - runtime.my_pe();
    const auto await_callers = [&](int callers) {
      hal::spin_until(context.state().side->errors, [&] {
        return detail::LockWord(context, lock.get()).callers() == static_cast<unsigned>(callers);
      });
    };
    await_callers(place);
    if (place != 0) CHECK(!try_lock(context, lock.get()));
    set_lock(context, lock.get());
    if (place == 0) await_callers(runtime.n_pes());
    CHECK(context.atomic_fetch_add(served.get(), 1, 0) == place);
    clear_lock(context, lock.get());
  });
}

TEST_CASE("clearing a lock that nobody holds is refused") {
  check_each_fails({Job{}}, {"is not held"}, [](Runtime& runtime) {
    long* lock = runtime.allocate<long>(1);
    if (runtime.my_pe() == 0) clear_lock(runtime.context(), lock);
    runtime.context().barrier();
  });
}

}  // namespace
}  // namespace belfry::test::lock_test
