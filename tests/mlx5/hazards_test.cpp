// What would hang or give wrong data on a card, under a virtual device that shows it.
#include <string>

#include "tests/vnic/under_vnic.hpp"

namespace belfry::test::hazards_test {
namespace {

std::string run_hazard(const std::string& device, int pes, const std::string& options,
                       const char* what) {
  const Words all =
      split("--nic mlx5 --pes-per-node 1 --contexts 0 --host-contexts 0 " + options, ' ');
  const ProcessResult result =
      run_process(under_vnic(device, job(pes, all + Words{HAZARDS, what})));
  INFO(device, " ", options, " ", std::string(what), "\n", result.err);
  REQUIRE(result.status == 0);
  return result.out;
}

TEST_CASE("one wave posts to 15 peers at once, and no two lanes ring one register together") {
  CHECK(lines_with(run_hazard("", 16, "", "wave"), "15 at once, 0 lost") == 16);
  CHECK(lines_with(run_hazard("--adaptive-routing", 16, "--transport dc --heap-memory gpu", "wave"),
                   "4 at once, 0 lost") == 16);
  // libmlx5's queues share registers, so their lanes take turns.
  CHECK(lines_with(run_hazard("--devx off", 16, "", "wave"), "1 at once, 0 lost") == 16);
}

TEST_CASE("a post makes a system fence only if the card must read host memory") {
  CHECK(lines_with(run_hazard("", 2, "--heap-memory gpu", "wave"),
                   "none for flags, none for payloads") == 2);
  CHECK(lines_with(run_hazard("", 2, "--heap-memory host", "wave"),
                   "none for flags, some for payloads") == 2);
  CHECK(lines_with(run_hazard("", 2, "--ring-memory host", "wave"),
                   "some for flags, some for payloads") == 2);
}

TEST_CASE("under adaptive routing a flag overtakes its data, but never a fence or a signal's") {
  for (const std::string options :
       {"--transport rc", "--transport dc --heap-memory gpu", "--nic verbs"}) {
    INFO(options);
    CHECK(std::stoi(run_hazard("--adaptive-routing", 2, options, "none")) > 0);
    CHECK(std::stoi(run_hazard("--adaptive-routing", 2, options, "fence")) == 0);
    CHECK(std::stoi(run_hazard("--adaptive-routing", 2, options, "signal")) == 0);
  }
}

TEST_CASE("--queue-order keeps a fence from waiting, which is right only on an ordered fabric") {
  CHECK(std::stoi(run_hazard("", 2, "--queue-order", "fence")) == 0);
  CHECK(std::stoi(run_hazard("--adaptive-routing", 2, "--queue-order", "fence")) > 0);
}

}  // namespace
}  // namespace belfry::test::hazards_test
