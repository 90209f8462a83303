#include "tests/cc/sandbox.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "hal/base/descriptor.hpp"
#include "hal/base/process.hpp"
#include "src/cli/cc/files.hpp"

namespace belfry::test {

namespace fs = std::filesystem;

Sandbox::Sandbox() {
  std::string name = fs::temp_directory_path() / "belfry test-XXXXXX";
  REQUIRE(mkdtemp(name.data()) != nullptr);
  root_ = name;
  fs::create_directory(temporary());
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

void Sandbox::write(const std::string& name, std::string_view text) const {
  fs::create_directories(path(name).parent_path());
  cli::driver::write_file(path(name), text);
}

std::string Sandbox::read(const std::string& name) const {
  return cli::driver::read_file(path(name));
}

pid_t Sandbox::start(const Words& command, const Words& variables) const {
  // `env` looks the command up in the PATH that `variables` may give.
  Words words = {"env", "LC_ALL=C", "TMPDIR=" + temporary().string()};
  words.insert(words.end(), variables.begin(), variables.end());
  words.insert(words.end(), command.begin(), command.end());
  const hal::Descriptor output(
      hal::checked(open(path(".output").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600),
                   "make a file for the output"));
  return hal::spawn(words, {.streams = {-1, output.get(), output.get()},
                            .input_file = "/dev/null",
                            .directory = root_,
                            .new_session = true});
}

Outcome Sandbox::finish(pid_t process) const {
  int status = 0;
  REQUIRE(waitpid(process, &status, 0) == process);
  return {WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status), read(".output")};
}

Outcome Sandbox::run(const Words& command, const Words& variables) const {
  return finish(start(command, variables));
}

std::string Sandbox::must_run(const Words& command) const {
  const Outcome outcome = run(command);
  REQUIRE_MESSAGE(outcome.status == 0, outcome.output);
  return outcome.output;
}

Sandbox::Words Sandbox::cc(Words arguments) {
  arguments.insert(arguments.begin(), {BELFRY_TOOL, "cc"});
  return arguments;
}

}  // namespace belfry::test
