// Programs that call MPI, under a seed and under the checker.
#include <dlfcn.h>

#include <set>

#include <nlohmann/json.hpp>

#include "tests/cli/jobs.hpp"
#include "tests/support/mpirun.hpp"

namespace belfry::test::seeded_mpi_test {
namespace {

using nlohmann::json;

ProcessResult seeded(int pes, int seed, const Words& command) {
  return run_process(job(pes, Words{"--timeout", "60", "--seed", std::to_string(seed)} + command));
}

json findings_of(int pes, int seeds, const Words& command) {
  const ProcessResult result =
      run_process(tool("check --json --timeout 60") +
                  Words{"-n", std::to_string(pes), "--seeds", std::to_string(seeds)} + command);
  INFO(result.err);
  REQUIRE(result.status < 2);
  return json::parse(result.out).at("findings");
}

const Words& real_lines() {
  static const Words lines = sorted_lines(check_success(mpirun(4, {CALLS})));
  return lines;
}

std::set<int> lines_marked(const std::string& name) {
  std::set<int> lines;
  std::ifstream in(PAIRS_SOURCE);
  int number = 1;
  for (std::string line; std::getline(in, line); ++number) {
    if (line.ends_with("// " + name)) lines.insert(number);
  }
  return lines;
}

struct Pair {
  std::string name;
  std::string kind;
  /// Is somewhere in the finding.
  std::string text{};
  int seeds = 1;
};

void check_finding(const json& finding, const Pair& pair) {
  INFO(finding.dump());
  std::set<int> lines;
  for (const json& site : finding.at("sites")) lines.insert(site.at("line").get<int>());
  const std::set<int> marked = lines_marked(pair.name);
  REQUIRE(!marked.empty());
  CHECK(finding.at("class") == pair.kind);
  // A hang also names those that wait for the stuck thread.
  CHECK((pair.kind == "hang" ? std::ranges::includes(lines, marked) : lines == marked));
  CHECK(contains(finding.dump(), pair.text));
}

TEST_CASE("each mistake with MPI is found at its lines, and its twin is clean") {
  const std::vector<Pair> pairs{
      {"barrier_completes_no_put", "missing-order", "before the MPI call"},
      {"send_completes_no_put", "missing-order", "makes a call of MPI"},
      {"broadcast_orders_only_root", "race"},
      {"reduce_orders_only_root", "race"},
      {"empty_call_orders_nothing", "race"},
      {"barrier_orders_only_members", "race"},
      {"send_orders_only_receiver", "race"},
      {"any_source_may_be_either", "race", "", 8},
      {"source_is_read", "buffer-in-use", R"("call":"MPI_Bcast")"},
      {"destination_is_written", "race", R"("call":"MPI_Recv")"},
      {"root_may_still_send", "race"},
      {"buffer_overrun", "bad-target"},
      {"both_send_first", "hang", "MPI_Send to PE 1 with tag 0, which may block"},
      {"wrong_communicator", "hang", "waits in MPI_Recv from PE 0 with tag 0"},
      {"broadcast_may_block", "hang", "waits in MPI_Bcast with root 0 for PE 1"},
      {"barriers_crossed", "hang", "waits in MPI_Barrier for PE 0"},
      {"collective_skipped", "mismatch", "calls MPI_Bcast with root 0"},
      {"operators_differ", "mismatch", "MPI_Allreduce (1 of MPI_INT by MPI_MAX)"},
      {"counts_differ", "mismatch", "sends 2 of MPI_INT in MPI_Bcast"},
      {"message_too_long", "mismatch", "has room for 2 of MPI_INT in MPI_Recv"},
      {"freed_communicator", "bad-target", "the communicator has been freed"},
  };
  for (const Pair& pair : pairs) {
    CAPTURE(pair.name);
    const json found = findings_of(3, pair.seeds, {PAIRS, pair.name});
    CHECK(found.size() == 1);
    for (const json& finding : found) check_finding(finding, pair);
    CHECK(findings_of(3, std::max(pair.seeds, 2), {PAIRS, pair.name, "fixed"}) == json::array());
  }
}

TEST_CASE("every scheduled call gives what the real MPI gives the same executable") {
  REQUIRE(real_lines().size() > 150);
  for (const int seed : {1, 2, 4}) {
    CHECK(sorted_lines(check_success(seeded(4, seed, {CALLS}))) == real_lines());
  }
  CHECK(findings_of(4, 2, {CALLS}) == json::array());
}

TEST_CASE("a seed fixes which message comes first and when, and seeds differ") {
  std::set<std::string> orders;
  for (const int seed : {1, 2, 3, 4}) {
    const std::string output = check_success(seeded(3, seed, {PAIRS, "arrivals"}));
    CHECK(check_success(seeded(3, seed, {PAIRS, "arrivals"})) == output);
    std::string order;
    for (const std::string& line : split(output, '\n')) order += line.front();
    orders.insert(order);
  }
  CHECK(orders.size() > 1);
}

TEST_CASE("a send blocks under an odd seed, and need not under an even one") {
  check_failure(seeded(3, 1, {PAIRS, "both_send_first"}), 1,
                {"hangs under seed 1", "PE 0 waits in MPI_Send to PE 1", "PE 1 waits in MPI_Send"});
  check_success(seeded(3, 2, {PAIRS, "both_send_first"}));
}

TEST_CASE("a mistake ends a seeded job with one message") {
  check_failure(seeded(3, 2, {PAIRS, "collective_skipped"}), 1, {"MPI_Bcast", "MPI_Barrier"});
  check_failure(seeded(3, 1, {PAIRS, "aborts"}), 7, {"PE 1 called MPI_Abort"});
  check_failure(seeded(3, 1, {PAIRS, "fails_outside_job"}), 5, {"PE 1 exited with status 5"});
  check_failure(seeded(3, 1, {PAIRS, "unfinalized"}), 1, {"without calling MPI_Finalize"});
}

TEST_CASE("any other call is refused by name") {
  check_failure(seeded(3, 1, {PAIRS, "unmodelled"}), 1, {"calls MPI_Ibarrier", "mpirun"});
  check_failure(run_process(tool("check -n 3") + Words{PAIRS, "unmodelled"}), 2,
                {"calls MPI_Ibarrier"});
}

TEST_CASE("the shim has every function of the installed MPI") {
  void* shim = dlopen(MPI_SHIM, RTLD_LAZY | RTLD_LOCAL);
  REQUIRE(shim != nullptr);
  int functions = 0;
  const Words list{"nm", "--dynamic", "--defined-only", "--format=just-symbols", MPI_LIBRARY};
  for (const std::string& name : split(check_success(run_process(list)), '\n')) {
    const bool is_function = (name.starts_with("MPI_") || name.starts_with("PMPI_")) &&
                             std::ranges::any_of(name, islower) && !contains(name, "_F_");
    if (!is_function) continue;
    ++functions;
    CHECK_MESSAGE(dlsym(shim, name.c_str()) != nullptr, name);
  }
  CHECK(functions > 700);
}

TEST_CASE("a script's later programs get MPI too, whichever library they start first") {
  for (const char* order : {"", "MPI_INSIDE=1 "}) {
    const std::string script = std::string(R"("$1" && )") + order + R"("$@")";
    const Pair pair{"broadcast_orders_only_root", "race"};
    const json found = findings_of(3, 1, shell(script, {PAIRS, pair.name}));
    REQUIRE(found.size() == 1);
    check_finding(found[0], pair);
    CHECK(findings_of(3, 2, shell(script, {PAIRS, pair.name, "fixed"})) == json::array());
  }
}

TEST_CASE("where no seed takes the calls, the shim passes them to the real MPI") {
  const ScratchDirectory scratch;
  const std::string shim = scratch.path() + "/shim.so";  // LD_PRELOAD cannot hold a space.
  std::filesystem::create_symlink(MPI_SHIM, shim);
  CHECK(sorted_lines(check_success(mpirun(4, {"-x", "LD_PRELOAD=" + shim, CALLS}))) ==
        real_lines());
}

TEST_CASE("under mpirun a seed is refused for a program that calls MPI") {
  const ProcessResult result = mpirun(1, {"-x", "BELFRY_SEED=1", PAIRS});
  CHECK(result.status != 0);
  CHECK_MESSAGE(contains(result.err, "start it with `belfry run --seed`"), result.err);
}

TEST_CASE("rocSHMEM starts the seed's MPI for a program that has not") {
  CHECK(sorted_lines(check_success(seeded(3, 1, {MPI_STARTER}))) ==
        Words{"0/3 got 2", "1/3 got 0", "2/3 got 1"});
  CHECK(findings_of(3, 2, {MPI_STARTER}) == json::array());
}

TEST_CASE("MPI's use of a GPU heap comes after the writes that the GPU withholds, as a copy does") {
  check_success(seeded(2, 1, {"--heap-memory", "gpu", MPI_STARTER, "reduce"}));
}

TEST_CASE("disjoint groups each start rocSHMEM under one schedule, in both ways") {
  for (const int seed : {1, 2}) {
    const std::string output = check_success(seeded(4, seed, {MPI_STARTER, "halves"}));
    CHECK(sorted_lines(output) == Words{"0/2 got 12", "0/2 got 13", "0/2 got 2", "0/2 got 3",
                                        "1/2 got 0", "1/2 got 1", "1/2 got 10", "1/2 got 11"});
    CHECK(check_success(seeded(4, seed, {MPI_STARTER, "halves"})) == output);
  }
  CHECK(findings_of(4, 2, {MPI_STARTER, "halves"}) == json::array());
}

TEST_CASE("a finding in a group numbers its PEs as MPI's world does") {
  const json found = findings_of(4, 1, {MPI_STARTER, "clash"});
  REQUIRE(found.size() == 1);
  std::set<int> pes;
  for (const json& site : found[0].at("sites")) pes.insert(site.at("pe").get<int>());
  CHECK(pes == std::set{1, 3});
  CHECK(contains(found[0].at("memory").get<std::string>(), "on PE 3"));
}

}  // namespace
}  // namespace belfry::test::seeded_mpi_test
