// Jobs on the stand-in HIP runtime.
#include <string>

#include "tests/vnic/under_vnic.hpp"

namespace belfry::test::runtime_test {
namespace {

constexpr int pes = 2;

/// A job that must pass, with no pointer that a kernel cannot follow or that shows it stale data.
ProcessResult check_job(const std::string& nic, const std::string& options, const char* driver) {
  const Words command = job(
      pes,
      split("--heap-size 16M --contexts 1 --host-contexts 1 --nic " + nic + " " + options, ' ') +
          pe(driver));
  ProcessResult result = run_process(nic == "sim" ? command : under_vnic("", command));
  INFO(nic, " ", options, " ", driver, "\n", result.out, result.err);
  CHECK(result.status == 0);
  CHECK(lines_with(result.out, "completions: ") == pes);
  CHECK(lines_with(result.out, "unreachable") == 0);
  CHECK(lines_with(result.out, "coarse-grained") == 0);
  return result;
}

TEST_CASE("a host heap and its rings have one address for host and kernels, with or without SVM") {
  for (const char* driver : {"svm", "no-svm"}) {
    const ProcessResult result =
        check_job("sim", "--pes-per-node 2 --heap-memory host --ring-memory host", driver);
    CHECK(lines_with(result.out, "heap: pinned") == pes * pes);
    CHECK(lines_with(result.out, "ring: pinned") == pes);
  }
  for (const std::string nic : {"sim", "mlx5", "verbs"}) {
    check_job(nic, "--pes-per-node 1 --heap-memory host --ring-memory host", "no-svm");
  }
}

TEST_CASE("nothing in GPU memory is coarse-grained, and a NIC reaches it without a dma-buf") {
  for (const std::string nic : {"sim", "mlx5"}) {
    const std::string nodes = nic == "sim" ? "--pes-per-node 2" : "--transport dc --pes-per-node 1";
    const ProcessResult result =
        check_job(nic, nodes + " --heap-memory gpu --ring-memory gpu", "no-svm");
    for (const std::string what : {"object", "ring", "dbrec", "completions"}) {
      CHECK(lines_with(result.out, what + ": pinned") == 0);
    }
  }
}

TEST_CASE("the host's work passes kernels that spin on every hardware queue of any one priority") {
  check_job("sim", "--heap-memory gpu", "spinning");
}

TEST_CASE("no thread of Belfry's is calling HIP when HIP is taken down at exit") {
  CHECK(run_process(pe("exiting")).status == 0);
}

TEST_CASE("a refused doorbell is relayed, with the remedy for AMD's driver") {
  const ProcessResult result = check_job("mlx5", "--pes-per-node 1", "no-doorbell");
  CHECK(lines_with(result.err, "amdgpu-dkms") == pes);
  CHECK(lines_with(result.err, "NVIDIA") == 0);
}

}  // namespace
}  // namespace belfry::test::runtime_test
