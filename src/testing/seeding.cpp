#include "src/testing/seeding.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ios>
#include <string>

#include <belfry/rendezvous.hpp>

#include "sim/mpi/session.hpp"
#include "sim/seeded/leak_check.hpp"
#include "sim/seeded/scheduler.hpp"
#include "sim/seeded/watchdog.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/gather.hpp"
#include "src/bootstrap/lane_report.hpp"
#include "src/bootstrap/mpi_use.hpp"
#include "src/bootstrap/protocol.hpp"
#include "src/bootstrap/unique_id.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/testing/checking.hpp"
#include "src/testing/lane_board.hpp"
#include "src/testing/shared_variable.hpp"

namespace belfry {
namespace {

using sim::SeededScheduler;

/// A job's allgather. A launcher's allgather would block the one task that may run.
struct Exchange {
  static constexpr std::size_t capacity = std::size_t{64} << 20;

  struct Round {
    std::atomic<std::uint64_t> share;  ///< The first PE's bytes, plus one.
    std::array<std::byte, capacity> bytes;
  };

  std::atomic<int> arrived;
  hal::Event finished;
  /// A PE may start the next round while others still read the last.
  std::array<Round, 2> rounds;
};

/// Lies behind the schedule.
struct Spare {
  Exchange exchange;  ///< For the job of all the schedule's processes.
  sim::mpi::Board board;
};

constexpr std::size_t mapped_bytes = SeededScheduler::schedule_bytes + sizeof(Spare);

Spare& spare_of(const SeededScheduler& scheduler) {
  return *reinterpret_cast<Spare*>(scheduler.spare().data());
}

// Plain values, since they are set before constructors run and used after destructors have.
constinit SeededScheduler* active = nullptr;
/// The schedule has all the launcher's processes, and lasts until they exit.
constinit bool is_launchers = false;
/// The latest job has all the launcher's processes.
constinit bool job_is_launchers = false;

class SeededBootstrap final : public Bootstrap {
 public:
  SeededBootstrap(std::unique_ptr<Bootstrap> joined, SeededScheduler& scheduler)
      : joined_(std::move(joined)),
        scheduler_(&scheduler),
        placement_(joined_->placement()),
        exchange_(&spare_of(scheduler).exchange) {
    process().in_job = true;
    // For an exit() from a thread other than the main one.
    static_cast<void>(std::atexit(sim::check_leaks_keeping_turn));
  }

  /// For a job of some of the schedule's processes, which have an `exchange` of their own.
  SeededBootstrap(std::unique_ptr<Bootstrap> launcher, SeededScheduler& scheduler,
                  Placement placement, hal::Mapping exchange)
      : SeededBootstrap(std::move(launcher), scheduler) {
    placement_ = placement;
    own_exchange_ = std::move(exchange);
    exchange_ = reinterpret_cast<Exchange*>(own_exchange_.data());
  }

  [[nodiscard]] Placement placement() const override { return placement_; }

  std::vector<std::byte> allgather(std::span<const std::byte> mine) override {
    const auto [rank, size] = placement();
    if (getpid() != process().id) throw launch::forked_copy_error(rank);
    if (mine.size() * size > Exchange::capacity) {
      throw Error("the job is too large to start under a seed; use --transport dc");
    }
    const std::uint32_t number = exchange_->finished.count;
    Exchange::Round& round = exchange_->rounds.at(number % 2);
    std::uint64_t share = 0;
    if (!round.share.compare_exchange_strong(share, mine.size() + 1) && share != mine.size() + 1) {
      throw Error(fmt::format("PE {} is making a different collective call from the others", rank));
    }
    std::ranges::copy(mine, round.bytes.begin() + mine.size() * rank);
    if (++exchange_->arrived == size) {
      exchange_->arrived = 0;
      round.share = 0;
      scheduler_->notify(exchange_->finished);
    }
    while (exchange_->finished.count == number) {
      scheduler_->wait(exchange_->finished, number, hal::Scheduler::forever);
    }
    return {round.bytes.begin(), round.bytes.begin() + mine.size() * size};
  }

  void end_job(int status, std::string_view cause) override {
    SeededScheduler::desert();
    joined_->end_job(status, cause);
  }

  void leave() override {
    if (getpid() == process().id) process().in_job = false;
    // Other launchers' PEs part together, and with threads that are not scheduled.
    if (!is_launchers && placement().size > 1 && getpid() == process().id) {
      allgather({});
      scheduler_->release({});
    }
    const hal::OwnCalls own;
    joined_->leave();
  }

 private:
  [[nodiscard]] sim::Schedule::Process& process() const {
    return scheduler_->schedule().process(scheduler_->process());
  }

  std::unique_ptr<Bootstrap> joined_;
  SeededScheduler* scheduler_;
  Placement placement_;
  hal::Mapping own_exchange_;
  Exchange* exchange_;
};

[[noreturn]] void end_with(int status, const std::string& cause) {
  // The others then stay where they are, and give no causes of their own.
  if (active != nullptr) active->schedule().process(active->process()).in_job = true;
  SeededScheduler::desert();
  launch::end_here(status, cause, nullptr);
}

[[noreturn]] void end_unjoined(const std::string& cause) {
  end_with(launch::failure_status, cause);
}

bool has_lost_process(sim::Schedule& schedule) {
  for (int index = 0; index < schedule.processes(); ++index) {
    const pid_t id = schedule.process(index).id;
    if (id != 0 && kill(id, 0) != 0 && errno == ESRCH) return true;
  }
  return false;
}

void end_hung(const std::string& cause) {
  sim::Schedule& schedule = active->schedule();
  const std::string in_mpi = spare_of(*active).board.describe_waits(schedule.processes());
  if (!in_mpi.empty() && has_lost_process(schedule)) {
    // If that process failed, the launcher is about to end the job and name the first cause.
    hal::Event never;
    hal::free_running().wait(never, 0, std::chrono::seconds{1});
  }
  report_hang();
  if (const LaneBoard* board = LaneBoard::of_launcher()) {
    board->ask();
  } else if (!is_being_checked()) {
    launch::print_own_lanes(active->process());
  }
  end_unjoined(cause + in_mpi);
}

void refuse_mpi(const char* circumstance, const char* remedy) {
  if (const std::string call = launch::mpi_call_of_program(); !call.empty()) {
    throw Error(fmt::format("this program calls {}, {} {}; {}", call, sim::mpi::unmodelled_call,
                            circumstance, remedy));
  }
}

void run_freely() {
  SeededScheduler::desert();
  hal::set_process_scheduler(hal::free_running());
}

/// Returns at the calling thread's first turn. What it makes lasts as long as the process.
void enter(hal::Mapping memory, int rank) {
  struct Membership {
    std::shared_ptr<SeededScheduler> scheduler;
    std::unique_ptr<hal::TaskHandle> watchdog = hal::free_running().spawn(
        "belfry-watchdog", {.scheduler = &hal::free_running()}, [watched = scheduler.get()] {
          hal::Event never;
          sim::Watchdog(*watched).run(never);
        });
    const Membership* earlier;
  };
  static constinit const Membership* latest = nullptr;
  latest = new Membership{
      .scheduler = std::make_shared<SeededScheduler>(std::move(memory), rank, end_hung),
      .earlier = latest};
  active = latest->scheduler.get();
  __atomic_store_n(&active->schedule().process(rank).id, getpid(), __ATOMIC_RELEASE);
  pthread_atfork(nullptr, nullptr, run_freely);
  sim::check_leaks_when_main_exits();
  hal::set_process_scheduler(*active);
  active->enter(rank);
  active->watch_this_task();
}

/// Collective. Does nothing if the PEs are on several hosts.
void enter_new_schedule(Bootstrap& bootstrap, std::uint64_t seed) {
  const auto [rank, size] = bootstrap.placement();
  hal::Mapping memory;
  if (rank == 0) memory = SeededScheduler::make_schedule(seed, size, sizeof(Spare));
  struct Offer {
    hal::SharedName name;
    launch::Host host;
    std::uint32_t checked_job;
    int reported_rank;
  };
  const std::uint16_t job = rank == 0 && has_yet_to_report() ? new_checked_job() : 0;
  const std::vector<Offer> offers =
      gather(bootstrap, Offer{memory.name(), launch::Host::current(), job, reported_rank()});
  // The choice of NIC refuses such a job, and names the hosts.
  if (std::ranges::count(offers, offers[0].host, &Offer::host) != size) return;
  if (rank != 0) memory = hal::Mapping::attach(offers[0].name, 0, mapped_bytes);
  meet_all(bootstrap);
  enter(std::move(memory), rank);
  // Processes that report already keep their numbers, whatever their ranks are in this job.
  std::vector<int> members(size);
  std::ranges::transform(offers, members.begin(), &Offer::reported_rank);
  if (std::ranges::count(members, -1) == 0) report_members(members);
  start_reporting(static_cast<std::uint16_t>(offers[0].checked_job), rank);
}

void leave_schedule() {
  if (active == nullptr) return;
  active->release({});
  active = nullptr;
  is_launchers = false;
  run_freely();
}

/// mpirun fails a job for this too. The launcher itself names a PE that has not left its job.
void require_mpi_finalized(int status, void* /*state*/) {
  const sim::mpi::Session* mpi = sim::mpi::Session::current();
  if (status != EXIT_SUCCESS || active == nullptr || mpi == nullptr || mpi->is_finalized) return;
  const sim::Schedule::Process& process = active->schedule().process(active->process());
  if (process.id != getpid() || process.in_job) return;
  end_unjoined(fmt::format("PE {} exited without calling MPI_Finalize", active->process()));
}

/// MPI's world needs the launcher's schedule, or one like it for a script's later programs.
sim::mpi::Seat take_mpi_seat() {
  const bool in_job = active != nullptr && active->schedule().process(active->process()).in_job;
  if (!is_launchers && in_job && !job_is_launchers) {
    throw Error("inside a job that has met by a unique ID; start MPI first");
  }
  if (!is_launchers && !in_job) {
    leave_schedule();
    const Settings settings = Settings::from_environment();
    if (!settings.seed) throw Error("once the seed is gone; leave BELFRY_SEED as it is");
    const std::unique_ptr<Bootstrap> launcher = join_launcher(settings);
    enter_new_schedule(*launcher, *settings.seed);
    const hal::OwnCalls own;
    launcher->leave();
  }
  is_launchers = true;
  const sim::Schedule& schedule = active->schedule();
  return {&spare_of(*active).board, active->process(), schedule.processes(), schedule.seed()};
}

void take_over_mpi() {
  if (launch::mpi_has_started()) {
    refuse_mpi("before Belfry is loaded", "load Belfry first");
  }
  sim::mpi::divert_calls({take_mpi_seat, end_with});
  launch::set_seeded_mpi_query(
      [] { return sim::mpi::calls_are_diverted() && sim::mpi::Abi::of_program() != nullptr; });
  // It is registered before the program's own handlers, and so runs after them.
  on_exit(require_mpi_finalized, nullptr);
}

/// Runs as the library is loaded, which for most programs is before main().
[[gnu::constructor(102)]] void enter_launchers_schedule() {
  const std::ios_base::Init streams;  // Ending the job flushes them.
  try {
    std::optional<hal::Mapping> offered = take_shared(launch::schedule_variable, mapped_bytes);
    if (!offered) return;
    hal::Mapping& memory = *offered;
    const int rank = launcher_placement().rank;
    connect_to_checker([](const char* cause) { end_unjoined(cause); });
    // A script may run one program after another. The later ones make schedules of their own.
    bool& claimed = reinterpret_cast<sim::Schedule*>(memory.data())->process(rank).claimed;
    is_launchers = !__atomic_exchange_n(&claimed, true, __ATOMIC_ACQ_REL);
    if (is_launchers) enter(std::move(memory), rank);
    take_over_mpi();
    if (is_launchers) start_reporting(0, rank);
  } catch (const std::exception& error) {
    end_unjoined(error.what());
  }
}

}  // namespace

LauncherSchedule::LauncherSchedule(std::uint64_t seed, int processes)
    : memory_(SeededScheduler::make_schedule(seed, processes, sizeof(Spare))) {
  offer_shared(launch::schedule_variable, memory_.name());
}

void LauncherSchedule::bequeath(int rank) const {
  auto& process = reinterpret_cast<sim::Schedule*>(memory_.data())->process(rank);
  __atomic_store_n(&process.id, getpid(), __ATOMIC_RELEASE);
}

void prepare_seeding(const Settings& settings, bool through_launcher, bool real_gpu) {
  if (!sim::mpi::calls_are_diverted()) {
    if (settings.seed) refuse_mpi("under this launcher", "start it with `belfry run --seed`");
  } else if (real_gpu) {
    refuse_mpi("beside a real GPU", "build it with `belfry cc --gpu cpu`, or drop the seed");
  }
  job_is_launchers = through_launcher;
  report_members({});
  const bool has_mpi = sim::mpi::Session::current() != nullptr;
  if (!is_launchers || !(through_launcher || has_mpi) || !settings.seed || real_gpu)
    leave_schedule();
}

std::unique_ptr<Bootstrap> join_seeded_group(const Invitation& invitation,
                                             const Settings& settings) {
  if (!is_launchers) return join_group(invitation, settings);
  launch::validate(invitation);
  const hal::Announced call(hal::Callers::thread, [] { return hal::Call{}; });
  const std::string_view id(reinterpret_cast<const char*>(invitation.id.data()),
                            invitation.id.size());
  sim::mpi::Rank& rank = sim::mpi::Session::current()->rank;
  try {
    sim::mpi::Communicator members =
        rank.meet(std::hash<std::string_view>{}(id), invitation.rank, invitation.size);
    hal::Mapping exchange;
    if (members.rank == 0) exchange = hal::Mapping::create(sizeof(Exchange), /*shared=*/true);
    const hal::SharedName own = exchange.name();
    const auto names = values_in<hal::SharedName>(
        rank.allgather(members, "init", std::as_bytes(std::span(&own, 1))));
    if (members.rank != 0) exchange = hal::Mapping::attach(names[0], 0, sizeof(Exchange));
    report_members(members.processes);
    return std::make_unique<SeededBootstrap>(join_launcher(settings), *active,
                                             Placement{invitation.rank, invitation.size},
                                             std::move(exchange));
  } catch (const sim::mpi::Mismatch& mismatch) {
    end_unjoined(mismatch.what());
  }
}

std::unique_ptr<Bootstrap> join_seeded_group(const Rendezvous& rendezvous,
                                             const Settings& settings) {
  if (!is_launchers) return join_group(rendezvous, settings);
  const UniqueId id = launch::introduce(rendezvous).front().id;
  return join_seeded_group(Invitation{id, rendezvous.rank, rendezvous.size}, settings);
}

void start_seeding(std::unique_ptr<Bootstrap>& bootstrap, const Settings& settings, bool real_gpu) {
  if (!settings.seed && has_yet_to_report()) {
    throw Error("a program without a seed cannot be checked; leave BELFRY_SEED as it is");
  }
  if (!settings.seed) return;
  if (real_gpu) {
    if (is_being_checked()) throw Error(std::string(uncheckable_gpu));
    if (bootstrap->placement().rank == 0) sim::warn_of_real_gpu();
    return;
  }
  if (active == nullptr) enter_new_schedule(*bootstrap, *settings.seed);
  if (active == nullptr || dynamic_cast<SeededBootstrap*>(bootstrap.get()) != nullptr) return;
  bootstrap = std::make_unique<SeededBootstrap>(std::move(bootstrap), *active);
}

}  // namespace belfry
