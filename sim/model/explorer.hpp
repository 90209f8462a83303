// Drives one NIC's queues a step at a time, and lets a seed choose among all that a NIC may do:
// which queue goes next, when a WQE is fetched, which WQE and which of its bytes are sent, and when
// the CQE appears.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "hal/base/random.hpp"
#include "sim/model/environment.hpp"
#include "sim/model/injector.hpp"
#include "sim/model/requester.hpp"

namespace belfry::sim {

class Explorer {
 public:
  using Duration = hal::Scheduler::Duration;

  explicit Explorer(Environment& nic);

  /// The queue has been rung.
  void attend(Requester& requester);
  void forget(const Requester& requester);

  /// Takes a few steps. Gives how long there is no more to do, unless the port's event is notified.
  Duration run();

  [[nodiscard]] const Injector& injector() const { return injector_; }

 private:
  struct Range {
    std::uint64_t offset;
    std::uint32_t bytes;
  };

  /// For one flight.
  struct Plan {
    Duration due;
    std::vector<Range> ranges;  ///< What is left to send, from the back.
  };

  struct Queue {
    Requester* requester;
    std::deque<Plan> plans{};
    /// The flight whose packet has not been answered.
    std::optional<std::size_t> waiting{};
    unsigned backlog = 0;
  };

  enum class Outcome : std::uint8_t { stepped, blocked, drained };

  bool step_any();
  Outcome step(Queue& queue, Sender& sender);
  void fetch(Queue& queue, Sender& sender);
  static bool transmit(Queue& queue, Sender& sender, std::size_t index);
  std::vector<Range> cut(const hal::Wqe& wqe);
  /// Gives whether the time has come, and if not, makes sure that run() is called then.
  bool has_come(Duration time);

  Environment* nic_;
  hal::Random random_;
  Injector injector_;

  // Each seed has habits of its own, since one mixture of choices would seldom reach the extremes.
  unsigned longest_burst_;
  std::size_t window_;
  unsigned fetch_weight_;
  unsigned transmit_weight_;
  unsigned complete_weight_;

  std::mutex mutex_;
  std::vector<Queue> queues_;  ///< Those with work.
  unsigned backlog_ = 0;       ///< The sum of theirs.
  Duration now_{};
  Duration next_due_{};
};

}  // namespace belfry::sim
