// The PyTorch extension. TORCH_PYTHON names an interpreter that has PyTorch.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>

#include "tests/cc/sandbox.hpp"
#include "tests/support/skip.hpp"

namespace belfry::test::pytorch_test {
namespace {

TEST_CASE("the extension exchanges tensors under belfry run and under torchrun") {
  const char* named = std::getenv("TORCH_PYTHON");
  const std::string python = named != nullptr ? named : "python3";
  const Sandbox box;
  if (named == nullptr && box.run({python, "-c", "import torch"}).status != 0) {
    skip("python3 has no PyTorch; set TORCH_PYTHON to an interpreter that has it");
    return;
  }
  const auto check_run = [&](Sandbox::Words command) {
    command.insert(command.end(), {EXAMPLE_FOLDER "/main.py", EXTENSION});
    const Outcome outcome = box.run(command, {"GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1",
                                              "PYTHONDONTWRITEBYTECODE=1", "BELFRY_TIMEOUT=120"});
    INFO(outcome.output);
    CHECK(outcome.status == 0);
    for (int pe = 0; pe < 2; ++pe) CHECK(outcome.says(fmt::format("PE {} of 2 on ", pe)));
    CHECK(outcome.says(": 0 of 10000 values wrong"));
  };
  check_run({BELFRY_TOOL, "run", "-n", "2", "--nic", "sim", "--pes-per-node", "1", python});
  check_run({python, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1",
             "--nproc-per-node", "2"});
}

}  // namespace
}  // namespace belfry::test::pytorch_test
