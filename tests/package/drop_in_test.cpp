// CMake files that were written for ROCm and NVSHMEM.
#include <doctest/doctest.h>

#include "tests/package/user.hpp"

namespace belfry::test::drop_in_test {
namespace {

class Project {
 public:
  /// `compiler` is the value of CXX.
  Outcome configure(const std::string& lines, const std::string& compiler) const {
    user.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\n" + lines);
    std::filesystem::remove_all(user.path("out"));
    return user.run(
        {"cmake", "-G", "Ninja", "-B", "out", "-DCMAKE_PREFIX_PATH=" + prefix + "/lib/belfry"},
        {"CXX=" + compiler, search});
  }

  void build(const std::string& lines, const std::string& compiler) const {
    const Outcome outcome = configure(lines, compiler);
    REQUIRE_MESSAGE(outcome.status == 0, outcome.output);
    user.must_run({"ninja", "-C", "out"}, {search});
  }

  User user;
  std::string prefix = user.install();
  std::string search =
      "PATH=" + prefix + "/bin:" + prefix + "/lib/belfry/bin:" + std::getenv("PATH");
};

TEST_CASE(
    "a project for ROCm finds its version, hipcc, hip and rocshmem, and keeps CXX's options") {
  const Project project;
  project.user.write("main.cc", R"(#include <rocshmem/rocshmem.hpp>
    using namespace rocshmem;
    __global__ void count(int* out) { *out = rocshmem_n_pes() + FROM_CXX; }
    int main() {
      rocshmem_init();
      static int result;
      count<<<1, 1>>>(&result);
      hipDeviceSynchronize();
      printf("%d", result);
      rocshmem_finalize();
    })");
  project.build(R"(
    find_file(rocm_version version PATH_SUFFIXES .info REQUIRED)
    find_program(CMAKE_CXX_COMPILER hipcc)
    project(mine CXX)
    find_package(hip 6 REQUIRED)
    find_package(rocshmem 3.7 REQUIRED)
    add_executable(main main.cc)
    target_link_libraries(main PRIVATE roc::rocshmem hip::host hip::device))",
                "belfry cc -DFROM_CXX=5");
  CHECK(project.user.must_run({project.prefix + "/bin/belfry", "run", "--nic", "sim", "-n", "2",
                               "out/main"}) == "77");
}

TEST_CASE("a project for NVSHMEM finds its targets, and its .cu files are CUDA") {
  const Project project;
  project.user.write("main.cu", R"(#include <shmem.h>
    int main() {
      cudaDeviceProp device;
      cudaGetDeviceProperties(&device, 0);
      return device.warpSize;
    })");
  project.build(R"(
    project(mine CXX)
    find_package(NVSHMEM 3 REQUIRED)
    add_library(nvshmem ALIAS nvshmem::nvshmem)
    set_source_files_properties(main.cu PROPERTIES LANGUAGE CXX)
    add_executable(main main.cu)
    target_link_libraries(main nvshmem nvshmem::nvshmem_host nvshmem::nvshmem_device))",
                "belfry cc");
  CHECK(project.user.run({"out/main"}).status == 32);
}

TEST_CASE("a project with another compiler is not given those packages, and is told why") {
  const Project project;
  const std::string lines = "project(mine CXX)\nfind_package(rocshmem REQUIRED)\n";
  const Outcome outcome = project.configure(lines, "c++");
  CHECK(outcome.status != 0);
  CHECK_MESSAGE(outcome.says("needs CXX='belfry cc'"), outcome.output);
  CHECK(project.user.must_run({"ls", project.prefix + "/lib/cmake"}) == "belfry\n");
  CHECK(project.user.must_run({"ls", project.prefix + "/lib/belfry/bin"}) ==
        "oshc++\noshcc\noshrun\n");
}

TEST_CASE("CMake's CUDA language builds with NVSHMEM's targets" * doctest::test_suite("gpu") *
          doctest::skip(std::string_view(TESTED_GPU) != "cuda")) {
  const Project project;
  project.user.write("main.cu", R"(#include <belfry/belfry.hpp>
    __global__ void kernel(belfry::Context context, int* pe) { context.put(pe, pe + 1, 1, 0); }
    int main() { belfry::Runtime runtime; })");
  const std::string lines = R"(
    set(CMAKE_CUDA_ARCHITECTURES 90)
    set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
    project(mine CUDA CXX)
    find_package(NVSHMEM REQUIRED)
    add_executable(main main.cu)
    target_link_libraries(main nvshmem::nvshmem_host nvshmem::nvshmem_device))";
  CHECK(project.configure(lines, "belfry cc").says("compiles for a real GPU"));
  project.build(lines, "belfry cc --gpu cuda");
  CHECK(has(project.user.must_run({"readelf", "--sections", "out/main"}), ".nv_fatbin"));
}

}  // namespace
}  // namespace belfry::test::drop_in_test
