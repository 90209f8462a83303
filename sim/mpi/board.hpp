// Where the ranks of a seeded job post their messages and their parts in collectives. It is memory
// that their processes share. Each process fills and frees only its own slots; the others read
// them, and count down `readers`. All of that needs the lock, because a job whose schedule has been
// given up runs freely.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hal/base/mapping.hpp"
#include "hal/base/scheduler.hpp"
#include "sim/mpi/arguments.hpp"

namespace belfry::sim::mpi {

/// A call as reports show it.
class CallText {
 public:
  CallText() = default;
  explicit CallText(std::string_view text) {
    text.copy(characters_.data(), characters_.size() - 1);
  }

  [[nodiscard]] std::string_view view() const { return characters_.data(); }

 private:
  std::array<char, 160> characters_{};
};

struct Envelope {
  enum class Kind : std::uint8_t { message, collective, invitation };

  Kind kind;
  std::uint64_t context;  ///< The communicator's, or a digest of a unique ID.
  /// A message's destination, a collective's number on its communicator, or the invited rank.
  std::uint64_t key;

  bool operator==(const Envelope&) const = default;
};

struct Posting {
  Envelope envelope;
  CallText call;
  int tag;
  int readers;        ///< How many ranks have yet to finish with it.
  bool has_returned;  ///< The call that posted it is over.
  std::uint64_t serial;
  std::uint32_t parts;
  std::uint64_t bytes;
  hal::SharedName overflow;  ///< Holds the payload if `payload` is too small.
  /// A Signature and an offset for each part, and then their data.
  std::array<std::byte, 1800> payload;
};

/// All zeroes is an empty one.
struct Board {
  static constexpr int most_processes = 1024;
  static constexpr int slots = 64;

  struct Process {
    std::uint64_t used;  ///< A bit for each slot.
    CallText waits_in;   ///< Empty unless one of its threads waits.
    std::array<Posting, slots> postings;
  };

  /// Holds the lock. Its owner must not give way.
  class Guard {
   public:
    explicit Guard(Board& board);
    ~Guard() { board_->locked.clear(std::memory_order_release); }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;

   private:
    hal::OwnCalls own_;
    Board* board_;
  };

  /// Names a slot.
  struct Ticket {
    int process;
    int slot;

    [[nodiscard]] std::uint64_t number() const { return process * slots + slot; }
  };

  Posting& operator[](Ticket ticket) {
    return processes.at(ticket.process).postings.at(ticket.slot);
  }
  /// The oldest of a process's postings that has readers left, this envelope and, if given, this
  /// tag.
  [[nodiscard]] std::optional<Ticket> find(int process, const Envelope& envelope,
                                           std::optional<int> tag = {}) const;
  /// Such as "; PE 1 waits in MPI_Barrier for PE 0", for each of the first processes that waits.
  [[nodiscard]] std::string describe_waits(int process_count) const;

  std::atomic_flag locked;
  std::array<Process, most_processes> processes;
};

/// One process's slots. Its callers hold the board's lock.
class Outbox {
 public:
  Outbox(Board& board, int process) : board_(&board), process_(process) {}

  /// Copies the parts. Throws Error if every slot is in use.
  Board::Ticket post(const Envelope& envelope, std::string_view call, int readers,
                     std::span<const Buffer> parts);
  /// Whether a call may return before its posting has been read.
  [[nodiscard]] bool has_room() const;

 private:
  void free_finished();

  Board* board_;
  int process_;
  std::uint64_t posted_ = 0;
  std::map<int, hal::Mapping> overflows_;  ///< By slot.
};

/// One part of a posting. It is valid while the posting has readers.
class PostedPart {
 public:
  /// A posting with a single part gives that to every reader, and one with none gives no data.
  PostedPart(const Posting& posting, int reader);

  [[nodiscard]] const Signature& signature() const { return signature_; }
  [[nodiscard]] std::span<const std::byte> data() const { return data_; }

 private:
  hal::Mapping overflow_;
  Signature signature_;
  std::span<const std::byte> data_;
};

}  // namespace belfry::sim::mpi
