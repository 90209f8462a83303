#include "src/cli/cc/toolchain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <belfry/hal/base/error.hpp>

#include "src/cli/cc/checking.hpp"
#include "src/cli/cc/gpu_options.hpp"
#include "src/cli/cc/installation.hpp"
#include "src/cli/cc/rival_headers.hpp"

namespace belfry::cli::driver {
namespace {

Tool overridden(const char* variable, Tool fallback) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return fallback;
  return {value, fmt::format("{} must name one program, without arguments", variable)};
}

// One command may hold both languages, and each compiler refuses the other's standard.
bool is_standard(const std::string& flag) { return flag.starts_with("-std="); }
bool is_cxx(const std::string& standard) { return standard.find("++") != std::string::npos; }

Words library_arguments(const Request& request) {
  const Installation& belfry = installation();
  const bool shared_object = request.has_flag("-shared");
  if (shared_object && request.static_library) {
    throw Error(
        "a shared object with its own copy of Belfry would be a PE of its own; drop "
        "-static-libbelfry");
  }
  Words words;
  if (shared_object) {
    // The library keeps pointers to the object's kernels, so dlclose() must not unload it.
    words = {"-Wl,-z,nodelete"};
  } else if (request.gpu == Gpu::cpu) {
    words = {"-Wl,-u,belfry_divert_libc", belfry.libc_shim};
  }
  if (request.static_library) {
    append(words, belfry.static_libraries);
  } else {
    const std::string folder = std::filesystem::path(belfry.shared_library).parent_path();
    append(words, {belfry.shared_library, "-Xlinker", "-rpath", "-Xlinker", folder});
  }
  return words;
}

}  // namespace

bool is_before_cxx17(const std::string& flag) {
  const auto is_it = [&](const char* year) { return flag.ends_with(year); };
  return is_standard(flag) && is_cxx(flag) &&
         std::ranges::any_of(std::array{"98", "03", "0x", "11", "1y", "14"}, is_it);
}

Words Job::stage_flags() const {
  Words words = {stage == Stage::preprocess ? "-E"
                 : stage == Stage::syntax   ? "-fsyntax-only"
                 : stage == Stage::assembly ? "-S"
                                            : "-c"};
  if (output) append(words, {"-o", *output});
  return words;
}

Tool Toolchain::cxx_or(Tool fallback) { return overridden("BELFRY_CXX", std::move(fallback)); }

Tool Toolchain::host_compiler() const {
  if (request_.host_compiler) return {*request_.host_compiler, "check --host-compiler"};
  Tool built_with = {installation().cxx_compiler,
                     "Belfry was built with it: install it, or name another with --host-compiler"};
  return request_.gpu == Gpu::cpu ? cxx_or(std::move(built_with)) : built_with;
}

Words Toolchain::common_flags() const {
  Words words = installation().sanitizer_flags;
  append(words, request_.words(Flag::Use::everywhere));
  if (request_.verbose) words.emplace_back("-v");  // CMake learns the search paths from it.
  return words;
}

Words Toolchain::cxx_flags() const {
  Words words = common_flags();
  std::erase_if(words, [](const std::string& word) { return is_standard(word) && !is_cxx(word); });
  // CUDA's makefiles often ask for less than Belfry's headers need.
  if (std::ranges::count(request_.sources(), Language::cuda, &Source::language) != 0) {
    std::ranges::replace_if(words, is_before_cxx17, "-std=c++17");
  }
  append(words, instrumentation_flags(host_compiler().program));
  return words;
}

Words Toolchain::preprocessor_flags(const Job& job, const std::string& platform_directory) const {
  Words words;
  if (request_.check) words = checked_preprocessor_flags();
  append(words, {"-include", "belfry/header_guard.h"});
  if (job.source.language == Language::cuda && request_.gpu == Gpu::cpu) {
    append(words, {"-include", "cuda_runtime.h"});
  } else if (job.source.language == Language::cuda || job.source.language == Language::hip) {
    append(words, {"-include", "hip/hip_runtime.h"});
  }

  Words directories = installation().include_directories;
  if (!platform_directory.empty()) directories.push_back(platform_directory);
  // As system headers they are exempt from the user's warnings, unless -I asks for those.
  const std::vector<Flag> flags = request_.flags(Flag::Use::preprocess);
  for (const std::string& directory : directories) {
    if (!is_named_by_user(flags, directory)) append(words, {"-isystem", directory});
  }
  append(words, request_.words(Flag::Use::preprocess));
  // A folder that is named both ways is searched only as a system folder, and so after Belfry's.
  for (const std::string& rival : rival_directories(flags, directories)) {
    append(words, {"-isystem", rival});
  }
  append(words, job.dependency_flags);
  return words;
}

Words Toolchain::link_arguments(const Words& inputs, const Words& runtime) const {
  Words words = common_flags();
  append(words, inputs);
  if (request_.output) append(words, {"-o", *request_.output});
  if (request_.has_flag("-r")) return words;  // A later link adds the libraries.
  if (request_.check) append(words, checked_link_arguments());
  append(words, library_arguments(request_));
  // The executor's pre-emption hook; the wrapper leaves the plain name to libFuzzer.
  append(words, {"-pthread", "-Wl,--wrap=__sanitizer_cov_trace_pc"});
  append(words, runtime);
  return words;
}

Words Toolchain::instrumentation_flags(const std::string& compiler) const {
  if (!request_.check) return {};
  Words words = checked_compile_flags(compiler);
  words.emplace_back("-fno-lto");  // g++ would instrument at the link, which lacks these flags.
  return words;
}

void Toolchain::compile_c(const Job& job) {
  Words words = common_flags();
  append(words, host_compiler_options(request_));
  std::erase_if(words, [](const std::string& word) { return is_standard(word) && is_cxx(word); });
  const Tool tool = overridden(
      "BELFRY_CC",
      {installation().c_compiler, "Belfry was built with it: install it, or set BELFRY_CC"});
  append(words, instrumentation_flags(tool.program));
  append(words, preprocessor_flags(job, ""));
  append(words, job.stage_flags());
  if (!job.source.named_language.empty()) append(words, {"-x", job.source.named_language});
  words.push_back(job.source.path);
  workspace_.run(tool, words, request_.launcher);
}

}  // namespace belfry::cli::driver
