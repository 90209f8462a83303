#include "src/testing/checking.hpp"

#include <pthread.h>

#include <deque>
#include <mutex>
#include <optional>

#include "hal/base/mapping.hpp"
#include "sim/check/record/reporter.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/testing/shared_variable.hpp"

namespace belfry {
namespace {

using sim::check::Channel;
using sim::check::Event;
using sim::check::Reporter;

struct Reporting {
  hal::Mapping memory;
  std::function<void()> end_spin;
  Channel& channel = *reinterpret_cast<Channel*>(memory.data());
  std::optional<Reporter> reporter{};
  int rank = -1;
  /// These are kept too, since a thread that a body started may outlive its Cluster.
  std::deque<Reporter> of_clusters{};
  std::mutex mutex{};
};

/// Never destroyed: exit handlers are checked too.
constinit Reporting* reporting = nullptr;

}  // namespace

void connect_to_checker(void (*end_job)(const char*)) {
  std::optional<hal::Mapping> memory = take_shared(launch::checker_variable, sizeof(Channel));
  if (!memory) return;
  reporting = new Reporting{std::move(*memory), [end_job] {
                              end_job("a thread has spun for long with nothing else happening");
                            }};
  pthread_atfork(nullptr, nullptr, [] { hal::current_task().checker = nullptr; });
}

bool has_yet_to_report() {
  return reporting != nullptr && !reporting->reporter && hal::current_task().checker == nullptr;
}

std::uint16_t new_checked_job() {
  return static_cast<std::uint16_t>(reporting->channel.later_jobs++ % UINT16_MAX + 1);
}

void start_reporting(std::uint16_t job, int rank) {
  if (!has_yet_to_report()) return;
  reporting->rank = rank;
  hal::current_task().checker =
      &reporting->reporter.emplace(reporting->channel, job, rank, reporting->end_spin);
}

int reported_rank() { return reporting != nullptr ? reporting->rank : -1; }

void report_members(std::span<const int> processes) {
  if (reporting != nullptr && reporting->reporter) reporting->reporter->set_members(processes);
}

void report_hang() {
  if (reporting != nullptr && reporting->reporter) reporting->reporter->note_hang(/*certain=*/true);
}

bool is_being_checked() { return reporting != nullptr; }

ClusterCheckers::ClusterCheckers(int n_pes) {
  if (reporting == nullptr) return;
  job_ = new_checked_job();
  const std::scoped_lock lock(reporting->mutex);
  for (int pe = 0; pe < n_pes; ++pe) {
    all_.push_back(
        &reporting->of_clusters.emplace_back(reporting->channel, job_, pe, reporting->end_spin));
  }
}

ClusterCheckers::~ClusterCheckers() {
  if (job_ != 0) reporting->channel.send({.kind = Event::Kind::job_end, .job = job_}, {});
}

void ClusterCheckers::report_hang() const {
  if (job_ != 0) reporting->channel.send({.kind = Event::Kind::hang, .flags = 1, .job = job_}, {});
}

}  // namespace belfry
