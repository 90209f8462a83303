// Turns addresses in a program into source lines and names, through binutils.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace belfry::sim::check {

/// The same for one call stack in every PE and every run. 0: none.
using SiteId = std::uint32_t;

struct Location {
  std::string file;  ///< Empty if it is not known.
  int line = 0;
  std::string function;
  /// The library's function that the line calls, if it does.
  std::string callee;

  [[nodiscard]] std::string text() const;
};

struct Variable {
  std::string name;
  std::uint64_t address;
  std::uint64_t bytes;
};

class Sources {
 public:
  /// Lines under `own_folders` are Belfry's, and are passed over.
  explicit Sources(std::vector<std::string> own_folders) : own_folders_(std::move(own_folders)) {}

  /// `frames` is the payload of a site's event.
  SiteId intern(std::string_view frames);
  /// The innermost line that is the program's own. Throws Error if addr2line cannot be run.
  const Location& locate(SiteId site);
  /// `address` is as in the file.
  std::optional<Variable> variable_at(const std::string& executable, std::uint64_t address);

 private:
  [[nodiscard]] bool is_the_programs(const std::string& file) const;

  std::vector<std::string> own_folders_;
  std::map<std::string, SiteId, std::less<>> ids_;
  std::vector<std::string_view> frames_{{}};
  std::map<SiteId, Location> locations_;
  std::map<std::string, std::map<std::uint64_t, Variable>> variables_;
};

}  // namespace belfry::sim::check
