// HIP for AMD GPUs: a ROCm installation, or the distribution's clang and HIP.
#include <fmt/format.h>

#include <cstdlib>

#include <belfry/hal/base/error.hpp>

#include "hal/base/process.hpp"
#include "src/cli/cc/installation.hpp"
#include "src/cli/cc/rocm.hpp"
#include "src/cli/cc/toolchain.hpp"

namespace belfry::cli::driver {
namespace {

namespace fs = std::filesystem;

class HipToolchain final : public Toolchain {
 public:
  using Toolchain::Toolchain;

  Tool compiler() const override {
    return cxx_or(
        {default_hip_compiler(found_),
         "install clang-19, lld-19 and clang-tools-19, or set ROCM_PATH to ROCm's folder"});
  }

  void compile(const Job& job) override {
    if (job.source.language == Language::preprocessed) {
      throw Error(
          fmt::format("{} is preprocessed, but --gpu hip needs the source", job.source.path));
    }
    // Belfry's folders come before ROCm's, which may have rocSHMEM's headers.
    Words words = preprocessor_flags(job, "");
    append(words, location_flags());
    // Older hipcc asks for C++11. The user's own standard comes later, and wins.
    if (compiler().program.ends_with("hipcc")) words.emplace_back("-std=gnu++17");
    append(words, architecture_flags());
    append(words, spill_flags());
    words.emplace_back("-DBELFRY_SAFE_SPILLS");
    append(words, cxx_flags());
    append(words, request().words(Flag::Use::gpu_compiler));
    std::erase(words, "--hip-link");
    words.emplace_back("-DBELFRY_GPU_HIP");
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
      append(runtime, spill_flags());
    }
    if (const auto chosen = rocm()) {
      const std::string directory = chosen->root / "lib";
      append(runtime, {"-L" + directory, "-Xlinker", "-rpath", "-Xlinker", directory});
    }
    append(runtime, {"-Qunused-arguments", "-lamdhip64"});
    workspace().run(compiler(), link_arguments(inputs, runtime));
  }

 private:
  /// The ROCm that the compiler is part of, or else the one that was found.
  std::optional<Rocm> rocm() const {
    if (auto around = rocm_around(compiler().locate())) return around;
    if (found_ && !found_->missing().empty()) {
      throw Error(fmt::format("the ROCm in {} lacks {}; install that, or mend ROCM_PATH",
                              found_->root.string(), fmt::join(found_->missing(), " and ")));
    }
    return found_;
  }

  /// A compiler may otherwise take the headers of another ROCm than the one that is linked. The
  /// distribution's hipcc knows where its HIP is, but its clang has to be told.
  Words location_flags() const {
    if (request().has_flag_starting("--rocm-")) return {};
    if (const auto chosen = rocm()) {
      // By itself clang would search /usr/include first, where the distribution's HIP may be.
      return {"--rocm-path=" + chosen->root.string(), "-isystem", chosen->root / "include"};
    }
    if (compiler().program.ends_with("hipcc")) return {};
    if (const std::string remedy = installation().hip_remedy(); !remedy.empty()) {
      throw Error(fmt::format(
          "AMD's HIP libraries are missing; {}, or set ROCM_PATH to ROCm's folder", remedy));
    }
    // The warning is that those libraries were made by an older LLVM.
    return {"--rocm-path=/usr", "--rocm-device-lib-path=" + installation().hip_device_libraries,
            "-Wno-linker-warnings"};
  }

  /// From version 17, clang spills scalar registers to a vector register that it also uses for each
  /// lane's values, and reloading it overwrites those of inactive lanes. Belfry's own code spills
  /// enough for that. The mend, in clang 20, came with the option -wwm-regalloc.
  Words spill_flags() const {
    const std::string program = compiler().locate();
    const long version =
        std::strtol(hal::output_of({program, "-dumpversion"}).c_str(), nullptr, 10);
    if (version < 17 || version > 19) return {};
    const std::string options = hal::output_of(
        {program, "-fsyntax-only", "-x", "c++", "/dev/null", "-mllvm", "-help-hidden"});
    if (options.find("-wwm-regalloc") != std::string::npos) return {};
    return {"-mllvm", "-amdgpu-spill-sgpr-to-vgpr=0"};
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

  std::optional<Rocm> found_ = find_rocm();
};

}  // namespace

std::unique_ptr<Toolchain> make_hip_toolchain(const Request& request, Workspace& workspace) {
  return std::make_unique<HipToolchain>(request, workspace);
}

}  // namespace belfry::cli::driver
