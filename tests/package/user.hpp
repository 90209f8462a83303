#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "tests/cc/sandbox.hpp"

namespace belfry::test {

/// Somebody who has no checkout and is not root, in a home folder with a space in its path.
class User {
 public:
  using Words = Sandbox::Words;

  User();

  std::string path(const std::string& name) const { return home_.path(name); }
  void write(const std::string& name, std::string_view text) const;
  /// Copies a file or folder of the source tree.
  void copy(const std::string& source, const std::string& name) const;

  Outcome run(const Words& command, const Words& variables = {}) const;
  /// Fails the test, showing the output, unless the command succeeds. Gives the output.
  std::string must_run(const Words& command, const Words& variables = {}) const;
  /// The same as whoever runs the tests, who can read the build tree.
  std::string must_run_as_builder(const Words& command) const;

  /// Installs the build, moves it, and gives where it is then.
  std::string install() const;

  /// Builds a ten-line project that gets Belfry by `lines`, and runs its tests: a kernel on 4 PEs,
  /// and the checker on a race.
  void check_project(const std::string& lines, const Words& options) const;

 private:
  void give_files() const;

  Sandbox home_;
};

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace belfry::test
