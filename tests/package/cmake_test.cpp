// What find_package(belfry) gives.
#include <doctest/doctest.h>

#include "tests/package/user.hpp"

namespace belfry::test::cmake_test {
namespace {

class Project {
 public:
  Outcome configure(const std::string& languages, const std::string& lines,
                    User::Words options = {}) const {
    user.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(mine " + languages +
                                     ")\nenable_testing()\n" + lines);
    options.insert(options.begin(),
                   {"cmake", "-G", "Ninja", "-B", "out", "-DCMAKE_PREFIX_PATH=" + prefix});
    return user.run(options);
  }

  void build(const std::string& languages, const std::string& lines,
             const User::Words& options = {}) const {
    const Outcome outcome =
        configure(languages, "find_package(belfry REQUIRED)\n" + lines, options);
    REQUIRE_MESSAGE(outcome.status == 0, outcome.output);
    user.must_run({"cmake", "--build", "out"});
  }

  User user;
  std::string prefix = user.install();
};

TEST_CASE("a project in C links the library, and its test's arguments arrive whole") {
  const Project project;
  project.user.write("echo.c", R"(#include <shmem.h>
    #include <stdio.h>
    int main(int count, char** words) {
      shmem_init();
      printf("%d PEs, %d: <%s><%s>\n", shmem_n_pes(), count - 1, words[1], words[2]);
      shmem_finalize();
    })");
  project.build("C", R"(
    add_executable(echo echo.c)
    target_link_libraries(echo PRIVATE belfry::belfry)
    belfry_add_test(NAME echo PES 3 COMMAND echo "a b;c" --seed))");
  const std::string output = project.user.must_run({"ctest", "--test-dir", "out", "-V"});
  CHECK_MESSAGE(has(output, "3 PEs, 2: <a b;c><--seed>"), output);
}

TEST_CASE("a kernel's target takes C sources and other packages' flags, as any target does") {
  const Project project;
  project.user.write("answer.c", "int answer(void) { int new = ANSWER; return new; }\n");
  project.user.write("main.hip", R"(
    static_assert(__cplusplus > 201703L && _OPENMP > 0);
    extern "C" int answer();
    __global__ void kernel(int* out, int value) { *out = value; }
    int main() {
      static int result;
      kernel<<<1, 1>>>(&result, answer());
      hipDeviceSynchronize();
      return result;
    })");
  project.build("C CXX", R"(
    find_package(OpenMP REQUIRED)
    belfry_add_executable(main GPU cpu main.hip answer.c)
    target_compile_definitions(main PRIVATE ANSWER=42)
    target_compile_features(main PRIVATE cxx_std_20)
    target_link_libraries(main PRIVATE OpenMP::OpenMP_CXX))",
                {"-DBELFRY_GPU=hip"});
  CHECK(project.user.run({"out/main"}).status == 42);
}

TEST_CASE("a wrong version or call is refused when configuring, with the remedy") {
  const Project project;
  const auto refuses = [&](const std::string& line, std::string_view remedy,
                           const std::string& languages = "CXX") {
    const Outcome outcome = project.configure(languages, "find_package(belfry REQUIRED)\n" + line);
    CHECK(outcome.status != 0);
    std::string words = outcome.output;  // CMake breaks lines where it likes.
    std::erase_if(words, [](char c) { return c == ' ' || c == '\n'; });
    std::string wanted(remedy);
    std::erase(wanted, ' ');
    CHECK_MESSAGE(has(words, wanted), outcome.output);
  };
  refuses("find_package(belfry 99 REQUIRED)", "version: " VERSION);
  refuses("belfry_add_executable(a GPU metal a.hip)", "cpu, hip or cuda");
  refuses("belfry_add_executable(a GPU cuda CHECK a.hip)", "drop GPU cuda");
  refuses("belfry_add_executable(a)", "list its source files");
  refuses("belfry_add_executable(a a.hip)", "add CXX", "NONE");
  refuses("belfry_add_test(NAME a COMMAND a)", "PES count");
  refuses("belfry_add_test(NAME a PES 0 COMMAND a)", "PES count");
}

TEST_CASE("the same project builds for a real GPU" * doctest::test_suite("gpu")) {
  const Project project;
  project.user.copy("docs/examples/ring.hip", "ring.hip");
  project.build("CXX", "belfry_add_executable(ring ring.hip)",
                {"-DBELFRY_GPU=" TESTED_GPU, "-DBELFRY_GPU_ARCHITECTURES=" TESTED_ARCHITECTURES,
                 "-DCMAKE_CXX_FLAGS=-O1"});
  const std::string sections = project.user.must_run({"readelf", "--sections", "out/ring"});
  CHECK(has(sections, std::string_view(TESTED_GPU) == "hip" ? ".hip_fatbin" : ".nv_fatbin"));
}

TEST_CASE("CMake's own HIP language builds a kernel with belfry::belfry" *
          doctest::test_suite("gpu") * doctest::skip(std::string_view(TESTED_GPU) != "hip")) {
  const Project project;
  project.user.write("main.hip", R"(#include <belfry/belfry.hpp>
    __global__ void kernel(belfry::Context context, int* pe) { *pe = context.my_pe(); }
    int main() { belfry::Runtime runtime; })");
  // ROCm has this file where CMake 3.25 looks for it, but the distribution does not.
  std::filesystem::create_directories(project.user.path("rocm/lib/cmake/hip-lang"));
  project.user.write("rocm/lib/cmake/hip-lang/hip-lang-config.cmake", R"(
    if(NOT TARGET hip-lang::device)
      add_library(hip-lang::device INTERFACE IMPORTED)
      target_link_libraries(hip-lang::device INTERFACE amdhip64)
    endif()
    set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device))");
  // CMake cannot identify the compiler if a flag has a space, so the libraries are named later.
  project.build("HIP", R"(
    set(CMAKE_HIP_FLAGS "-O1 --rocm-path=/usr '--rocm-device-lib-path=${CMAKE_PREFIX_PATH}/lib/belfry/amdgcn'")
    add_executable(main main.hip)
    target_link_libraries(main PRIVATE belfry::belfry))",
                {"-DCMAKE_HIP_COMPILER=clang++-19", "-DCMAKE_HIP_ARCHITECTURES=gfx90a",
                 "-DCMAKE_HIP_COMPILER_ROCM_ROOT=" + project.user.path("rocm"),
                 "-DCMAKE_HIP_FLAGS=--rocm-path=/usr -nogpulib"});
  CHECK(has(project.user.must_run({"readelf", "--sections", "out/main"}), ".hip_fatbin"));
}

}  // namespace
}  // namespace belfry::test::cmake_test
