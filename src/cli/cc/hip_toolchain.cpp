// HIP for AMD GPUs: the distribution's clang and HIP, or a ROCm install named by BELFRY_CXX.
#include <fmt/core.h>

#include <belfry/hal/base/error.hpp>

#include "src/cli/cc/installation.hpp"
#include "src/cli/cc/toolchain.hpp"

namespace belfry::cli::driver {
namespace {

namespace fs = std::filesystem;

class HipToolchain final : public Toolchain {
 public:
  using Toolchain::Toolchain;

  Tool compiler() const override {
    return cxx_or({"clang++-19",
                   "install clang-19, lld-19 and clang-tools-19, or set BELFRY_CXX to ROCm's hipcc "
                   "or amdclang++"});
  }

  void compile(const Job& job) override {
    if (job.source.language == Language::preprocessed) {
      throw Error(
          fmt::format("{} is preprocessed, but --gpu hip needs the source", job.source.path));
    }
    Words words = location_flags();
    append(words, architecture_flags());
    append(words, cxx_flags());
    append(words, request().words(Flag::Use::gpu_compiler));
    std::erase(words, "--hip-link");
    words.emplace_back("-DBELFRY_GPU_HIP");
    append(words, preprocessor_flags(job, ""));
    append(words, job.stage_flags());
    append(words, {"-x", "hip", job.source.path});
    workspace().run(compiler(), words, request().launcher);
  }

  void link(const Words& inputs) override {
    Words runtime = request().words(Flag::Use::gpu_compiler);
    if (request().has_flag("-fgpu-rdc")) {
      runtime.emplace_back("--hip-link");
      append(runtime, location_flags());
      append(runtime, architecture_flags());
    }
    if (const auto root = rocm_root()) {
      const std::string directory = *root / "lib";
      append(runtime, {"-L" + directory, "-Xlinker", "-rpath", "-Xlinker", directory});
    }
    append(runtime, {"-Qunused-arguments", "-lamdhip64"});
    workspace().run(compiler(), link_arguments(inputs, runtime));
  }

 private:
  /// The ROCm install that the compiler is part of.
  std::optional<fs::path> rocm_root() const {
    for (fs::path folder = fs::canonical(compiler().locate()).parent_path();
         folder != folder.root_path(); folder = folder.parent_path()) {
      if (fs::exists(folder / "lib/libamdhip64.so")) return folder;
    }
    return std::nullopt;
  }

  /// ROCm's own compilers and hipcc know where HIP is. The distribution's clang has to be told.
  Words location_flags() const {
    if (rocm_root() || compiler().program.ends_with("hipcc") ||
        request().has_flag_starting("--rocm-")) {
      return {};
    }
    if (const std::string remedy = installation().hip_remedy(); !remedy.empty()) {
      throw Error(fmt::format(
          "AMD's HIP libraries are missing; {}, or set BELFRY_CXX to ROCm's hipcc or amdclang++",
          remedy));
    }
    // The warning is that those libraries were made by an older LLVM.
    return {"--rocm-path=/usr", "--rocm-device-lib-path=" + installation().hip_device_libraries,
            "-Wno-linker-warnings"};
  }

  Words architecture_flags() const {
    Words names = request().architectures;
    if (names.empty()) names = {fs::exists("/dev/kfd") ? "native" : "gfx90a"};
    for (std::string& name : names) {
      if (name.starts_with("sm_") || name.starts_with("compute_")) {
        throw Error(fmt::format("{} is an NVIDIA GPU; use --gpu cuda", name));
      }
      name.insert(0, "--offload-arch=");
    }
    return names;
  }
};

}  // namespace

std::unique_ptr<Toolchain> make_hip_toolchain(const Request& request, Workspace& workspace) {
  return std::make_unique<HipToolchain>(request, workspace);
}

}  // namespace belfry::cli::driver
