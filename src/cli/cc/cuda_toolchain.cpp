// HIP for NVIDIA GPUs. nvcc compiles; with no relocatable device code, the host compiler can link.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include <belfry/hal/base/error.hpp>

#include "src/cli/cc/gpu_options.hpp"
#include "src/cli/cc/installation.hpp"
#include "src/cli/cc/toolchain.hpp"

namespace belfry::cli::driver {
namespace {

namespace fs = std::filesystem;

/// The oldest that CUDA 13 knows. Its PTX runs on every later GPU.
constexpr const char* portable_architecture = "sm_75";

bool starts_with_any(const std::string& word, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return word.starts_with(prefix); });
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

/// nvcc splits this value at commas, then gives it to a shell as it is.
void forward_to_host(Words& words, const std::string& flag) {
  append(words, {"-Xcompiler", escaped(escaped(flag, " \t\"'\\$`&|;<>()*?[]{}#~"), "\\,\"")});
}

void translate_common(Words& words, const std::string& flag) {
  if (flag.starts_with("-std=")) {
    const std::string year = flag.substr(flag.find("++") + 2);
    words.push_back("-std=c++" + (year == "2a" ? "20" : year == "1z" ? "17" : year));
  } else if (flag == "-Werror") {
    append(words, {"-Werror", "all-warnings"});
  } else if (flag == "-w" || flag == "-v" ||
             (flag.starts_with("--") && !starts_with_any(flag, {"--param", "--sys", "--cov"}))) {
    words.push_back(flag);
  } else if (!starts_with_any(flag, {"-Wpedantic", "-pedantic"})) {
    // Pedantic warnings would be about the code that nvcc generates.
    forward_to_host(words, flag);
  }
}

/// nvcc puts a path in double quotes for a shell and does no more.
std::string checked_path(const std::string& path) {
  if (path.find_first_of("$`\"\\") != std::string::npos) {
    throw Error(fmt::format("nvcc cannot take a path with $, `, \" or \\ in it; rename {}", path));
  }
  return path;
}

/// nvcc must see these itself: it writes the dependencies, and the host compiler would apply macros
/// a second time, to preprocessed text.
void translate_preprocessor(Words& words, const Words& flags) {
  constexpr std::array<std::string_view, 6> names = {"-D", "-U", "-include", "-MF", "-MT", "-MQ"};
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    const auto* name = std::ranges::find_if(names, [&](auto n) { return flag.starts_with(n); });
    if (name == names.end()) {
      if (flag.starts_with("-M")) {
        words.push_back(flag);
      } else {
        forward_to_host(words, flag);
      }
      continue;
    }
    const std::string value = flag == *name ? flags.at(++i) : flag.substr(name->size());
    if (*name == "-MQ") {
      append(words, {"-MT", escaped(value, " #")});
    } else if (name->starts_with("-M")) {
      append(words, {std::string(*name), value});
    } else {
      // Once for the shell's double quotes, and once for nvcc's own list syntax.
      append(words, {std::string(*name), escaped(escaped(value, "\\$`"), "\\,\"")});
    }
  }
}

class CudaToolchain final : public Toolchain {
 public:
  using Toolchain::Toolchain;

  Tool compiler() const override {
    return cxx_or({"nvcc",
                   "install the CUDA toolkit and put its bin folder on PATH, or set "
                   "BELFRY_CXX to its nvcc"});
  }

  void compile(const Job& job) override {
    if (job.source.language == Language::preprocessed || job.source.path == "-") {
      throw Error("--gpu cuda needs a source file: nvcc reads it once for each processor");
    }
    Words words = {"-ccbin", host_compiler().locate(), "--expt-relaxed-constexpr",
                   "--extended-lambda", "-DBELFRY_GPU_CUDA"};
    // As in HIP, a kernel without launch bounds gets no more registers than 1,024 threads can have.
    append(words, {"-Xptxas", "--maxntid=1024"});
    append(words, architecture_flags());
    for (const std::string& flag : cxx_flags()) translate_common(words, flag);
    append(words, request().words(Flag::Use::gpu_compiler));
    translate_preprocessor(words, preprocessor_flags(job, installation().cuda_include_directory));

    const bool lists_dependencies = request().has_flag("-M") || request().has_flag("-MM");
    if (!lists_dependencies) {
      words.emplace_back(job.stage == Stage::preprocess ? "-E"
                         : job.stage == Stage::assembly ? "-ptx"
                                                        : "-c");
    }
    if (job.stage == Stage::syntax) append(words, {"-o", workspace().new_path(".o")});
    if (job.output) append(words, {"-o", checked_path(*job.output)});
    append(words, {"-x", "cu", checked_path(job.source.path)});
    workspace().run(compiler(), words, request().launcher);
  }

  void link(const Words& inputs) override {
    const fs::path toolkit = fs::canonical(compiler().locate()).parent_path().parent_path();
    Words runtime;
    for (const char* folder : {"lib64", "lib"}) {
      if (fs::exists(toolkit / folder / "libcudart_static.a")) {
        runtime.push_back("-L" + (toolkit / folder).string());
        // The driver's libraries, for a machine that has no driver.
        runtime.push_back("-L" + (toolkit / folder / "stubs").string());
      }
    }
    // nvcc gives these to the host compiler when it links, too: -fopenmp, for one, needs that.
    append(runtime, host_compiler_options(request()));
    append(runtime, {"-lcudart_static", "-ldl", "-lrt"});
    workspace().run(host_compiler(), link_arguments(inputs, runtime));
  }

 private:
  Words architecture_flags() const {
    Words names = request().architectures;
    if (names.empty()) {
      if (request().has_flag_starting("-gencode") ||
          request().has_flag_starting("--generate-code")) {
        return {};
      }
      names = {fs::exists("/dev/nvidiactl") ? "native" : portable_architecture};
    }
    Words words;
    for (const std::string& name : names) {
      if (name.starts_with("gfx"))
        throw Error(fmt::format("{} is an AMD GPU; use --gpu hip", name));
      if (name.starts_with("sm_")) {
        words.push_back(
            fmt::format("-gencode=arch=compute_{0},code=[sm_{0},compute_{0}]", name.substr(3)));
      } else {
        words.push_back("-arch=" + name);
      }
    }
    return words;
  }
};

}  // namespace

std::unique_ptr<Toolchain> make_cuda_toolchain(const Request& request, Workspace& workspace) {
  return std::make_unique<CudaToolchain>(request, workspace);
}

}  // namespace belfry::cli::driver
