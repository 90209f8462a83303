#include "src/cli/info/inventory.hpp"
#include "src/settings/table.hpp"
#include "tests/cli/jobs.hpp"

namespace belfry::test::info_test {
namespace {

TEST_CASE("info shows the NIC that auto picks and the settings in force") {
  const std::string out =
      check_success(run_process(tool("info --heap-size 1.5g --nic verbs"),
                                {.environment = {"BELFRY_TRANSPORT=DC", "BELFRY_ROOT=/opt"}}));
  for (const char* part : {"RDMA devices\n  ", "auto picks sim: ", "the verbs NIC was asked for",
                           "1536 MiB (default: 1 GiB)", "dc (default: rc)", "BELFRY_ROOT is set"}) {
    CHECK_MESSAGE(contains(out, part), part);
  }
  for (const Setting& setting : settings_table()) CHECK(contains(out, setting.variable()));
}

TEST_CASE("info finds compilers on PATH and says how to get the missing ones") {
  const ScratchDirectory bin;
  const ProcessOptions options{.environment = {"PATH=" + bin.path(), "ROCM_PATH=/usr"}};
  const std::string bare = check_success(run_process(tool("info"), options));
  CHECK(contains(bare, "install clang-19 lld-19 clang-tools-19"));
  CHECK(contains(bare, "install the CUDA toolkit"));
  bin.write("nvcc", "", true);
  CHECK(contains(run_process(tool("info"), options).out, "cuda  " + bin.path() + "/nvcc\n"));
}

TEST_CASE("info names the ROCm that it finds, and what that lacks") {
  const ScratchDirectory rocm;
  const auto info = [&] {
    return run_process(tool("info"), {.environment = {"PATH=/nowhere", "ROCM_PATH=" + rocm.path()}})
        .out;
  };
  rocm.write(".info/version", "6.4.1-83\n");
  rocm.write("lib/libamdhip64.so", "");
  CHECK(contains(info(), "ROCm 6.4.1 in " + rocm.path() +
                             " lacks HIP's headers (hip-dev) and a compiler (rocm-llvm)\n"));
  rocm.write("include/hip/hip_runtime.h", "");
  rocm.write("bin/amdclang++", "", true);
  CHECK(contains(info(), "hip   " + rocm.path() + "/bin/amdclang++, with ROCm 6.4.1 in "));
}

TEST_CASE("GPUs are read from their drivers' files") {
  const ScratchDirectory root;
  CHECK(cli::describe_gpus(root.path()).at(0).starts_with("none"));
  root.write("sys/class/kfd/kfd/topology/nodes/0/properties", "gfx_target_version 0\n");
  root.write("sys/class/kfd/kfd/topology/nodes/1/properties",
             "simd_count 416\ngfx_target_version 90010\n");
  CHECK(contains(cli::describe_gpus(root.path()).at(1), "--device /dev/kfd"));
  root.write("dev/kfd", "");
  root.write("proc/driver/nvidia/gpus/0000:01:00.0/information",
             "Model: \t\t NVIDIA H100\nDevice Minor: \t 3\n");
  for (const char* device : {"dev/nvidia3", "dev/nvidia4", "dev/nvidiactl"}) root.write(device, "");
  CHECK(cli::describe_gpus(root.path()) ==
        Words{"AMD gfx90a: build with --gpu hip",
              "NVIDIA H100 (/dev/nvidia3): build with --gpu cuda",
              "NVIDIA GPU (/dev/nvidia4): build with --gpu cuda"});
}

TEST_CASE("info tells from the drivers' files whether GPU and NIC reach each other") {
  const ScratchDirectory root;
  const auto says = [&](std::size_t line, const char* part) {
    return contains(cli::describe_gpu_direct(root.path()).at(line), part);
  };
  CHECK(cli::describe_gpu_direct(root.path()).empty());
  root.write("dev/nvidia0", "");
  CHECK(says(0, "unknown"));
  root.write("proc/sys/kernel/osrelease", "5.4.0-150-generic\n");
  root.write("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module 580\n");
  CHECK(says(0, "modprobe nvidia-peermem"));
  CHECK(says(1, "PeerMappingOverride=1"));
  root.write("sys/module/nvidia_peermem/version", "");
  CHECK(says(0, "as peer memory"));
  root.write("proc/sys/kernel/osrelease", "6.1.0\n");
  root.write("proc/driver/nvidia/params", "RegistryDwords: \"PeerMappingOverride=1;\"\n");
  CHECK(says(0, "by dma-buf"));
  CHECK(says(1, "may map"));
  root.write("sys/class/kfd/kfd/topology/nodes/1/properties", "gfx_target_version 90010\n");
  CHECK(says(0, "AMD memory: by dma-buf"));
}

}  // namespace
}  // namespace belfry::test::info_test
