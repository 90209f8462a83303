// Runs a Sender for whichever task comes by. Left to itself it takes the WQEs one at a time and in
// order, as soon as they are rung for.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <string>
#include <utility>

#include <belfry/hal/gpu/executor.hpp>

#include "sim/model/sender.hpp"

namespace belfry::sim {

class Requester final : public hal::DoorbellTrap {
 public:
  using Setup = Sender::Setup;
  using Path = Sender::Path;

  /// See Sender. If the NIC has an explorer, that takes every step but the doorbell's.
  Requester(Environment& nic, const hal::QueuePair& pair, CompletionQueue& completions,
            const Setup& setup);
  ~Requester() override;
  Requester(const Requester&) = delete;
  Requester& operator=(const Requester&) = delete;

  [[nodiscard]] hal::QueuePair pair() const { return pair_; }
  void connect(Lid peer, std::uint32_t peer_qpn) { sender_.connect(peer, peer_qpn); }
  void set_path(const Path& path) { sender_.set_path(path); }

  /// A poster on this processor has rung. The model runs on its task, as far as it can.
  void rung() override;
  /// For a poster that cannot be trapped. Gives whether it has rung since the last call. The
  /// caller then polls its other queues, whose writes to a GPU can land with this one's, and calls
  /// end_poll().
  bool poll_doorbell();
  void end_poll() {
    if (std::exchange(must_land_, false)) resume();
  }
  /// A doorbell that the queue shares has been rung, perhaps for it.
  void take_shared_doorbell();
  /// Goes on after a stall, or after waiting for a frame or to send again.
  void resume();
  [[nodiscard]] bool is_waiting() const { return waiting_; }
  [[nodiscard]] bool has_work();
  /// Only for a caller that keeps doorbells away meanwhile.
  [[nodiscard]] std::uint64_t posted() const { return sender_.posted(); }
  [[nodiscard]] bool is_halted() const { return sender_.is_halted(); }

  [[nodiscard]] Marks marks();

  /// Calls `steps(Sender&)` with nobody else in it, and then reports any error.
  template <class Steps>
  void drive(Steps steps) {
    const hal::executor::NoPreemption holding_a_lock;
    std::unique_lock lock(mutex_);
    try {
      steps(sender_);
    } catch (const std::exception& error) {
      sender_.halt(error.what());  // The caller may be a lane, whose stack cannot be unwound.
    }
    if (!sender_.has_report()) return;
    const std::string cause = sender_.take_report();
    lock.unlock();
    nic_->report(cause);
  }

 private:
  /// When a streak's writes to a GPU land.
  enum class Landing : std::uint8_t { now, at_end_of_poll };

  void ring(Sender::Doorbell doorbell, Landing landing = Landing::now);
  void run_in_order(Landing landing = Landing::now);

  Environment* nic_;
  hal::QueuePair pair_;
  std::mutex mutex_;
  Sender sender_;
  std::atomic<bool> waiting_{false};
  bool must_land_ = false;  ///< Only the task that polls uses it.
};

}  // namespace belfry::sim
