#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace belfry::test {

struct Outcome {
  /// The exit status, or minus the signal that ended the process.
  int status;
  /// Standard output and standard error together.
  std::string output;

  bool says(std::string_view text) const { return output.find(text) != std::string::npos; }
};

/// A folder, with a space in its name, in which a test writes files and runs commands.
class Sandbox {
 public:
  using Words = std::vector<std::string>;

  Sandbox();
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  std::filesystem::path path(const std::string& name) const { return root_ / name; }
  /// The TMPDIR of the commands.
  std::filesystem::path temporary() const { return root_ / "tmp"; }
  void write(const std::string& name, std::string_view text) const;
  std::string read(const std::string& name) const;

  /// `variables` are NAME=VALUE, added to the environment.
  pid_t start(const Words& command, const Words& variables = {}) const;
  Outcome finish(pid_t process) const;
  Outcome run(const Words& command, const Words& variables = {}) const;
  /// Fails the test, showing the output, unless the command succeeds. Gives the output.
  std::string must_run(const Words& command) const;

  /// The command `belfry cc arguments...`.
  static Words cc(Words arguments);

 private:
  std::filesystem::path root_;
};

}  // namespace belfry::test
