// HIP for the CPU executor: preprocess, rewrite, compile.
#include <fmt/core.h>

#include <belfry/hal/base/error.hpp>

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
  return {"-Wno-gnu-line-marker", "-Wno-parentheses-equality",     "-Wno-tautological-compare",
          "-Wno-self-assign",     "-Wno-constant-logical-operand", "-Wno-unused-value",
          "-Qunused-arguments"};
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
  void preprocess(const Job& job) {
    Words words = cxx_flags();
    append(words, {"-DBELFRY_GPU_CPU", "-DBELFRY_CC_REWRITE"});
    append(words, preprocessor_flags(job, installation().cpu_include_directory));
    append(words, job.stage_flags());
    append(words, {"-x", "c++", job.source.path});
    workspace().run(compiler(), words);
  }

  Rewritten rewrite_file(const std::string& path) const {
    Words own = installation().include_directories;
    own.push_back(installation().cpu_include_directory);
    const std::string text = read_file(path);
    try {
      return rewrite(text, path, own, request().has_flag("-fgpu-rdc"));
    } catch (const Error& error) {
      // Unprefixed, as editors expect a compiler's diagnostic.
      fmt::print(stderr, "{}\n", error.what());
      throw StepFailed{1};
    }
  }
};

}  // namespace

std::unique_ptr<Toolchain> make_cpu_toolchain(const Request& request, Workspace& workspace) {
  return std::make_unique<CpuToolchain>(request, workspace);
}

}  // namespace belfry::cli::driver
