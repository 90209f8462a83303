// CONVERGENCE_BATCHES=200 runs 5,000 kernels, and CONVERGENCE_FIRST skips the batches before it.
// BELFRY_CXX picks another compiler.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <sstream>

#include "tests/cc/convergence/program.hpp"
#include "tests/cc/sandbox.hpp"

namespace belfry::test::convergence {

TEST_CASE("random kernels give what a machine with a stack of masks gives, at both widths") {
  constexpr int kernels_in_batch = 25;
  constexpr std::array levels = {"-O0", "-O2", "-O1", "-O3", "-Os"};
  const char* wanted = std::getenv("CONVERGENCE_BATCHES");
  const int batches = wanted != nullptr ? std::stoi(wanted) : 2;
  const char* first = std::getenv("CONVERGENCE_FIRST");
  for (int batch = first != nullptr ? std::stoi(first) : 0; batch < batches; ++batch) {
    CAPTURE(batch);
    const int first_seed = batch * kernels_in_batch;
    std::vector<Kernel> kernels;
    kernels.reserve(kernels_in_batch);
    for (int i = 0; i < kernels_in_batch; ++i)
      kernels.push_back(generate(first_seed + i, batch % 4 == 0));
    const Sources sources = print(kernels);
    const Sandbox sandbox;
    sandbox.write("main.hip", sources.main);
    sandbox.write("other.hip", sources.other);
    sandbox.must_run(Sandbox::cc(
        {"-w", levels[batch % levels.size()], "main.hip", "other.hip", "-o", "kernels"}));

    for (const unsigned width : {32U, 64U}) {
      // The largest kernels outgrow the default stack at -O0.
      const Outcome outcome = sandbox.run(
          {"./kernels"}, {fmt::format("BELFRY_WAVE={}", width), "BELFRY_STACK_SIZE=256K"});
      REQUIRE_MESSAGE(outcome.status == 0, outcome.output);
      std::istringstream lines(outcome.output);
      for (int i = 0; i < kernels_in_batch; ++i) {
        std::string line;
        std::getline(lines, line);
        REQUIRE_MESSAGE((line == interpret(kernels[i], width)),
                        fmt::format("seed {} at width {}:\n{}", first_seed + i, width,
                                    print({kernels[i]}).main));
      }
    }
  }
}

}  // namespace belfry::test::convergence
