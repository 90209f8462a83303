// The MPI that a program gets under `belfry run --seed` and `belfry check`, in place of its own.
// shim.cpp catches the program's calls, and calls.cpp has those that are modelled.
#pragma once

#include <pthread.h>

#include <atomic>
#include <map>
#include <string>
#include <string_view>

#include "sim/mpi/abi.hpp"
#include "sim/mpi/rank.hpp"

namespace belfry::sim::mpi {

/// Is in the message that refuses a function.
inline constexpr std::string_view unmodelled_call = "which a seed cannot schedule";

/// What the model needs of the job around it.
struct Launcher {
  /// Puts the process under a schedule of all that the launcher started, if it is not yet.
  /// Throws Error as Session::start() does.
  Seat (*take_seat)();
  /// Does not return.
  void (*end_job)(int status, const std::string& cause);
};

/// Takes the program's MPI calls from now on. Does nothing if the shim has not been preloaded.
void divert_calls(const Launcher& given);
bool calls_are_diverted();

/// A process's state from MPI_Init on. It is never destroyed, since exit handlers call MPI.
class Session {
 public:
  /// Null before MPI_Init.
  static Session* current();
  /// Throws Error, whose text goes on from `unmodelled_call`.
  static Session& start(const Launcher& launcher, int thread_level);

  /// Throws Error for a handle that names none.
  Communicator& communicator(Handle handle);
  Communicator& world() { return *world_; }
  Handle add(Communicator communicator);
  void remove(Handle handle);

  const Abi& abi;
  Rank rank;
  const int thread_level;
  const pthread_t main_thread = pthread_self();
  std::atomic<bool> is_finalized{false};

 private:
  Session(const Abi& program_abi, const Seat& seat, int level);

  std::map<Handle, Communicator> communicators_;
  Communicator* world_;
  /// No handle is used twice, so a freed communicator never passes for a newer one.
  std::uint32_t next_handle_ = 0x84000000;
};

}  // namespace belfry::sim::mpi
