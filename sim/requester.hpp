// The sending half of the NIC model, for one queue pair. A WQE goes through three steps: it is
// fetched and checked, transmitted packet by packet, and completed.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include <belfry/hal/queue_pair.hpp>
#include <belfry/sim/options.hpp>

#include "hal/decoder.hpp"
#include "sim/completion_queue.hpp"
#include "sim/environment.hpp"
#include "sim/send_ring.hpp"

namespace belfry::sim {

class Requester final : public hal::DoorbellTrap {
 public:
  Requester(Environment& nic, const hal::QueueRequest& request, const hal::QueuePair& pair);
  ~Requester() override;
  Requester(const Requester&) = delete;
  Requester& operator=(const Requester&) = delete;

  [[nodiscard]] hal::QueuePair pair() const { return pair_; }
  void connect(Lid peer, std::uint32_t peer_qpn);

  /// A poster on this processor has rung. The model runs on its task, as far as it can.
  void rung() override;
  /// For a poster that cannot be trapped. Gives whether it has rung since the last call.
  bool poll_doorbell();
  /// Goes on after a stall, or after waiting for a frame.
  void resume();
  [[nodiscard]] bool is_waiting() const { return waiting_; }

  [[nodiscard]] Marks marks();

 private:
  enum class Step : std::uint8_t { done, must_wait };

  void run(bool after_doorbell);
  void take_doorbell();
  void fetch();
  [[nodiscard]] std::optional<hal::Defect> check() const;
  Step transmit();
  /// Null if all the NIC's frames are in flight.
  Frame* take_frame();
  void abandon_frame();
  [[nodiscard]] Request next_request() const;
  /// The local bytes of the WQE from `sent_` to the end of their buffer.
  Window local_window(std::uint32_t& bytes);
  void take_response(const Request& request, const Response& response, const Window& local);
  void complete();

  /// Software has broken a rule that a real NIC would not have told it of. The queue stops.
  void halt(const std::string& mistake);
  void log(const std::string& event) const;

  Environment* nic_;
  hal::QueueType type_;
  hal::QueuePair pair_;
  Audit* audit_;
  std::atomic<QueueEntry>* entry_;

  std::mutex mutex_;
  SendRing ring_;
  CompletionQueue completions_;
  Marks marks_;
  bool halted_ = false;
  std::atomic<bool> waiting_{false};
  std::string unreported_;

  // The WQE in hand.
  bool in_hand_ = false;
  hal::Wqe wqe_;
  std::uint64_t sent_ = 0;
  bool finished_ = false;
  std::optional<hal::Defect> defect_;
  Frame* frame_ = nullptr;
};

}  // namespace belfry::sim
