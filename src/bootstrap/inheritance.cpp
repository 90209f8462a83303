#include "src/bootstrap/inheritance.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <mutex>

#include "hal/base/descriptor.hpp"
#include "hal/base/text.hpp"
#include "src/bootstrap/pmix.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/settings/table.hpp"

namespace belfry::launch {
namespace {

// The socket belongs to the process, so its record does too.
std::mutex claim_mutex;
Inheritance claimed;
pid_t claimant = 0;

struct ForeignLauncher {
  const char* rank;
  const char* size;
};

// SLURM_NTASKS is no evidence: a batch script has it too, and runs its commands once.
constexpr std::array<ForeignLauncher, 4> foreign_launchers{{
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
}};

void refuse_other_launchers() {
  if (pmix_is_offered()) return;
  for (const ForeignLauncher& launcher : foreign_launchers) {
    const std::uint64_t ranks = text::parse_count(variable_value(launcher.size)).value_or(1);
    if (ranks <= 1) continue;
    throw Error(fmt::format(
        "{0}={1} shows that a launcher without PMIx started this program; use `srun --mpi=pmix` "
        "(see `srun --mpi=list`), Open MPI's mpirun, or on one host `belfry run -n {1} PROGRAM`",
        launcher.size, ranks));
  }
}

int number_in(std::string_view digits, const char* variable, int least, int most) {
  const auto number = text::parse_count(digits);
  if (!number || std::cmp_less(*number, least) || std::cmp_greater(*number, most)) {
    throw Error(fmt::format("{} is '{}', which `belfry run` did not set; leave it as it is",
                            variable, variable_value(variable)));
  }
  return static_cast<int>(*number);
}

std::optional<Inheritance> find_locked() {
  if (claimant != 0) return claimant == getpid() ? std::optional(claimed) : std::nullopt;
  const std::string_view socket = variable_value(socket_variable);
  if (socket.empty()) {
    refuse_other_launchers();
    return std::nullopt;
  }
  const int size = number_in(variable_value(size_variable), size_variable, 1, INT_MAX);
  const int rank = number_in(variable_value(rank_variable), rank_variable, 0, size - 1);
  const std::size_t colon = socket.find(':');
  const int control = number_in(socket.substr(0, colon), socket_variable, 0, INT_MAX);
  struct stat file{};
  if (fstat(control, &file) != 0 || !S_ISSOCK(file.st_mode) ||
      text::parse_count(socket.substr(colon + 1)) != file.st_ino) {
    throw Error(
        fmt::format("PE {} cannot reach `belfry run`, because descriptor {} was closed on the way; "
                    "a wrapper must keep it open (in Python, pass close_fds=False)",
                    rank, control));
  }
  return Inheritance{{rank, size}, control};
}

// The launcher never writes to the control socket, so the only event on it is the launcher's death.
// Having the kernel answer that with SIGKILL needs no thread and works under any wrapper.
void die_with_launcher(int control) {
  const char* action = "watch the launcher";
  checked(fcntl(control, F_SETOWN, getpid()), action);
  checked(fcntl(control, F_SETSIG, SIGKILL), action);
  checked(fcntl(control, F_SETFL, O_ASYNC), action);
}

}  // namespace

std::optional<Inheritance> find_inheritance() {
  const std::scoped_lock lock(claim_mutex);
  return find_locked();
}

std::optional<Inheritance> claim_inheritance() {
  const std::scoped_lock lock(claim_mutex);
  const std::optional<Inheritance> found = find_locked();
  if (found && claimant == 0) {
    die_with_launcher(found->control);
    checked(fcntl(found->control, F_SETFD, FD_CLOEXEC), "keep the launcher's socket private");
    unsetenv(socket_variable);
    claimed = *found;
    claimant = getpid();
  }
  return found;
}

std::optional<int> belfry_run_socket() {
  try {
    const std::optional<Inheritance> found = find_inheritance();
    return found ? std::optional(found->control) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Placement> foreign_placement() {
  if (belfry_run_socket() || pmix_is_taken()) return std::nullopt;
  for (const ForeignLauncher& launcher : foreign_launchers) {
    const auto rank = text::parse_count(variable_value(launcher.rank));
    const auto size = text::parse_count(variable_value(launcher.size));
    if (rank && size && *rank < *size && *size <= INT_MAX) {
      return Placement{static_cast<int>(*rank), static_cast<int>(*size)};
    }
  }
  return std::nullopt;
}

bool joins_through_pmix() {
  if (!pmix_is_offered() || pmix_is_taken()) return false;
  // A job of one needs no launcher, and may be a shell that runs one program after another.
  const std::optional<Placement> foreign = foreign_placement();
  return !foreign || foreign->size > 1;
}

}  // namespace belfry::launch
