#include "src/cli/cc/cc.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include <belfry/hal/base/error.hpp>

#include "src/cli/cc/checking.hpp"
#include "src/cli/cc/files.hpp"
#include "src/cli/cc/installation.hpp"
#include "src/cli/cc/toolchain.hpp"

namespace belfry::cli {
namespace driver {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view usage =
    R"(Compile and link C, C++, HIP and CUDA programs that use Belfry.
Usage: belfry cc [--gpu cpu|hip|cuda] [OPTIONS] FILES...

  --gpu PLATFORM               where kernels run: cpu (the default), hip or cuda
  --offload-arch=GPU           such as gfx942 or sm_90; may be repeated
  --check                      let `belfry check` see plain loads and stores; link with it too
  -static-libbelfry            put the library in the executable, which then needs no libbelfry.so
  --host-compiler PROGRAM      the C++ compiler for host code, for cpu and cuda
  --compiler-launcher PROGRAM  start each compilation through PROGRAM, such as ccache
  -v                           show the commands

Other options are gcc's: -c, -S, -E, -o, -x, -I, -D, -l, -L, -MD, -shared, @FILE and so on.
.c files are C; .cpp, .cc, .cxx, .C and .hip files are HIP; .cu files are CUDA,
unless they use only HIP.
BELFRY_CC and BELFRY_CXX name other compilers for C and for the rest.
)";

std::unique_ptr<Toolchain> make_toolchain(const Request& request, Workspace& workspace) {
  if (request.gpu == Gpu::hip) return make_hip_toolchain(request, workspace);
  if (request.gpu == Gpu::cuda) return make_cuda_toolchain(request, workspace);
  return make_cpu_toolchain(request, workspace);
}

/// The name that gcc gives, in the current directory, to what it makes from `source`.
std::string named_after(const Source& source, const char* suffix) {
  return fs::path(source.path).stem().string() + suffix;
}

/// The compiler may be writing to a temporary file, and would name the dependencies after that.
Words dependency_flags(const Request& request, const Source& source) {
  Words words = request.words(Flag::Use::dependencies);
  const bool beside_output = request.has_flag("-MD") || request.has_flag("-MMD");
  if (request.stage == Stage::preprocess || !beside_output) return words;
  const std::string target = request.output.value_or(named_after(source, ".o"));
  if (!request.has_flag_starting("-MF")) {
    append(words, {"-MF", fs::path(target).replace_extension(".d")});
  }
  if (!request.has_flag_starting("-MT") && !request.has_flag_starting("-MQ")) {
    append(words, {"-MQ", target});
  }
  return words;
}

/// Whether the compiler leaves other files beside an object, and names them after it.
bool has_side_files(const Request& request) {
  return std::ranges::any_of(std::array{"--coverage", "-coverage", "-ftest-coverage",
                                        "-fprofile-arcs", "-fstack-usage", "-gsplit-dwarf"},
                             [&](const char* flag) { return request.has_flag(flag); });
}

Job plan(const Request& request, const Source& source, Workspace& workspace) {
  Job job = {source, request.stage, request.output, dependency_flags(request, source)};
  if (request.stage == Stage::link) {
    job.stage = Stage::object;
    job.output = workspace.new_path("-" + named_after(source, ".o"));
  } else if (request.stage == Stage::syntax) {
    job.output.reset();
  } else if (request.stage != Stage::preprocess && !job.output) {
    job.output = named_after(source, request.stage == Stage::object ? ".o" : ".s");
  }
  return job;
}

/// The compiler sees only temporary files at some steps, so it cannot notice this itself.
void refuse_to_overwrite_sources(const Request& request) {
  for (const Source& source : request.sources()) {
    std::error_code ignored;
    if (request.output && fs::is_regular_file(source.path, ignored) &&
        fs::equivalent(*request.output, source.path, ignored)) {
      throw Error(fmt::format("-o would overwrite the source {}; name another file", source.path));
    }
  }
}

/// Belfry's own options come last, so they overrule -fno-sanitize=... and the like, but not these.
void require_instrumentation(const Request& request) {
  const auto refuse = [&](std::initializer_list<std::string_view> parts, const char* victim) {
    for (const std::string& word : request.words(Flag::Use::everywhere)) {
      const auto is_in_word = [&](auto part) { return word.find(part) != std::string::npos; };
      if (std::ranges::any_of(parts, is_in_word)) {
        throw Error(fmt::format("{} would defeat {}; drop it", word, victim));
      }
    }
  };
  if (request.gpu != Gpu::cpu) return;
  refuse({"-fsanitize-coverage-allowlist", "-fsanitize-coverage-ignorelist",
          "-fsanitize-coverage-whitelist", "-fsanitize-coverage-blacklist",
          "-fsanitize-coverage=func", "-sanitizer-coverage-", "-fdisable-tree-sancov"},
         "the pre-emption of kernels on the CPU");
  if (!request.check) return;
  refuse({"-fsanitize-ignorelist", "-fsanitize-blacklist", "-fno-sanitize-thread-",
          "-tsan-instrument-", "-fdisable-tree-tsan"},
         "--check");
}

void require_standard(const Request& request) {
  std::string standard;
  for (const std::string& word : request.words(Flag::Use::everywhere)) {
    if (word.starts_with("-std=") && word.find("++") != std::string::npos) standard = word;
  }
  if (is_before_cxx17(standard) &&
      std::ranges::count(request.sources(), Language::hip, &Source::language) != 0) {
    throw Error(fmt::format("{} is too old for HIP's headers; give -std=c++17 or later", standard));
  }
}

/// --version, -dumpmachine, -print-search-dirs and the like.
void answer_query(const Request& request, const Toolchain& toolchain, Workspace& workspace) {
  Words words = request.words(Flag::Use::everywhere);
  if (request.version || request.verbose) {
    fmt::print("belfry cc {}\n", installation().version);
    std::fflush(stdout);
    words = {"--version"};
  } else if (!request.has_flag_starting("-dump") && !request.has_flag_starting("-print-") &&
             !request.has_flag_starting("--print-")) {
    throw Error("no input files; see belfry cc --help");
  }
  workspace.run(toolchain.compiler(), words);
}

/// No platform needs the separate step of nvcc's -dlink, so its object is empty.
void link_device_code(const Request& request, Toolchain& toolchain, Workspace& workspace) {
  if (!request.sources().empty()) throw Error("-dlink takes objects; compile the sources with -dc");
  const std::string empty = workspace.new_path(".c");
  write_file(empty, "typedef int nothing;\n");
  toolchain.compile_c(
      {{empty, Language::c, ""}, Stage::object, request.output.value_or("a_dlink.o"), {}});
}

void build(const Request& request) {
  Workspace workspace(request.verbose);
  const std::unique_ptr<Toolchain> toolchain = make_toolchain(request, workspace);
  const bool links_libraries = request.has_flag_starting("-l") || request.has_flag_starting("-Wl,");
  if (request.version || (!request.has_inputs && !links_libraries)) {
    answer_query(request, *toolchain, workspace);
    return;
  }
  if (request.stage != Stage::link && request.sources().empty()) {
    throw Error("no source files; put -x c++ or -x c before one with an unusual suffix");
  }
  refuse_to_overwrite_sources(request);
  if (request.device_link) {
    link_device_code(request, *toolchain, workspace);
    return;
  }

  Words link_inputs;
  for (const auto& item : request.items) {
    if (const auto* source = std::get_if<Source>(&item)) {
      Job job = plan(request, *source, workspace);
      const std::optional<std::string> object = job.output;
      // As with gcc, `a.c -o p` then leaves p-a.gcno.
      if (request.stage == Stage::link && has_side_files(request))
        job.output = request.output.value_or("a") + '-' + named_after(*source, ".belfry-o");
      if (source->language == Language::c) {
        toolchain->compile_c(job);
      } else {
        toolchain->compile(job);
      }
      if (job.output != object) {
        fs::copy_file(*job.output, *object);
        fs::remove(*job.output);
      }
      if (request.stage == Stage::link) link_inputs.push_back(*object);
    } else if (std::get<Flag>(item).use == Flag::Use::link) {
      append(link_inputs, std::get<Flag>(item).words);
    }
  }
  if (request.stage == Stage::link) toolchain->link(link_inputs);
}

}  // namespace
}  // namespace driver

int cc(const std::vector<std::string>& args) {
  try {
    const driver::Request request = driver::parse_request(args);
    if (request.help) {
      fmt::print("{}", driver::usage);
    } else {
      driver::require_checkable(request);
      driver::require_instrumentation(request);
      driver::require_standard(request);
      driver::build(request);
    }
    return 0;
  } catch (const driver::StepFailed& failure) {
    return failure.status;
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "belfry cc: {}\n", error.what());
    return 1;
  }
}

}  // namespace belfry::cli
