#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <belfry/hal/nic/mlx5.hpp>

#include "hal/nic/soft/decoder.hpp"

namespace belfry::hal {

struct Completion {
  /// Of a WQE of the send ring, or of a receive that a send or a write used up.
  enum class Kind : std::uint8_t { request, received_send, received_write, resize };

  Kind kind = Kind::request;
  Syndrome syndrome = Syndrome::none;
  std::uint32_t qpn = 0;
  std::uint32_t user_index = 0;
  std::uint16_t wqe_index = 0;
  std::uint8_t opcode = 0;  ///< A request's.
  std::uint32_t bytes = 0;

  // For receives.
  std::optional<std::uint32_t> immediate{};
  bool solicited = false;
  std::uint16_t from = 0;  ///< A LID.
  std::uint32_t from_qpn = 0;
  std::optional<std::uint32_t> invalidated_key{};
  bool has_grh = false;  ///< At the start of the buffer.
  /// On RoCE, the kind of packet instead.
  std::uint8_t service_level = 0;
};

/// A software NIC's end of a completion queue. It writes the entries; software writes the record.
class CqeWriter {
 public:
  struct Layout {
    mlx5::Cqe* entries = nullptr;
    std::uint32_t depth = 0;  ///< A power of two.
    /// Null if the queue was created to ignore overruns.
    const std::uint32_t* dbrec = nullptr;
    /// Each entry takes 128 bytes, of which the CQE is the second half.
    bool wide = false;
    /// Every CQE goes to the first entry.
    bool collapsed = false;
    /// Whose memory the entries and the record are in.
    Processor owner{};
    Processor dbrec_owner{};
    /// CQEs carry the steady clock's time, in nanoseconds.
    bool timestamps = false;
  };

  CqeWriter(const Layout& layout, std::uint64_t first_number)
      : layout_(layout), next_(first_number), flushed_(first_number) {}

  [[nodiscard]] std::uint64_t next_number() const { return next_; }
  /// The number that follows the last entry that was solicited or an error.
  [[nodiscard]] std::uint64_t urgent_end() const { return urgent_end_; }
  [[nodiscard]] bool at_start_of_lap() const { return (next_ & (layout_.depth - 1)) == 0; }
  /// Whether the next entry would replace one that software has not consumed. Ask only with an
  /// entry in hand: a queue that has overrun stays unusable.
  [[nodiscard]] bool would_overrun();
  [[nodiscard]] bool has_overrun() const { return overrun_; }

  /// The entries that software has not consumed, if it counts them.
  [[nodiscard]] std::uint32_t unconsumed() const;
  /// Ends the present ring with a CQE that says so, and goes on in the new one. Software moves the
  /// entries that it has not consumed.
  void resize(mlx5::Cqe* entries, std::uint32_t depth, bool wide);

  /// Where push() puts the next entry.
  [[nodiscard]] mlx5::Cqe& next_entry();

  /// Software sees the entry at once if the queue is in host memory, and otherwise after flush().
  void push(const Completion& completion);
  /// Copies all new entries to a queue in a real GPU's memory together.
  void flush();

 private:
  Layout layout_;
  std::uint64_t next_;
  std::uint64_t flushed_;
  std::vector<mlx5::Cqe> mirror_;  ///< Empty until a queue in a real GPU's memory has an entry.
  std::uint64_t urgent_end_ = 0;
  bool overrun_ = false;
};

/// As libmlx5 prepares entries: the owner bit alone would pass for the first lap's.
void mark_unwritten(std::span<mlx5::Cqe> entries);
/// The same for zeroed entries in the memory of `owner`.
void write_unwritten(const Processor& owner, std::span<mlx5::Cqe> entries);

}  // namespace belfry::hal
