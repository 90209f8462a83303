// What a search shares among its seeds, and what a job puts off, must not show.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include <belfry/collectives.hpp>
#include <belfry/testing.hpp>

#include "sim/seeded/scheduler.hpp"
#include "tests/seeded/support.hpp"

namespace belfry::test::search_test {
namespace {

int usable_cores() {
  cpu_set_t cores;
  REQUIRE(sched_getaffinity(0, sizeof cores, &cores) == 0);
  return CPU_COUNT(&cores);
}

TEST_CASE("a seed runs the same in a search as alone") {
  const ScratchDirectory scratch;
  Settings settings;
  settings.trace = scratch.path() + "/trace";
  for (const std::uint64_t last : {2, 5, 9}) {
    settings.seed.reset();
    CHECK(search_seeds(3, last, exchange, settings));
    const std::string in_search = read_file(settings.trace);
    settings.seed = last;
    CHECK(run_exchange(3, settings) == "");
    CHECK((!in_search.empty() && in_search == read_file(settings.trace)));
  }
}

TEST_CASE("each seed finds a zeroed heap and new thread_local variables") {
  constexpr std::size_t count = std::size_t{1} << 19;
  CHECK(search_seeds(2, 3, [](Runtime& runtime) {
    thread_local int runs = 0;
    long* words = runtime.allocate<long>(count);
    const bool zero = std::count(words, words + count, 0) == count;
    std::fill_n(words, count, -1);
    return zero && ++runs == 1;
  }));
}

TEST_CASE("a search keeps to one core until its schedule is given up, and then the NICs go on") {
  const int all = usable_cores();
  CHECK(search_seeds(2, 10, [&](Runtime& runtime) {
    const bool confined = usable_cores() == 1;
    runtime.context().barrier();
    if (runtime.my_pe() == 0) sim::SeededScheduler::of_this_thread()->release({});
    exchange(runtime);
    return confined && usable_cores() == all;
  }));
  CHECK(usable_cores() == all);
}

TEST_CASE("the polls of a waiting task need not wake its thread, and go on after a release") {
  for (const bool releases : {false, true}) {
    std::atomic<int> polls{0};
    std::atomic<int> elsewhere{0};
    CHECK(search_seeds(2, 4, [&](Runtime& runtime) {
      const int end = polls + 40;
      runtime.context().barrier();
      if (runtime.my_pe() == 0) {
        hal::scheduler().pause_and_poll(1, [&, own = std::this_thread::get_id()] {
          if (std::this_thread::get_id() != own) ++elsewhere;
          return ++polls < end ? std::optional(hal::attempt_of_unknown_wait) : std::nullopt;
        });
        return polls == end;
      }
      while (polls < end - 20) hal::pause_host(hal::attempt_of_unknown_wait);
      sim::SeededScheduler* seeded = sim::SeededScheduler::of_this_thread();
      if (releases) seeded->release({});
      return true;
    }));
    CHECK(elsewhere > 0);
  }
}

TEST_CASE("a thread that outlives its seed gets every core back") {
  std::atomic<bool> ended{false};
  int cores = 0;
  std::thread survivor;
  CHECK(search_seeds(1, 1, [&](Runtime&) {
    survivor = std::thread([&] {
      while (!ended) std::this_thread::yield();
      cores = usable_cores();
    });
  }));
  ended = true;
  survivor.join();
  CHECK(cores == usable_cores());
}

TEST_CASE("a context gets its queues when it is first created, and its peer need not create one") {
  CHECK(search_seeds(2, 10, [](Runtime& runtime) {
    const detail::SideState& side = *runtime.context().state().side;
    const auto with_queues = [&] {
      return std::count_if(side.contexts, side.contexts + 1 + side.shareable.count,
                           [](const auto& each) { return each.queues != nullptr; });
    };
    int* word = runtime.allocate<int>(1);
    if (runtime.my_pe() == 1) {
      runtime.context().wait_until(word, Cmp::eq, 7);
    } else {
      const Context own = runtime.context().create();
      own.p(word, 7, 1);
      own.destroy();
    }
    return with_queues() == (runtime.my_pe() == 0 ? 2 : 1);
  }));
}

TEST_CASE("small sums and other calls follow each other on one array of an active set") {
  for (const int pes : {2, 3, 4, 7, 9}) {
    const auto body = [&](Runtime& runtime) {
      const Context context = runtime.context();
      const ActiveSet set{0, 1, pes, runtime.allocate<long>(ActiveSet::sync_words)};
      long* dest = runtime.allocate<long>(pes);
      bool right = true;
      for (long round = -2; round < 4; ++round) {
        // Both halves matter, and one round sends zeroes.
        const long unit = round * 0x1'8000'0001;
        const long mine = unit * (runtime.my_pe() + 1);
        reduce(context, set, dest, &mine, 1, op::Sum{});
        right = right && *dest == unit * pes * (pes + 1) / 2;
        if (round == 0) sync(context, set);
        if (round == 2) collect(context, set, dest, &mine, 1);
        right = right && (round != 2 || dest[pes - 1] == unit * pes);
      }
      context.barrier();
      return right &&
             std::count(set.sync, set.sync + ActiveSet::sync_words, 0) == ActiveSet::sync_words;
    };
    CAPTURE(pes);
    CHECK(search_seeds(pes, seed_count(10, 500), body, small_settings()));
  }
}

}  // namespace
}  // namespace belfry::test::search_test
