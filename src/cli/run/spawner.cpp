#include "src/cli/run/spawner.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <cstring>

#include "hal/base/process.hpp"
#include "src/bootstrap/outcome.hpp"
#include "src/bootstrap/protocol.hpp"
#include "src/cli/cc/installation.hpp"
#include "src/cli/preload.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/settings/table.hpp"

namespace belfry::cli {
namespace {

using hal::checked;
using hal::Descriptor;

constexpr int not_executable_status = 126;
constexpr int not_found_status = 127;
/// Above the descriptors that shell scripts name, and below any limit that a wrapper may set.
constexpr int lowest_control_number = 20;

bool is_source_file(std::string_view name) {
  for (const char* suffix : {".c", ".cc", ".cpp", ".cxx", ".hip", ".cu"}) {
    if (name.ends_with(suffix)) return true;
  }
  return false;
}

launch::Outcome explain_failed_exec(const std::string& name, const std::string& path, int error) {
  const auto outcome = [&](int status, std::string_view reason) {
    return launch::Outcome{status, fmt::format("cannot run '{}': {}", name, reason)};
  };
  struct stat file{};
  const bool exists = stat(path.empty() ? name.c_str() : path.c_str(), &file) == 0;
  const int status = error == ENOENT || error == ENOTDIR ? not_found_status : not_executable_status;
  if (exists && is_source_file(name)) {
    return outcome(status, "it is source code; build it with `belfry cc` and run the result");
  }
  if (path.empty()) {
    return outcome(status, exists && S_ISREG(file.st_mode)
                               ? fmt::format("it is not in PATH; did you mean ./{}?", name)
                               : "it is not in PATH");
  }
  if (exists && S_ISDIR(file.st_mode)) return outcome(status, "it is a directory");
  if (exists && error == ENOENT) return outcome(status, "the interpreter that it names is missing");
  if (exists && error == EACCES) return outcome(status, "it is not executable; try chmod +x");
  if (error == ENOEXEC) {
    return outcome(status, "it is neither a program for this machine nor a script with a #! line");
  }
  return outcome(status, std::strerror(error));
}

void set_variable(const char* name, const std::string& value) {
  checked(setenv(name, value.c_str(), 1), "set a PE's environment");
}

/// LD_PRELOAD cannot hold a path that has a space in it.
Descriptor preload_by_descriptor(const std::string& library) {
  Descriptor file(
      checked(open(library.c_str(), O_RDONLY | O_CLOEXEC), ("open " + library).c_str()));
  preload(fmt::format("/proc/{}/fd/{}", getpid(), file.get()));
  return file;
}

}  // namespace

Spawner::Spawner(std::vector<std::string> command, int pes, std::optional<std::uint64_t> seed,
                 const sigset_t& signal_mask)
    : command_(std::move(command)), pes_(pes), signal_mask_(signal_mask) {
  constexpr rlim_t per_pe = 2;
  constexpr rlim_t spare = 32;
  checked(getrlimit(RLIMIT_NOFILE, &descriptor_limit_), "read the descriptor limit");
  const rlim_t most = descriptor_limit_.rlim_max;
  if (const rlim_t needed = per_pe * pes + spare; needed > most) {
    throw Error(
        fmt::format("-n {} needs {} open files, but the limit (ulimit -Hn) is {}; raise it "
                    "or start at most {} PEs",
                    pes, needed, most, most > spare ? (most - spare) / per_pe : 0));
  }
  const rlimit raised{most, most};
  checked(setrlimit(RLIMIT_NOFILE, &raised), "raise the descriptor limit");
  no_input_ = Descriptor(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  control_slot_ = Descriptor(checked(fcntl(no_input_.get(), F_DUPFD_CLOEXEC, lowest_control_number),
                                     "reserve a descriptor"));
  unsetenv(launch::schedule_variable);
  if (!seed) return;
  schedule_.emplace(*seed, pes);
  // The program may load Belfry with dlopen(), as Python does, and so have no shim of its own.
  libc_shim_ = preload_by_descriptor(driver::installation().preloaded_libc_shim);
  mpi_shim_ = preload_by_descriptor(driver::installation().mpi_shim);
}

// The launcher has one thread, so the child may do anything before it execs.
pid_t Spawner::start(int rank, const Descriptor& control) {
  const pid_t launcher = getpid();
  const pid_t child = checked(fork(), "start another PE");
  if (child != 0) return child;
  try {
    checked(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie a PE to the launcher");
    if (getppid() == launcher) {
      prepare(rank, control.get());
      execute();
    }
  } catch (const std::exception& error) {
    launch::send_end(control.get(), launch::failure_status, error.what());
  }
  _exit(launch::failure_status);
}

// PEs stay in the launcher's process group, so PE 0 can read the terminal and Ctrl-Z stops them
// all.
void Spawner::prepare(int rank, int control) const {
  const char* action = "prepare a PE's process";
  struct stat socket{};
  checked(fstat(control, &socket), action);
  checked(dup2(control, control_slot_.get()), action);
  if (rank != 0) checked(dup2(no_input_.get(), STDIN_FILENO), action);

  if (schedule_) schedule_->bequeath(rank);
  set_variable(launch::socket_variable, fmt::format("{}:{}", control_slot_.get(), socket.st_ino));
  set_variable(launch::rank_variable, std::to_string(rank));
  set_variable(launch::size_variable, std::to_string(pes_));
  // rocSHMEM programs pass this to hipSetDevice.
  set_variable("OMPI_COMM_WORLD_LOCAL_RANK", std::to_string(rank));
  // Loading a kernel lazily waits for the running ones, which may be waiting for it.
  if (variable_value("CUDA_MODULE_LOADING").empty()) set_variable("CUDA_MODULE_LOADING", "EAGER");

  checked(setrlimit(RLIMIT_NOFILE, &descriptor_limit_), action);
  checked(sigprocmask(SIG_SETMASK, &signal_mask_, nullptr), action);
}

// execvp would hand a file of unknown format to the shell, once for each PE.
launch::Outcome replace_process(std::vector<std::string> command) {
  const std::string& name = command.front();
  const std::string path =
      name.find('/') != std::string::npos ? name : hal::find_program(name).value_or("");
  execv(path.c_str(), hal::exec_vector(command).data());
  return explain_failed_exec(name, path, errno);
}

void Spawner::execute() {
  const launch::Outcome outcome = replace_process(command_);
  launch::send_end(control_slot_.get(), outcome.status, outcome.cause);
  _exit(outcome.status);
}

}  // namespace belfry::cli
