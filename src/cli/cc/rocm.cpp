#include "src/cli/cc/rocm.hpp"

#include <cstdlib>
#include <fstream>

#include "hal/base/process.hpp"

namespace belfry::cli::driver {
namespace {

namespace fs = std::filesystem;

constexpr const char* hip_library = "lib/libamdhip64.so";

bool is_distribution(const fs::path& root) {
  std::error_code absent;
  return fs::equivalent(root, "/usr", absent);
}

bool is_there(const fs::path& file) {
  std::error_code unreadable;
  return fs::exists(file, unreadable);
}

}  // namespace

std::optional<std::string> Rocm::compiler() const {
  for (const char* name : {"bin/amdclang++", "llvm/bin/clang++", "bin/hipcc"}) {
    if (auto found = hal::find_program(root / name)) return found;
  }
  return std::nullopt;
}

std::string Rocm::version() const {
  std::string text;
  std::getline(std::ifstream(root / ".info/version"), text);
  return text.substr(0, text.find('-'));  // A build number follows.
}

std::vector<std::string> Rocm::missing() const {
  std::vector<std::string> parts;
  if (!is_there(root / "include/hip/hip_runtime.h")) parts.emplace_back("HIP's headers (hip-dev)");
  if (!is_there(root / hip_library)) parts.emplace_back("HIP's runtime (hip-runtime-amd)");
  return parts;
}

std::optional<Rocm> rocm_around(const fs::path& compiler) {
  for (fs::path folder = fs::canonical(compiler).parent_path(); folder != folder.root_path();
       folder = folder.parent_path()) {
    if (is_there(folder / hip_library)) return Rocm{folder};
  }
  return std::nullopt;
}

std::optional<Rocm> find_rocm() {
  if (const char* named = std::getenv("ROCM_PATH"); named != nullptr && *named != '\0') {
    if (is_distribution(named)) return std::nullopt;
    return Rocm{fs::absolute(named)};
  }
  for (const char* name : {"amdclang++", "hipcc"}) {
    const std::optional<std::string> program = hal::find_program(name);
    if (auto found = program ? rocm_around(*program) : std::nullopt) return found;
  }
  if (Rocm usual{"/opt/rocm"}; usual.missing().empty()) return usual;
  return std::nullopt;
}

std::string default_hip_compiler(const std::optional<Rocm>& rocm) {
  if (const auto own = rocm ? rocm->compiler() : std::nullopt) return *own;
  constexpr const char* clang = "clang++-19";
  return !hal::find_program(clang) && hal::find_program("hipcc") ? "hipcc" : clang;
}

}  // namespace belfry::cli::driver
