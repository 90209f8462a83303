// One mlx5 queue pair as the proxy plays it: WQEs are cut into pieces for the links, and completed
// in their own order however the links finish.
#pragma once

#include <cstdint>
#include <deque>

#include "hal/nic/soft/cqe_writer.hpp"
#include "hal/nic/soft/ring_reader.hpp"
#include "hal/nic/verbs/link.hpp"
#include "hal/nic/verbs/proxy_waker.hpp"

namespace belfry::hal::verbs {

/// The address vector of a DC WQE for `pe`, in the compact form.
mlx5::AddressVector address_vector_of(int pe);

class Ring final : public Client, public ProxyWaker::DoorbellSource {
 public:
  Ring(Shared& shared, std::deque<Link>& links, ProxyWaker& waker, const QueueRequest& request,
       const QueuePair& pair);

  [[nodiscard]] const QueuePair& pair() const { return pair_; }
  void connect(int pe) { connected_ = &links_->at(pe); }

  [[nodiscard]] bool has_new_doorbell() const { return reader_.has_new_doorbell(); }
  void take_doorbell();
  /// Gives the links as much as they and the order of WQEs allow. Gives whether it did anything.
  bool advance();
  /// Writes the CQEs that are due.
  void complete();
  [[nodiscard]] bool is_idle() const {
    return halted_ || (operations_.empty() && !reader_.has_work());
  }
  /// Whether a link may yet call it.
  [[nodiscard]] bool has_pieces() const { return !operations_.empty(); }

  void fail(const Piece& piece, const Defect& defect) override;
  void settle(const Piece& piece, std::span<const std::byte> reply) override;

  /// The proxy's note that this is in its list of busy rings.
  bool busy = false;

 private:
  struct Operation {
    WqeControl control;
    std::uint64_t end_wqebb;
    std::uint32_t bytes;
    std::uint32_t unsettled;  ///< Pieces, and one more while it is in hand.
    Syndrome syndrome;
  };

  void fetch();
  std::optional<Defect> route();
  /// Whether the flags of the WQE in hand keep it from starting yet.
  [[nodiscard]] bool is_fenced() const;
  /// Gives false if the WQE in hand has to wait.
  bool issue_piece();
  [[nodiscard]] Buffer rest_of_buffer() const;
  void put_down();
  void mark(Operation& operation, const Defect& defect);
  void halt(const std::string& mistake);

  Shared* shared_;
  std::deque<Link>* links_;
  QueueType type_;
  bool watched_;
  QueuePair pair_;
  RingReader reader_;
  CqeWriter writer_;
  Link* connected_ = nullptr;

  std::deque<Operation> operations_;  ///< Fetched, and not yet completed.
  std::uint64_t completed_ = 0;       ///< The number of operations_'s first.
  std::uint32_t open_pieces_ = 0;
  std::uint32_t open_messages_ = 0;
  std::uint32_t open_reads_ = 0;

  // The WQE in hand, which is the last of operations_.
  Wqe wqe_;
  Link* link_ = nullptr;  ///< Null if there is none.
  std::uint64_t issued_ = 0;

  bool failed_ = false;    ///< No more is issued.
  bool flushing_ = false;  ///< The error's CQE has been written.
  bool halted_ = false;    ///< The ring's memory can no longer be trusted.
};

}  // namespace belfry::hal::verbs
