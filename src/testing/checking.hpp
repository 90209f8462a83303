// Puts the PEs of a job under `belfry check`.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <belfry/hal/base/checker_hooks.hpp>

namespace belfry {

inline constexpr std::string_view uncheckable_gpu =
    "kernels on a real GPU cannot be checked; build the program with `belfry cc --check`";

/// Does nothing unless `belfry check` started this process. `end_job` does not return.
void connect_to_checker(void (*end_job)(const char* cause));
/// Whether the process is connected, but is in no checked job.
bool has_yet_to_report();
/// A number for a job other than the launcher's first program, which is 0. Needs the connection.
std::uint16_t new_checked_job();
/// Gives the calling thread a checker, if the process has yet to report.
void start_reporting(std::uint16_t job, int rank);
/// The number that start_reporting() gave this process, or -1.
int reported_rank();
/// Tells the checker which of the launcher's processes each PE of the job that starts now is. An
/// empty list stands for all of them, in order.
void report_members(std::span<const int> processes);
/// Tells `belfry check`, if it is listening, that every task waits for ever.
void report_hang();
bool is_being_checked();

/// The witnesses of one run of a Cluster. There are none unless the process is being checked.
class ClusterCheckers {
 public:
  explicit ClusterCheckers(int n_pes);
  ~ClusterCheckers();
  ClusterCheckers(const ClusterCheckers&) = delete;
  ClusterCheckers& operator=(const ClusterCheckers&) = delete;

  [[nodiscard]] hal::CheckerHooks* of(int pe) const { return all_.empty() ? nullptr : all_[pe]; }
  void report_hang() const;

 private:
  std::uint16_t job_ = 0;
  std::vector<hal::CheckerHooks*> all_;
};

}  // namespace belfry
