#include "hal/base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "hal/base/descriptor.hpp"

namespace belfry::hal {
namespace {

bool is_executable(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

std::vector<std::string> changed_environment(const std::vector<std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const std::string& change : changes) {
    const std::string prefix = change.substr(0, change.find('=')) + '=';
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
    if (change.starts_with(prefix)) entries.push_back(change);
  }
  return entries;
}

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_executable(name) ? std::optional(name) : std::nullopt;
  }
  const char* variable = std::getenv("PATH");
  std::string_view rest = variable != nullptr ? variable : "/usr/bin:/bin";
  for (;;) {
    const std::string_view directory = rest.substr(0, rest.find(':'));
    std::string path = std::string(directory.empty() ? "." : directory) + '/' + name;
    if (is_executable(path)) return path;
    if (directory.size() == rest.size()) return std::nullopt;
    rest.remove_prefix(directory.size() + 1);
  }
}

std::vector<char*> exec_vector(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

pid_t spawn(std::vector<std::string> command, const SpawnOptions& options) {
  std::vector<std::string> environment = changed_environment(options.environment);
  const std::vector<char*> arguments = exec_vector(command);
  const std::vector<char*> variables = exec_vector(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; const int given : options.streams) {
    if (given >= 0) posix_spawn_file_actions_adddup2(&actions, given, stream);
    ++stream;
  }
  if (!options.input_file.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, options.input_file.c_str(), O_RDWR, 0);
  }
  if (!options.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, options.directory.c_str());
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  int flags = 0;
  if (options.blocked_signals != nullptr) {
    posix_spawnattr_setsigmask(&attributes, options.blocked_signals);
    flags |= POSIX_SPAWN_SETSIGMASK;
  }
  if (options.new_session) {
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    flags |= POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF;
  }
  posix_spawnattr_setflags(&attributes, static_cast<short>(flags));

  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot run " + command.at(0));
  }
  return child;
}

std::string output_of(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  const Descriptor output(ends[0]);
  pid_t child = 0;
  {
    const Descriptor childs_output(ends[1]);
    const Descriptor nowhere(checked(open("/dev/null", O_WRONLY | O_CLOEXEC), "open /dev/null"));
    child = spawn(std::move(command), {.streams = {-1, childs_output.get(), nowhere.get()}});
  }
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0;
       (count = TEMP_FAILURE_RETRY(read(output.get(), buffer.data(), buffer.size()))) > 0;) {
    text.append(buffer.data(), count);
  }
  waitpid(child, nullptr, 0);
  return text;
}

}  // namespace belfry::hal
