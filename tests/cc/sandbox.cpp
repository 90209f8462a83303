#include "tests/cc/sandbox.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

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
  // A test runner may have been started with SIGINT ignored, which children inherit.
  Words words = {"env", "--default-signal", "LC_ALL=C", "TMPDIR=" + temporary().string()};
  words.insert(words.end(), variables.begin(), variables.end());
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, root_.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, ".output", O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t process = 0;
  const int error = posix_spawnp(&process, "env", &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE(error == 0);
  return process;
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
