#include "tests/cli/jobs.hpp"

namespace belfry::test::cluster_test {

TEST_CASE("each run of a Cluster is judged as a job of its own") {
  const auto check = [](const char* mistake) {
    return run_process(tool("check -n 2 --seeds 2") + Words{CHECKED_CLUSTER, mistake});
  };
  CHECK(check("none").status == 0);
  CHECK(check("straggler").status == 0);
  for (const auto& [mistake, place] :
       {std::pair{"race", "cluster.cpp:24"}, {"hang", "cluster.cpp:25"}}) {
    const ProcessResult result = check(mistake);
    INFO(result.err);
    CHECK(result.status == 1);
    CHECK(contains(result.err, std::string("[") + mistake + "]"));
    CHECK(contains(result.err, place));
  }
}

TEST_CASE("the seed search example passes and is clean, and without its fence is neither") {
  check_success(run_process({SEED_EXAMPLE}));
  CHECK(run_process(tool("check -n 1 --seeds 1") + Words{SEED_EXAMPLE}).status == 0);

  const ProcessResult alone = run_process({SEED_MISTAKE});
  CHECK(alone.status == 1);
  CHECK(contains(alone.out, "returned false (BELFRY_SEED="));
  const ProcessResult checked = run_process(tool("check -n 1 --seeds 1") + Words{SEED_MISTAKE});
  INFO(checked.err);
  CHECK(checked.status == 1);
  CHECK(contains(checked.err, "[missing-order]"));
  CHECK(contains(checked.err, "seed_test.hip:"));
}

}  // namespace belfry::test::cluster_test
