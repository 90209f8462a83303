#include "hal/nic/verbs/link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "hal/nic/soft/dma.hpp"

namespace belfry::hal::verbs {
namespace {

// A work request's id is the PE, this bit, and the number of the send or of the receive's buffer.
constexpr std::uint64_t receive_bit = std::uint64_t{1} << 32;
constexpr int pe_shift = 33;

Syndrome syndrome_of(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_LOC_LEN_ERR: return Syndrome::local_length;
    case IBV_WC_LOC_PROT_ERR: return Syndrome::local_protection;
    case IBV_WC_BAD_RESP_ERR: return Syndrome::bad_response;
    case IBV_WC_LOC_ACCESS_ERR: return Syndrome::local_access;
    case IBV_WC_REM_INV_REQ_ERR: return Syndrome::remote_invalid_request;
    case IBV_WC_REM_ACCESS_ERR: return Syndrome::remote_access;
    case IBV_WC_REM_OP_ERR: return Syndrome::remote_operation;
    case IBV_WC_RESP_TIMEOUT_ERR:
    case IBV_WC_RETRY_EXC_ERR: return Syndrome::retries_exceeded;
    case IBV_WC_RNR_RETRY_EXC_ERR: return Syndrome::rnr_retries_exceeded;
    case IBV_WC_REM_ABORT_ERR: return Syndrome::remote_abort;
    default: return Syndrome::local_operation;
  }
}

Defect defect_of(ibv_wc_status status, int pe, const Buffer& remote) {
  const Syndrome syndrome = syndrome_of(status);
  if (syndrome == Syndrome::retries_exceeded) {
    return {syndrome,
            fmt::format("PE {} does not answer; it has died, or the network to it is down", pe)};
  }
  if (syndrome == Syndrome::remote_access) {
    return {syndrome, fmt::format("PE {} refused key {:#x} for {} bytes at {:#x}", pe, remote.key,
                                  remote.bytes, remote.address)};
  }
  return {syndrome,
          fmt::format("the connection to PE {} failed: {}", pe, ibv_wc_status_str(status))};
}

}  // namespace

Link::Link(Shared& shared, const rdma::Port& port, ibv_cq& completions, int pe, std::uint32_t depth)
    : shared_(&shared), pe_(pe), depth_(depth) {
  // No query gives the limit on inline data: a device just refuses too much.
  for (const std::uint32_t wanted : {128U, 64U, 32U, 0U}) {
    ibv_qp_init_attr attributes{};
    attributes.send_cq = attributes.recv_cq = &completions;
    attributes.cap = {depth, receives, 1, 1, wanted};
    attributes.qp_type = IBV_QPT_RC;
    pair_.reset(ibv_create_qp(port.domain(), &attributes));
    max_inline_ = attributes.cap.max_inline_data;
    if (pair_) break;
  }
  if (!pair_) rdma::fail("create a queue pair", errno);
  port.initialize(*pair_, {.local_write = true, .remote_read = true, .remote_write = true});
}

int Link::pe_of(const ibv_wc& completion) { return static_cast<int>(completion.wr_id >> pe_shift); }

void Link::connect(const rdma::Port& port, const Peer& peer, std::span<std::byte> memory,
                   std::uint32_t memory_key) {
  max_message_ = peer.max_message;
  staged_key_ = peer.staged_key;
  memory_ = memory;
  memory_key_ = memory_key;
  for (std::uint32_t index = 0; index < receives; ++index) post_receive(index);
  port.connect(*pair_, peer.connection);
}

std::uint32_t Link::max_piece(bool by_message) const {
  return by_message ? static_cast<std::uint32_t>(buffer(0).size() - sizeof(Header)) : max_message_;
}

bool Link::has_room(bool needs_buffer) const {
  return !failure_ && !broken_for_ && posted_.size() < depth_ &&
         (!needs_buffer || buffers_taken_ - buffers_freed_ < send_buffers);
}

std::span<std::byte> Link::buffer(std::uint32_t index) const {
  const std::size_t bytes = memory_.size() / buffers;
  return memory_.subspan(index * bytes, bytes);
}

std::span<std::byte> Link::next_send_buffer() const {
  return buffer(receives + buffers_taken_ % send_buffers);
}

void Link::chain(const Piece& piece, ibv_wr_opcode opcode, const ibv_sge& data, bool holds_buffer) {
  ibv_send_wr request{};
  request.wr_id = static_cast<std::uint64_t>(pe_) << pe_shift |
                  static_cast<std::uint32_t>(retired_ + posted_.size());
  request.opcode = opcode;
  request.num_sge = data.length == 0 ? 0 : 1;
  request.wr.rdma = {piece.remote.address, piece.remote.key};
  chain_.push_back({request, data});
  posted_.push_back({piece, holds_buffer});
  if (holds_buffer) ++buffers_taken_;
}

void Link::chain_inline(const Piece& piece, ibv_wr_opcode opcode, std::span<const std::byte> data) {
  chain(piece, opcode, {inline_data_.size(), static_cast<std::uint32_t>(data.size()), 0}, false);
  if (!data.empty()) chain_.back().request.send_flags = IBV_SEND_INLINE;
  inline_data_.insert(inline_data_.end(), data.begin(), data.end());
}

void Link::chain_buffer(const Piece& piece, ibv_wr_opcode opcode, std::size_t bytes) {
  const std::span<std::byte> data = next_send_buffer().first(bytes);
  if (bytes <= max_inline_) {
    chain_inline(piece, opcode, data);
    return;
  }
  chain(piece, opcode,
        {reinterpret_cast<std::uintptr_t>(data.data()), static_cast<std::uint32_t>(bytes),
         memory_key_},
        true);
}

void Link::chain_message(const Piece& piece, const Header& header, std::size_t payload_bytes) {
  std::memcpy(next_send_buffer().data(), &header, sizeof header);
  chain_buffer(piece, IBV_WR_SEND, sizeof header + payload_bytes);
}

bool Link::transfer(const Piece& piece, std::uint32_t device_key) {
  if (!has_room(false)) return false;
  chain(piece, piece.verb == Verb::read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
        {piece.local.address, piece.local.bytes, device_key}, false);
  return true;
}

bool Link::write_inline(const Piece& piece, std::span<const std::byte> data) {
  if (!has_room(true)) return false;
  std::ranges::copy(data, next_send_buffer().begin());
  chain_buffer(piece, IBV_WR_RDMA_WRITE, data.size());
  return true;
}

bool Link::request(const Piece& piece, const Processor& owner, std::span<const std::byte> payload) {
  if (!has_room(true) || unanswered_.size() == window) return false;
  if (!payload.empty()) {
    dma_copy(owner, &next_send_buffer()[sizeof(Header)], payload.data(), payload.size());
  }
  const Header::Kind kind = piece.verb == Verb::atomic ? Header::Kind::atomic
                            : piece.verb == Verb::read ? Header::Kind::read
                                                       : Header::Kind::write;
  chain_message(piece, {.remote = piece.remote, .kind = kind}, payload.size());
  unanswered_.push_back(piece);
  return true;
}

void Link::flush() {
  if (chain_.empty()) return;
  for (std::size_t i = 0; i < chain_.size(); ++i) {
    auto& [request, data] = chain_[i];
    if ((request.send_flags & IBV_SEND_INLINE) != 0) {
      data.addr += reinterpret_cast<std::uintptr_t>(inline_data_.data());
    }
    request.sg_list = &data;
    request.next = i + 1 < chain_.size() ? &chain_[i + 1].request : nullptr;
  }
  // Its completion stands for the whole chain's.
  chain_.back().request.send_flags |= IBV_SEND_SIGNALED;
  ibv_send_wr* refused = nullptr;
  const int error = ibv_post_send(pair_.get(), &chain_.front().request, &refused);
  chain_.clear();
  inline_data_.clear();
  // A queue pair that has just failed may refuse work. The cause is then in the completion queue.
  if (error != 0 && !broken_for_) broken_for_ = 0;
}

void Link::post_receive(std::uint32_t index) {
  const std::span<std::byte> room = buffer(index);
  ibv_sge data{reinterpret_cast<std::uintptr_t>(room.data()),
               static_cast<std::uint32_t>(room.size()), memory_key_};
  ibv_recv_wr request{static_cast<std::uint64_t>(pe_) << pe_shift | receive_bit | index, nullptr,
                      &data, 1};
  ibv_recv_wr* refused = nullptr;
  if (ibv_post_recv(pair_.get(), &request, &refused) != 0 && !broken_for_) broken_for_ = 0;
}

void Link::take(const ibv_wc& completion) {
  if (failure_) return;
  if (completion.status != IBV_WC_SUCCESS) {
    take_error(completion);
    return;
  }
  const auto number = static_cast<std::uint32_t>(completion.wr_id);
  if ((completion.wr_id & receive_bit) != 0) {
    receive({number, completion.byte_len});
    return;
  }
  while (retired_ != number + 1) retire_oldest();
}

void Link::retire_oldest() {
  const Posted oldest = posted_.front();
  posted_.pop_front();
  ++retired_;
  if (oldest.holds_buffer) ++buffers_freed_;
  const Piece& piece = oldest.piece;
  if (piece.client != nullptr && !piece.by_message) piece.client->settle(piece, {});
}

void Link::receive(Received message) {
  const std::span<const std::byte> bytes = buffer(message.buffer).first(message.bytes);
  Header header;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.kind != Header::Kind::reply) {
    unserved_.push_back(message);
    return;
  }

  const Piece piece = unanswered_.at(0);
  unanswered_.pop_front();
  if (piece.client != nullptr) {
    if (header.refusal != Refusal::none) {
      piece.client->fail(piece,
                         {header.refusal == Refusal::misaligned ? Syndrome::remote_invalid_request
                                                                : Syndrome::remote_access,
                          fmt::format("PE {}'s {}", pe_, explain(header.refusal, piece.remote))});
    }
    piece.client->settle(piece, bytes.subspan(sizeof header));
  }
  post_receive(message.buffer);
}

void Link::answer() {
  for (; !unserved_.empty() && has_room(true); unserved_.pop_front()) {
    const Received message = unserved_.front();
    const std::span<const std::byte> bytes = buffer(message.buffer).first(message.bytes);
    Header header;
    std::memcpy(&header, bytes.data(), sizeof header);
    const Answer answer = serve(shared_->keys, header, bytes.subspan(sizeof header),
                                next_send_buffer().subspan(sizeof header));
    chain_message({}, {.refusal = answer.refusal}, answer.bytes);
    post_receive(message.buffer);
  }
}

void Link::take_error(const ibv_wc& completion) {
  // A device that refuses a peer's request flushes this side too, but only the peer learns why.
  if (completion.status == IBV_WC_WR_FLUSH_ERR) {
    if (!broken_for_) broken_for_ = 0;
    return;
  }
  Piece culprit;
  if ((completion.wr_id & receive_bit) == 0) {
    while (retired_ != static_cast<std::uint32_t>(completion.wr_id)) retire_oldest();
    culprit = posted_.front().piece;
  }
  const Defect defect = defect_of(completion.status, pe_, culprit.remote);
  // A message can be answered, and its WQE completed, before the device has heard that it arrived.
  if (culprit.client != nullptr && !culprit.by_message) culprit.client->fail(culprit, defect);
  fail_all(defect);
}

void Link::fail_all(const Defect& defect) {
  // Only a lost peer would have made the other WQEs fail in their own right.
  const bool lost = defect.syndrome == Syndrome::retries_exceeded;
  failure_ = {lost ? defect.syndrome : Syndrome::flushed, defect.reason};
  const auto abandon = [&](const Piece& piece) {
    if (piece.client == nullptr) return;
    piece.client->fail(piece, *failure_);
    piece.client->settle(piece, {});
  };
  for (const Piece& piece : unanswered_) abandon(piece);
  for (const Posted& posted : posted_) {
    if (!posted.piece.by_message) abandon(posted.piece);
  }
  unanswered_.clear();
  posted_.clear();
  unserved_.clear();
  chain_.clear();
  if (shared_->watching) shared_->blame(defect.reason);
}

void Link::watch() {
  if (failure_) {
    if (shared_->watching) shared_->blame(failure_->reason);
    return;
  }
  if (broken_for_) {
    // By the second look, whoever knows the cause has had time to name it.
    if (++*broken_for_ < 2) return;
    fail_all({Syndrome::flushed,
              fmt::format("the connection to PE {} has broken: the device refused a request "
                          "on it, or has itself failed",
                          pe_)});
    return;
  }
  // An empty write needs no key, and only the peer's device to acknowledge it.
  if (posted_.empty() && (shared_->watching || !unanswered_.empty())) {
    chain_inline({}, IBV_WR_RDMA_WRITE, {});
  }
}

void Link::forget(const Client& client) {
  for (Posted& posted : posted_) {
    if (posted.piece.client == &client) posted.piece.client = nullptr;
  }
  for (Piece& piece : unanswered_) {
    if (piece.client == &client) piece.client = nullptr;
  }
}

}  // namespace belfry::hal::verbs
