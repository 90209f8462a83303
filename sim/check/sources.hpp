// Turns the addresses that one run reports into source lines and names.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/check/debug_info.hpp"

namespace belfry::sim::check {

/// The same for one call stack in every PE of a run. 0: none.
using SiteId = std::uint32_t;

struct StackFrame {
  std::string file;  ///< Empty if it is not known.
  int line = 0;
  std::string function;

  [[nodiscard]] std::string text() const;
  bool operator==(const StackFrame&) const = default;
};

/// The innermost frame that is the program's own.
struct Location : StackFrame {
  /// The library's function that the line calls, if it does.
  std::string callee;
  /// The program's own frames, inlined ones too, from this one outwards. A recursion has each of
  /// its lines once.
  std::vector<StackFrame> stack;
};

class Sources {
 public:
  explicit Sources(DebugInfo& debug_info) : debug_info_(&debug_info) {}

  /// `frames` is the payload of a site's event.
  SiteId intern(std::string_view frames);
  /// Throws Error if addr2line cannot be run.
  const Location& locate(SiteId site);
  /// `address` is as in the file.
  std::optional<Variable> variable_at(const std::string& executable, std::uint64_t address);
  /// The executables and libraries that any site has a frame in.
  [[nodiscard]] std::set<std::string> modules() const;

 private:
  DebugInfo* debug_info_;
  std::map<std::string, SiteId, std::less<>> ids_;
  std::vector<std::string_view> frames_{{}};
  std::map<SiteId, Location> locations_;
  std::map<std::string, const DebugInfo::Variables*> variables_;
};

}  // namespace belfry::sim::check
