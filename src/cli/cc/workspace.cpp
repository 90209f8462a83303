#include "src/cli/cc/workspace.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <belfry/hal/error.hpp>

#include "src/cli/cc/files.hpp"
#include "src/cli/cc/response_files.hpp"

namespace belfry::cli::driver {
namespace {

namespace fs = std::filesystem;

bool is_executable(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

/// For display only: `word` as a shell would need it.
std::string shell_quoted(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\"'\\$`&|;<>()*?[]{}#~!") == std::string::npos) {
    return word;
  }
  std::string result = "'";
  for (const char c : word) result += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return result + "'";
}

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> result;
  for (std::string& word : words) result.push_back(word.data());
  result.push_back(nullptr);
  return result;
}

/// Returns 0 or an errno value.
int spawn(pid_t& child, Words command, const sigset_t& mask, const fs::path& temporary) {
  // The compilers' own temporary files go with ours; nvcc leaves its behind when interrupted.
  Words environment = {"TMPDIR=" + temporary.string()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("TMPDIR=")) environment.emplace_back(*entry);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&child, command.front().c_str(), nullptr, &attributes,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

fs::path Tool::locate() const {
  if (program.find('/') != std::string::npos) {
    if (is_executable(program)) return program;
  } else {
    const char* variable = std::getenv("PATH");
    for (std::string_view rest = variable != nullptr ? variable : "/usr/bin:/bin"; !rest.empty();) {
      const std::string_view directory = rest.substr(0, rest.find(':'));
      if (is_executable(fs::path(directory) / program)) return fs::path(directory) / program;
      rest.remove_prefix(std::min(directory.size() + 1, rest.size()));
    }
  }
  throw Error(fmt::format("cannot find the compiler '{}'; {}", program, remedy));
}

Workspace::Workspace(bool verbose) : verbose_(verbose) {
  sigemptyset(&held_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&held_, number);
  }
  std::signal(SIGCHLD, SIG_DFL);  // If the parent ignored it, no child could be waited for.
  sigaddset(&held_, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &held_, &original_mask_);

  const char* variable = std::getenv("TMPDIR");
  const std::string parent = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  std::string name = parent + "/belfry-cc-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    const int error = errno;
    pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
    throw Error(fmt::format("cannot make a directory in {}: {}; set TMPDIR to a writable one",
                            parent, std::strerror(error)));
  }
  directory_ = name;
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(directory_, ignored);
  // Dying of the signal, not just exiting, is what makes a calling shell or make stop too.
  if (interruption_) std::raise(*interruption_);
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

std::string Workspace::new_path(const std::string& suffix) {
  return directory_ / fmt::format("{}{}", ++paths_given_, suffix);
}

void Workspace::run(const Tool& tool, const Words& arguments, const Words& launcher) {
  Words command = launcher;
  command.push_back(tool.locate());
  const std::size_t head = command.size();
  append(command, arguments);
  if (verbose_) {
    std::string line;
    for (const std::string& word : command) line += " " + shell_quoted(word);
    fmt::print(stderr, "belfry cc:{}\n", line);
  }

  pid_t child = 0;
  int error = spawn(child, command, original_mask_, directory_);
  if (error == E2BIG) {
    const std::string path = new_path(".rsp");
    write_file(path, response_file_text(arguments));
    command.resize(head);
    command.push_back("@" + path);
    error = spawn(child, command, original_mask_, directory_);
  }
  if (error != 0) {
    throw Error(fmt::format("cannot run {}: {}", command.front(), std::strerror(error)));
  }

  const int status = wait_for(child);
  if (interruption_) throw StepFailed{128 + *interruption_};
  if (WIFSIGNALED(status)) {
    throw Error(fmt::format("{} was ended by signal {} ({})", tool.program, WTERMSIG(status),
                            strsignal(WTERMSIG(status))));
  }
  if (WEXITSTATUS(status) != 0) throw StepFailed{WEXITSTATUS(status)};
}

int Workspace::wait_for(pid_t child) {
  int status = 0;
  do {
    const int number = sigwaitinfo(&held_, nullptr);
    if (number > 0 && number != SIGCHLD) {
      interruption_ = number;
      kill(child, number);
    }
  } while (waitpid(child, &status, WNOHANG) == 0);
  return status;
}

}  // namespace belfry::cli::driver
