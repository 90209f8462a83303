#include "src/testing/seeding.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <ios>
#include <string>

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

/// Lies behind the schedule. A launcher's allgather would block the one task that may run.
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

constexpr std::size_t mapped_bytes = SeededScheduler::schedule_bytes + sizeof(Exchange);

// Plain values, since they are set before constructors run and used after destructors have.
constinit SeededScheduler* active = nullptr;
constinit bool is_launchers = false;

class SeededBootstrap final : public Bootstrap {
 public:
  SeededBootstrap(std::unique_ptr<Bootstrap> joined, SeededScheduler& scheduler)
      : joined_(std::move(joined)),
        scheduler_(&scheduler),
        exchange_(reinterpret_cast<Exchange*>(scheduler.spare().data())) {
    process().in_job = true;
  }

  [[nodiscard]] Placement placement() const override { return joined_->placement(); }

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
  Exchange* exchange_;
};

[[noreturn]] void end_unjoined(const std::string& cause) {
  SeededScheduler::desert();
  launch::end_here(launch::failure_status, cause, nullptr);
}

void end_hung(const std::string& cause) {
  report_hang();
  if (const LaneBoard* board = LaneBoard::of_launcher()) {
    board->ask();
  } else if (!is_being_checked()) {
    launch::print_own_lanes(active->process());
  }
  end_unjoined(cause);
}

void refuse_mpi() {
  if (const std::string call = launch::mpi_call_of_program(); !call.empty()) {
    throw Error(
        fmt::format("this program calls {}, and a seed cannot schedule MPI; build it without MPI, "
                    "or drop the seed",
                    call));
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
    sim::Watchdog watchdog{*scheduler};
    const Membership* earlier;
  };
  static constinit const Membership* latest = nullptr;
  latest = new Membership{
      .scheduler = std::make_shared<SeededScheduler>(std::move(memory), rank, end_hung),
      .earlier = latest};
  active = latest->scheduler.get();
  __atomic_store_n(&active->schedule().process(rank).id, getpid(), __ATOMIC_RELEASE);
  pthread_atfork(nullptr, nullptr, run_freely);
  hal::set_process_scheduler(*active);
  active->enter(rank);
  active->watch_this_task();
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
    if (__atomic_exchange_n(&claimed, true, __ATOMIC_ACQ_REL)) return;
    is_launchers = true;
    enter(std::move(memory), rank);
    active->schedule().process(rank).in_job = true;
    refuse_mpi();
    active->schedule().process(rank).in_job = false;
    start_reporting(0, rank);
  } catch (const std::exception& error) {
    end_unjoined(error.what());
  }
}

}  // namespace

LauncherSchedule::LauncherSchedule(std::uint64_t seed, int processes)
    : memory_(SeededScheduler::make_schedule(seed, processes, sizeof(Exchange))) {
  offer_shared(launch::schedule_variable, memory_.name());
}

void LauncherSchedule::bequeath(int rank) const {
  auto& process = reinterpret_cast<sim::Schedule*>(memory_.data())->process(rank);
  __atomic_store_n(&process.id, getpid(), __ATOMIC_RELEASE);
}

void prepare_seeding(const Settings& settings, bool through_launcher, bool real_gpu) {
  if (settings.seed) refuse_mpi();
  if (active == nullptr || (is_launchers && through_launcher && settings.seed && !real_gpu)) return;
  active->release({});
  active = nullptr;
  is_launchers = false;
  run_freely();
}

void start_seeding(std::unique_ptr<Bootstrap>& bootstrap, const Settings& settings, bool real_gpu) {
  if (!settings.seed && has_yet_to_report()) {
    throw Error("a program without a seed cannot be checked; leave BELFRY_SEED as it is");
  }
  if (!settings.seed) return;
  const auto [rank, size] = bootstrap->placement();
  if (real_gpu) {
    if (is_being_checked()) throw Error(std::string(uncheckable_gpu));
    if (rank == 0) sim::warn_of_real_gpu();
    return;
  }
  if (active == nullptr) {
    hal::Mapping memory;
    if (rank == 0) memory = SeededScheduler::make_schedule(*settings.seed, size, sizeof(Exchange));
    struct Offer {
      hal::SharedName name;
      launch::Host host;
      std::uint64_t checked_job;
    };
    const std::uint16_t job = rank == 0 && has_yet_to_report() ? new_checked_job() : 0;
    const std::vector<Offer> offers =
        gather(*bootstrap, Offer{memory.name(), launch::Host::current(), job});
    // The choice of NIC refuses such a job, and names the hosts.
    if (std::ranges::count(offers, offers[0].host, &Offer::host) != size) return;
    if (rank != 0) memory = hal::Mapping::attach(offers[0].name, 0, mapped_bytes);
    meet_all(*bootstrap);
    enter(std::move(memory), rank);
    start_reporting(static_cast<std::uint16_t>(offers[0].checked_job), rank);
  }
  bootstrap = std::make_unique<SeededBootstrap>(std::move(bootstrap), *active);
}

}  // namespace belfry
