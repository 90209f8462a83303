// The bootstrap of PEs that are tasks of one process.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "hal/base/scheduler.hpp"
#include "src/bootstrap/bootstrap.hpp"

namespace belfry {

class InProcessJob {
 public:
  /// `on_end` is called once, by whoever ends the job, to stop the other PEs.
  InProcessJob(int size, std::function<void()> on_end);

  /// Its allgather() throws hal::JobFailed once the job has ended.
  [[nodiscard]] std::unique_ptr<Bootstrap> bootstrap_of(int rank);

  /// Ends the job, unless it has ended already. A null cause is a quiet end.
  void end(std::exception_ptr cause);
  [[nodiscard]] bool has_ended() const { return ended_; }
  /// For when every PE has stopped.
  void rethrow_cause() const;

 private:
  class InProcessBootstrap;
  /// What it gives lasts until the caller's next round.
  const std::vector<std::byte>& allgather(int rank, std::span<const std::byte> mine);

  int size_;
  std::function<void()> on_end_;
  hal::Event changed_;
  std::atomic<bool> ended_{false};
  std::atomic<std::uint64_t> rounds_{0};

  std::mutex mutex_;
  std::exception_ptr cause_;
  int arrived_ = 0;
  std::vector<std::byte> filling_;
  std::vector<std::byte> gathered_;
  bool all_equal_ = false;  ///< Of the parts of `gathered_`.
};

}  // namespace belfry
