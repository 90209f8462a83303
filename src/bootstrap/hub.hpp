// The other end of every PE's sockets: it answers allgathers and decides how the job ends. `belfry
// run` has one, and so does the first PE of a job that meets by a unique ID. It never blocks on one
// PE, so no size of payload can deadlock it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hal/base/scheduler.hpp"
#include "src/bootstrap/outcome.hpp"
#include "src/bootstrap/protocol.hpp"

namespace belfry::launch {

class Hub {
 public:
  using Duration = hal::Scheduler::Duration;

  /// serve() also returns when `interrupt` is readable.
  Hub(int pes, int interrupt);

  /// The end of the control socket that PE `rank` is to inherit.
  Descriptor connect(int rank);

  /// Takes over a PE that found the hub by itself, and whose join notice has been read.
  void admit(int rank, Descriptor control, Descriptor session);
  [[nodiscard]] bool has_joined(int rank) const { return pes_.at(rank).joins != 0; }
  [[nodiscard]] bool all_have_left() const;

  /// `process` was started for `rank`.
  void started(int rank, pid_t process) { pes_[rank].process = process; }

  /// Waits up to `limit` for the PEs and answers them. True if the interrupt is readable.
  bool serve(Duration limit);

  /// The process that was started for `rank` has ended with `wait_status`, as waitpid gives it.
  void exited(int rank, int wait_status);

  /// Set once the job is over: by its first failure, or when every PE has exited.
  [[nodiscard]] const std::optional<Outcome>& outcome() const { return outcome_; }

  /// Which PEs are still running, and whom they wait for.
  [[nodiscard]] std::string describe_running() const;

  /// Tells the PEs that wait for the hub that the job is over.
  void hang_up();
  /// Tells every PE to exit with `status`, for when no launcher will end them.
  void dismiss(int status) const;

 private:
  using Bytes = std::vector<std::byte>;

  struct Pe {
    pid_t process = 0;  ///< 0 for a PE that was admitted, whose exit status nobody will report.
    Descriptor control;
    Descriptor session;
    int joins = 0;
    int leaves = 0;
    bool exited = false;
    /// Its part of the current allgather, size first, so far as it has arrived.
    Bytes request;
    bool waiting = false;
    /// What it is being sent, and how much of that has gone.
    std::shared_ptr<const Bytes> answer;
    std::size_t answered = 0;
    bool socket_full = false;

    [[nodiscard]] bool joined() const { return joins > leaves; }
  };

  void watch(int operation, int descriptor, std::uint32_t events, std::uint32_t tag);
  void drop(Descriptor& socket);
  void read_notices(int rank);
  void join(int rank, Descriptor session);
  void read_request(int rank);
  void contribute(int rank);
  void answer(int rank, std::shared_ptr<const Bytes> bytes);
  void write_answer(int rank);
  void session_closed(int rank);
  void check_awaited(int rank, int waiter);
  void fail(int rank, Outcome outcome);

  Descriptor epoll_;
  std::vector<Pe> pes_;
  int running_;
  /// The PEs in the current allgather, in order of arrival.
  std::vector<int> waiters_;
  Bytes scratch_;

  /// A PE that went without leaving. It is the first cause, but its exit status is still to come.
  struct Vanished {
    int rank;
    Duration patience_ends;
  };
  std::optional<Vanished> vanished_;
  std::optional<Outcome> outcome_;
};

}  // namespace belfry::launch
