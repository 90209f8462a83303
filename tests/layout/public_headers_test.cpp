#include <doctest/doctest.h>

#include <array>
#include <filesystem>
#include <string>

#include "tests/cc/sandbox.hpp"

namespace {

namespace fs = std::filesystem;
using belfry::test::Outcome;
using belfry::test::Sandbox;

constexpr std::array public_folders{"hal/include", "hal/gpu/cpu/include", "sim/include",
                                    "src/include"};

/// What is wrong with `header` when it is all that `unit` includes. Empty if nothing is.
std::string fault_of(const fs::path& header, const std::string& unit = "unit.cpp") {
  const Sandbox box;
  box.write(unit, "#include \"" + header.string() + "\"\n");
  const bool is_c = unit.ends_with(".c");
  Sandbox::Words command{is_c ? C_COMPILER : CXX_COMPILER, is_c ? "-std=c11" : "-std=c++17"};
  for (const char* folder : public_folders) {
    command.push_back("-I" + (fs::path(PROJECT_ROOT) / folder).string());
  }
  // -H lists every header that is read.
  command.insert(command.end(), {"-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-H", unit});
  const Outcome outcome = box.run(command);
  if (outcome.status != 0) return outcome.output;
  for (const char* other : {"boost/", "fmt/", "CLI/", "nlohmann/", "infiniband/", "rdma/",
                            "doctest/", "elfutils/", "pmix", "mpi.h"}) {
    if (outcome.says(std::string("/include/") + other)) return std::string("it needs ") + other;
  }
  return "";
}

}  // namespace

TEST_CASE("each public header compiles alone as C++17, with no third-party header") {
  int headers = 0;
  for (const char* folder : public_folders) {
    const fs::path root = fs::path(PROJECT_ROOT) / folder;
    if (!fs::exists(root)) continue;
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
      const fs::path& header = entry.path();
      if (header.extension() != ".h" && header.extension() != ".hpp") continue;
      ++headers;
      const std::string fault = fault_of(header);
      // Some of HIP's headers exist only to refuse their feature by name.
      if (fault.find("#error \"Belfry's CPU executor does not support") != std::string::npos)
        continue;
      CHECK_MESSAGE(fault.empty(), header.string(), ": ", fault);
      const bool is_cxx = root.parent_path().filename() == "cpu" ||
                          header.filename().string().starts_with("nvshmem");
      if (header.parent_path() == root && header.extension() == ".h" && !is_cxx) {
        const std::string c_fault = fault_of(header, "unit.c");
        CHECK_MESSAGE(c_fault.empty(), header.string(), " as C11: ", c_fault);
      }
    }
  }
  CHECK(headers > 3);
}

TEST_CASE("only platform.hpp asks for nvcc, whose macros CUDA source sees on the CPU too") {
  const Sandbox box;
  const std::string root = PROJECT_ROOT;
  CHECK(box.must_run({"grep", "-rl", "__CUDACC__", root + "/hal/include", root + "/hal/gpu/cpu",
                      root + "/sim/include", root + "/src/include"}) ==
        root + "/hal/include/belfry/hal/base/platform.hpp\n");
}

TEST_CASE("a header that needs C++20, another header or another library is caught") {
  const Sandbox box;
  for (const std::string text : {"template <class T> concept Any = true;\n",
                                 "std::string name();\n", "#include <boost/version.hpp>\n"}) {
    box.write("header.hpp", text);
    CHECK_MESSAGE(!fault_of(box.path("header.hpp")).empty(), text);
  }
  box.write("header.hpp", "int fine();\n");
  CHECK(fault_of(box.path("header.hpp")).empty());
}
