#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tests/cc/sandbox.hpp"

namespace {

namespace fs = std::filesystem;
using belfry::test::Outcome;
using belfry::test::Sandbox;

constexpr std::array public_folders{"hal/include", "hal/gpu/cpu/include", "sim/include",
                                    "src/include"};

using Headers = std::vector<std::string>;

/// Runs the compiler on a unit that includes `headers` and nothing else.
Outcome compile(const Headers& headers, const char* action, const std::string& unit = "unit.cpp") {
  const Sandbox box;
  std::string text;
  for (const std::string& header : headers) text += "#include \"" + header + "\"\n";
  box.write(unit, text);
  const bool is_c = unit.ends_with(".c");
  Sandbox::Words command{is_c ? C_COMPILER : CXX_COMPILER, is_c ? "-std=c11" : "-std=c++17"};
  for (const char* folder : public_folders) {
    command.push_back("-I" + (fs::path(PROJECT_ROOT) / folder).string());
  }
  // -H lists every header that is read.
  command.insert(command.end(), {"-Wall", "-Wextra", "-Werror", action, "-H", unit});
  return box.run(command);
}

/// What is wrong with a unit that includes only `headers`. Empty if nothing is.
std::string fault_of(const Headers& headers, const std::string& unit = "unit.cpp") {
  const Outcome outcome = compile(headers, "-fsyntax-only", unit);
  if (outcome.status != 0) return outcome.output;
  for (const char* other : {"boost/", "fmt/", "CLI/", "nlohmann/", "infiniband/", "rdma/",
                            "doctest/", "elfutils/", "pmix", "mpi.h"}) {
    if (outcome.says(std::string("/include/") + other)) return std::string("it needs ") + other;
  }
  return "";
}

/// What is wrong with any of `headers` when it is included alone.
///
/// Headers share a unit if each includes the one before it, for then each sees only what it would
/// have included anyway. That takes half as long as a unit for each.
std::string faults_alone(const Headers& headers) {
  struct Surveyed {
    std::string header;
    std::string included;
  };
  std::vector<Surveyed> surveyed;
  for (const std::string& header : headers) {
    std::string included = compile({header}, "-M").output;
    // Some of HIP's headers exist only to refuse their feature by name.
    if (included.find("#error \"Belfry's CPU executor does not support") != std::string::npos)
      continue;
    surveyed.push_back({header, std::move(included)});
  }
  std::ranges::sort(surveyed, std::greater{}, [](const auto& one) { return one.included.size(); });

  std::string faults;
  while (!surveyed.empty()) {
    Headers unit;
    std::string included;
    std::erase_if(surveyed, [&](const Surveyed& next) {
      if (!unit.empty() && included.find(". " + next.header + '\n') == std::string::npos)
        return false;
      unit.insert(unit.begin(), next.header);
      included = next.included;
      return true;
    });
    if (const std::string fault = fault_of(unit); !fault.empty())
      faults += unit.back() + ": " + fault + '\n';
  }
  return faults;
}

}  // namespace

TEST_CASE("each public header compiles alone as C++17, with no third-party header") {
  Headers headers;
  for (const char* folder : public_folders) {
    const fs::path root = fs::path(PROJECT_ROOT) / folder;
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
      const fs::path& header = entry.path();
      if (header.extension() != ".h" && header.extension() != ".hpp") continue;
      headers.push_back(header);
      const bool is_cxx = root.parent_path().filename() == "cpu" ||
                          header.filename().string().starts_with("nvshmem");
      if (header.parent_path() == root && header.extension() == ".h" && !is_cxx) {
        const std::string fault = fault_of({header.string()}, "unit.c");
        CHECK_MESSAGE(fault.empty(), header.string(), " as C11: ", fault);
      }
    }
  }
  CHECK(headers.size() > 3);
  const std::string faults = faults_alone(headers);
  CHECK_MESSAGE(faults.empty(), faults);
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
    CHECK_MESSAGE(!faults_alone({box.path("header.hpp").string()}).empty(), text);
  }
  box.write("header.hpp", "int fine();\n");
  CHECK(faults_alone({box.path("header.hpp").string()}).empty());
}

TEST_CASE("a header that compiles only where another header includes it is caught") {
  const Sandbox box;
  box.write("inner.hpp", "#pragma once\nstd::size_t size();\n");
  box.write("outer.hpp", "#include <cstddef>\n#include \"inner.hpp\"\n");
  const std::string outer = box.path("outer.hpp");
  CHECK(faults_alone({outer}).empty());
  CHECK(!faults_alone({outer, box.path("inner.hpp").string()}).empty());
}
