#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace belfry::cli::driver {

using Words = std::vector<std::string>;

enum class Gpu : std::uint8_t { cpu, hip, cuda };

/// Where to stop. Of several, the earliest holds.
enum class Stage : std::uint8_t { preprocess, syntax, assembly, object, link };

enum class Language : std::uint8_t {
  /// C or assembly, which the C compiler takes as it is.
  c,
  /// C++, which is HIP once it includes <hip/hip_runtime.h>.
  cxx,
  /// HIP, with <hip/hip_runtime.h> implied.
  hip,
  /// CUDA, with <cuda_runtime.h> implied. On AMD's GPUs it is HIP.
  cuda,
  /// What -E made of any of them.
  preprocessed,
};

struct Source {
  std::string path;
  Language language;
  /// The value of -x, if one was in force.
  std::string named_language;
};

/// How an option is spelt.
enum class Shape : std::uint8_t {
  /// Exactly this word.
  plain,
  /// Any word that starts so.
  prefix,
  /// Takes a value: the rest of the word, or else the next word.
  valued,
};

/// An option, with its value if that is a word of its own.
struct Flag {
  enum class Use : std::uint8_t { preprocess, dependencies, link, gpu_compiler, everywhere };
  Use use;
  Words words;
};

/// A `belfry cc` command line.
struct Request {
  Gpu gpu = Gpu::cpu;
  Stage stage = Stage::link;
  std::optional<std::string> output;
  /// In their order, which matters to the linker. Objects and archives are flags for the link.
  std::vector<std::variant<Source, Flag>> items;
  Words architectures;
  std::optional<std::string> host_compiler;
  Words launcher;
  bool has_inputs = false;
  bool check = false;
  /// nvcc's -dlink: link device code only, for a later link to take.
  bool device_link = false;
  bool static_library = false;
  bool verbose = false;
  bool version = false;
  bool help = false;

  std::vector<Source> sources() const;
  std::vector<Flag> flags(Flag::Use use) const;
  /// The words of all flags for `use`.
  Words words(Flag::Use use) const;
  bool has_flag(std::string_view name) const;
  bool has_flag_starting(std::string_view prefix) const;
};

/// Throws Error for a command line that no compiler could follow. Options that it does not know are
/// left for the compiler to judge, and those of GPU compilers are translated for the platform.
Request parse_request(const Words& arguments);

inline void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

}  // namespace belfry::cli::driver
