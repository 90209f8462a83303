// The one real RC queue pair to a peer, which all of this PE's rings share.
//
// A side has at most `window` requests unanswered, and the other keeps a receive posted for each of
// them and for each reply that it awaits. So a send never waits for the peer's proxy, and two
// proxies cannot block each other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hal/nic/rdma/port.hpp"
#include "hal/nic/soft/decoder.hpp"
#include "hal/nic/verbs/keys.hpp"
#include "hal/nic/verbs/message.hpp"

namespace belfry::hal::verbs {

class Client;

/// As much of a WQE as one work request or message carries.
struct Piece {
  Client* client = nullptr;
  std::uint64_t operation = 0;  ///< The client's name for the WQE.
  Verb verb = Verb::write;
  bool by_message = false;
  Buffer local{};
  Buffer remote{};
};

class Client {
 public:
  virtual ~Client() = default;
  /// Comes before the piece is settled.
  virtual void fail(const Piece& piece, const Defect& defect) = 0;
  /// Called once for each piece. `reply` is the payload of a message's reply.
  virtual void settle(const Piece& piece, std::span<const std::byte> reply) = 0;
};

/// What the links and rings of one NIC share.
struct Shared {
  Keys keys;
  /// The NIC's first failure. Those after it are its consequences.
  std::string cause;
  /// Losing a peer is a failure even if no WQE is for it.
  bool watching = false;

  void blame(std::string text) {
    if (cause.empty()) cause = std::move(text);
  }
};

class Link {
 public:
  static constexpr std::uint32_t window = 16;
  static constexpr std::uint32_t receives = 2 * window;
  static constexpr std::uint32_t send_buffers = 2 * window;
  static constexpr std::uint32_t buffers = receives + send_buffers;

  struct Peer {
    rdma::RcPeer connection;
    /// The remote key that stands for its staged memory.
    std::uint32_t staged_key;
    std::uint32_t max_message;
  };

  Link(Shared& shared, const rdma::Port& port, ibv_cq& completions, int pe, std::uint32_t depth);

  [[nodiscard]] static int pe_of(const ibv_wc& completion);
  [[nodiscard]] int pe() const { return pe_; }
  [[nodiscard]] std::uint32_t number() const { return pair_->qp_num; }

  /// `memory` is cut into `buffers` equal parts, of the same size as the peer's.
  void connect(const rdma::Port& port, const Peer& peer, std::span<std::byte> memory,
               std::uint32_t memory_key);

  [[nodiscard]] bool is_staged(std::uint32_t rkey) const { return rkey == staged_key_; }
  [[nodiscard]] std::uint32_t max_piece(bool by_message) const;
  /// Set once it has failed: what becomes of any further work.
  [[nodiscard]] const std::optional<Defect>& failure() const { return failure_; }

  // Each of these three adds to the chain, or gives false because there is no room yet.
  bool transfer(const Piece& piece, std::uint32_t device_key);
  bool write_inline(const Piece& piece, std::span<const std::byte> data);
  bool request(const Piece& piece, const Processor& owner, std::span<const std::byte> payload);

  void take(const ibv_wc& completion);
  /// Serves the peer's requests, as far as there is room for the replies.
  void answer();
  /// Posts the chain.
  void flush();

  /// To be called about once a second. Finds out whether a silent peer is still there.
  void watch();
  /// `client` is called no more.
  void forget(const Client& client);

 private:
  struct Posted {
    Piece piece;
    bool holds_buffer;
  };
  struct Chained {
    ibv_send_wr request;
    ibv_sge data;  ///< If the request is inline, the address is an offset into inline_data_.
  };
  struct Received {
    std::uint32_t buffer;
    std::uint32_t bytes;
  };

  [[nodiscard]] bool has_room(bool needs_buffer) const;
  [[nodiscard]] std::span<std::byte> buffer(std::uint32_t index) const;
  [[nodiscard]] std::span<std::byte> next_send_buffer() const;
  void chain(const Piece& piece, ibv_wr_opcode opcode, const ibv_sge& data, bool holds_buffer);
  void chain_inline(const Piece& piece, ibv_wr_opcode opcode, std::span<const std::byte> data);
  void chain_buffer(const Piece& piece, ibv_wr_opcode opcode, std::size_t bytes);
  void chain_message(const Piece& piece, const Header& header, std::size_t payload_bytes);
  void post_receive(std::uint32_t index);
  void receive(Received message);
  void retire_oldest();
  void take_error(const ibv_wc& completion);
  void fail_all(const Defect& defect);

  Shared* shared_;
  int pe_;
  std::uint32_t depth_;
  std::uint32_t max_inline_ = 0;
  std::uint32_t max_message_ = 0;
  std::uint32_t staged_key_ = 0;
  std::span<std::byte> memory_;
  std::uint32_t memory_key_ = 0;
  rdma::Owned<ibv_qp> pair_;

  std::vector<Chained> chain_;
  std::vector<std::byte> inline_data_;
  std::deque<Posted> posted_;  ///< Includes the chain.
  std::uint32_t retired_ = 0;  ///< The number of posted_'s first.
  std::uint32_t buffers_taken_ = 0;
  std::uint32_t buffers_freed_ = 0;
  std::deque<Piece> unanswered_;
  std::deque<Received> unserved_;

  /// How often watch() has seen the queue pair broken by something other than this side's work.
  std::optional<int> broken_for_;
  std::optional<Defect> failure_;
};

}  // namespace belfry::hal::verbs
