#include "src/testing/lane_board.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <exception>
#include <system_error>
#include <tuple>

#include "hal/base/scheduler.hpp"
#include "hal/gpu/cpu/residents.hpp"
#include "hal/gpu/cpu/survey.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/inheritance.hpp"
#include "src/bootstrap/lane_report.hpp"
#include "src/bootstrap/outcome.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/testing/shared_variable.hpp"

namespace belfry {

struct alignas(64) LaneBoard::Head {
  hal::Event asked;
  hal::Event answered;
};

struct LaneBoard::Slot {
  std::atomic<pid_t> owing;  ///< The process that has promised an answer and not yet given it.
  std::atomic<std::uint32_t> bytes;
  std::array<char, 128 << 10> survey;
};

namespace {

/// Never destroyed: its thread lasts as long as the process.
constinit const LaneBoard* launchers_board = nullptr;
constinit int rank_on_board = 0;

void start_answering() {
  hal::Scheduler& threads = hal::free_running();
  launchers_board->promise_answer(rank_on_board);
  try {
    const auto answer = [] { launchers_board->answer(rank_on_board); };
    std::ignore = threads.spawn("belfry-lanes", {.scheduler = &threads}, answer).release();
  } catch (const std::system_error&) {
    // The kernel runs all the same, and if the job gets stuck, the launcher names this PE as
    // silent.
    return;
  }
}

// As the library is loaded, because a program may run kernels without ever joining its job.
[[gnu::constructor(101)]] void take_offered_board() {
  try {
    if (!is_within_reach(launch::lanes_variable)) return;
    const std::optional<launch::Inheritance> inheritance = launch::find_inheritance();
    if (!inheritance) return;
    const auto [rank, size] = inheritance->placement;
    std::optional<hal::Mapping> memory =
        take_shared(launch::lanes_variable, LaneBoard::bytes_for(size));
    if (!memory) return;
    launchers_board = new LaneBoard(std::move(*memory), size);
    rank_on_board = rank;
    hal::executor::before_first_kernel(start_answering);
  } catch (const std::exception&) {
    // A process that has lost its launcher is told so when it joins the job.
    launchers_board = nullptr;
  }
}

}  // namespace

std::size_t LaneBoard::bytes_for(int pes) { return sizeof(Head) + (pes * sizeof(Slot)); }

LaneBoard::Head& LaneBoard::head() const { return *reinterpret_cast<Head*>(memory_.data()); }

LaneBoard::Slot& LaneBoard::slot(int rank) const {
  return *reinterpret_cast<Slot*>(memory_.data() + bytes_for(rank));
}

LaneBoard LaneBoard::offer(int pes) {
  hal::Mapping memory = hal::Mapping::create(bytes_for(pes), /*shared=*/true);
  offer_shared(launch::lanes_variable, memory.name());
  return {std::move(memory), pes};
}

const LaneBoard* LaneBoard::of_launcher() { return launchers_board; }

void LaneBoard::ask() const {
  constexpr std::chrono::seconds longest_wait{2};
  hal::Scheduler& threads = hal::free_running();
  const auto deadline = threads.now() + longest_wait;
  for (int rank = 0; rank < pes_; ++rank) {
    // A program that has ended has no lanes.
    if (const pid_t process = slot(rank).owing; process != 0 && kill(process, 0) != 0) {
      slot(rank).owing = 0;
    }
  }
  threads.notify(head().asked);
  for (int rank = 0; rank < pes_;) {
    const std::uint32_t seen = head().answered.count;
    const auto left = deadline - threads.now();
    if (slot(rank).owing == 0 || left.count() <= 0) {
      ++rank;
    } else {
      threads.wait(head().answered, seen, left);
    }
  }
}

void LaneBoard::promise_answer(int rank) const { slot(rank).owing = getpid(); }

void LaneBoard::answer(int rank) const {
  hal::Scheduler& threads = hal::free_running();
  while (head().asked.count == 0) threads.wait(head().asked, 0, hal::Scheduler::forever);
  Slot& own = slot(rank);
  const std::string text = hal::executor::encode(hal::executor::survey_lanes(), own.survey.size());
  std::ranges::copy(text, own.survey.begin());
  own.bytes = static_cast<std::uint32_t>(text.size());
  own.owing = 0;
  threads.notify(head().answered);
}

void LaneBoard::print() const {
  if (head().asked.count == 0) return;
  std::vector<int> ranks;
  std::vector<int> silent;
  std::vector<hal::executor::Survey> surveys;
  for (int rank = 0; rank < pes_; ++rank) {
    const Slot& given = slot(rank);
    if (given.owing != 0) {
      silent.push_back(rank);
      continue;
    }
    ranks.push_back(rank);
    surveys.push_back(hal::executor::decode_survey(
        std::string_view(given.survey.data(), given.survey.size()).substr(0, given.bytes)));
  }
  launch::print_lanes(ranks, surveys);
  if (silent.empty()) return;
  launch::print_cause(
      fmt::format("{} gave no list of lanes in time", launch::describe_pes(silent)));
}

}  // namespace belfry
