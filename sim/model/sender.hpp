// The sending half of the NIC model, for one queue pair. A WQE goes through three steps: it is
// fetched and checked, transmitted packet by packet, and completed. This takes each step when told
// to; Requester and Explorer decide when.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <belfry/hal/nic/queue_pair.hpp>
#include <belfry/sim/options.hpp>

#include "hal/base/scheduler.hpp"
#include "hal/nic/soft/decoder.hpp"
#include "hal/nic/soft/scatter.hpp"
#include "sim/model/completion_queue.hpp"
#include "sim/model/environment.hpp"
#include "sim/model/send_ring.hpp"

namespace belfry::sim {

/// A WQE between its fetch and its completion.
struct Flight {
  hal::Wqe wqe;
  std::uint64_t wqebb = 0;
  std::uint64_t end_wqebb = 0;
  std::uint64_t sent = 0;  ///< Bytes, which need not be the first ones.
  bool finished = false;
  std::optional<hal::Defect> defect;
  /// Holds its inline data, once a later WQE has been fetched.
  std::vector<std::byte> kept;
};

class Sender {
 public:
  struct Setup {
    hal::QueueType type = hal::QueueType::rc;
    Audit* audit = nullptr;
    std::uint32_t domain = 0;
    std::uint32_t user_index = 0;  ///< Its CQEs carry this.
    std::size_t max_segments = hal::max_wqe_segments;
    bool has_entry = false;  ///< Its entry in the port is filled in, and peers may be using it.
    SendRing::Owners owners{};
    /// It also takes UMR, WAIT, sends that invalidate, and inline data that buffers follow.
    bool serves_other_stacks = false;
    /// If it is set, a streak may write to the memory of its GPU.
    hal::Scatter* scatter = nullptr;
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
    /// In bytes. Only a peer that has a receiver compares it with its own.
    std::uint16_t mtu = 0;
    /// On UD, what a WQE sends if the top bit of its own is set.
    std::uint32_t qkey = 0;
    /// If set, a DC or UD packet from any other of the port's GIDs is lost.
    std::optional<std::uint8_t> routed_gid{};
  };

  /// The queue's own doorbell, or one that it shares, which may have been rung for another.
  enum class Doorbell : std::uint8_t { own, shared };

  /// Of `pair` it uses the ring, the record and the doorbell. Queues that share `completions` must
  /// not run at the same time. Once the queue's entry in the port says that it has failed, every
  /// WQE is flushed.
  Sender(Environment& nic, const hal::QueuePair& pair, CompletionQueue& completions,
         const Setup& setup);
  ~Sender();
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;

  void connect(Lid peer, std::uint32_t peer_qpn);
  void set_path(const Path& path) { path_ = path; }

  [[nodiscard]] bool has_new_doorbell() const { return ring_.has_new_doorbell(); }
  void take_doorbell(Doorbell doorbell);

  [[nodiscard]] bool can_fetch() const { return !halted_ && !behind_local_ && ring_.has_work(); }
  /// The doorbell record, as far as it has been taken.
  [[nodiscard]] std::uint64_t posted() const { return ring_.limit(); }
  /// WQEBBs that have been rung for and not fetched.
  [[nodiscard]] std::uint64_t backlog() const { return ring_.limit() - ring_.fetched(); }
  /// Unless `injected` is none, the WQE fails with it.
  void fetch(hal::Syndrome injected = hal::Syndrome::none);

  /// The oldest is number 0.
  [[nodiscard]] std::size_t in_flight() const { return halted_ ? 0 : in_flight_; }
  [[nodiscard]] const Flight& flight(std::size_t index) const { return *flights_[index]; }

  /// Whether the flight has more to send, and the ordering rules let it go ahead of those before
  /// it that have too.
  [[nodiscard]] bool may_transmit(std::size_t index) const;
  /// Sends the bytes of its message from `offset` on, but no more than `limit`, and gives how many
  /// it did. Nothing: it is waiting, and this call must be made again before any other like it.
  std::optional<std::uint32_t> transmit(std::size_t index, std::uint64_t offset,
                                        std::uint32_t limit);

  /// Ends a flight with no packet, as a trace says that it ended.
  void finish(std::size_t index, std::optional<hal::Defect> defect);

  [[nodiscard]] bool can_complete() const { return in_flight() != 0 && flights_[0]->finished; }
  void complete();
  /// Shows the new CQEs to software, if they are for a real GPU's memory and so wait to go
  /// together.
  void flush_completions() { completions_->flush(); }
  /// Takes all three steps at once for the next WQEs, while they repeat the path of the last. It is
  /// only for a driver that keeps one WQE in flight.
  void run_streak();
  /// A streak that took the last WQE may have left its writes in the scatter, and its CQEs owed.
  [[nodiscard]] bool must_land() const { return must_land_; }
  void land_streak();

  /// Software has broken a rule that a real NIC would not have told it of. The queue stops.
  void halt(const std::string& mistake);
  [[nodiscard]] bool is_halted() const { return halted_; }
  [[nodiscard]] bool has_report() const { return !unreported_.empty(); }
  /// The first error since the last call, for the ErrorSink. Empty if there is none.
  std::string take_report();
  [[nodiscard]] const Marks& marks() const { return marks_; }

 private:
  /// A signalled write of a streak.
  struct Owed {
    hal::WqeControl control;
    std::uint64_t bytes;
    std::uint64_t end_wqebb;
  };

  /// Passes the streak's writes to `store(place, bytes)`, and the signalled ones to `owe(Owed)`.
  /// `memory` is the region of `rkey`, and the streak keeps to memory of the same owner.
  template <class Store, class Owe>
  void take_streak(Port& peer, std::uint32_t rkey, Span memory, Store store, Owe owe);
  /// Halts the queue if it cannot take another CQE.
  bool halts_at_overrun();
  /// The WQE at WQEBB `first` has been fetched.
  void note_fetched(std::uint64_t first) {
    const std::uint64_t end = ring_.fetched();
    ++marks_.wqes;
    if ((first ^ (end - 1)) >= pair_.depth) ++marks_.wrapped_wqes;
    if (first >> 16 != end >> 16) ++marks_.index_wraps;
  }
  void note_sent(std::uint64_t bytes) {
    marks_.bytes += bytes;
    marks_.longest_message = std::max(marks_.longest_message, bytes);
  }
  void dump(const hal::Wqe& wqe) const;
  void push_completion(const hal::WqeControl& control, hal::Syndrome syndrome, std::uint64_t bytes,
                       std::uint64_t end_wqebb);
  [[nodiscard]] std::optional<hal::Defect> check(const hal::Wqe& wqe) const;
  [[nodiscard]] bool holds_back(const hal::Wqe& earlier, const hal::Wqe& later) const;
  [[nodiscard]] Request request_for(const hal::Wqe& wqe, std::uint64_t offset) const;
  /// The local bytes of the WQE from `request.offset` on. Sets `request.bytes` to how many of them
  /// are in one buffer, up to `limit`.
  Window local_window(const hal::Wqe& wqe, Request& request, std::uint32_t limit);
  /// The same for the whole of a datagram, which must go as one packet.
  [[gnu::noinline]] Window gather(const hal::Wqe& wqe, Request& request);
  void address_datagram(const hal::DcAddress& address, Request& request) const;
  /// Carries out a UMR or WAIT, unless it has to wait.
  std::optional<std::uint32_t> run_local(std::size_t index);
  [[nodiscard]] std::optional<hal::Defect> change_key(const hal::Wqe& wqe) const;
  std::optional<std::uint32_t> send(Flight& flight, Request& request, const Window& local);
  std::optional<Response> respond_here(Port& peer, const Request& request, const Window& local);
  /// `data` holds the bytes that were carried, if there is a tap. Gives how many are done.
  std::uint32_t take_response(Flight& flight, const Request& request, const Response& response,
                              const Window& local, const std::byte* data);
  [[gnu::cold]] std::uint32_t take_refusal(Flight& flight, const Request& request,
                                           const Response& response);
  /// Gives whether the refused packet is to be sent again, and sets the time for it.
  bool will_retry(const Response& response, hal::Syndrome syndrome);
  /// Null if all the NIC's frames are in flight.
  Frame* take_frame();
  void abandon_frame();
  void log(const std::string& event) const;

  Environment* nic_;
  Setup setup_;
  Path path_;
  hal::QueuePair pair_;
  std::atomic<QueueEntry>* entry_;
  SendRing ring_;
  CompletionQueue* completions_;
  Marks marks_;
  bool halted_ = false;
  /// The newest flight is a UMR or WAIT, which decides what later WQEs find.
  bool behind_local_ = false;
  std::string unreported_;

  /// The first `in_flight_` are in use. The rest are kept, so that a WQE allocates nothing.
  std::vector<std::unique_ptr<Flight>> flights_;
  std::size_t in_flight_ = 0;
  bool must_land_ = false;
  std::vector<Owed> owed_;  ///< Their CQEs wait for the scatter to land.

  // The packet in hand.
  Frame* frame_ = nullptr;
  std::vector<std::byte> tapped_;
  std::vector<std::byte> gathered_;
  std::uint32_t rnr_refusals_ = 0;
  std::optional<hal::Scheduler::Duration> unheard_since_;
  std::optional<hal::Scheduler::Duration> retry_at_;
};

}  // namespace belfry::sim
