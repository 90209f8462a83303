#include "src/cli/cc/workspace.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <system_error>

#include <belfry/hal/base/error.hpp>

#include "hal/base/process.hpp"
#include "src/cli/cc/files.hpp"
#include "src/cli/cc/response_files.hpp"

namespace belfry::cli::driver {
namespace {

/// For display only: `word` as a shell would need it.
std::string shell_quoted(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\"'\\$`&|;<>()*?[]{}#~!") == std::string::npos) {
    return word;
  }
  std::string result = "'";
  for (const char c : word) result += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return result + "'";
}

}  // namespace

std::filesystem::path Tool::locate() const {
  if (const auto path = hal::find_program(program)) return *path;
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
  std::filesystem::remove_all(directory_, ignored);
  // Dying of the signal, not just exiting, is what makes a calling shell or make stop too.
  if (interruption_) std::raise(*interruption_);
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

std::string Workspace::new_path(const std::string& suffix) {
  return directory_ / fmt::format("{}{}", ++paths_given_, suffix);
}

void Workspace::run(const Tool& tool, const Words& arguments, const Words& launcher) {
  if (const int status = status_of(tool, arguments, launcher, -1); status != 0)
    throw StepFailed{status};
}

bool Workspace::succeeds(const Tool& tool, const Words& arguments) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> messages(
      std::fopen(new_path(".txt").c_str(), "we"), std::fclose);
  return status_of(tool, arguments, {}, messages ? fileno(messages.get()) : -1) == 0;
}

int Workspace::status_of(const Tool& tool, const Words& arguments, const Words& launcher,
                         int error_stream) {
  Words command = launcher;
  command.push_back(tool.locate());
  const std::size_t head = command.size();
  append(command, arguments);
  if (verbose_) {
    std::string line;
    for (const std::string& word : command) line += " " + shell_quoted(word);
    fmt::print(stderr, "belfry cc:{}\n", line);
  }

  // The compilers' own temporary files go with ours; nvcc leaves its behind when interrupted.
  const hal::SpawnOptions options{.environment = {"TMPDIR=" + directory_.string()},
                                  .streams = {-1, -1, error_stream},
                                  .blocked_signals = &original_mask_};
  pid_t child = 0;
  try {
    child = hal::spawn(command, options);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::argument_list_too_long) throw;
    const std::string path = new_path(".rsp");
    write_file(path, response_file_text(arguments));
    command.resize(head);
    command.push_back("@" + path);
    child = hal::spawn(command, options);
  }

  const int status = wait_for(child);
  if (interruption_) throw StepFailed{128 + *interruption_};
  if (WIFSIGNALED(status)) {
    throw Error(fmt::format("{} was ended by signal {} ({})", tool.program, WTERMSIG(status),
                            strsignal(WTERMSIG(status))));
  }
  return WEXITSTATUS(status);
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
