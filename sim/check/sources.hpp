// Turns addresses in a program into source lines and names, through binutils.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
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

class Sources {
 public:
  /// Lines in Belfry's own files are passed over.
  explicit Sources(OwnFiles own) : own_(std::move(own)) {}

  /// `frames` is the payload of a site's event.
  SiteId intern(std::string_view frames);
  /// The innermost line that is the program's own. Throws Error if addr2line cannot be run.
  const Location& locate(SiteId site);
  /// `address` is as in the file.
  std::optional<Variable> variable_at(const std::string& executable, std::uint64_t address);
  /// The executables and libraries that any site has a frame in.
  [[nodiscard]] std::set<std::string> modules() const;

 private:
  [[nodiscard]] bool is_the_programs(const std::string& file) const;

  OwnFiles own_;
  std::map<std::string, SiteId, std::less<>> ids_;
  std::vector<std::string_view> frames_{{}};
  std::map<SiteId, Location> locations_;
  std::map<std::string, std::map<std::uint64_t, Variable>> variables_;
};

}  // namespace belfry::sim::check
