#include "sim/mpi/session.hpp"

#include <fmt/core.h>

#include <numeric>
#include <utility>

namespace belfry::sim::mpi {
namespace {

constinit std::atomic<Session*> current_session = nullptr;

}  // namespace

Session* Session::current() { return current_session; }

Session& Session::start(const Launcher& launcher, int thread_level) {
  const Abi* abi = Abi::of_program();
  if (abi == nullptr) throw Error("in this MPI library; build it with Open MPI or MPICH");
  const Seat seat = launcher.take_seat();
  if (seat.processes > Board::most_processes) {
    throw Error(fmt::format("for {} PEs; start at most {}", seat.processes, Board::most_processes));
  }
  const hal::OwnCalls own;
  current_session = new Session(*abi, seat, thread_level);
  return *current_session;
}

Session::Session(const Abi& program_abi, const Seat& seat, int level)
    : abi(program_abi), rank(seat), thread_level(level) {
  std::vector<int> all(seat.processes);
  std::iota(all.begin(), all.end(), 0);
  world_ = &(communicators_[abi.world()] = {1, std::move(all), seat.process});
  communicators_[abi.self()] = {2, {seat.process}, 0};
}

Communicator& Session::communicator(Handle handle) {
  const Board::Guard guard(*rank.seat().board);
  const auto found = communicators_.find(abi.trimmed(handle));
  if (found != communicators_.end()) return found->second;
  throw Error(abi.trimmed(handle) == abi.null_communicator()
                  ? "the communicator is MPI_COMM_NULL"
                  : "the communicator has been freed, or was never made");
}

Handle Session::add(Communicator communicator) {
  const Board::Guard guard(*rank.seat().board);
  const Handle handle{next_handle_++};
  communicators_.emplace(handle, std::move(communicator));
  return handle;
}

void Session::remove(Handle handle) {
  const Board::Guard guard(*rank.seat().board);
  communicators_.erase(handle);
}

}  // namespace belfry::sim::mpi
