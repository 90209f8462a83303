#include "src/cli/cc/gpu_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <belfry/hal/base/error.hpp>

namespace belfry::cli::driver {
namespace {

enum class Meaning : std::uint8_t {
  /// Tunes one compiler's work, chooses among its GPUs or permits what the others need not do.
  nvcc_only,
  clang_only,
  /// May change what is built or computed, in a way that only clang knows.
  clang_alters,
  /// Belfry links the platform's runtime itself, and takes the place of the SHMEM libraries.
  runtime_library,
  /// Another library of CUDA's, whose calls the executor's headers define.
  cuda_library,
  /// nvcc's choices of arithmetic.
  precision,
  device_debug,
  relocatable,
  fast_math,
  flush_denormals,
  default_stream,
  host_list,
  host_only,
  device_only,
};

struct GpuRule {
  Meaning meaning;
  Shape shape;
  std::vector<std::string_view> names;
};

/// The first rule that matches holds.
const std::vector<GpuRule>& gpu_rules() {
  using enum Meaning;
  static const std::vector<GpuRule> table = {
      {runtime_library,
       Shape::plain,
       {"-lamdhip64", "-lcudart", "-lcudart_static", "-lcudadevrt", "-lnvshmem", "-lnvshmem_host",
        "-lnvshmem_device", "-lrocshmem", "-dlto", "--dlink-time-opt"}},
      {runtime_library, Shape::valued, {"-cudart", "--cudart"}},
      {cuda_library, Shape::plain, {"-lcuda", "-lnvidia-ml", "-lnvToolsExt"}},
      {precision,
       Shape::valued,
       {"-ftz", "--ftz", "-prec-div", "--prec-div", "-prec-sqrt", "--prec-sqrt", "-fmad",
        "--fmad"}},
      {device_debug, Shape::plain, {"-G", "--device-debug", "-lineinfo", "--generate-line-info"}},
      {relocatable, Shape::plain, {"-fgpu-rdc", "-fno-gpu-rdc"}},
      {relocatable, Shape::valued, {"-rdc", "--relocatable-device-code"}},
      {fast_math, Shape::plain, {"-use_fast_math", "--use_fast_math"}},
      {flush_denormals, Shape::plain, {"-fgpu-flush-denormals-to-zero"}},
      {default_stream,
       Shape::valued,
       {"--default-stream", "-default-stream", "-fgpu-default-stream"}},
      {host_list, Shape::valued, {"-Xcompiler", "--compiler-options"}},
      {host_only, Shape::valued, {"-Xarch_host"}},
      {device_only, Shape::valued, {"-Xarch_device"}},
      {nvcc_only,
       Shape::plain,
       {"--expt-relaxed-constexpr", "--extended-lambda", "--expt-extended-lambda",
        "--resource-usage", "-expt-relaxed-constexpr", "-extended-lambda", "-expt-extended-lambda",
        "-res-usage", "-Wno-deprecated-gpu-targets", "-forward-unknown-to-host-compiler",
        "--forward-unknown-to-host-compiler", "-allow-unsupported-compiler",
        "--allow-unsupported-compiler", "-restrict", "--restrict"}},
      {nvcc_only,
       Shape::valued,
       {"-gencode", "--generate-code", "-Xptxas", "-Xcudafe", "-maxrregcount", "--maxrregcount",
        "-diag-suppress", "--diag-suppress", "--ptxas-options", "-Xfatbin", "-Xnvlink", "-code",
        "--gpu-code", "--threads", "--Werror"}},
      {nvcc_only,
       Shape::prefix,
       {"-t0", "-t1", "-t2", "-t3", "-t4", "-t5", "-t6", "-t7", "-t8", "-t9"}},
      {clang_only,
       Shape::plain,
       {"--hip-link", "-munsafe-fp-atomics", "-mcumode", "-mno-cumode", "-mwavefrontsize64",
        "-mno-wavefrontsize64", "-fgpu-approx-transcendentals", "-fgpu-defer-diag",
        "-fgpu-sanitize", "-fhip-new-launch-api", "-fhip-kernel-arg-name",
        "-fhip-fp32-correctly-rounded-divide-sqrt", "--offload-compress", "--offload-new-driver"}},
      {clang_only,
       Shape::prefix,
       {"--rocm-", "--hip-path", "--hip-version", "--hip-device-lib", "--cuda-path",
        "--cuda-gpu-arch", "--gpu-max", "--offload-compression", "--offload-jobs",
        "-fgpu-inline-threshold"}},
      {clang_alters, Shape::prefix, {"--hip-", "--offload-", "--cuda-", "-fgpu-", "-fhip-"}},
  };
  return table;
}

struct Match {
  Meaning meaning;
  std::string_view name;
  /// The word is a valued option's name alone.
  bool wants_value;
};

std::optional<Match> match(std::string_view word) {
  for (const GpuRule& rule : gpu_rules()) {
    for (const std::string_view name : rule.names) {
      if (rule.shape == Shape::plain ? word != name : !word.starts_with(name)) continue;
      return Match{rule.meaning, name, rule.shape == Shape::valued && word == name};
    }
  }
  return std::nullopt;
}

/// Whether a compiler's option may change what code computes, so that it matters which code gets
/// it.
bool alters_results(std::string_view word) {
  const auto starts = [&](std::string_view prefix) { return word.starts_with(prefix); };
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{
          "-Ofast", "-ffast-math", "-funsafe-math", "-ffinite-math", "-fassociative-math",
          "-freciprocal-math", "-fno-signed-zeros", "-fapprox-func", "-fno-honor-", "-ffp-",
          "-fdenormal-fp", "-mdaz-ftz", "-mfpmath", "-funsigned-char", "-fsigned-char"},
      starts);
}

bool is_preprocessors(std::string_view word) {
  return word.starts_with("-D") || word.starts_with("-U") || word.starts_with("-include");
}

/// The members of one of nvcc's lists, which commas or blanks part. A backslash protects either.
Words split_list(std::string_view list) {
  Words words{""};
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] == '\\' && i + 1 < list.size()) {
      words.back() += list[++i];
    } else if (list[i] == ',' || list[i] == ' ') {
      words.emplace_back();
    } else if (list[i] != '"') {
      words.back() += list[i];
    }
  }
  std::erase(words, "");
  return words;
}

class Translation {
 public:
  Translation(const Words& option, const Match& rule, Gpu platform)
      : option_(option), rule_(rule), platform_(platform) {
    value_ = option.size() > 1 ? option.back() : option.front().substr(rule.name.size());
    if (option.size() == 1 && value_.starts_with('=')) value_.erase(0, 1);
  }

  GpuOption run() const {
    switch (rule_.meaning) {
      case Meaning::nvcc_only: return only_on(Gpu::cuda);
      case Meaning::clang_only: return only_on(Gpu::hip);
      case Meaning::clang_alters: return alteration();
      case Meaning::runtime_library: return {};
      case Meaning::cuda_library: return cuda_library();
      case Meaning::precision: return precision();
      case Meaning::device_debug: return device_debug();
      case Meaning::relocatable: return relocatable();
      case Meaning::fast_math: return fast_math();
      case Meaning::flush_denormals: return flush_denormals();
      case Meaning::default_stream: return default_stream();
      case Meaning::host_list: return host_list();
      case Meaning::host_only: return host_only();
      case Meaning::device_only: return device_only();
    }
    return {};
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    const char* platform = platform_ == Gpu::cpu ? "cpu" : platform_ == Gpu::hip ? "hip" : "cuda";
    throw Error(fmt::format("{}{}{} cannot be honoured with --gpu {}: {}", option_.front(),
                            option_.size() > 1 ? " " : "", option_.size() > 1 ? value_ : "",
                            platform, reason));
  }

  GpuOption only_on(Gpu owner) const {
    return platform_ == owner ? GpuOption{option_} : GpuOption{};
  }

  GpuOption alteration() const {
    if (platform_ != Gpu::hip) refuse("only clang's HIP mode has it; drop it for this platform");
    return {option_};
  }

  // The linker's own spelling, since the plain one would be translated again.
  GpuOption cuda_library() const {
    return platform_ == Gpu::cuda ? GpuOption{.ordinary = {"-Wl," + option_.front()}} : GpuOption{};
  }

  GpuOption precision() const {
    if (value_ != "true" && value_ != "false") refuse("give it true or false");
    if (platform_ == Gpu::cuda) return {option_};
    const bool on = value_ == "true";
    if (rule_.name.ends_with("ftz")) return on ? flush_denormals() : GpuOption{};
    if (rule_.name.ends_with("fmad"))
      return on ? GpuOption{} : GpuOption{.ordinary = {"-ffp-contract=off"}};
    if (on) return {};
    if (platform_ == Gpu::cpu) refuse_denormals();
    return {{"-fno-hip-fp32-correctly-rounded-divide-sqrt"}};
  }

  GpuOption device_debug() const {
    if (platform_ == Gpu::cuda) return {option_};
    if (platform_ == Gpu::cpu) return {.ordinary = {"-g"}};
    const bool full = rule_.name == "-G" || rule_.name == "--device-debug";
    return {{"-Xarch_device", full ? "-g" : "-gline-tables-only"}};
  }

  GpuOption relocatable() const {
    const bool clang_spelling = rule_.name.starts_with("-f");
    if (!clang_spelling && value_ != "true" && value_ != "false") refuse("give it true or false");
    const bool wanted = clang_spelling ? rule_.name == "-fgpu-rdc" : value_ == "true";
    if (platform_ != Gpu::cuda) return {{wanted ? "-fgpu-rdc" : "-fno-gpu-rdc"}};
    // A call into another file already fails. A variable of another file would quietly become this
    // file's own, with only this warning.
    return wanted ? GpuOption{{"--diag-error", "20044"}} : GpuOption{};
  }

  GpuOption fast_math() const {
    if (platform_ == Gpu::cuda) return {option_};
    if (platform_ == Gpu::cpu) refuse_denormals();
    return {{"-fgpu-flush-denormals-to-zero", "-fgpu-approx-transcendentals",
             "-fno-hip-fp32-correctly-rounded-divide-sqrt"}};
  }

  GpuOption flush_denormals() const {
    if (platform_ == Gpu::cpu) refuse_denormals();
    return {Words{platform_ == Gpu::hip ? "-fgpu-flush-denormals-to-zero" : "--ftz=true"}};
  }

  [[noreturn]] void refuse_denormals() const {
    refuse("kernels on the CPU keep denormals and full precision; drop it for this platform");
  }

  GpuOption default_stream() const {
    const bool per_thread = value_ == "per-thread";
    if (!per_thread && value_ != "legacy" && value_ != "null") {
      refuse("give it legacy or per-thread");
    }
    if (!per_thread) return {};
    if (platform_ == Gpu::cpu) refuse("drop it, and name hipStreamPerThread in the calls");
    return {platform_ == Gpu::hip ? Words{"-fgpu-default-stream=per-thread"}
                                  : Words{"--default-stream", "per-thread"}};
  }

  // As with nvcc, whose host compiler also preprocesses the kernels, a macro reaches both sides.
  GpuOption host_list() const {
    if (platform_ == Gpu::cuda) return {{"-Xcompiler", value_}};
    GpuOption result;
    for (const std::string& word : split_list(value_)) {
      if (!alters_results(word)) {
        result.ordinary.push_back(word);
      } else if (platform_ == Gpu::hip) {
        append(result.for_gpu_compiler, {"-Xarch_host", word});
      } else {
        refuse_one_side();
      }
    }
    return result;
  }

  GpuOption host_only() const {
    if (platform_ == Gpu::hip) return {{"-Xarch_host", value_}};
    if (is_preprocessors(value_) || (platform_ == Gpu::cpu && alters_results(value_))) {
      refuse_one_side();
    }
    return {.ordinary = {value_}};
  }

  GpuOption device_only() const {
    if (platform_ == Gpu::hip) return {{"-Xarch_device", value_}};
    if (match(value_)) return {.ordinary = {value_}};
    if (platform_ == Gpu::cuda) refuse("nvcc has no such option; use nvcc's own for device code");
    if (is_preprocessors(value_) || alters_results(value_)) refuse_one_side();
    return {.ordinary = {value_}};
  }

  [[noreturn]] void refuse_one_side() const {
    refuse(
        "it would change the results of host code and kernels alike; give it to both, or move the "
        "host code to a file of its own");
  }

  const Words& option_;
  const Match& rule_;
  const Gpu platform_;
  std::string value_;
};

}  // namespace

std::optional<Shape> gpu_option_shape(std::string_view word) {
  const std::optional<Match> found = match(word);
  if (!found) return std::nullopt;
  return found->wants_value ? Shape::valued : Shape::plain;
}

GpuOption translate_gpu_option(const Words& option, Gpu platform) {
  const std::optional<Match> found = match(option.front());
  return found ? Translation(option, *found, platform).run() : GpuOption{option};
}

Words host_compiler_options(const Request& request) {
  Words words;
  for (const Flag& flag : request.flags(Flag::Use::gpu_compiler)) {
    for (std::size_t i = 0; i + 1 < flag.words.size(); i += 2) {
      if (flag.words[i] == "-Xcompiler") append(words, split_list(flag.words[i + 1]));
      if (flag.words[i] == "-Xarch_host") words.push_back(flag.words[i + 1]);
    }
  }
  return words;
}

}  // namespace belfry::cli::driver
