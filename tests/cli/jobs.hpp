// Shorthand for tests that run the tool.
#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/process.hpp"

namespace belfry::test {

inline std::string read_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

inline Words split(std::string_view text, char separator) {
  Words parts;
  while (!text.empty()) {
    parts.emplace_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(parts.back().size() + 1, text.size()));
  }
  return parts;
}

inline Words sorted_lines(std::string_view text) {
  Words lines = split(text, '\n');
  std::ranges::sort(lines);
  return lines;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The tool with `words`, which are separated by spaces.
inline Words tool(std::string_view words) { return Words{BELFRY_TOOL} + split(words, ' '); }

#ifdef SCRIPTED_PE
/// The scripted PE with `steps`, which are separated by spaces.
inline Words pe(std::string_view steps) { return Words{SCRIPTED_PE} + split(steps, ' '); }
#endif

/// A shell that stays the parent of `command`, which `script` runs as "$@".
inline Words shell(const std::string& script, const Words& command = {}) {
  return Words{"sh", "-c", script, "sh"} + command;
}

inline Words job(int pes, const Words& rest) {
  return tool("run -n " + std::to_string(pes)) + rest;
}

/// Standard error is one line from Belfry that has all of `parts`.
inline void check_failure(const ProcessResult& result, int status, const Words& parts) {
  INFO(result.err);
  CHECK(result.status == status);
  CHECK(result.err.starts_with("belfry: "));
  CHECK(std::ranges::count(result.err, '\n') == 1);
  for (const std::string& part : parts) CHECK_MESSAGE(contains(result.err, part), part);
}

/// Gives standard output.
inline std::string check_success(const ProcessResult& result) {
  CHECK(result.err == "");  // NOLINT(readability-container-size-empty): shows the text
  CHECK(result.status == 0);
  return result.out;
}

class ScratchDirectory {
 public:
  ScratchDirectory() : path_(std::filesystem::temp_directory_path() / "belfry-test-XXXXXX") {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
  }
  ~ScratchDirectory() { std::filesystem::remove_all(path_); }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }

  void write(const std::string& name, const std::string& text, bool executable = false) const {
    namespace fs = std::filesystem;
    const fs::path file = fs::path(path_) / name;
    fs::create_directories(file.parent_path());
    std::ofstream(file) << text;
    if (executable) fs::permissions(file, fs::perms::owner_exec, fs::perm_options::add);
  }

 private:
  std::string path_;
};

}  // namespace belfry::test
