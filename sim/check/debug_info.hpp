// What binutils say about a program's files. All the seeds of a search share the answers.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "hal/base/symbols.hpp"

namespace belfry::sim::check {

struct Variable {
  std::string name;
  std::uint64_t address;
  std::uint64_t bytes;
};

/// Which files of a program's debug information are Belfry's. Neither kind is known by where it was
/// when it was compiled, since Belfry may have moved and objects may come from a shared cache.
struct OwnFiles {
  /// The fixed name that the library's objects give to the source tree.
  std::string source_name;
  /// A file is a public header if its path ends as that of a file in one of these does, and it
  /// either has the same text or is no longer there.
  std::vector<std::string> header_folders;

  [[nodiscard]] bool contains(const std::string& file) const;
};

/// Any thread may call it. What it gives never changes, and lasts as long as it does. Throws Error
/// if binutils cannot be run.
class DebugInfo {
 public:
  struct Frame : hal::SourceFrame {
    /// It has a line, which is neither Belfry's nor the system's.
    bool is_the_programs = false;
  };
  /// By their addresses in the file.
  using Variables = std::map<std::uint64_t, Variable>;

  explicit DebugInfo(OwnFiles own) : own_(std::move(own)) {}

  /// The function that holds the code, and then those that it was inlined into.
  const std::vector<Frame>& frames_at(const hal::CodePlace& place);
  const Variables& variables_of(const std::string& executable);

 private:
  bool is_the_programs(const std::string& file);

  OwnFiles own_;
  std::mutex mutex_;
  std::map<std::string, hal::SourceLines> modules_;
  std::map<hal::CodePlace, std::vector<Frame>> frames_;
  std::map<std::string, bool> files_;
  std::map<std::string, Variables> variables_;
};

}  // namespace belfry::sim::check
