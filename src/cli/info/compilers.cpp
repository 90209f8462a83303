#include <fmt/format.h>

#include "hal/base/process.hpp"
#include "src/cli/cc/installation.hpp"
#include "src/cli/cc/rocm.hpp"
#include "src/cli/info/inventory.hpp"
#include "src/settings/table.hpp"

namespace belfry::cli {
namespace {

namespace fs = std::filesystem;

std::string found_or(const std::string& program, std::string_view remedy) {
  return hal::find_program(program).value_or(fmt::format("{} is missing; {}", program, remedy));
}

std::string describe_rocm(const driver::Rocm& rocm) {
  const std::string version = rocm.version();
  const std::string name =
      fmt::format("ROCm {}{}in {}", version, version.empty() ? "" : " ", rocm.root.string());
  std::vector<std::string> missing = rocm.missing();
  const std::optional<std::string> compiler = hal::find_program(driver::default_hip_compiler(rocm));
  if (!compiler) missing.emplace_back("a compiler (rocm-llvm)");
  if (missing.empty()) return fmt::format("{}, with {}", *compiler, name);
  return fmt::format("not ready; {} lacks {}", name, fmt::join(missing, " and "));
}

std::string describe_hip() {
  if (const auto rocm = driver::find_rocm()) return describe_rocm(*rocm);
  if (driver::default_hip_compiler(std::nullopt) == "hipcc") {
    return found_or("hipcc", "install it") + ", with the distribution's HIP";
  }
  const std::optional<std::string> clang = hal::find_program("clang++-19");
  const auto beside_clang = [&](const char* tool) {
    return clang && fs::exists(fs::canonical(*clang).parent_path() / tool);
  };
  std::string packages;
  if (!clang) packages += " clang-19";
  if (!beside_clang("lld")) packages += " lld-19";
  if (!beside_clang("clang-offload-bundler")) packages += " clang-tools-19";
  std::string remedies = packages.empty() ? "" : "install" + packages + "; ";
  if (const std::string more = driver::installation().hip_remedy(); !more.empty()) {
    remedies += more + "; ";
  }
  if (remedies.empty()) return *clang + ", with the distribution's HIP";
  return fmt::format("not ready; {}or set ROCM_PATH to ROCm's folder", remedies);
}

}  // namespace

Lines describe_compilers() {
  Lines lines{
      "cpu   " + found_or(driver::installation().cxx_compiler, "install g++"),
      "hip   " + describe_hip(),
      "cuda  " + found_or("nvcc", "install the CUDA toolkit and put its bin folder on PATH"),
  };
  for (const auto& [variable, replaced] :
       {std::pair{"BELFRY_CXX", "these"}, std::pair{"BELFRY_CC", "the C compiler"}}) {
    const std::string program(variable_value(variable));
    if (program.empty()) continue;
    lines.push_back(fmt::format("{} replaces {}: {}", variable, replaced,
                                found_or(program, "name one program, without arguments")));
  }
  return lines;
}

}  // namespace belfry::cli
