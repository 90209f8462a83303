// The library need not have AddressSanitizer for a program that has it to see these.
#include <set>

#include "tests/cli/jobs.hpp"

namespace belfry::test::overruns_test {
namespace {

bool is_reported(const std::string& place, int index, const Words& options = {"-n", "1"}) {
  const ProcessResult result =
      run_process(tool("run") + options + Words{OVERRUNS, place, std::to_string(index)},
                  {.environment = {"ASAN_OPTIONS=symbolize=0:detect_leaks=0"}});
  const bool reported = contains(result.err, "ERROR: AddressSanitizer");
  CHECK_MESSAGE((result.status != 0) == reported, result.err);
  return reported;
}

void check_bounds(const std::string& place, const Words& options = {"-n", "1"}) {
  CAPTURE(place);
  CHECK(is_reported(place, -1, options));
  CHECK(!is_reported(place, 31, options));
  CHECK(is_reported(place, 32, options));
}

}  // namespace

TEST_CASE("one element before or past any __shared__ array is reported") {
  for (const char* place : {"shared0", "shared1", "shared2", "shared3"}) check_bounds(place);
}

TEST_CASE("one element before or past a symmetric object is reported") {
  for (const char* place : {"first", "kernel", "shrunk", "odd"}) check_bounds(place);
  CHECK(is_reported("freed", 0));
}

TEST_CASE("so is one in another PE's object, whether the NIC or a store would reach it") {
  check_bounds("put", {"-n", "2", "--pes-per-node", "1"});
  check_bounds("neighbour", {"-n", "2", "--pes-per-node", "2"});
}

TEST_CASE("under a seed the leak check at exit leaves the run repeatable, and still finds leaks") {
  const ScratchDirectory scratch;
  const std::string trace = scratch.path() + "/trace";
  const auto leak = [&](const char* blocks) {
    return run_process(
        tool("run -n 4 --timeout 60 --seed 1 --trace") + Words{trace, OVERRUNS, "leak", blocks},
        {.environment = {"ASAN_OPTIONS=symbolize=0"}});
  };
  std::set<std::string> traces;
  for (int run = 0; run < 5; ++run) {
    check_success(leak("0"));
    traces.insert(read_file(trace));
  }
  CHECK(traces.size() == 1);
  const ProcessResult leaked = leak("100");
  CHECK(leaked.status != 0);
  CHECK(contains(leaked.err, "LeakSanitizer: detected memory leaks"));
}

}  // namespace belfry::test::overruns_test
