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
#include "hal/scheduler.hpp"
#include "sim/completion_queue.hpp"
#include "sim/environment.hpp"
#include "sim/send_ring.hpp"

namespace belfry::sim {

class Requester final : public hal::DoorbellTrap {
 public:
  struct Setup {
    hal::QueueType type = hal::QueueType::rc;
    Audit* audit = nullptr;
    std::uint32_t domain = 0;
    std::uint32_t user_index = 0;  ///< Its CQEs carry this.
    std::size_t max_segments = hal::max_wqe_segments;
  };

  /// How its packets travel.
  struct Path {
    static constexpr std::uint8_t endless_rnr_retries = 7;

    bool link_up = true;
    std::uint16_t partition = default_partition;
    std::uint32_t first_psn = 0;
    /// For how long a packet that nobody takes is sent again.
    hal::Scheduler::Duration patience{};
    std::uint8_t rnr_retries = 0;
    /// If set, a DC packet from any other of the port's GIDs is lost.
    std::optional<std::uint8_t> routed_gid{};
  };

  /// Of `pair` it uses the ring, the record and the doorbell. Queues that share `completions` must
  /// not run at the same time. Once the queue's entry in the port says that it has failed, every
  /// WQE is flushed.
  Requester(Environment& nic, const hal::QueuePair& pair, CompletionQueue& completions,
            const Setup& setup);
  ~Requester() override;
  Requester(const Requester&) = delete;
  Requester& operator=(const Requester&) = delete;

  [[nodiscard]] hal::QueuePair pair() const { return pair_; }
  void connect(Lid peer, std::uint32_t peer_qpn);
  void set_path(const Path& path) { path_ = path; }

  /// A poster on this processor has rung. The model runs on its task, as far as it can.
  void rung() override;
  /// For a poster that cannot be trapped. Gives whether it has rung since the last call.
  bool poll_doorbell();
  /// A doorbell that the queue shares has been rung, perhaps for it.
  void take_shared_doorbell();
  /// Goes on after a stall, or after waiting for a frame or to send again.
  void resume();
  [[nodiscard]] bool is_waiting() const { return waiting_; }
  [[nodiscard]] bool is_halted() const { return halted_; }

  [[nodiscard]] Marks marks();

 private:
  enum class Step : std::uint8_t { done, must_wait };

  enum class Bell : std::uint8_t { none, own, shared };

  void run(Bell bell);
  void take_doorbell(Bell bell);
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
  /// Gives whether the refused packet is to be sent again, and sets the time for it.
  bool will_retry(const Response& response, hal::Syndrome syndrome);
  void complete();

  /// Software has broken a rule that a real NIC would not have told it of. The queue stops.
  void halt(const std::string& mistake);
  void log(const std::string& event) const;

  Environment* nic_;
  Setup setup_;
  Path path_;
  hal::QueuePair pair_;
  std::atomic<QueueEntry>* entry_;

  std::mutex mutex_;
  SendRing ring_;
  CompletionQueue* completions_;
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
  std::uint32_t rnr_refusals_ = 0;
  std::optional<hal::Scheduler::Duration> unheard_since_;
  std::optional<hal::Scheduler::Duration> retry_at_;
};

}  // namespace belfry::sim
