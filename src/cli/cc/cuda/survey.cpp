#include "src/cli/cc/cuda/survey.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "src/cli/cc/files.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver::cuda {
namespace {

/// Whether `name` is `prefix` and then a capital, as in cudaMalloc.
bool is_camel_after(std::string_view name, std::string_view prefix) {
  return name.size() > prefix.size() && name.starts_with(prefix) && name[prefix.size()] >= 'A' &&
         name[prefix.size()] <= 'Z';
}

bool is_name_of_hip(std::string_view name) {
  return is_camel_after(name, "hip") || name.starts_with("HIP_") || name.starts_with("__hip") ||
         name.starts_with("__builtin_amdgcn") || name.starts_with("rocshmem");
}

bool is_name_of_cuda(std::string_view name) {
  return is_camel_after(name, "cuda") || name.starts_with("nvshmem");
}

/// Whether the name at `i` seems to be declared there, as by a shim that puts CUDA's names on HIP.
bool is_declared_at(const Tokens& tokens, Index i) {
  return (tokens.is_name(i - 1) || tokens.is_any(i - 1, "* &")) && !tokens.is(i - 1, "const") &&
         tokens.is_any(i + 1, "( ) [ { = , ;");
}

/// For the `<` or the string at `i`.
bool opens_header_of_hip(const Tokens& tokens, Index i) {
  if (tokens.is(i, "<"))
    return tokens.is_any(i + 1, "hip rocshmem belfry") && tokens.is(i + 2, "/");
  const std::string_view name = tokens[i].text;
  const bool is_forced = name == "\"belfry/header_guard.h\"" || name.ends_with("check_prelude.h\"");
  return !is_forced && (name.starts_with("\"hip/") || name.starts_with("\"rocshmem/") ||
                        name.starts_with("\"belfry/"));
}

}  // namespace

bool is_hip_source(std::string text, const std::vector<std::string>& own_directories) {
  // This makes tokens of the directives, each with the file that it is in.
  for (std::size_t at = 0; (at = text.find("\n#include ", at)) != std::string::npos;) {
    text[++at] = '_';
  }
  const Tokens tokens(text, "");
  const std::vector<bool> own = tokens.files_in(own_directories);
  for (std::size_t file = 0; file < own.size(); ++file) {
    const std::string& path = tokens.files()[file].path;
    if (own[file] && (path.ends_with("/cuda/detail/dialect.h") || path.ends_with("/nvshmem.h")))
      return false;
  }
  bool uses_hip = false;
  std::set<std::string_view> declared;
  for (Index i = 0; i < tokens.size(); ++i) {
    if (!tokens.is_identifier(i) || own[tokens[i].file]) continue;
    const std::string_view name = tokens[i].text;
    if (name == "_include") {
      uses_hip |= opens_header_of_hip(tokens, i + 1);
      const Token& directive = tokens[i];
      while (tokens[i + 1].line == directive.line && tokens[i + 1].file == directive.file) ++i;
    } else if (!is_name_of_cuda(name)) {
      uses_hip |= is_name_of_hip(name);
    } else if (declared.insert(name).second && !is_declared_at(tokens, i)) {
      return false;
    }
  }
  return uses_hip;
}

bool file_tests_architecture(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) &&
         read_file(path).find("__CUDA_ARCH__") != std::string::npos;
}

bool tests_architecture(std::string_view text, const std::vector<std::string>& own_directories) {
  const Tokens tokens(text, "");
  const std::vector<bool> own = tokens.files_in(own_directories);
  for (std::size_t file = 0; file < own.size(); ++file) {
    if (!own[file] && file_tests_architecture(tokens.files()[file].path)) return true;
  }
  return false;
}

}  // namespace belfry::cli::driver::cuda
