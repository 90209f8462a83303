#pragma once

#include <cstdint>
#include <span>

#include <belfry/hal/mlx5.hpp>

#include "hal/decoder.hpp"
#include "sim/audit.hpp"

namespace belfry::sim {

/// The NIC's end of a completion queue. It writes the entries; software writes the record.
class CompletionQueue {
 public:
  /// `record` is null if the queue was created to ignore overruns.
  CompletionQueue(std::span<hal::mlx5::Cqe> entries, const std::uint32_t* record,
                  std::uint64_t first_number, Audit* audit);

  [[nodiscard]] std::uint64_t next_number() const { return next_; }
  [[nodiscard]] bool at_start_of_lap() const { return next_ % entries_.size() == 0; }
  /// Whether the next entry would replace one that software has not consumed.
  [[nodiscard]] bool would_overrun() const;

  void push(const hal::WqeControl& wqe, std::uint32_t bytes, hal::Syndrome syndrome);

 private:
  std::span<hal::mlx5::Cqe> entries_;
  const std::uint32_t* record_;
  std::uint64_t next_;
  Audit* audit_;
};

}  // namespace belfry::sim
