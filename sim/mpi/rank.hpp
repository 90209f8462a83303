// One process's part in the MPI of a seeded job: sends, receives and collectives, over the board.
//
// MPI lets a send wait for its receive, and any collective for all its members, but promises
// neither. Under an odd seed they always wait, which shows the deadlocks. Under an even seed most
// return as early as they may, which shows the races. Either way the checker is told only of the
// order that a barrier or the flow of data gives.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hal/base/random.hpp"
#include "sim/mpi/abi.hpp"
#include "sim/mpi/board.hpp"

namespace belfry::sim::mpi {

/// A process's place in the job that `belfry run` started.
struct Seat {
  Board* board;
  int process;
  int processes;
  std::uint64_t seed;
};

struct Communicator {
  std::uint64_t context;
  std::vector<int> processes;  ///< By rank.
  int rank;
  std::uint64_t collectives = 0;
  bool is_in_collective = false;

  [[nodiscard]] int size() const { return static_cast<int>(processes.size()); }
  /// The context of a communicator that the next collective makes.
  [[nodiscard]] std::uint64_t next_context() const {
    return hal::Random(context, collectives).next();
  }
};

/// One member's part in a collective.
struct Collective {
  struct Receipt {
    int from;
    Buffer into{};
  };

  /// As reports show it. It must be the same on every member.
  std::string call;
  /// None, one that every reader gets, or one for each member.
  std::vector<Buffer> sent{};
  bool has_several_readers = false;
  /// The call cannot return before these members have entered it.
  std::vector<Receipt> received{};
  /// Combines each receipt after the first with what its buffer holds.
  const Operator* op = nullptr;
  /// A receipt gives order even if it has no data.
  bool is_barrier = false;
  /// False if they are Belfry's own, of which the checker must not hear.
  bool has_programs_buffers = true;
};

/// The messages that a receive accepts. What is not given may be anything.
struct Wanted {
  std::optional<int> source;
  std::optional<int> tag;
};

/// Two calls do not fit each other. The checker has been told.
struct Mismatch : Error {
  using Error::Error;
};

/// Its functions throw Error for a call that MPI does not allow. `name` is the MPI function's.
class Rank {
 public:
  explicit Rank(const Seat& seat);

  /// A send that has been started.
  struct Send {
    Board::Ticket ticket;
    std::string call;
  };

  Send start_send(const char* name, const Communicator& communicator, const Buffer& from, int to,
                  int tag);
  /// `synchronous`: it waits for the receive, and is ordered after the start of that.
  void finish_send(const Send& send, bool synchronous);
  Status receive(const char* name, const Communicator& communicator, const Buffer& into,
                 const Wanted& wanted);
  Status probe(const char* name, const Communicator& communicator, const Wanted& wanted);

  void run(Communicator& communicator, const Collective& collective);
  /// Each member gives an equal number of bytes, and gets everybody's.
  std::vector<std::byte> allgather(Communicator& communicator, std::string call,
                                   std::span<const std::byte> mine);
  /// Meets the processes that give the same `id`, each with a rank of its own.
  Communicator meet(std::uint64_t id, int rank, int size);

  [[nodiscard]] const Seat& seat() const { return seat_; }

 private:
  /// Polls `ready` under the board's lock. `follows`: it waits only for a PE that is elsewhere.
  template <class Ready>
  void await(const std::string& call, bool follows, Ready ready);
  /// Needs the lock.
  bool returns_early();
  /// Calls `use` with the message's ticket and data, under the lock.
  template <class Use>
  Status await_message(const std::string& call, const Communicator& communicator,
                       const Wanted& wanted, Use use);
  Board::Ticket enter(const Communicator& communicator, const Envelope& envelope,
                      const Collective& collective);
  Board::Ticket await_member(const std::string& call, int process, const Envelope& envelope,
                             const char* reason = "");
  void take(Board::Ticket from, int rank, const Collective& collective,
            const Collective::Receipt& receipt);
  [[noreturn]] void disagree(const char* summary, Board::Ticket other,
                             const std::string& others_act, const std::string& own_act,
                             const char* remedy) const;

  Seat seat_;
  Board& board_;
  Outbox outbox_;
  hal::Random random_;
};

}  // namespace belfry::sim::mpi
