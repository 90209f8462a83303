// Faults of the send and completion queues: wrapping, filling, publishing and divergence.
#include <vector>

#include "tests/conformance/callers.hpp"
#include "tests/conformance/stall.hpp"
#include "tests/conformance/traffic.hpp"

namespace belfry::test::queue_faults_test {
namespace {

using enum Fabric;
using Kind = TrafficPlan::Kind;

TEST_CASE("each operation happens once while the counters of a queue wrap") {
  // The WQE index has 16 bits, tickets 23, slots as the posters compare them 32, and in all 40.
  static constexpr std::uint64_t short_by = 5;
  std::vector<Job> jobs;
  for (const unsigned bits : {16, 23, 32, 40}) {
    for (const Fabric fabric : {rc, dc_full}) {
      jobs.push_back(
          {.fabric = fabric, .depth = 16, .first_count = (std::uint64_t{1} << bits) - short_by});
    }
  }
  for_each_cluster(at_both_widths(jobs), [](Runtime& runtime, Cluster& cluster, const Job&) {
    const int me = runtime.my_pe();
    const Traffic on_host(runtime, {.shape = {1, 8}, .rounds = 5});
    on_host.run_on_host();
    on_host.check();
    const Traffic in_kernel(runtime, {.shape = {2, 64}, .rounds = 2});
    const sim::Marks before = cluster.marks(me);
    CHECK(before.index_wraps == 1);
    in_kernel.launch();
    await_kernels(runtime);
    CHECK(cluster.marks(me).index_wraps == 2);
    CHECK(cluster.marks(me).completions - before.completions > short_by);
    in_kernel.check();
  });
}

/// A PE that ran ahead, or fell behind, would find the wrong round in its word.
struct ManyBarriers {
  std::uint32_t* rounds;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    for (std::uint32_t round = 1; round <= 70'000; ++round) {
      const bool sampled = round % 1024 < 2;
      if (sampled) context.p(rounds + round % 2, round, next_pe(context.thread()));
      context.barrier();
      if (sampled) EXPECT_EQ(rounds[round % 2], round);
    }
  }
};

void check_many_barriers(const std::vector<Job>& jobs, Caller caller) {
  for_each_cluster(jobs, [caller](Runtime& runtime, Cluster& cluster, const Job&) {
    const Array<std::uint32_t> rounds(runtime, 2);
    run_as(runtime, caller, ManyBarriers{rounds.get()});
    check_verdict(runtime);
    CHECK(cluster.marks(runtime.my_pe()).index_wraps == 1);
  });
}

TEST_CASE("70,000 barriers on the host keep the PEs in step") {
  check_many_barriers({Job{}}, Caller::host);
}

TEST_CASE("70,000 barriers in a kernel keep the PEs in step" * concurrent()) {
  check_many_barriers(at_both_widths({{.fabric = dc_compact}}), Caller::thread);
}

std::vector<Job> jobs_with_short_rings() {
  return at_both_widths({{.depth = 64},
                         {.fabric = dc_compact, .depth = 64, .lockstep = true},
                         {.fabric = dc_full, .depth = 64, .scatter_seed = 5}});
}

constexpr TrafficPlan ten_rings{.shape = {5, 128}, .kind = Kind::adds};

TEST_CASE("waves that post ten rings' worth to a stalled NIC wait, then lose nothing") {
  for_each_cluster(jobs_with_short_rings(), [](Runtime& runtime, Cluster& cluster, const Job& job) {
    const int me = runtime.my_pe();
    TrafficPlan plan = ten_rings;
    plan.ends_with_quiet = false;
    const Traffic traffic(runtime, plan);
    const std::uint64_t wqes = cluster.marks(me).wqes;
    {
      const Stall stall(cluster, me, [&] { return traffic.has_begun(); });
      traffic.launch();
      await_kernels(runtime);
      CHECK(stall.is_over());
    }
    runtime.context().barrier();
    runtime.context().quiet();
    CHECK(cluster.marks(me).wqes - wqes == 10 * job.depth + 1);  // The one is the barrier's.
    traffic.check();
  });
}

TEST_CASE("posters that find the ring full to its last slot overwrite nothing") {
  for_each_cluster(jobs_with_short_rings(), [](Runtime& runtime, Cluster& cluster, const Job& job) {
    const int me = runtime.my_pe();
    // An add takes one slot on RC and two on DC.
    const unsigned fit = job.fabric == rc ? job.depth : job.depth / 2;
    const Traffic filling(runtime,
                          {.shape = {1, fit}, .kind = Kind::adds, .ends_with_quiet = false});
    const Traffic waiting(runtime, ten_rings);
    {
      const Stall stall(cluster, me,
                        [&] { return waiting.has_begun() && cluster.marks(me).full_rings != 0; });
      filling.launch();
      waiting.launch();
      await_kernels(runtime);
      CHECK(stall.is_over());
    }
    filling.check();
    waiting.check();
  });
}

TEST_CASE("the host waits for room in a full ring") {
  const std::vector<Job> jobs{{.depth = 8}, {.fabric = dc_full, .depth = 8}};
  for_each_cluster(jobs, [](Runtime& runtime, Cluster& cluster, const Job&) {
    const int me = runtime.my_pe();
    const Traffic traffic(runtime, {.rounds = 80, .kind = Kind::adds});
    const std::uint64_t full_rings = cluster.marks(me).full_rings;
    const Stall stall(cluster, me, [&] { return cluster.marks(me).full_rings > full_rings; });
    traffic.run_on_host();
    CHECK(stall.is_over());
    traffic.check();
  });
}

struct OrderNothing {
  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    context.quiet();
    context.fence();
    context.quiet(context.my_pe());
    context.fence(context.my_pe());
  }
};

/// They start on an even lap of the CQ and on an odd one.
std::vector<Job> jobs_with_smallest_rings() {
  return at_both_widths({{.depth = 2},
                         {.depth = 2, .packets_only = true, .first_count = 3},
                         {.fabric = dc_compact, .depth = 2, .first_count = 2}});
}

TEST_CASE("quiet and fence return at once on queues that were never used") {
  for_each_cluster(jobs_with_smallest_rings(), [](Runtime& runtime, Cluster& cluster, const Job&) {
    for (const Caller caller : all_callers) run_as(runtime, caller, OrderNothing{});
    CHECK(cluster.marks(runtime.my_pe()).doorbells == 0);
  });
}

/// A CQE of an earlier lap, taken for the new one, would give the reply before.
struct CountUp {
  std::uint64_t* counter;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    for (std::uint64_t i = 0; i < 10; ++i) {
      EXPECT_EQ(context.atomic_fetch_add(counter, 1, next_pe(context.thread())), i);
    }
  }
};

TEST_CASE("no stale entry is accepted while the smallest CQ is lapped") {
  for_each_cluster(jobs_with_smallest_rings(), [](Runtime& runtime, Cluster& cluster, const Job&) {
    const int me = runtime.my_pe();
    // The second kernel meets a CQ that is full of old entries, and for a while no new one comes.
    for (const Caller caller : {Caller::host, Caller::thread, Caller::wave}) {
      const Array<std::uint64_t> counter(runtime);
      runtime.context().quiet();
      const std::uint64_t laps = cluster.marks(me).completion_laps;
      const Stall stall(cluster, me);
      run_as(runtime, caller, CountUp{counter.get()});
      check_verdict(runtime);
      CHECK(cluster.marks(me).completion_laps - laps == 5);
    }
  });
}

TEST_CASE("when one wave rings for another, the NIC reads only what was published") {
  std::vector<Job> jobs;
  for (const Fabric fabric : {rc, dc_compact, dc_full}) {
    jobs.push_back({.fabric = fabric, .depth = 1024, .scatter_seed = jobs.size() + 1});
    jobs.push_back({.fabric = fabric, .depth = 32, .scatter_seed = jobs.size() + 1});
  }
  sim::Marks all;
  for_each_cluster(
      at_both_widths(jobs),
      [](Runtime& runtime, Cluster&, const Job&) {
        const Traffic traffic(runtime, {.shape = {3, 128}, .rounds = 2});
        traffic.launch();
        traffic.check();
      },
      [&](Cluster& cluster, const Job&) { all += cluster.marks(0); });
  // Each group has one completion, so some doorbell was for several.
  if (all.completions != 0) CHECK(all.doorbells < all.completions);
}

std::vector<Job> divergent_jobs() {
  return at_both_widths({
      {.pes = 2, .fabric = rc, .depth = 2, .lockstep = true},
      {.pes = 3, .fabric = rc, .depth = 4, .lockstep = true, .scatter_seed = 11},
      {.pes = 3, .fabric = dc_compact, .depth = 2, .scatter_seed = 12},
      {.pes = 3, .fabric = dc_full, .depth = 4, .lockstep = true},
      {.pes = 2, .fabric = dc_compact, .packets_only = true, .lockstep = true, .scatter_seed = 13},
  });
}

/// All; one; every other one; the two at a border of waves; no order at all.
constexpr std::uint64_t subsets[] = {~std::uint64_t{0}, 1, 0x5555555555555555, 0x180000000,
                                     0xb1c30e5f9a0764d2};

TEST_CASE("any subset of lanes can post mixed operations, to one PE or to several") {
  for_each_cluster(divergent_jobs(), [](Runtime& runtime, Cluster& cluster, const Job& job) {
    for (const std::uint64_t lanes : subsets) {
      for (const bool spread : {false, true}) {
        CAPTURE(lanes);
        CAPTURE(spread);
        // The last wave is partial.
        const Traffic traffic(runtime,
                              {.shape = {1, 100}, .rounds = 2, .lanes = lanes, .spread = spread});
        traffic.launch();
        traffic.check();
      }
    }
    if (job.depth <= 4) CHECK(cluster.marks(runtime.my_pe()).full_rings != 0);
  });
}

TEST_CASE("what divergent lanes post reaches the NIC though no further call follows") {
  for_each_cluster(divergent_jobs(), [](Runtime& runtime, Cluster&, const Job&) {
    for (const std::uint64_t lanes : subsets) {
      const Traffic traffic(
          runtime,
          {.shape = {2, 70}, .kind = Kind::adds, .lanes = lanes, .ends_with_quiet = false});
      traffic.launch();
      traffic.await_adds();
      traffic.check();
    }
  });
}

__global__ void count_reply_buffers(Context context, std::uint32_t* count) {
  *count = context.state().side->replies.count;
}

TEST_CASE("more lanes can fetch at once than there are return slots") {
  const std::vector<Job> jobs = at_both_widths({{.depth = 8192, .lockstep = true}});
  for_each_cluster(jobs, [](Runtime& runtime, Cluster& cluster, const Job&) {
    const Array<std::uint32_t> slots(runtime);
    run_kernel(runtime, count_reply_buffers, {1, 1}, runtime.context(), slots.get());
    // The blocks are of no whole number of waves, so some wave gets slots for only some lanes.
    const Traffic traffic(runtime, {.shape = {*slots / 250 + 1, 250}, .kind = Kind::fetches});
    const Stall stall(cluster, runtime.my_pe(), [&] { return traffic.has_begun(); });
    traffic.launch();
    traffic.check();
    CHECK(stall.is_over());
  });
}

}  // namespace
}  // namespace belfry::test::queue_faults_test
