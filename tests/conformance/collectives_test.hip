// Every collective, on both sides of each switch between algorithms.
#include <algorithm>
#include <array>
#include <vector>

#include "tests/conformance/callers.hpp"
#include "tests/conformance/collectives_script.hpp"

namespace belfry::test::collectives_test {
namespace {

constexpr unsigned words_in(std::size_t bytes) {
  return static_cast<unsigned>(bytes / sizeof(Word));
}
constexpr unsigned inbox = words_in(detail::TeamMemory::inbox_bytes);
constexpr unsigned work = words_in(detail::TeamMemory::work_bytes);
constexpr unsigned tree = words_in(detail::tree_broadcast_bytes);
constexpr unsigned relayed = words_in(detail::relayed_block_bytes);

std::vector<Step> steps_round_each_switch(int pes) {
  const auto size = static_cast<unsigned>(pes);
  detail::Collective collective{};
  const detail::TeamState any_team{};
  collective.members.count = pes;
  collective.team = &any_team;
  const unsigned doubling = words_in(detail::doubling_bytes(collective));

  std::vector<Step> steps{{Kind::collect, 0},   {Kind::collect, 2},   {Kind::collect, 301},
                          {Kind::alltoallv, 0}, {Kind::alltoallv, 2}, {Kind::alltoallv, 301}};
  for (const Step last_small : std::initializer_list<Step>{{Kind::broadcast, 0},
                                                           {Kind::broadcast, inbox},
                                                           {Kind::broadcast, tree},
                                                           {Kind::fcollect, 0},
                                                           {Kind::fcollect, inbox / size},
                                                           {Kind::alltoall, 0},
                                                           {Kind::alltoall, relayed},
                                                           {Kind::alltoalls, relayed},
                                                           {Kind::reduce, 0},
                                                           {Kind::reduce, doubling},
                                                           {Kind::reduce, work},
                                                           {Kind::reduce_scatter, 0},
                                                           {Kind::reduce_scatter, doubling / size},
                                                           {Kind::reduce_scatter, 2 * work}}) {
    steps.push_back(last_small);
    steps.push_back({last_small.kind, last_small.count + 1});
  }
  steps.insert(steps.end(), {{Kind::broadcast_to_others, 3},
                             {Kind::broadcast_in_place, 3},
                             {Kind::sync, 0},
                             {Kind::broadcast_to_others, inbox + 1},
                             {Kind::broadcast_to_others, tree + 1},
                             {Kind::broadcast_in_place, tree + 1},
                             {Kind::reduce_in_place, 3},
                             {Kind::reduce_in_place, work},
                             {Kind::reduce_in_place, size * (2 * work + 5) + size - 1}});
  return steps;
}

/// Owns the memory of a script.
class Stage {
 public:
  static constexpr std::size_t words = Job::most_pes * (2 * work + 8);

  Stage(Runtime& runtime, const std::vector<Step>& steps)
      : length_(static_cast<unsigned>(steps.size())),
        capacity_(std::max<std::size_t>(words, runtime.n_pes() * (2 * work + 8))),
        steps_(runtime, steps.size(), Memory::pinned),
        tables_(runtime, 4 * runtime.n_pes(), Memory::pinned),
        arrays_(runtime.allocate<Word>(2 * capacity_)) {
    std::ranges::copy(steps, steps_.get());
    runtime_ = &runtime;
  }
  ~Stage() noexcept(false) {
    if (std::uncaught_exceptions() == 0) runtime_->free(arrays_);
  }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  template <class Members>
  [[nodiscard]] Script<Members> script(Members members, int rank, int size) const {
    return {steps_.get(),
            length_,
            members,
            static_cast<unsigned>(rank),
            static_cast<unsigned>(size),
            arrays_,
            arrays_ + capacity_,
            tables_.get()};
  }
  [[nodiscard]] Script<Team> script(Team team) const {
    const Context context = runtime_->context();
    return script(team, context.my_pe(team), context.n_pes(team));
  }

 private:
  Runtime* runtime_;
  unsigned length_;
  std::size_t capacity_;
  Array<Step> steps_;
  Array<std::size_t> tables_;
  Word* arrays_;
};

template <class Members>
void check_on_host(const Runtime& runtime, const Script<Members>& script) {
  script(runtime.context(), verdict_of(runtime));
  check_verdict(runtime);
}

TEST_CASE("collectives of every kind and size follow each other while a PE lags" * concurrent()) {
  for_each_job({}, [](Runtime& runtime) {
    const Stage stage(runtime, steps_round_each_switch(runtime.n_pes()));
    for (const Caller caller :
         {Caller::host, Caller::thread, Caller::partial_wave, Caller::work_group}) {
      INFO("called by ", name_of(caller));
      run_as(runtime, caller, stage.script(Team::world()));
      check_verdict(runtime);
    }
  });
}

TEST_CASE("the host and a kernel run collectives on two teams at once" * concurrent()) {
  for_each_job({.least_pes = 3, .most_pes = 5}, [](Runtime& runtime) {
    const int pes = runtime.n_pes();
    const Team reversed = runtime.split_strided(Team::world(), pes - 1, -1, pes).value();
    const Team evens = runtime.split_strided(Team::world(), 0, 2, (pes + 1) / 2).value();
    const Stage first(runtime, steps_round_each_switch(pes));
    const Stage second(runtime, steps_round_each_switch((pes + 1) / 2));
    launch(runtime, call_as<detail::Wave, Script<Team>>, {1, wave_width()},
           runtime.context().wave(), verdict_of(runtime), first.script(reversed));
    if (evens.valid()) {
      Verdict verdict{};
      second.script(evens)(runtime.context(), &verdict);
      CHECK(verdict.checked == 1);
      CHECK(verdict.failed_line == 0);
    }
    await_kernels(runtime);
    check_verdict(runtime);
    runtime.destroy(reversed);
    runtime.destroy(evens);
  });
}

TEST_CASE("a team's collectives may each use another context") {
  for_each_job({.least_pes = 2, .most_pes = 5}, [](Runtime& runtime) {
    const Stage stage(
        runtime,
        {{Kind::reduce, 3}, {Kind::broadcast, 900}, {Kind::reduce, 1100}, {Kind::alltoall, 2}});
    const std::array contexts{runtime.context().create(Team::shared()), runtime.context().create(),
                              runtime.context()};
    for (int turn = 0; turn < 12; ++turn) {
      Script<Team> script = stage.script(Team::world());
      script.steps += turn % 4;
      script.length = 1;
      script(contexts.at((turn + runtime.my_pe()) % contexts.size()), verdict_of(runtime));
    }
    check_verdict(runtime);
    contexts[0].destroy();
    contexts[1].destroy();
  });
}

TEST_CASE("70,000 mixed collectives each give their own result") {
  for_each_cluster({{.pes = 2}}, [](Runtime& runtime, Cluster&, const Job&) {
    const Stage stage(runtime, {{Kind::reduce, 1},
                                {Kind::broadcast, 2},
                                {Kind::sync, 0},
                                {Kind::fcollect, 1},
                                {Kind::alltoall, 1}});
    Script<Team> script = stage.script(Team::world());
    script.repeats = 14000;
    script.lag = 0;
    check_on_host(runtime, script);
  });
}

TEST_CASE("an active set runs every collective and leaves its words zero") {
  for_each_job({}, [](Runtime& runtime) {
    // All but PE 0, where there are others.
    const int first = runtime.n_pes() > 2 ? 1 : 0;
    const int size = runtime.n_pes() - first;
    const Stage stage(runtime, steps_round_each_switch(size));
    const Array<long> words(runtime, ActiveSet::sync_words);
    if (runtime.my_pe() >= first) {
      const ActiveSet set{first, 1, size, words.get()};
      check_on_host(runtime, stage.script(set, runtime.my_pe() - first, size));
    }
    runtime.context().barrier();
    CHECK(std::count(words.get(), words.get() + ActiveSet::sync_words, 0) == ActiveSet::sync_words);
  });
}

TEST_CASE("more members than an inbox has notes for still collect and exchange") {
  // The harness equips too few PEs, and these need no GPU.
  constexpr int pes = 19;
  static_assert(pes * sizeof(detail::Note) >
                2 * detail::Collective::active_inbox_words * sizeof(long));
  for_each_cluster(
      {{.pes = 1}}, [](Runtime&, Cluster&, const Job&) {},
      [](Cluster&, const Job&) {
        Settings settings = Job{.fabric = Fabric::dc_compact}.settings();
        settings.contexts = 0;
        settings.host_contexts = 0;
        settings.teams = 0;
        settings.timeout = std::chrono::seconds(120);
        Cluster(pes, settings).run([](Runtime& runtime) {
          const std::array<Step, 4> steps{
              {{Kind::collect, 2}, {Kind::alltoallv, 2}, {Kind::alltoall, 1}, {Kind::reduce, 1}}};
          std::array<std::size_t, 4 * pes> tables{};
          long* words = runtime.allocate<long>(ActiveSet::sync_words);
          Word* arrays = runtime.allocate<Word>(6 * pes);
          const auto rank = static_cast<unsigned>(runtime.my_pe());
          Verdict verdict{};
          const auto run_round = [&](auto members) {
            Script<decltype(members)>{steps.data(), 4,      members,          rank,
                                      pes,          arrays, arrays + 3 * pes, tables.data()}(
                runtime.context(), &verdict);
          };
          run_round(ActiveSet{0, 1, pes, words});
          run_round(Team::world());
          CHECK(verdict.checked == 1);
          CHECK(verdict.failed_line == 0);
          CHECK(std::count(words, words + ActiveSet::sync_words, 0) == ActiveSet::sync_words);
        });
      });
}

TEST_CASE("the host runs collectives on a heap in GPU memory") {
  const std::vector<Job> jobs{{.pes = 3, .pes_per_node = 2, .heap_memory = HeapMemory::gpu}};
  for_each_cluster(jobs, [](Runtime& runtime, Cluster&, const Job& job) {
    const Stage stage(runtime, steps_round_each_switch(job.pes));
    std::vector<Word> mirror(Stage::words);
    const Team team = runtime.split_strided(Team::world(), 0, 1, job.pes).value();
    long* words = runtime.allocate<long>(ActiveSet::sync_words);
    const auto check = [&](auto members) {
      auto script = stage.script(members, runtime.my_pe(), job.pes);
      script.mirror = mirror.data();
      check_on_host(runtime, script);
    };
    check(team);
    check(ActiveSet{0, 1, job.pes, words});
    run_as(runtime, Caller::partial_wave, stage.script(team));
    check_verdict(runtime);
    runtime.destroy(team);
  });
}

TEST_CASE("a source need not be symmetric") {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    std::vector<Step> steps = steps_round_each_switch(runtime.n_pes());
    std::erase_if(steps, [](Step step) { return step.kind == Kind::reduce_scatter; });
    const Stage stage(runtime, steps);
    std::vector<Word> source(Stage::words);
    Script<Team> script = stage.script(Team::world());
    script.source = source.data();
    check_on_host(runtime, script);
  });
}

TEST_CASE("a collective counts once, and as nothing else") {
  for_each_cluster({{.pes = 3, .stats = true}}, [](Runtime& runtime, Cluster&, const Job& job) {
    const std::vector<Step> steps = steps_round_each_switch(job.pes);
    const Stage stage(runtime, steps);
    for (const Caller caller : {Caller::host, Caller::partial_wave}) {
      runtime.reset_stats();
      run_as(runtime, caller, stage.script(Team::world()));
      decltype(Stats::operations) wanted{};
      wanted.at(static_cast<std::size_t>(Operation::collective)) = steps.size();
      CHECK(runtime.stats().operations == wanted);
    }
  });
}

TEST_CASE("a bad argument of a collective ends the job with its cause") {
  const auto check = [](const char* cause, void (*call)(Context, long*)) {
    check_each_fails({{.pes = 2}}, {cause}, [&](Runtime& runtime) {
      call(runtime.context(), runtime.allocate<long>(2 * ActiveSet::sync_words));
    });
  };
  static constexpr Team world = Team::world();
  check("the root 2 is not a rank", [](Context c, long* a) { broadcast(c, world, a, a, 0, 2); });
  check("the team is invalid", [](Context c, long* a) { fcollect(c, Team::invalid(), a, a, 1); });
  check("leaves this PE out", [](Context c, long* a) { sync(c, ActiveSet{0, 1, 1, a}); });
  check("is not a set of this job's PEs",
        [](Context c, long* a) { sync(c, ActiveSet{0, 2, 2, a}); });
  check("is not symmetric", [](Context c, long* a) {
    long local = 0;
    reduce(c, world, &local, a, 1, op::Sum{});
  });
  check("is null", [](Context c, long* a) { collect(c, world, a, nullptr, 1); });
  check("overlaps the source",
        [](Context c, long* a) { reduce(c, world, a, a + 1, 2, op::Sum{}); });
  check("overlaps the source", [](Context c, long* a) { alltoall(c, world, a, a, 1); });
  check("must be at least 1", [](Context c, long* a) { alltoalls(c, world, a, a + 8, 0, 1, 1); });
  check("is the count negative",
        [](Context c, long* a) { alltoall(c, world, a, a + 8, ~std::size_t{0}); });
  check("make the counts agree", [](Context c, long* a) {
    const std::size_t ones[] = {1, 1};
    const std::size_t twos[] = {2, 2};
    alltoallv(c, world, a, ones, ones, a + 8, twos, ones);
  });
}

}  // namespace
}  // namespace belfry::test::collectives_test
