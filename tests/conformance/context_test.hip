// Creating, using and destroying contexts, and what they count.
#include <chrono>
#include <string>
#include <vector>

#include "hal/base/scheduler.hpp"
#include "tests/conformance/callers.hpp"
#include "tests/conformance/observers.hpp"

namespace belfry::test::context_test {
namespace {

using Word = std::uint64_t;
constexpr std::size_t count = 300;
/// The default of Settings::contexts and of Settings::host_contexts.
constexpr int pooled = 32;

struct Words {
  Word source[count];
  Word by_put[count];
  Word by_get[count];
  Word sum;
  Word flag;
};

/// How a caller makes sure of a context's operations.
enum class Ending : std::uint8_t { destroy, quiet };

/// Sends data on one context, and then a flag on another.
struct HandOver {
  Words* at;
  Ending ending;
  Progress* progress;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int next = next_pe(context.thread());
    const BasicContext<Group> data = context.create();
    const BasicContext<Group> flags = context.create();
    EXPECT(data.valid() && flags.valid() && &data.state() != &flags.state());
    EXPECT(data.my_pe() == context.my_pe() && data.n_pes() == context.n_pes());
    data.put_nbi(at->by_put, at->source, count, next);
    data.get_nbi(at->by_get, at->source, count, next);
    data.atomic_add(&at->sum, 7, next);
    if (progress != nullptr && Group::rank() == 0) reach(progress, Stage::posted);
    ending == Ending::destroy ? data.destroy() : data.quiet();
    if (progress != nullptr && Group::rank() == 0) reach(progress, Stage::finished);
    EXPECT_EQ(at->by_get[count - 1], pattern(next, count - 1));
    flags.p(&at->flag, 1, next);

    context.wait_until(&at->flag, Cmp::eq, 1);
    if (Group::rank() == 0) EXPECT(has_pattern(at->by_put, count, previous_pe(context.thread())));
    EXPECT_EQ(at->sum, 7);
    flags.destroy();
    if (ending != Ending::destroy) data.destroy();
  }
};

void hand_over(Runtime& runtime, Caller caller, Ending ending, Cluster* to_stall = nullptr) {
  const Array<Words> at(runtime);
  fill_pattern(at->source, count, runtime.my_pe());
  runtime.context().barrier();
  const auto run = [&](Progress* progress) {
    run_as(runtime, caller, HandOver{at.get(), ending, progress});
  };
  to_stall == nullptr ? run(nullptr) : check_waits_for_nic(runtime, *to_stall, run);
  check_verdict(runtime);
}

TEST_CASE("a flag on one context follows data that was completed on another") {
  for_each_caller({.most_pes = 5}, [](Runtime& runtime, Caller caller) {
    hand_over(runtime, caller, Ending::quiet);
  });
}

TEST_CASE("destroy and quiet wait for a context's delayed operations" * concurrent()) {
  const std::vector<Job> jobs{{}, {.fabric = Fabric::dc_full, .wave = 32, .packets_only = true}};
  for_each_cluster(jobs, [](Runtime& runtime, Cluster& cluster, const Job&) {
    for (const Caller caller : {Caller::host, Caller::thread, Caller::wave, Caller::work_group}) {
      INFO("called by ", name_of(caller));
      hand_over(runtime, caller, Ending::destroy, &cluster);
      hand_over(runtime, caller, Ending::quiet, &cluster);
    }
  });
}

/// `owners` is in GPU memory.
template <class Group>
__global__ void churn(Context root, Verdict* verdict, unsigned* owners, Word* sum, int rounds) {
  const BasicContext<Group> context(root.handle());
  for (int round = 0; round < rounds; ++round) {
    const BasicContext<Group> own = context.create();
    EXPECT(own.valid());
    if (!own.valid()) continue;
    unsigned* owner = owners + (&own.state() - &root.state());
    if (Group::rank() == 0) EXPECT_EQ(atomicAdd(owner, 1U), 0);
    if (round < 4) own.atomic_add(sum, 1, next_pe(root));
    if (Group::rank() == 0) atomicSub(owner, 1U);
    own.destroy();
  }
}

__global__ void hold_contexts(Context context) { static_cast<void>(context.create()); }

TEST_CASE("as many callers as there are contexts always get one each, however they come and go") {
  const std::vector<Job> jobs{{.pes = 1, .wave = 32, .scatter_seed = 5},
                              {.pes = 2, .fabric = Fabric::dc_compact, .lockstep = true}};
  for_each_cluster(jobs, [](Runtime& runtime, Cluster&, const Job&) {
    const Array<unsigned> owners(runtime, pooled + 1, Memory::device);
    const Array<Word> sum(runtime);
    check_kernel(runtime, churn<detail::Thread>, {pooled / 8, 8}, owners.get(), sum.get(), 8);
    check_kernel(runtime, churn<detail::Wave>, {pooled, 3}, owners.get(), sum.get(), 8);
    check_kernel(runtime, churn<detail::WorkGroup>, {pooled, wave_width() + 1}, owners.get(),
                 sum.get(), 4);
    // With few to go round, a search is long and the free one moves while it lasts.
    run_kernel(runtime, hold_contexts, {1, pooled - 4}, runtime.context());
    check_kernel(runtime, churn<detail::Thread>, {4, 1}, owners.get(), sum.get(), 300);
    runtime.context().barrier();
    CHECK(*sum == 4 * (3 * pooled + 4));
  });
}

/// The team's ranks count down from the last PE.
struct UseTeamContext {
  Team reversed;
  Word* word;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    EXPECT(!context.create(Team::invalid()).valid());
    const BasicContext<Group> own = context.create(reversed);
    EXPECT(own.team() == reversed);
    EXPECT_EQ(own.my_pe(), context.n_pes() - 1 - context.my_pe());
    own.p(word, pattern(context.my_pe(), 0), next_pe(own.thread()));
    own.barrier();
    EXPECT_EQ(*word, pattern(next_pe(context.thread()), 0));
    own.destroy();
  }
};

TEST_CASE("a team's context takes the team's ranks") {
  for_each_caller({.least_pes = 3, .most_pes = 3}, [](Runtime& runtime, Caller caller) {
    const Array<Word> word(runtime);
    const Team reversed = runtime.split_strided(Team::world(), 2, -1, 3).value();
    run_as(runtime, caller, UseTeamContext{reversed, word.get()});
    check_verdict(runtime);
    runtime.destroy(reversed);
  });
}

TEST_CASE("destroying a team completes and frees the host's contexts on it, and no others") {
  for_each_cluster({{.pes = 3}}, [](Runtime& runtime, Cluster&, const Job&) {
    const Context context = runtime.context();
    const Array<Word> sum(runtime);
    const Context other = context.create();
    for (int round = 0; round < 2; ++round) {
      const Team ends = runtime.split_strided(Team::world(), 0, 2, 2).value();
      for (int i = 1; i < pooled && ends.valid(); ++i)
        context.create(ends).atomic_add(sum.get(), 1, 1);
      runtime.destroy(ends);
    }
    other.barrier();
    CHECK(*sum == (runtime.my_pe() == 2 ? 4 * (pooled - 1) : 0));
    other.destroy();
  });
}

/// It runs while the NIC is stalled, so it would never end if it had to wait.
struct FillOneQueue {
  Word* words;
  std::uint32_t wqebbs;
  Context* kept;

  BELFRY_HD void operator()(Context context) const {
    const int next = next_pe(context);
    for (int i = 0; i < 3; ++i) kept[i] = context.create();
    for (std::uint32_t i = 0; i < wqebbs; ++i) kept[0].p(words + i, pattern(0, i), next);
    kept[1].p(words + wqebbs, pattern(0, wqebbs), next);
    kept[2].quiet();
    context.quiet();
  }
};

struct DestroyKept {
  Context* kept;

  BELFRY_HD void operator()(Context) const {
    for (int i = 0; i < 3; ++i) kept[i].destroy();
  }
};

template <class Code>
__global__ void call_alone(Context context, Code code) {
  code(context);
}

/// Calls `code(Context)` on the host or on one thread of a kernel.
template <class Code>
void run_on(const Runtime& runtime, bool in_kernel, const Code& code) {
  if (!in_kernel) return code(runtime.context());
  run_kernel(runtime, call_alone<Code>, {1, 1}, runtime.context(), code);
}

TEST_CASE("a context whose queue is full holds up neither posts nor quiets on the others") {
  const auto body = [](Runtime& runtime, Cluster& cluster, const Job& job) {
    const std::uint32_t wqebbs = job.depth / 8;
    const Array<Context> kept(runtime, 3, Memory::pinned);
    for (const bool in_kernel : {false, true}) {
      const Array<Word> words(runtime, wqebbs + 1);
      runtime.context().quiet();
      const std::uint64_t full_before = cluster.marks(runtime.my_pe()).full_rings;
      cluster.stall(runtime.my_pe());
      run_on(runtime, in_kernel, FillOneQueue{words.get(), wqebbs, kept.get()});
      // The NIC polls a real GPU's doorbells, and may not have seen the last one yet.
      const auto saw_full = [&] { return cluster.marks(runtime.my_pe()).full_rings > full_before; };
      hal::Event never;
      for (int polls = 0; gpu_is_real() && !saw_full() && polls < 5000; ++polls) {
        hal::scheduler().wait(never, 0, std::chrono::milliseconds{1});
      }
      cluster.resume(runtime.my_pe());
      run_on(runtime, in_kernel, DestroyKept{kept.get()});
      CHECK(saw_full());
      runtime.context().barrier();
      CHECK(has_pattern(words.get(), wqebbs + 1, 0));
    }
  };
  for_each_cluster({{}, {.fabric = Fabric::dc_compact, .depth = 16}}, body);
}

struct Exhaust {
  Word* word;
  Verdict* verdict;

  BELFRY_HD void operator()(Context context) const {
    Context all[pooled];
    for (Context& each : all) each = context.create();
    for (const Context& each : all) EXPECT(each.valid());
    for (int attempt = 0; attempt < 3; ++attempt) {
      const Context extra = context.create();
      EXPECT(!extra.valid());
      extra.destroy();
    }
    all[7].destroy();
    all[7] = context.create();
    all[7].atomic_add(word, 1, next_pe(context));
    for (const Context& each : all) each.destroy();
  }
};

TEST_CASE("one context too many is not valid and is reported once, and a retry can succeed") {
  CapturedErrors errors;
  const auto body = [](Runtime& runtime, Cluster&, const Job&) {
    const Array<Word> word(runtime);
    for (const bool in_kernel : {false, true}) {
      run_on(runtime, in_kernel, Exhaust{word.get(), verdict_of(runtime)});
      check_verdict(runtime);
    }
    CHECK(*word == 2);
  };
  for_each_cluster({{.pes = 1}}, body, [&](Cluster&, const Job&) {
    CHECK(errors.take() ==
          "belfry: PE 0: the host asked for context 33 of 32; raise --host-contexts "
          "(BELFRY_HOST_CONTEXTS)\n"
          "belfry: PE 0: a kernel asked for context 33 of 32; raise --contexts "
          "(BELFRY_CONTEXTS)\n");
  });
}

enum class Misuse : std::uint8_t { put, atomic, fence, quiet, sync, destroy, destroy_default };

struct UseDestroyed {
  Misuse misuse;
  bool replaced;
  Word* word;

  BELFRY_HD void operator()(Context context) const {
    const Context gone = context.create();
    gone.destroy();
    // With all of them taken, one has the state that was its own.
    while (replaced && context.create().valid()) continue;
    switch (misuse) {
      case Misuse::put: gone.p(word, 1, 0); break;
      case Misuse::atomic: gone.atomic_add(word, 1, 0); break;
      case Misuse::fence: gone.fence(); break;
      case Misuse::quiet: gone.quiet(); break;
      case Misuse::sync: gone.barrier(); break;
      case Misuse::destroy: gone.destroy(); break;
      case Misuse::destroy_default: context.destroy(); break;
    }
  }
};

TEST_CASE("using a destroyed context, or destroying the default one, ends the job") {
  using enum Misuse;
  for (const Misuse misuse : {put, atomic, fence, quiet, sync, destroy, destroy_default}) {
    CAPTURE(misuse);
    for (const bool in_kernel : {false, true}) {
      const char* cause = misuse == destroy_default ? "the default context cannot be destroyed"
                                                    : "the context has been destroyed";
      for (const bool replaced : {false, true}) {
        check_each_fails({{.pes = 1}}, {cause}, [&](Runtime& runtime) {
          run_on(runtime, in_kernel, UseDestroyed{misuse, replaced, runtime.allocate<Word>(1)});
        });
      }
    }
  }
}

/// Sends 5 operations, of 2 * count + 3 words in all, to the next PE.
struct MakeCountedCalls {
  Words* at;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int next = next_pe(context.thread());
    const BasicContext<Group> own = context.create();
    EXPECT_EQ(own.count(Operation::put), 0);
    Group::sync();
    own.put(at->by_put, at->source, count, next);
    own.p(&at->flag, 1, next);
    context.get(at->by_get, at->source, count, next);
    own.atomic_add(&at->sum, 1, next);
    own.atomic_fetch_add(&at->sum, 1, next);
    own.quiet();
    EXPECT_EQ(own.count(Operation::put), 2);
    EXPECT_EQ(own.count(Operation::get), 0);
    EXPECT_EQ(own.count(Operation::atomic), 1);
    EXPECT_EQ(own.count(Operation::fetching_atomic), 1);
    EXPECT_EQ(context.count(Operation::put), 0);
    own.destroy();
  }
};

TEST_CASE("calls are counted by context and traffic by peer, once a group, until they are reset") {
  const std::vector<Job> jobs{{.pes = 3, .pes_per_node = 2, .stats = true},
                              {.fabric = Fabric::dc_full, .stats = true}};
  for_each_cluster(jobs, [](Runtime& runtime, Cluster& cluster, const Job& job) {
    const int me = runtime.my_pe();
    const int next = next_pe(runtime.context());
    const Array<Words> at(runtime);
    for (const Caller caller : {Caller::host, Caller::thread, Caller::wave, Caller::work_group}) {
      INFO("called by ", name_of(caller));
      runtime.context().quiet();
      const sim::Marks before = cluster.marks(me);
      runtime.reset_stats();
      run_as(runtime, caller, MakeCountedCalls{at.get()});
      check_verdict(runtime);
      const Stats stats = runtime.stats();
      CHECK((stats.operations == decltype(stats.operations){2, 1, 0, 1, 1, 0, 1, 0, 0}));
      const PeerStats& sent = stats.peers.at(next);
      CHECK(sent.operations == 5);
      CHECK(sent.bytes == (2 * count + 3) * sizeof(Word));
      // To a neighbour only the atomics go by NIC.
      CHECK(sent.wqes == (next / job.pes_per_node == me / job.pes_per_node ? 2 : 5));
      CHECK(sent.wqes == cluster.marks(me).wqes - before.wqes);
      CHECK(sent.doorbells == sent.wqes);
      CHECK(stats.peers.at(me).operations == 0);
    }
  });
}

TEST_CASE("the counts are printed by kind and by peer, or else how to turn them on") {
  CapturedErrors errors;
  const auto body = [](Runtime& runtime, Cluster&, const Job&) {
    auto* words = runtime.allocate<Word>(2 * count);
    if (runtime.my_pe() != 0) return;
    runtime.reset_stats();
    runtime.context().put(words, words + count, count, 1);
    runtime.context().p(words, 1, 0);
    runtime.context().quiet();
    runtime.print_stats();
  };
  for_each_cluster({{.stats = true}, {}}, body, [&](Cluster&, const Job& job) {
    CHECK(errors.take() ==
          (job.stats ? "belfry: PE 0 calls: 2 put, 1 quiet\n"
                       "belfry: PE 0 to PE 0: 1 operations, 0 WQEs, 0 doorbells, 8 bytes\n"
                       "belfry: PE 0 to PE 1: 1 operations, 1 WQEs, 1 doorbells, 2400 bytes\n"
                     : "belfry: nothing has been counted; run with --stats (BELFRY_STATS=on)\n"));
  });
}

__global__ void put_on_numbered(Context context, std::uint64_t* words) {
  const Context own = context.numbered(static_cast<int>(threadIdx.x));
  own.p(words + threadIdx.x, pattern(own.my_pe(), threadIdx.x), next_pe(own));
  own.quiet();
}

TEST_CASE("numbered contexts need no creating, and take none from those that can be created") {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    const Context context = runtime.context();
    const Array<std::uint64_t> words(runtime, 3);
    run_kernel(runtime, put_on_numbered, {1, 2}, context, words.get());
    const Context created = context.create();
    const Context first = context.numbered(0);
    CHECK(first.team() == Team::world());
    CHECK(&first.state() != &created.state());
    CHECK(&first.state() == &context.numbered(0).state());
    created.destroy();
    first.p(words.get() + 2, pattern(context.my_pe(), 2), next_pe(context));
    first.barrier();
    for (int i = 0; i < 3; ++i) CHECK(words[i] == pattern(previous_pe(context), i));
  });
  check_each_fails({Job{}}, {"no context number -1", "--contexts"},
                   [](Runtime& runtime) { runtime.context().numbered(-1).quiet(); });
  check_each_fails({Job{}}, {"nor can a numbered one"},
                   [](Runtime& runtime) { runtime.context().numbered(0).destroy(); });
}

}  // namespace
}  // namespace belfry::test::context_test
