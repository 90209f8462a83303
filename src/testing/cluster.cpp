// PEs that are tasks of one process.
#include <fmt/core.h>

#include <exception>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <belfry/cluster.hpp>
#include <belfry/hal/base/error.hpp>
#include <belfry/hal/gpu/executor.hpp>

#include "hal/base/scheduler.hpp"
#include "sim/model/nic.hpp"
#include "sim/seeded/scheduler.hpp"
#include "sim/seeded/watchdog.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/in_process.hpp"
#include "src/bootstrap/lane_report.hpp"
#include "src/runtime/pe.hpp"
#include "src/settings/table.hpp"
#include "src/testing/checking.hpp"
#include "src/testing/simulation.hpp"

namespace belfry {
namespace {

struct Member {
  std::unique_ptr<Bootstrap> bootstrap;
  std::unique_ptr<detail::Pe> pe;
  sim::Nic* nic = nullptr;
  /// What `task.pe` points to, for the API spellings.
  std::optional<HostRuntime> runtime;
  std::unique_ptr<hal::executor::Machine> machine;
};

/// A checked job needs a seed. One that has none of its own takes the checker's.
Settings seeded_if_checked(Settings settings) {
  if (!settings.seed && is_being_checked()) settings.seed = Settings::from_environment().seed;
  return settings;
}

}  // namespace

class HostCluster::State {
 public:
  using Body = std::function<void(detail::Pe&)>;

  State(int n_pes, const Simulation& simulation, const hal::GpuCalls* gpu)
      : size_(n_pes), settings_(simulation.settings), options_(simulation.options), gpu_(gpu) {
    if (settings_.nic != NicKind::automatic && settings_.nic != NicKind::sim) {
      throw Error("PEs that share a process use the simulated NIC; leave Settings::nic unset");
    }
    fabric_ = std::make_shared<sim::Fabric>(n_pes, sim::Fabric::Reach::one_process);
    for (const sim::Fault& fault : options_.faults) hal::validate(fault, n_pes);
    last_marks_.resize(n_pes);
  }

  void run(const Body& body) {
    const hal::Processor gpu{gpu_, gpu_ == nullptr ? 0 : gpu_->current_device()};
    InProcessJob job(size_, [this] { stop_members(); });
    if (is_being_checked() && gpu.is_real_gpu()) throw Error(std::string(uncheckable_gpu));
    const ClusterCheckers checkers(size_);
    if (settings_.seed && gpu.is_real_gpu()) sim::warn_of_real_gpu();
    if (settings_.seed && !gpu.is_real_gpu()) {
      run_seeded(job, checkers, gpu, body);
    } else {
      run_members(job, checkers, gpu, body);
    }
    job.rethrow_cause();
  }

  sim::Nic& nic(int pe) {
    require_pe(pe);
    if (members_.empty()) throw Error("a NIC can be stalled and resumed only from within run()");
    return *members_[pe].nic;
  }

  sim::Marks marks(int pe) {
    require_pe(pe);
    return members_.empty() ? last_marks_[pe] : members_[pe].nic->marks();
  }

 private:
  void require_pe(int pe) const {
    if (pe < 0 || pe >= size_) {
      throw Error(fmt::format("there is no PE {}; use 0 to {}", pe, size_ - 1));
    }
  }

  /// A thread that starts afresh is the schedule's first task, and the caller is its watchdog.
  void run_seeded(InProcessJob& job, const ClusterCheckers& checkers, const hal::Processor& gpu,
                  const Body& body) {
    const auto seeded = std::make_shared<sim::SeededScheduler>(
        sim::SeededScheduler::make_schedule(*settings_.seed, 1, 0), 0,
        [&](const std::string& cause) {
          checkers.report_hang();
          if (!is_being_checked() && !job.has_ended()) print_lanes();
          job.end(std::make_exception_ptr(Error(cause)));
        });
    std::exception_ptr failure;
    hal::Event ended;
    // A search keeps to the caller's core, whose caches are warm. Now and then the system picks the
    // core anew, since it may be busy. One long run would be stuck on it, and so is not confined.
    constexpr std::uint64_t seeds_on_one_core = 32;
    const bool in_search = hal::current_task().spares != nullptr;
    std::optional<sim::Confinement::Stay> stay;
    if (in_search && *settings_.seed % seeds_on_one_core != 0) stay.emplace();
    std::unique_ptr<hal::TaskHandle> first =
        hal::free_running().spawn("belfry-cluster", {.spares = hal::current_task().spares}, [&] {
          seeded->enter(0);
          if (in_search) seeded->keep_to_one_core(stay ? &*stay : nullptr);
          try {
            run_members(job, checkers, gpu, body);
          } catch (...) {
            failure = std::current_exception();
          }
          // Threads that the bodies started may live on.
          seeded->release({});
          seeded->exit();
          hal::free_running().notify(ended);
        });
    sim::Watchdog(*seeded).run(ended);
    first.reset();
    if (failure) std::rethrow_exception(failure);
  }

  void run_members(InProcessJob& job, const ClusterCheckers& checkers, const hal::Processor& gpu,
                   const Body& body) {
    // A PE may touch any other until it has stopped, so all are made first and destroyed last.
    const std::unique_ptr<State, void (*)(State*)> cleanup(this, [](State* s) { s->dismiss(); });
    members_ = std::vector<Member>(size_);
    const Trace trace = start_trace(settings_, options_, size_);
    for (int rank = 0; rank < size_; ++rank) make_member(rank, job, gpu, trace);

    const std::unique_ptr<launch::Timer> timer = time_limit(job);
    std::vector<std::unique_ptr<hal::TaskHandle>> tasks;
    try {
      for (Member& member : members_) {
        const hal::TaskLocals locals{.scheduler = hal::current_task().scheduler,
                                     .machine = member.machine.get(),
                                     .checker = checkers.of(static_cast<int>(tasks.size())),
                                     .spares = hal::current_task().spares};
        tasks.push_back(hal::scheduler().spawn(fmt::format("belfry-pe-{}", tasks.size()), locals,
                                               [&] { run_member(member, job, body); }));
      }
    } catch (const std::exception&) {
      job.end(std::current_exception());
    }
    tasks.clear();
    if (gpu.is_real_gpu()) gpu_->synchronize(gpu.device);
    if (job.has_ended()) return;
    for (Member& member : members_) {
      member.pe->stop();
      warn_of_unstruck_faults(*member.nic);
    }
  }

  void make_member(int rank, InProcessJob& job, const hal::Processor& gpu, const Trace& trace) {
    Member& member = members_[rank];
    member.bootstrap = job.bootstrap_of(rank);
    member.machine = std::make_unique<hal::executor::Machine>(executor_options(settings_, rank));
    const Topology topology{.placement = {rank, size_},
                            .pes_per_node = std::max(settings_.pes_per_node, 1),
                            .one_process = true,
                            .gpu = gpu};
    member.pe = std::make_unique<detail::Pe>(
        *member.bootstrap, settings_, topology, [&](hal::ErrorSink report) {
          auto nic = std::make_unique<sim::Nic>(fabric_, rank, options_, std::move(report),
                                                trace_hooks_for(trace, rank));
          member.nic = nic.get();
          return nic;
        });
  }

  static void run_member(Member& member, InProcessJob& job, const Body& body) {
    if (sim::SeededScheduler* seeded = sim::SeededScheduler::of_this_thread())
      seeded->watch_this_task();
    try {
      member.pe->start();
      hal::current_task().pe = &member.runtime.emplace(*member.pe);
      body(*member.pe);
      member.pe->finish();
    } catch (...) {
      // If this is JobFailed, the job has its cause already.
      job.end(std::current_exception());
    }
    if (hal::CheckerHooks* checker = std::exchange(hal::current_task().checker, nullptr))
      checker->end_thread();
  }

  std::unique_ptr<launch::Timer> time_limit(InProcessJob& job) const {
    if (settings_.timeout.count() == 0) return nullptr;
    return std::make_unique<launch::Timer>(
        settings_.timeout, [this, &job, seeded = sim::SeededScheduler::of_this_thread()] {
          print_lanes();
          if (seeded != nullptr) seeded->release({});
          job.end(std::make_exception_ptr(
              Error(fmt::format("the job was still running after its time limit of {} ms",
                                settings_.timeout.count()))));
        });
  }

  void print_lanes() const {
    std::vector<int> ranks;
    std::vector<hal::executor::Survey> surveys;
    for (int rank = 0; std::cmp_less(rank, members_.size()); ++rank) {
      if (!members_[rank].machine) continue;
      ranks.push_back(rank);
      surveys.push_back(hal::executor::survey_lanes(members_[rank].machine.get()));
    }
    launch::print_lanes(ranks, surveys);
  }

  void stop_members() {
    const std::scoped_lock lock(machines_mutex_);
    // The PEs are about to unwind, and WQEs in flight may name their stacks.
    for (Member& member : members_) {
      if (member.pe) member.nic->freeze();
    }
    for (Member& member : members_) {
      if (member.pe) member.pe->set_error_word();
      if (member.machine) member.machine->cancel();
    }
  }

  void dismiss() {
    for (Member& member : members_) {
      // A kernel that is still running may yet fail and call stop_members().
      std::unique_lock lock(machines_mutex_);
      std::unique_ptr<hal::executor::Machine> machine = std::move(member.machine);
      lock.unlock();
      if (machine) machine->cancel();
    }
    for (std::size_t rank = 0; rank < members_.size() && members_[rank].pe; ++rank) {
      members_[rank].pe->stop();
      last_marks_[rank] = members_[rank].nic->marks();
    }
    members_.clear();
  }

  int size_;
  Settings settings_;
  sim::Options options_;
  const hal::GpuCalls* gpu_;
  std::shared_ptr<sim::Fabric> fabric_;
  std::vector<Member> members_;
  std::mutex machines_mutex_;
  std::vector<sim::Marks> last_marks_;
};

HostCluster::HostCluster(int n_pes, const Settings& settings, const sim::Options& options,
                         const hal::GpuCalls* gpu)
    : state_(
          std::make_unique<State>(n_pes, Simulation(seeded_if_checked(settings), options), gpu)) {}

HostCluster::~HostCluster() = default;

void HostCluster::run_each(const std::function<void(detail::Pe&)>& body) { state_->run(body); }

void HostCluster::stall(int pe) { state_->nic(pe).stall(); }

void HostCluster::resume(int pe) { state_->nic(pe).resume(); }

sim::Marks HostCluster::marks(int pe) const { return state_->marks(pe); }

}  // namespace belfry
