// Faults of completion, order and atomicity.
#include <algorithm>
#include <optional>
#include <vector>

#include "tests/conformance/callers.hpp"
#include "tests/conformance/stall.hpp"

namespace belfry::test::ordering_faults_test {
namespace {

using enum Fabric;

constexpr unsigned payload_words = 200;

struct Payload {
  std::uint64_t words[payload_words];

  void fill(int pe) {
    for (unsigned i = 0; i < payload_words; ++i) words[i] = pattern(pe, i);
  }
  [[nodiscard]] BELFRY_HD unsigned wrong_words(int pe) const {
    unsigned wrong = 0;
    for (unsigned i = 0; i < payload_words; ++i) {
      wrong += words[i] != pattern(pe, i) ? 1 : 0;
    }
    return wrong;
  }
};

/// The first wave adds, on the queues that the second one gets through.
__global__ void get_beside_adds(Context context, Verdict* verdict, const Payload* source,
                                Payload* fetched, std::uint64_t* counter) {
  const int pes = context.n_pes();
  if (threadIdx.x < hal::wave_size()) {
    for (int pe = 0; pe < pes; ++pe) context.atomic_add(counter, 1, pe);
    return;
  }
  const WaveContext wave = context.wave();
  for (int pe = 0; pe < pes; ++pe) wave.get_nbi(fetched + pe, source, 1, pe);
  wave.quiet();
  const auto pe = static_cast<int>(hal::lane_id());
  if (pe < pes) EXPECT_EQ(fetched[pe].wrong_words(pe), 0);
}

TEST_CASE("quiet completes a wave's gets on every queue, which another wave shares") {
  const std::vector<Job> jobs{{.pes = 3},
                              {.pes = 3, .fabric = dc_compact, .packets_only = true},
                              {.pes = 5, .fabric = dc_full, .pes_per_node = 2, .scatter_seed = 6}};
  for_each_cluster(at_both_widths(jobs), [](Runtime& runtime, Cluster& cluster, const Job& job) {
    const Array<Payload> source(runtime);
    source->fill(runtime.my_pe());
    const Array<Payload> fetched(runtime, job.pes);
    const Array<std::uint64_t> counter(runtime);
    runtime.context().quiet();
    {
      const Stall stall(cluster, runtime.my_pe());
      check_kernel(runtime, get_beside_adds, {1, 2 * wave_width()}, source.get(), fetched.get(),
                   counter.get());
      CHECK(stall.is_over());
    }
    runtime.context().barrier();
    CHECK(*counter == job.pes * wave_width());
  });
}

__global__ void put_and_leave(Context context, std::uint64_t* words) {
  context.p(words + threadIdx.x, 1, next_pe(context));
}

constexpr unsigned left_puts = 100;

std::vector<Job> jobs_left_with_puts() {
  return at_both_widths({{}, {.fabric = dc_compact, .packets_only = true}});
}

TEST_CASE("the host's barrier completes the puts that a kernel left pending") {
  for_each_cluster(jobs_left_with_puts(), [](Runtime& runtime, Cluster& cluster, const Job&) {
    const Array<std::uint64_t> words(runtime, left_puts);
    runtime.context().quiet();
    const std::uint64_t bytes = cluster.marks(runtime.my_pe()).bytes;
    const Stall stall(cluster, runtime.my_pe());
    run_kernel(runtime, put_and_leave, {1, left_puts}, runtime.context(), words.get());
    // The first half of the barrier, since the second would wait for the NIC in any case.
    detail::quiet_for_barrier<detail::Thread>(runtime.context().state());
    CHECK(cluster.marks(runtime.my_pe()).bytes - bytes == left_puts * sizeof words[0]);
    runtime.context().sync();
    CHECK(std::count(words.get(), words.get() + left_puts, 1) == left_puts);
  });
}

TEST_CASE("a job finishes only when the puts that a kernel left pending are complete") {
  std::optional<Stall> stall;
  for_each_cluster(
      jobs_left_with_puts(),
      [&](Runtime& runtime, Cluster& cluster, const Job&) {
        auto* words = runtime.allocate<std::uint64_t>(left_puts);
        if (runtime.my_pe() != 0) return;
        stall.emplace(cluster, 0);
        run_kernel(runtime, put_and_leave, {1, left_puts}, runtime.context(), words);
      },
      [&](Cluster& cluster, const Job&) {
        CHECK(stall->is_over());
        stall.reset();
        CHECK(cluster.marks(0).bytes == left_puts * sizeof(std::uint64_t));
      });
}

enum class Announcement : std::uint8_t { signal, put_fence_flag, atomic_fence_flag };

struct Letter {
  Payload outgoing;
  Payload incoming;
  std::uint64_t counter;
  std::uint64_t flag;
};

struct Announce {
  Letter* letter;
  Announcement how;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    for (int pe = 1; pe < context.n_pes(); ++pe) {
      if (how == Announcement::signal) {
        context.put_signal_nbi(&letter->incoming, &letter->outgoing, 1, &letter->flag, 1,
                               SignalOp::set, pe);
        continue;
      }
      context.put_nbi(&letter->incoming, &letter->outgoing, 1, pe);
      if (how == Announcement::atomic_fence_flag) context.atomic_add(&letter->counter, 1, pe);
      context.fence();
      context.p(&letter->flag, 1, pe);
    }
  }
};

TEST_CASE("whoever sees a flag sees the data that the NIC had held back") {
  // With two PEs a node, PE 1 gets its data and flags by stores but its atomics by NIC.
  const std::vector<Job> jobs{{.pes = 3, .pes_per_node = 2},
                              {.pes = 3, .fabric = dc_full, .pes_per_node = 2, .max_message = 64},
                              {.pes = 3, .fabric = dc_compact, .packets_only = true}};
  for_each_cluster(at_both_widths(jobs), [](Runtime& runtime, Cluster& cluster, const Job&) {
    const Context context = runtime.context();
    for (const Caller caller : {Caller::host, Caller::thread, Caller::work_group}) {
      for (const Announcement how :
           {Announcement::signal, Announcement::put_fence_flag, Announcement::atomic_fence_flag}) {
        INFO("called by ", name_of(caller), " in way ", static_cast<int>(how));
        const Array<Letter> letter(runtime);
        if (runtime.my_pe() == 0) {
          letter->outgoing.fill(0);
          context.quiet();
          const Stall stall(cluster, 0);
          run_as(runtime, caller, Announce{letter.get(), how});
          context.barrier();
          CHECK(stall.is_over());
        } else {
          context.wait_until(&letter->flag, Cmp::eq, 1);
          CHECK(letter->counter == (how == Announcement::atomic_fence_flag ? 1 : 0));
          CHECK(letter->incoming.wrong_words(0) == 0);
          context.barrier();
        }
      }
    }
  });
}

struct Relay {
  Payload outgoing;
  Payload incoming;
  std::uint64_t filled;
  std::uint64_t emptied;
};

/// Each thread reads, with plain loads, words that it read in the round before.
__global__ void reuse_one_slot(Context context, Verdict* verdict, Relay* relay) {
  const WorkGroupContext group = context.work_group();
  for (std::uint64_t round = 1; round <= 20; ++round) {
    for (unsigned i = threadIdx.x; i < payload_words; i += blockDim.x) {
      relay->outgoing.words[i] = pattern(context.my_pe(), round << 16 | i);
    }
    group.wait_until(&relay->emptied, Cmp::eq, round - 1);
    group.put_signal(&relay->incoming, &relay->outgoing, 1, &relay->filled, 1, SignalOp::add,
                     next_pe(context));
    group.wait_until(&relay->filled, Cmp::eq, round);
    for (unsigned i = threadIdx.x; i < payload_words; i += blockDim.x) {
      EXPECT_EQ(relay->incoming.words[i], pattern(previous_pe(context), round << 16 | i));
    }
    group.signal(&relay->emptied, round, SignalOp::set, previous_pe(context));
  }
}

TEST_CASE("after a wait, a slot that is reused shows this round's values" * concurrent()) {
  const std::vector<Job> jobs{{.pes = 3, .pes_per_node = 3},
                              {.pes = 3, .fabric = dc_compact, .pes_per_node = 2},
                              {.pes = 3, .packets_only = true, .scatter_seed = 8}};
  for_each_cluster(at_both_widths(jobs), [](Runtime& runtime, Cluster&, const Job&) {
    const Array<Relay> relay(runtime);
    check_kernel(runtime, reuse_one_slot, {1, 96}, relay.get());
  });
}

std::vector<Job> jobs_with_each_atomic_path() {
  return at_both_widths({{.pes = 2},
                         {.pes = 2, .fabric = dc_full, .big_endian_replies = true},
                         {.pes = 3, .fabric = dc_compact, .pes_per_node = 2, .packets_only = true},
                         {.pes = 3, .pes_per_node = 3}});
}

/// Each carries out of its half, and reads differently in the other byte order.
constexpr std::uint32_t low_addend = 0xf00000c1;
constexpr std::uint32_t high_addend = 0x80ff0203;
constexpr unsigned adders = 96;

__global__ void add_to_halves(Context context, std::uint32_t* halves) {
  const unsigned half = threadIdx.x % 2;
  context.atomic_add(halves + half, half == 0 ? low_addend : high_addend, 0);
  context.quiet();
}

TEST_CASE("adds to both halves of one word neither carry across nor touch its neighbours") {
  for_each_cluster(jobs_with_each_atomic_path(), [](Runtime& runtime, Cluster&, const Job& job) {
    const Array<std::uint32_t> words(runtime, 6);
    run_kernel(runtime, add_to_halves, {1, adders}, runtime.context(), &words[2]);
    runtime.context().sync();
    const std::uint32_t adds = runtime.my_pe() == 0 ? job.pes * adders / 2 : 0;
    const std::vector<std::uint32_t> expected{0, 0, adds * low_addend, adds * high_addend, 0, 0};
    CHECK(std::equal(expected.begin(), expected.end(), words.get()));
  });
}

/// Draws a number from PE 0, and adds 1 to that place of its tally.
BELFRY_HD void draw(Context context, std::uint64_t* counter, std::uint32_t* tally) {
  const std::uint64_t number = context.atomic_fetch_add(counter, 1, 0);
  context.atomic_add(tally + number, 1, 0);
}

__global__ void draw_in_kernel(Context context, std::uint64_t* counter, std::uint32_t* tally) {
  draw(context, counter, tally);
}

TEST_CASE("hosts and kernels, local and remote, draw each number of one counter once") {
  for_each_cluster(jobs_with_each_atomic_path(), [](Runtime& runtime, Cluster&, const Job& job) {
    const unsigned draws = 2 * adders * job.pes;
    const Array<std::uint64_t> counter(runtime);
    const Array<std::uint32_t> tally(runtime, draws);
    launch(runtime, draw_in_kernel, {1, adders}, runtime.context(), counter.get(), tally.get());
    for (unsigned i = 0; i < adders; ++i) draw(runtime.context(), counter.get(), tally.get());
    await_kernels(runtime);
    runtime.context().barrier();
    if (runtime.my_pe() != 0) return;
    CHECK(*counter == draws);
    CHECK(std::count(tally.get(), tally.get() + draws, 1) == draws);
  });
}

struct SwapOnce {
  std::uint64_t* word;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int me = context.my_pe();
    EXPECT_EQ(context.atomic_swap(word, pattern(me, 0), 1 - me), 0);
    EXPECT_EQ(context.atomic_fetch(word, 1 - me), pattern(me, 0));
    context.quiet();
  }
};

TEST_CASE("an atomic of two slots works when the ring ends between them") {
  std::vector<Job> jobs;
  for (const Fabric fabric : {rc, dc_compact, dc_full}) {
    jobs.push_back(
        {.fabric = fabric, .depth = 8, .big_endian_replies = fabric == rc, .first_count = 7});
  }
  for_each_cluster(at_both_widths(jobs), [](Runtime& runtime, Cluster& cluster, const Job&) {
    // An Array would post first.
    auto* words = runtime.allocate<std::uint64_t>(2);
    std::uint64_t wrapped = 0;
    for (const Caller caller : {Caller::host, Caller::wave}) {
      run_as(runtime, caller, SwapOnce{words++});
      check_verdict(runtime);
      CHECK(cluster.marks(runtime.my_pe()).wrapped_wqes == ++wrapped);
    }
  });
}

}  // namespace
}  // namespace belfry::test::ordering_faults_test
