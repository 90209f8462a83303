// HIP and CUDA for the CPU executor: preprocess, rewrite, compile.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include <belfry/hal/base/error.hpp>

#include "src/cli/cc/cuda/merge.hpp"
#include "src/cli/cc/cuda/pass.hpp"
#include "src/cli/cc/cuda/survey.hpp"
#include "src/cli/cc/files.hpp"
#include "src/cli/cc/installation.hpp"
#include "src/cli/cc/rewriter.hpp"
#include "src/cli/cc/toolchain.hpp"

namespace belfry::cli::driver {
namespace {

/// Warnings that a compiler holds back when it can see a comment or a macro, as it no longer can.
Words warnings_lost_to_preprocessing(std::string_view text) {
  // g++ spells this pseudo-file with a hyphen.
  const bool clang = text.substr(0, 8192).find("\"<command line>\"") != std::string_view::npos;
  if (!clang) return {"-Wno-implicit-fallthrough"};
  // The last is for a constexpr function that has been given both bodies of CUDA source.
  return {"-Wno-gnu-line-marker", "-Wno-parentheses-equality",     "-Wno-tautological-compare",
          "-Wno-self-assign",     "-Wno-constant-logical-operand", "-Wno-unused-value",
          "-Qunused-arguments",   "-Wno-invalid-constexpr"};
}

Words own_directories() {
  Words own = installation().include_directories;
  own.push_back(installation().cpu_include_directory);
  return own;
}

/// Programs test these to learn that they are CUDA. __NVCC__ is left out: those that test it go on
/// to use nvcc's pragmas and builtins.
Words nvcc_macros() {
  return {"-DBELFRY_CUDA_SOURCE", "-D__CUDACC__", "-D__CUDACC_VER_MAJOR__=13",
          "-D__CUDACC_VER_MINOR__=0"};
}

/// The value of __CUDA_ARCH__: for the last of NVIDIA's GPUs that is named, or else for sm_90.
int cuda_architecture(const Request& request) {
  int number = 90;
  for (const std::string& name : request.architectures) {
    if (!name.starts_with("sm_") && !name.starts_with("compute_")) continue;
    std::from_chars(name.data() + name.find('_') + 1, name.data() + name.size(), number);
  }
  return 10 * number;
}

/// Gives what `step` gives. Its Error is printed unprefixed, as editors expect a compiler's.
template <class Step>
auto diagnosed(Step step) -> decltype(step()) {
  try {
    return step();
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    throw StepFailed{1};
  }
}

class CpuToolchain final : public Toolchain {
 public:
  using Toolchain::Toolchain;

  Tool compiler() const override { return host_compiler(); }

  void compile(const Job& job) override {
    if (job.stage == Stage::preprocess) {
      preprocess(job);
      return;
    }
    const std::string path = workspace().new_path(".ii");
    const bool ready = job.source.language == Language::preprocessed;
    if (!ready) preprocess({job.source, Stage::preprocess, path, job.dependency_flags});
    const std::string original = job.source.path == "-" ? "/dev/stdin" : job.source.path;
    const Rewritten rewritten = rewrite_file(ready ? original : path);
    write_file(path, rewritten.text);

    Words words = cxx_flags();
    append(words, warnings_lost_to_preprocessing(rewritten.text));
    // A call in every basic block lets the executor pre-empt a spin loop at a repeatable point.
    // Through the procedure linkage table, each would take a second jump to reach the library.
    if (rewritten.has_device_code) append(words, {"-fsanitize-coverage=trace-pc", "-fno-plt"});
    // g++ would add those calls at the link, which is not told to.
    if (rewritten.has_device_code) words.emplace_back("-fno-lto");
    append(words, job.stage_flags());
    words.push_back(path);
    workspace().run(compiler(), words, request().launcher);
  }

  void link(const Words& inputs) override {
    workspace().run(compiler(), link_arguments(inputs, {}));
  }

 private:
  void preprocess(Job job) {
    if (job.source.language == Language::cuda) {
      if (job.source.path == "-") {
        job.source.path = workspace().new_path(".cu");
        write_file(job.source.path, read_file("/dev/stdin"));
      }
      if (is_hip(job.source)) job.source.language = Language::hip;
    }
    if (job.source.language != Language::cuda) {
      run_preprocessor(job, {});
    } else if (std::ranges::any_of(std::array{"-M", "-MM", "-dM", "-P"},
                                   [&](const char* flag) { return request().has_flag(flag); })) {
      run_preprocessor(job, nvcc_macros());  // Without line markers there is nothing to merge.
    } else if (job.output && *job.output != "-") {
      write_file(*job.output, preprocess_cuda(job));
    } else {
      fmt::print("{}", preprocess_cuda(job));
    }
  }

  /// Reads the file without nvcc's macros, so that portable code takes its branches for HIP. No
  /// runtime's header is forced on it, since only those that it asks for say what it is.
  bool is_hip(Source source) {
    source.language = Language::cxx;
    const std::string path = workspace().new_path(".ii");
    Words words = preprocessor_arguments({source, Stage::preprocess, path, {}},
                                         {"-dI", "-w", "-D__HIP_PLATFORM_BELFRY_CPU__"});
    std::erase_if(words, [](const std::string& word) { return word == "-P" || word == "-dM"; });
    return workspace().succeeds(compiler(), words) &&
           cuda::is_hip_source(read_file(path), own_directories());
  }

  std::string preprocess_cuda(Job job) {
    const std::string path = workspace().new_path(".ii");
    job.output = path;
    const auto pass = [&](const Words& macros) {
      run_preprocessor(job, macros);
      return read_file(path);
    };
    Words macros = nvcc_macros();
    append(macros, {fmt::format("-D__host__={}", cuda::host_marker)});
    std::string host = pass(macros);
    const auto names_it = [](const std::string& word) {
      return word.find("__CUDA_ARCH__") != std::string::npos;
    };
    if (!cuda::tests_architecture(host, own_directories()) &&
        std::ranges::none_of(request().words(Flag::Use::preprocess), names_it)) {
      return cuda::without_host_markers(std::move(host));
    }
    job.dependency_flags.clear();
    // The host's pass has given the warnings.
    append(macros, {"-w", fmt::format("-D__CUDA_ARCH__={}", cuda_architecture(request()))});
    const std::string device = pass(macros);
    return diagnosed([&] { return cuda::merge_passes(host, device, own_directories()); });
  }

  void run_preprocessor(const Job& job, const Words& macros) {
    workspace().run(compiler(), preprocessor_arguments(job, macros));
  }

  Words preprocessor_arguments(const Job& job, const Words& macros) const {
    Words words = cxx_flags();
    append(words, {"-DBELFRY_GPU_CPU", "-DBELFRY_CC_REWRITE"});
    append(words, macros);
    append(words, preprocessor_flags(job, installation().cpu_include_directory));
    append(words, job.stage_flags());
    append(words, {"-x", "c++", job.source.path});
    return words;
  }

  Rewritten rewrite_file(const std::string& path) const {
    const std::string text = read_file(path);
    return diagnosed(
        [&] { return rewrite(text, path, own_directories(), request().has_flag("-fgpu-rdc")); });
  }
};

}  // namespace

std::unique_ptr<Toolchain> make_cpu_toolchain(const Request& request, Workspace& workspace) {
  return std::make_unique<CpuToolchain>(request, workspace);
}

}  // namespace belfry::cli::driver
