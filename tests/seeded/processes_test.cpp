// Seeds and faults under `belfry run`, where each PE is a process.
#include <sched.h>

#include <set>

#include "tests/seeded/support.hpp"
#include "tests/support/skip.hpp"

#ifdef MPIRUN
#include "tests/support/mpirun.hpp"
#endif

namespace belfry::test::processes_test {
namespace {

Words seeded(int seed, const char* mode, const Words& options = {}) {
  return job(3, Words{"--timeout", "100", "--seed", std::to_string(seed)} + options +
                    Words{SEEDED_PE, mode});
}

/// Each seed runs on every core, and then on one with no randomised addresses.
void check_repeatable(const char* mode, int seeds, std::size_t lines, std::size_t least_orders) {
  const ScratchDirectory scratch;
  const std::string trace = scratch.path() + "/A Trace";
  const Words confined{"taskset", "-c", std::to_string(sched_getcpu()), "setarch", "-R"};
  std::set<std::string> outputs;
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    const Words command = seeded(seed, mode, {"--trace", trace});
    const std::string out = check_success(run_process(command));
    const std::string first = read_file(trace);
    CHECK(split(out, '\n').size() == lines);
    REQUIRE(check_success(run_process(confined + command)) == out);
    REQUIRE((read_file(trace) == first));
    const sim::trace::Verdict verdict = replay(first);
    CHECK(verdict.difference.value_or("") == std::string());
    CHECK(verdict.unfinished == 0);
    outputs.insert(out);
  }
  MESSAGE(seeds, " seeds gave ", outputs.size(), " outputs");
  CHECK(outputs.size() >= least_orders);
}

void check_warns(const char* mode, const char* warning) {
  const ProcessResult result = run_process(seeded(1, mode));
  check_failure(result, 0, {"warning", warning});
  CHECK(contains(result.out, "PE 2 ends"));
}

/// Skips the running case and gives true if Belfry cannot recognise a bare spin loop in this build.
bool skip_unless_probed() {
#if defined(__SANITIZE_THREAD__)
  skip("ThreadSanitizer delays the signal with which Belfry examines a spinning thread");
  return true;
#else
  return false;
#endif
}

}  // namespace

TEST_CASE("a seed fixes the output and the trace of processes, streams and kernels") {
  const auto seeds = static_cast<int>(seed_count(10, 1000));
  check_repeatable("race", seeds, 3 * 11, seeds * 9 / 10);
}

TEST_CASE("a seed fixes the program's threads, however they wait") {
  const auto seeds = static_cast<int>(seed_count(10, 100));
  check_repeatable("threads", seeds, 3 * 11, seeds * 9 / 10);
}

TEST_CASE("a host's bare spin loop, or one that sleeps, ends and is repeatable") {
  if (skip_unless_probed()) return;
  check_repeatable("spin", static_cast<int>(seed_count(3, 30)), 3 * 3, 2);
  check_repeatable("nap", 3, 3 * 3, 2);
}

TEST_CASE("a loop that counts in an outer frame is not taken for a spin") {
  check_repeatable("count", 2, 3 * 11, 2);
}

TEST_CASE("a sleeping thread can be cancelled") { check_repeatable("cancel", 2, 3 * 3, 1); }

TEST_CASE("a forked child is not scheduled") { check_repeatable("fork", 2, 3 * 3, 1); }

TEST_CASE("what stays outside the seed gets one warning, and the job still ends") {
  check_warns("clock", "the system's clock");
  check_warns("openmp", "OpenMP threads");
  check_warns("pipe", "blocked in the system");
}

TEST_CASE("a seeded job that hangs says so") {
  check_failure(run_process(seeded(5, "hang")), 1,
                {"hangs under seed 5", "the main thread of PE 1"});
}

TEST_CASE("a seeded job that hangs in a bare spin loop says so") {
  if (skip_unless_probed()) return;
  check_failure(run_process(seeded(5, "spin-hang")), 1, {"hangs under seed 5"});
}

TEST_CASE("a seed works through a wrapper, for one program after another, and with no launcher") {
  const Words twice = job(2, Words{"--seed", "3"} + shell(R"("$@" && "$@")", {SEEDED_PE, "race"}));
  CHECK(split(check_success(run_process(twice)), '\n').size() == 2 * 2 * 11);
  const ProcessOptions alone{.environment = {"BELFRY_SEED=3"}};
  const std::string out = check_success(run_process({SEEDED_PE, "threads"}, alone));
  CHECK(check_success(run_process({SEEDED_PE, "threads"}, alone)) == out);
}

TEST_CASE("fatal faults end a job of processes with one line, seeded or not") {
  const std::pair<const char*, Words> cases[] = {
      {"error:remote-operation", {"PE 1", "syndrome 0x14", "injected"}},
      {"link-down", {"retries exceeded", " is down"}},
      {"revoke", {"at PE 1", "was revoked"}},
      {"kill", {"PE 1", "SIGKILL"}},
  };
  for (const auto& [fault, parts] : cases) {
    for (const char* seed : {"none", "1", "2"}) {
      const Words options{"--timeout", "100",   "--seed",  seed,
                          "--fault",   "delay", "--fault", fault + std::string(":pe=1:wqe=2")};
      check_failure(run_process(job(3, options + Words{SEEDED_PE, "race"})),
                    parts[1] == "SIGKILL" ? 137 : 1, parts);
    }
  }
}

TEST_CASE("a fault that never strikes is not passed over in silence") {
  check_failure(run_process(seeded(1, "race", {"--fault", "kill:pe=2:wqe=9999"})), 0,
                {"kill did not strike", "PE 2"});
}

TEST_CASE("settings that need the simulator refuse another NIC, before any PE starts") {
  check_failure(run_process(seeded(1, "race", {"--nic", "verbs"})), 2,
                {"a seed needs the simulated NIC"});
  check_failure(run_process(seeded(1, "race", {"--fault", "kill:pe=3"})), 2, {"0 to 2"});
  check_failure(run_process(seeded(-1, "race")), 2, {"--seed", "whole number"});
}

TEST_CASE("the C library's functions are not looked up while the program runs") {
  const ProcessResult result = run_process(job(1, {"--seed", "1", SEEDED_PE, "dlerror"}));
  check_success(result);
  CHECK(contains(result.out, "dlerror is kept"));
}

#ifdef MPIRUN
TEST_CASE("under mpirun a seed fixes the trace") {
  const ScratchDirectory scratch;
  const std::string trace = scratch.path() + "/trace";
  const Words command{"-x", "BELFRY_SEED=4", "-x", "BELFRY_TRACE=" + trace, SEEDED_PE, "race"};
  check_success(mpirun(3, command));
  const std::string first = read_file(trace);
  check_success(mpirun(3, command));
  CHECK((read_file(trace) == first));
  CHECK(replay(first).wqes > 0);
}
#endif

}  // namespace belfry::test::processes_test
