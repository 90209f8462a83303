#include "hal/nic/verbs/ring.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <bit>

#include "hal/nic/soft/dma.hpp"

namespace belfry::hal::verbs {
namespace {

constexpr std::uint64_t dc_key = 0x7665726273;
/// PE 0's DCT number. The others follow it.
constexpr std::uint32_t first_target = 1;

Keys::Right local_right(Verb verb) {
  return verb == Verb::read || verb == Verb::atomic ? &Access::local_write : nullptr;
}

Defect local_defect(Refusal refusal, const Buffer& buffer) {
  return {Syndrome::local_protection, "local " + explain(refusal, buffer)};
}

/// The device's writes to a GPU may still be on their way. A copy by the GPU comes after them.
void await_device_writes(const Processor& owner, const std::byte* any_byte) {
  std::byte copy{};
  if (owner.is_real_gpu()) dma_copy(owner, &copy, any_byte, 1);
}

}  // namespace

mlx5::AddressVector address_vector_of(int pe) {
  mlx5_wqe_av vector{};
  vector.key.dc_key = htobe64(dc_key);
  vector.dqp_dct = htobe32(first_target + pe);
  return std::bit_cast<mlx5::AddressVector>(vector);
}

Ring::Ring(Shared& shared, std::deque<Link>& links, ProxyWaker& waker, const QueueRequest& request,
           const QueuePair& pair)
    : DoorbellSource(waker),
      shared_(&shared),
      links_(&links),
      type_(request.type),
      watched_(request.watched),
      pair_(pair),
      reader_(pair, 0, max_wqe_segments),
      writer_({.entries = pair.completions,
               .depth = pair.depth,
               .dbrec = request.ignore_overrun ? nullptr : pair.cq_dbrec},
              0) {
  pair_.trap = this;
}

void Ring::take_doorbell() {
  if (const auto mistake = reader_.take_doorbell()) halt(*mistake);
}

bool Ring::advance() {
  for (bool moved = false;; moved = true) {
    if (halted_) return moved;
    if (link_ != nullptr) {
      if (!issue_piece()) return moved;
    } else if (reader_.has_work()) {
      fetch();
    } else {
      return moved;
    }
  }
}

void Ring::fetch() {
  const std::uint64_t wqebb = reader_.fetched();
  std::span<const std::byte> bytes;
  if (const auto mistake = reader_.fetch(bytes)) {
    halt(*mistake);
    return;
  }
  std::optional<Defect> defect = decode(bytes, type_, wqe_);
  if (!defect) defect = check_place(wqe_.control, wqebb, pair_.qpn);
  if (!defect && !failed_) defect = route();

  // The CQE tells where the WQE was, whatever the WQE itself claimed.
  wqe_.control.index = static_cast<std::uint16_t>(wqebb);
  wqe_.control.qpn = pair_.qpn;
  operations_.push_back({wqe_.control, reader_.fetched(), static_cast<std::uint32_t>(wqe_.bytes()),
                         link_ != nullptr ? 1U : 0U, failed_ ? Syndrome::flushed : Syndrome::none});
  issued_ = 0;
  if (defect) mark(operations_.back(), *defect);
}

/// Checks the WQE and finds its link. A NOP or DUMP has none: it only takes its turn to complete.
std::optional<Defect> Ring::route() {
  if (is_local(wqe_.verb) || (!wqe_.inline_data.empty() && wqe_.buffer_count != 0)) {
    return Defect{Syndrome::local_operation,
                  "this NIC takes no UMR or WAIT, and no inline data that buffers follow"};
  }
  if (wqe_.verb == Verb::send || wqe_.immediate) {
    return Defect{Syndrome::local_operation, "the verbs NIC has no receive rings"};
  }
  for (const Buffer& buffer : wqe_.buffers()) {
    const Place local = shared_->keys.find_local(buffer, local_right(wqe_.verb));
    if (local.refusal != Refusal::none) return local_defect(local.refusal, buffer);
    if (wqe_.verb == Verb::dump) await_device_writes(local.memory->region.owner, local.bytes);
  }
  if (wqe_.verb == Verb::nop || wqe_.verb == Verb::dump) return std::nullopt;
  if (!wqe_.dc) {
    link_ = connected_;
    if (link_ != nullptr) return std::nullopt;
    return Defect{Syndrome::local_operation, "the queue pair has not been connected"};
  }
  const std::uint32_t pe = wqe_.dc->target - first_target;
  if (pe >= links_->size() || wqe_.dc->key != dc_key) {
    return Defect{Syndrome::retries_exceeded, "its address vector names no PE"};
  }
  link_ = &(*links_)[pe];
  return std::nullopt;
}

Buffer Ring::rest_of_buffer() const {
  std::uint64_t skip = issued_;
  for (const Buffer& buffer : wqe_.buffers()) {
    if (skip < buffer.bytes) {
      return {buffer.address + skip, buffer.key, static_cast<std::uint32_t>(buffer.bytes - skip)};
    }
    skip -= buffer.bytes;
  }
  return {.bytes = static_cast<std::uint32_t>(wqe_.inline_data.size() - skip)};
}

bool Ring::is_fenced() const {
  // Verbs have no strong order, and under adaptive routing only a completion shows that a write has
  // arrived.
  if (wqe_.control.fence == Fence::all) return open_pieces_ != 0;
  return wqe_.control.fence == Fence::replies && open_messages_ + open_reads_ != 0;
}

bool Ring::issue_piece() {
  Piece piece{this, completed_ + operations_.size() - 1, wqe_.verb, false, rest_of_buffer()};
  const Place local = wqe_.buffers().empty()
                          ? Place{}
                          : shared_->keys.find_local(piece.local, local_right(wqe_.verb));
  if (failed_ || link_->failure() || local.refusal != Refusal::none) {
    mark(operations_.back(), failed_            ? Defect{Syndrome::flushed, {}}
                             : link_->failure() ? *link_->failure()
                                                : local_defect(local.refusal, piece.local));
    put_down();
    return true;
  }

  const bool staged = (local.memory != nullptr && !local.memory->with_device) ||
                      (piece.local.bytes != 0 && link_->is_staged(wqe_.rkey));
  piece.by_message = wqe_.verb == Verb::atomic || staged;
  // The peer's device would overtake a message that its proxy has yet to carry out.
  if (!piece.by_message && open_messages_ != 0) return false;
  if (issued_ == 0 && is_fenced()) return false;

  piece.local.bytes = std::min(piece.local.bytes, link_->max_piece(piece.by_message));
  piece.remote = {wqe_.remote_address + issued_, wqe_.rkey, piece.local.bytes};
  std::span<const std::byte> payload;
  Processor owner;
  if (wqe_.verb == Verb::atomic) {
    payload = std::as_bytes(std::span(&wqe_.atomic, 1));
  } else if (local.memory == nullptr) {
    payload = wqe_.inline_data.subspan(issued_, piece.local.bytes);
  } else if (wqe_.verb == Verb::write) {
    payload = {local.bytes, piece.local.bytes};
    owner = local.memory->region.owner;
  }
  const bool taken = piece.by_message ? link_->request(piece, owner, payload)
                     : local.memory != nullptr
                         ? link_->transfer(piece, local.memory->with_device->lkey)
                         : link_->write_inline(piece, payload);
  if (!taken) return false;

  ++operations_.back().unsettled;
  ++open_pieces_;
  if (piece.by_message) ++open_messages_;
  if (piece.verb == Verb::read) ++open_reads_;
  issued_ += piece.local.bytes;
  if (issued_ == wqe_.bytes()) put_down();
  return true;
}

void Ring::put_down() {
  --operations_.back().unsettled;
  link_ = nullptr;
}

void Ring::fail(const Piece& piece, const Defect& defect) {
  mark(operations_[piece.operation - completed_], defect);
}

void Ring::settle(const Piece& piece, std::span<const std::byte> reply) {
  Operation& operation = operations_[piece.operation - completed_];
  --operation.unsettled;
  --open_pieces_;
  if (piece.by_message) --open_messages_;
  if (piece.verb == Verb::read) --open_reads_;
  if (piece.verb == Verb::write || piece.local.bytes == 0) return;
  if (operation.syndrome != Syndrome::none) return;

  const Place local = shared_->keys.find_local(piece.local, &Access::local_write);
  if (local.refusal != Refusal::none) {
    mark(operation, local_defect(local.refusal, piece.local));
    return;
  }
  const Processor& owner = local.memory->region.owner;
  if (piece.by_message) {
    dma_copy(owner, local.bytes, reply.data(),
             std::min<std::size_t>(reply.size(), piece.local.bytes));
  } else {
    await_device_writes(owner, local.bytes + piece.local.bytes - 1);
  }
}

void Ring::mark(Operation& operation, const Defect& defect) {
  failed_ = true;
  if (operation.syndrome != Syndrome::none) return;
  operation.syndrome = defect.syndrome;
  if (!watched_ || !shared_->cause.empty()) return;
  shared_->blame(fmt::format("WQE {} of QP {:#x} failed with {} (syndrome {:#04x}): {}",
                             operation.control.index, pair_.qpn, name(defect.syndrome),
                             static_cast<unsigned>(defect.syndrome), defect.reason));
}

void Ring::complete() {
  while (!halted_ && !operations_.empty() && operations_.front().unsettled == 0) {
    const Operation& operation = operations_.front();
    const Syndrome syndrome = flushing_ ? Syndrome::flushed : operation.syndrome;
    flushing_ = syndrome != Syndrome::none;
    if (flushing_ || operation.control.signalled) {
      if (writer_.would_overrun()) {
        halt("its completion queue overran; consume CQEs, or create it to ignore overruns");
        return;
      }
      reader_.retire(operation.end_wqebb);
      writer_.push({.syndrome = syndrome,
                    .qpn = pair_.qpn,
                    .wqe_index = operation.control.index,
                    .opcode = operation.control.opcode,
                    .bytes = operation.bytes});
    }
    operations_.pop_front();
    ++completed_;
  }
}

void Ring::halt(const std::string& mistake) {
  halted_ = true;
  shared_->blame(fmt::format("QP {:#x}: {}", pair_.qpn, mistake));
}

}  // namespace belfry::hal::verbs
