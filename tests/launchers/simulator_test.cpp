// Set-up and failure with the simulated NIC, on a host that has a device too.
#include <csignal>

#include "tests/vnic/under_vnic.hpp"

namespace belfry::test::simulator_test {
namespace {

ProcessResult run_beside(const std::string& device, const std::string& options,
                         const Words& program = {LAUNCHED_PE}) {
  return run_process(under_vnic(device, job(3, split(options, ' ') + program)));
}

TEST_CASE("on the simulator a killed PE stops the rest and is named") {
  for (const std::string transport : {"rc", "dc"}) {
    check_failure(run_beside("", "--nic sim --transport " + transport, {LAUNCHED_PE, "kill"}),
                  128 + SIGKILL, {"PE 2"});
  }
}

TEST_CASE("auto falls back on the simulator if no port works, and says why once") {
  for (const auto& [device, remedy] :
       {std::pair("--port down", "check the cable"),
        std::pair("--link roce --gids none", "give its interface an IP address")}) {
    const ProcessResult result = run_beside(device, "--nic auto");
    check_failure(result, 0, {"using the simulated NIC, because", remedy});
    CHECK(lines_with(result.out, "of 3: right") == 3);
  }
}

TEST_CASE("auto does not simulate a device that was named") {
  check_failure(run_beside("--port down", "--nic auto --device mlx5_0"), 2,
                {"mlx5_0 was asked for", "the port is down", "--nic sim"});
}

TEST_CASE("the simulator, when asked for, needs no working port for either kind of link") {
  for (const std::string link : {"infiniband", "roce"}) {
    const std::string options = "--nic sim --transport dc --sim-link " + link;
    CHECK(lines_with(check_success(run_beside("--port down", options)), "of 3: right") == 3);
  }
}

}  // namespace
}  // namespace belfry::test::simulator_test
