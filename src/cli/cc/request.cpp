// Compiler options are ordered, open-ended and joined to their values in ways that an option
// library cannot describe, so they are only sorted here by the step that needs them.
#include "src/cli/cc/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include <belfry/hal/base/error.hpp>

#include "src/cli/cc/gpu_options.hpp"
#include "src/cli/cc/response_files.hpp"

namespace belfry::cli::driver {
namespace {

using Use = Flag::Use;

struct Rule {
  Use use;
  Shape shape;
  std::vector<std::string_view> names;
};

/// The first rule that matches holds.
const std::vector<Rule>& rules() {
  static const std::vector<Rule> table = {
      {Use::dependencies, Shape::plain, {"-M", "-MM", "-MD", "-MMD", "-MP", "-MG"}},
      {Use::dependencies, Shape::valued, {"-MF", "-MT", "-MQ"}},
      {Use::dependencies, Shape::prefix, {"-Wp,-M"}},
      {Use::preprocess,
       Shape::plain,
       {"-nostdinc", "-nostdinc++", "-undef", "-H", "-P", "-C", "-CC", "-dM", "-dD"}},
      {Use::preprocess, Shape::prefix, {"-Wp,"}},
      {Use::preprocess,
       Shape::valued,
       {"-I", "-D", "-U", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot",
        "-iprefix", "-iwithprefixbefore", "-iwithprefix", "-Xpreprocessor"}},
      {Use::link,
       Shape::plain,
       {"-shared", "-rdynamic", "-pie", "-no-pie", "-s", "-r", "-nostdlib", "-nostartfiles",
        "-nodefaultlibs"}},
      {Use::link, Shape::prefix, {"-Wl,", "-static", "-shared-", "-fuse-ld="}},
      {Use::link, Shape::valued, {"-l", "-L", "-Xlinker", "-T", "-u", "-z", "-e"}},
      {Use::everywhere,
       Shape::valued,
       {"-B", "--param", "--sysroot", "-target", "-Xclang", "-Xassembler", "-mllvm"}},
  };
  return table;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

Gpu parse_gpu(const std::string& name) {
  if (name == "cpu") return Gpu::cpu;
  if (name == "hip") return Gpu::hip;
  if (name == "cuda") return Gpu::cuda;
  throw Error(fmt::format("--gpu is '{}'; it must be cpu, hip or cuda", name));
}

std::optional<Language> language_named(const std::string& name) {
  if (name == "none") return std::nullopt;
  if (name == "c++") return Language::cxx;
  if (name == "hip") return Language::hip;
  if (is_one_of(name, {"cu", "cuda"})) return Language::cuda;
  if (name == "c++-cpp-output") return Language::preprocessed;
  if (is_one_of(name, {"c", "cpp-output", "assembler", "assembler-with-cpp"})) return Language::c;
  throw Error(fmt::format("-x {} is not supported; use c, c++, hip, cu, assembler or none", name));
}

std::optional<Language> language_of_file(const std::string& path) {
  const std::string suffix = std::filesystem::path(path).extension().string();
  if (is_one_of(suffix, {".cpp", ".cc", ".cxx", ".C", ".c++", ".cp", ".CPP"})) return Language::cxx;
  if (suffix == ".hip") return Language::hip;
  if (suffix == ".cu") return Language::cuda;
  if (is_one_of(suffix, {".c", ".i", ".s", ".S", ".sx"})) return Language::c;
  if (suffix == ".ii") return Language::preprocessed;
  if (is_one_of(suffix, {".h", ".hpp", ".hh", ".hxx", ".cuh"})) {
    throw Error(fmt::format("{} is a header; to compile it, put -x c++ or -x c before it", path));
  }
  return std::nullopt;
}

/// nvcc's -Werror takes a value, and gcc's takes none.
bool is_nvcc_warning_list(std::string_view word) {
  return is_one_of(
      word.substr(0, word.find(',')),
      {"all-warnings", "cross-execution-space-call", "default-stream-launch",
       "deprecated-declarations", "ext-lambda-captures-this", "missing-launch-bounds", "reorder"});
}

class Parser {
 public:
  /// Without a platform, options of GPU compilers are only stepped over.
  Parser(Words words, std::optional<Gpu> platform)
      : words_(std::move(words)), platform_(platform) {}

  Request run() {
    for (; next_ < words_.size(); ++next_) {
      const std::string word = words_[next_];  // A copy: reading it may add words.
      if (word == "-" || !word.starts_with('-')) {
        input(word);
      } else if (word == "-Werror" && next_ + 1 < words_.size() &&
                 is_nvcc_warning_list(words_[next_ + 1])) {
        add({Use::gpu_compiler, {"--Werror", next_word()}});
      } else if (!own_switch(word) && !own_option()) {
        add(flag(word));
      }
    }
    if (request_.has_flag("-M") || request_.has_flag("-MM")) stop_at(Stage::preprocess);
    const bool one_output_each = request_.stage != Stage::link && request_.stage != Stage::syntax;
    if (request_.output && one_output_each && request_.sources().size() > 1) {
      throw Error("-o names one file, but -c, -S and -E write one for each source; drop -o");
    }
    return std::move(request_);
  }

 private:
  const std::string& next_word() {
    if (next_ + 1 == words_.size()) throw Error(fmt::format("{} needs a value", words_[next_]));
    return words_[++next_];
  }

  /// The value, if the current word is option `name`, followed by a word or by `joint` and a value.
  std::optional<std::string> value_of(const std::string& name, const char* joint = "=") {
    if (words_[next_] == name) return next_word();
    if (!words_[next_].starts_with(name + joint)) return std::nullopt;
    return words_[next_].substr((name + joint).size());
  }

  void stop_at(Stage stage) { request_.stage = std::min(request_.stage, stage); }

  bool own_switch(const std::string& word) {
    if (is_one_of(word, {"-c", "--compile", "-dw", "--device-w"})) {
      stop_at(Stage::object);
    } else if (word == "-dc" || word == "--device-c") {
      stop_at(Stage::object);
      read_next({"-rdc=true"});
    } else if (word == "-dlink" || word == "--device-link") {
      request_.device_link = true;
    } else if (word == "-S") {
      stop_at(Stage::assembly);
    } else if (word == "-fsyntax-only") {
      stop_at(Stage::syntax);
    } else if (word == "-E") {
      stop_at(Stage::preprocess);
    } else if (word == "-v") {
      request_.verbose = true;
    } else if (word == "--version") {
      request_.version = true;
    } else if (word == "--check") {
      request_.check = true;
    } else if (word == "-static-libbelfry") {
      request_.static_library = true;
    } else if (word == "--help" || word == "-h") {
      request_.help = true;
    } else {
      return false;
    }
    return true;
  }

  bool own_option() {
    std::optional<std::string> value;
    const auto is = [&](const char* name, const char* joint = "=") {
      value = value_of(name, joint);
      return value.has_value();
    };
    if (is("--gpu")) {
      request_.gpu = parse_gpu(*value);
    } else if (is("--offload-arch") || is("-arch") || is("--gpu-architecture") ||
               is("--amdgpu-target")) {
      add_architectures(*value);
    } else if (is("--host-compiler") || is("-ccbin") || is("--compiler-bindir")) {
      request_.host_compiler = value;
    } else if (is("--std") || (words_[next_] == "-std" && is("-std"))) {
      read_next({"-std=" + *value});
    } else if (is("--compiler-launcher")) {
      request_.launcher.push_back(*value);
    } else if (is("-o", "")) {
      request_.output = value;
    } else if (is("-x", "")) {
      language_ = language_named(*value);
      named_language_ = language_ ? *value : "";
    }
    return value.has_value();
  }

  /// hipcc hands its arguments to a shell, so projects such as rocSHMEM get away with joining
  /// several of these options into one argument.
  void add_architectures(std::string_view list) {
    constexpr std::string_view option = "--offload-arch=";
    while (!list.empty()) {
      if (list.starts_with(option)) list.remove_prefix(option.size());
      const std::string_view name = list.substr(0, list.find_first_of(", "));
      std::erase(request_.architectures, name);
      if (!name.empty()) request_.architectures.emplace_back(name);
      list.remove_prefix(std::min(name.size() + 1, list.size()));
    }
  }

  Flag flag(const std::string& word) {
    if (const std::optional<Shape> shape = gpu_option_shape(word)) {
      if (*shape == Shape::valued) return {Use::gpu_compiler, {word, next_word()}};
      return {Use::gpu_compiler, {word}};
    }
    for (const Rule& rule : rules()) {
      for (const std::string_view name : rule.names) {
        if (rule.shape == Shape::plain ? word != name : !word.starts_with(name)) continue;
        if (rule.shape == Shape::valued && word == name) return {rule.use, {word, next_word()}};
        return {rule.use, {word}};
      }
    }
    return {Use::everywhere, {word}};
  }

  void add(Flag flag) {
    if (flag.use != Use::gpu_compiler || !platform_) {
      request_.items.emplace_back(std::move(flag));
      return;
    }
    GpuOption option = translate_gpu_option(flag.words, *platform_);
    if (!option.for_gpu_compiler.empty()) {
      request_.items.emplace_back(Flag{Use::gpu_compiler, std::move(option.for_gpu_compiler)});
    }
    // What `-Xcompiler a` passes on may be the value of what the previous one passed on.
    while (!option.ordinary.empty() && takes_next_word(option.ordinary.back()) &&
           next_ + 2 < words_.size() && words_[next_ + 1] == flag.words.front()) {
      option.ordinary.push_back(words_[next_ += 2]);
    }
    read_next(option.ordinary);
  }

  /// Has `more` read as if it stood after the current word.
  void read_next(const Words& more) {
    words_.insert(words_.begin() + static_cast<std::ptrdiff_t>(next_) + 1, more.begin(),
                  more.end());
  }

  static bool takes_next_word(std::string_view word) {
    return std::ranges::any_of(rules(), [&](const Rule& rule) {
      return rule.shape == Shape::valued && std::ranges::find(rule.names, word) != rule.names.end();
    });
  }

  void input(const std::string& path) {
    request_.has_inputs = true;
    std::optional<Language> language = language_ ? language_ : language_of_file(path);
    // CMake says -x c++ for every file that it gives to the C++ compiler.
    if (language == Language::cxx && path.ends_with(".cu")) language = Language::cuda;
    if (path == "-") {
      if (!language) language = Language::cxx;
    } else if (std::error_code error; !std::filesystem::exists(path, error)) {
      throw Error(fmt::format("{}: {}", path, error ? error.message() : "no such file"));
    }
    if (language) {
      request_.items.emplace_back(Source{path, *language, named_language_});
    } else {
      request_.items.emplace_back(Flag{Use::link, {path}});
    }
  }

  Words words_;
  std::optional<Gpu> platform_;
  std::size_t next_ = 0;
  std::optional<Language> language_;
  std::string named_language_;
  Request request_;
};

}  // namespace

std::vector<Source> Request::sources() const {
  std::vector<Source> result;
  for (const auto& item : items) {
    if (const auto* source = std::get_if<Source>(&item)) result.push_back(*source);
  }
  return result;
}

std::vector<Flag> Request::flags(Use use) const {
  std::vector<Flag> result;
  for (const auto& item : items) {
    const auto* flag = std::get_if<Flag>(&item);
    if (flag != nullptr && flag->use == use) result.push_back(*flag);
  }
  return result;
}

Words Request::words(Use use) const {
  Words result;
  for (const Flag& flag : flags(use)) append(result, flag.words);
  return result;
}

bool Request::has_flag(std::string_view name) const {
  return std::ranges::any_of(items, [&](const auto& item) {
    const auto* flag = std::get_if<Flag>(&item);
    return flag != nullptr && flag->words.front() == name;
  });
}

bool Request::has_flag_starting(std::string_view prefix) const {
  return std::ranges::any_of(items, [&](const auto& item) {
    const auto* flag = std::get_if<Flag>(&item);
    return flag != nullptr && flag->words.front().starts_with(prefix);
  });
}

Request parse_request(const Words& arguments) {
  // The platform may come last, so the options of GPU compilers are translated in a second reading.
  const Words words = expand_response_files(arguments);
  return Parser(words, Parser(words, std::nullopt).run().gpu).run();
}

}  // namespace belfry::cli::driver
