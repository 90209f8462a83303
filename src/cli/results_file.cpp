#include "src/cli/results_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include <belfry/hal/base/error.hpp>

namespace belfry::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const std::string& path, const char* noun, int error) {
  throw Error(fmt::format("cannot write the {} '{}': {}", noun, path,
                          std::generic_category().message(error)));
}

std::string draft_for(const std::string& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  return !fs::exists(status) || fs::is_regular_file(status) ? path + ".part" : "";
}

}  // namespace

void ResultsFile::require_writable(const std::string& path, const Format& format) {
  std::error_code ignored;
  const std::string draft = draft_for(path);
  for (const std::string& replaced : {path, draft}) {
    if (!fs::is_regular_file(replaced, ignored) || fs::is_empty(replaced, ignored)) continue;
    if (std::ifstream file(replaced); format.recognizes(file)) continue;
    throw Error(
        fmt::format("will not overwrite '{}', which is not a {}; remove it, or name another file",
                    replaced, format.noun));
  }
  if (fs::is_directory(path, ignored)) fail_to_write(path, format.noun, EISDIR);
  const bool in_place = draft.empty() && fs::exists(path, ignored);
  const fs::path changed = in_place ? fs::path(path) : fs::path(path).parent_path() / ".";
  if (access(changed.c_str(), W_OK) != 0) fail_to_write(path, format.noun, errno);
}

ResultsFile::ResultsFile(std::string path, const Format& format)
    : path_(std::move(path)), format_(format), draft_(draft_for(path_)) {
  require_writable(path_, format_);
  out_.open(draft_.empty() ? path_ : draft_);
  if (!out_) fail_to_write(path_, format_.noun, errno);
}

ResultsFile::~ResultsFile() {
  std::error_code ignored;
  if (!draft_.empty()) fs::remove(draft_, ignored);
}

void ResultsFile::commit() {
  out_.close();
  if (!out_) fail_to_write(path_, format_.noun, errno);
  if (!draft_.empty()) fs::rename(draft_, path_);
}

}  // namespace belfry::cli
