// What the host and the kernel of the start-up self-test tell each other.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/await.hpp>
#include <belfry/detail/queue/build.hpp>

namespace belfry::detail {

enum class TrialStep : std::uint8_t { write, inline_write, read, dump, atomic };
enum class TrialOutcome : std::uint8_t { passed, timed_out, error, wrong_reply, wrong_data };

/// The lanes of one wave each write to a PE of their own, all at once, and read the words back.
struct KernelTrial {
  static constexpr unsigned lanes = 4;

  /// Registered memory of the heap's kind. A lane's `target` is written by another PE's lane.
  struct Words {
    std::uint64_t target[lanes];
    std::uint64_t source[lanes];
    std::uint64_t fetched[lanes];
  };

  /// In host memory that the GPU can reach.
  struct Report {
    /// How many WQEs each lane has posted. The lane writes it.
    std::uint32_t posted[lanes];
    /// The host copies a count here once it has stood for the time limit. So the limit runs from
    /// each post, however late the kernel starts.
    std::uint32_t overdue[lanes];
    TrialStep steps[lanes];
    TrialOutcome outcomes[lanes];
  };

  const SendQueue* queues;  ///< By lane, as the next three are.
  Destination to[lanes];
  NicAddress sources[lanes];
  NicAddress fetched[lanes];
  Words* words;
  Report* report;
  bool in_gpu;  ///< Where the words are.
  bool flushes;
};

inline namespace BELFRY_PLATFORM {

/// Waits for the one WQE that a lane has in flight, and leaves a failure to the caller.
BELFRY_HD inline TrialOutcome await_trial(const KernelTrial& trial, unsigned lane, Position end) {
  KernelTrial::Report& report = *trial.report;
  const std::uint32_t posted = hal::load<Scope::system>(&report.posted[lane]) + 1;
  hal::store<Scope::system>(&report.posted[lane], posted);
  for (std::uint32_t attempt = 0;; ++attempt) {
    const bool late = hal::load<Scope::system>(&report.overdue[lane]) == posted;
    const hal::CqeKind kind = read_cqe(trial.queues[lane].pair, end.ticket() - 1);
    if (kind == hal::CqeKind::success) return TrialOutcome::passed;
    if (kind != hal::CqeKind::never_written) return TrialOutcome::error;
    if (late) return TrialOutcome::timed_out;
    hal::pause(attempt);
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
