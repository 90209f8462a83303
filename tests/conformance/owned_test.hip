// Contexts that one wave or one work-group owns.
#include "tests/conformance/observers.hpp"

namespace belfry::test::owned_test {
namespace {

using Word = std::uint64_t;
constexpr unsigned rounds = 5;
constexpr unsigned long_words = 16;

/// What one thread sends.
struct Box {
  Word values[rounds];
  Word neighbour;
  Word data[long_words];
  Word sum;
  Word flag;
};

/// Each thread posts in step with its wave, from branches and alone, and to all PEs at once.
template <class Group>
__global__ void post_as_owner(Context context, Verdict* verdict, Box* boxes, const Word* source) {
  const BasicContext<Group> owned = BasicContext<Group>(context.handle()).create_owned();
  EXPECT(owned.valid());
  const Context mine = owned.thread();
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  Box& box = boxes[thread];
  const int next = next_pe(mine);
  for (unsigned round = 0; round < rounds; ++round) {
    if (round % 2 == 0 || thread % 2 == 0) {
      mine.p(box.values + round, pattern(next, thread + round), next);
    } else {
      const Word value = pattern(next, thread + round);
      mine.put(box.values + round, &value, 1, next);
    }
  }
  mine.p(&box.neighbour, 1, static_cast<int>((mine.my_pe() + thread) % mine.n_pes()));
  if (thread % 16 == 0) mine.put(box.data, source, long_words, next);
  mine.atomic_add(&box.sum, 3, next);
  mine.fence(next);
  mine.p(&box.flag, 1, next);
  owned.destroy();
}

template <class Group>
void check_owners(Runtime& runtime, Shape shape) {
  const unsigned threads = shape.blocks * shape.threads;
  const Array<Box> boxes(runtime, threads);
  const Array<Word> source(runtime, long_words);
  fill_pattern(source.get(), long_words, runtime.my_pe());
  check_kernel(runtime, post_as_owner<Group>, shape, boxes.get(), source.get());
  runtime.context().barrier();
  unsigned wrong = 0;
  for (unsigned thread = 0; thread < threads; ++thread) {
    const Box& box = boxes[thread];
    for (unsigned round = 0; round < rounds; ++round) {
      wrong += box.values[round] != pattern(runtime.my_pe(), thread + round) ? 1 : 0;
    }
    const bool has_data = has_pattern(box.data, long_words, previous_pe(runtime.context()));
    wrong += box.neighbour != 1 || box.sum != 3 || box.flag != 1 || has_data != (thread % 16 == 0)
                 ? 1
                 : 0;
  }
  CHECK(wrong == 0);
}

TEST_CASE("all the threads of an owner can post, and its context can then have another owner") {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    // Together they take more owned contexts than there are.
    check_owners<detail::Wave>(runtime, {2, wave_width() + 3});
    check_owners<detail::WorkGroup>(runtime, {2, 2 * wave_width()});
  });
}

TEST_CASE("an owner's lanes cannot hold each other up, in lockstep or apart") {
  const std::vector<Job> jobs{
      {.pes = 3, .wave = 32, .depth = 16, .lockstep = true},
      {.wave = 32, .depth = 512, .scatter_seed = 5, .first_count = 0x7ffff0}};
  for_each_cluster(jobs, [](Runtime& runtime, Cluster&, const Job&) {
    check_owners<detail::WorkGroup>(runtime, {1, 2 * wave_width()});
  });
}

__global__ void take_all(Context context, Verdict* verdict) {
  constexpr int limit = 4;
  WaveContext owned[limit + 1];
  for (int i = 0; i <= limit; ++i) {
    owned[i] = context.wave().create_owned();
    EXPECT_EQ(owned[i].valid(), i < limit);
  }
  const WaveContext shareable = context.wave().create();
  EXPECT(shareable.valid());
  shareable.destroy();
  for (const WaveContext each : owned) each.destroy();
}

TEST_CASE("owned contexts run out apart from the others, and the message names their setting") {
  CapturedErrors errors;
  for_each_cluster(
      {{.pes = 1}},
      [](Runtime& runtime, Cluster&, const Job&) {
        check_kernel(runtime, take_all, {1, 1});
        const WaveContext on_host = runtime.context().wave().create_owned();
        CHECK(on_host.valid());
        on_host.destroy();
      },
      [&](Cluster&, const Job&) {
        CHECK(errors.take() ==
              "belfry: PE 0: a kernel asked for owned context 5 of 4; raise --owned-contexts "
              "(BELFRY_OWNED_CONTEXTS)\n");
      });
}

/// Thread 0 creates the context, and publishes it in `kept`. Thread `user` of the grid puts on it.
__global__ void hand_on(Context context, Context* kept, Word* word, bool creates, unsigned user) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (creates && thread < hal::wave_size()) {
    const WaveContext owned = context.wave().create_owned();
    if (thread == 0) {
      *kept = owned.thread();
      context.fence();
      context.p(word, 1, context.my_pe());
    }
  }
  if (thread != user) return;
  context.wait_until(word, Cmp::eq, 1);
  kept->p(word + 1, 1, next_pe(context));
}

TEST_CASE("a second user of an owned context ends the job, naming the owner") {
  const auto check = [](const char* owner, auto launches) {
    check_each_fails({Job{}}, {"a second user", owner}, [&](Runtime& runtime) {
      auto* kept = runtime.allocate<Context>(1);
      auto* word = runtime.allocate<Word>(2);
      launches([&](Shape shape, bool creates, unsigned user) {
        run_kernel(runtime, hand_on, shape, runtime.context(), kept, word, creates, user);
      });
    });
  };
  check("wave 0 of block 0 owns", [](auto run) { run({2, wave_width()}, true, wave_width()); });
  // A real GPU need not tell these from the owner.
  if (gpu_is_real()) return;
  check("wave 0 of block 0 owns", [](auto run) { run({1, 2 * wave_width()}, true, wave_width()); });
  check("block 0 of another kernel owns", [](auto run) {
    run({1, 1}, true, 0);
    run({1, 1}, false, 0);
  });
}

}  // namespace
}  // namespace belfry::test::owned_test
