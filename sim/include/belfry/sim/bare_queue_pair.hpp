// A simulated mlx5 queue pair, for testing code that builds its own WQEs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <belfry/hal/base/error.hpp>
#include <belfry/sim/options.hpp>

namespace belfry::sim {

/// A send queue, its completion queue and the peer that it leads to. The NICs work only inside its
/// calls, so the same calls always give the same results. It is for one thread at a time.
class BareQueuePair {
 public:
  enum class Transport : std::uint8_t { rc, dc };

  struct Completion {
    std::uint16_t wqe_index;
    std::uint8_t syndrome;  ///< 0 for success.
  };

  /// The memory that a card would share with a poster. All of it is big-endian.
  struct Rings {
    void* wqes;                        ///< `depth` WQEBBs of 64 bytes.
    std::uint32_t* record;             ///< The WQEBBs posted, modulo 2^16.
    const void* cqes;                  ///< `depth` entries of 64 bytes.
    std::uint32_t* completion_record;  ///< The CQEs consumed, modulo 2^24.
    std::uint32_t depth;
  };

  /// Throws Error unless `depth` is a power of two from 2 to 32768.
  explicit BareQueuePair(Transport transport = Transport::rc, std::uint32_t depth = 64,
                         const Options& options = {});
  ~BareQueuePair();
  BareQueuePair(const BareQueuePair&) = delete;
  BareQueuePair& operator=(const BareQueuePair&) = delete;

  /// These give the lkey and the rkey of memory that must outlive the queue pair's use of it.
  /// `address` is what WQEs call its first byte: the pointer's value, or any other.
  std::uint32_t register_local(void* memory, std::size_t bytes, std::uint64_t address);
  std::uint32_t register_remote(void* memory, std::size_t bytes, std::uint64_t address);

  /// The QP number and the index that the next WQE's control segment needs.
  [[nodiscard]] std::uint32_t number() const;
  [[nodiscard]] std::uint16_t next_index() const;
  /// What follows the control segment on DC: 16 bytes, or 48 on RoCE. Empty on RC.
  [[nodiscard]] std::vector<std::byte> address_vector() const;

  /// Copies the bytes, unchanged, to the next WQEBBs, moves the record past them and rings. Throws
  /// Error if there are none, or more than the ring holds.
  void post(const void* wqe, std::size_t bytes);
  /// Lets the NICs work until there is a CQE, and consumes it. Nothing: none will come.
  std::optional<Completion> poll();
  /// Why WQEs have failed or the queue has stopped, a line each. Empty if all is well.
  [[nodiscard]] const std::string& errors() const;

  // For code that writes the ring or reads the CQ itself.

  [[nodiscard]] Rings rings() const;
  /// Stands for the 8-byte store to the doorbell register.
  void ring_doorbell(std::uint64_t stored);
  /// Lets the NICs finish all that has been rung for.
  void run();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace belfry::sim
