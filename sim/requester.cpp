#include "sim/requester.hpp"

#include <endian.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <utility>

#include <belfry/hal/executor.hpp>

#include "sim/address.hpp"
#include "sim/responder.hpp"

namespace belfry::sim {

using hal::Defect;
using hal::Syndrome;
using hal::Verb;

namespace {

bool writes_local_memory(Verb verb) { return verb == Verb::read || verb == Verb::atomic; }

bool hal::Access::* local_right(Verb verb) {
  return writes_local_memory(verb) ? &hal::Access::local_write : nullptr;
}

/// Codes 1, 2, 3, 4, 5 ... stand for 10, 20, 30, 40, 60 ... us, doubling every second step, and 0
/// follows 31.
std::chrono::microseconds rnr_delay(std::uint8_t code) {
  const unsigned step = code == 0 ? 32 : code % 32;
  if (step == 1) return std::chrono::microseconds{10};
  return std::chrono::microseconds{(step % 2 == 0 ? 10 : 15) << step / 2};
}

}  // namespace

Requester::Requester(Environment& nic, const hal::QueuePair& pair, CompletionQueue& completions,
                     const Setup& setup)
    : nic_(&nic),
      setup_(setup),
      pair_(pair),
      entry_(nic.port->state().queue(pair.number)),
      ring_(pair, nic.options.first_count, setup.max_segments, setup.audit),
      completions_(&completions) {
  pair_.trap = this;
  *entry_ = {setup.type == hal::QueueType::rc ? QueueState::unconnected : QueueState::initiator, 0,
             0};
}

Requester::~Requester() {
  *entry_ = {QueueState::absent, 0, 0};
  if (waiting_) --nic_->waiting_queues;
  abandon_frame();
}

void Requester::connect(Lid peer, std::uint32_t peer_qpn) {
  *entry_ = {QueueState::connected, peer, peer_qpn};
}

void Requester::rung() { run(Bell::own); }

bool Requester::poll_doorbell() {
  if (!ring_.has_new_doorbell()) return false;
  run(Bell::own);
  return true;
}

void Requester::take_shared_doorbell() { run(Bell::shared); }

void Requester::resume() { run(Bell::none); }

Marks Requester::marks() {
  const std::scoped_lock lock(mutex_);
  return marks_;
}

void Requester::run(Bell bell) {
  const hal::executor::NoPreemption holding_a_lock;
  std::unique_lock lock(mutex_);
  bool must_wait = false;
  try {
    if (bell != Bell::none && !halted_) take_doorbell(bell);
    while (!halted_ && !must_wait && (in_hand_ || (ring_.has_work() && !nic_->stalled))) {
      if (!in_hand_) {
        fetch();
      } else if (finished_) {
        complete();
      } else {
        must_wait = transmit() == Step::must_wait;
      }
    }
  } catch (const std::exception& error) {
    halt(error.what());  // The caller may be a lane, whose stack cannot be unwound.
  }

  if (must_wait != waiting_) {
    waiting_ = must_wait;
    nic_->waiting_queues += must_wait ? 1 : -1;
    // The answer may have come before the NIC's task could tell that anybody was waiting for it.
    if (must_wait) hal::scheduler().notify(nic_->port->state().work);
  }
  if (!unreported_.empty()) {
    const std::string cause = std::exchange(unreported_, {});
    lock.unlock();
    nic_->report(cause);
  }
}

void Requester::take_doorbell(Bell bell) {
  if (const auto mistake = bell == Bell::own ? ring_.take_doorbell() : ring_.take_record()) {
    halt(*mistake);
    return;
  }
  ++marks_.doorbells;
  if (ring_.is_full()) ++marks_.full_rings;
  if (nic_->options.wire) log(fmt::format("doorbell    slots posted: {}", ring_.limit() & 0xffff));
}

void Requester::fetch() {
  const std::uint64_t first = ring_.fetched();
  std::span<const std::byte> bytes;
  if (const auto mistake = ring_.fetch(bytes)) {
    halt(*mistake);
    return;
  }
  const std::uint64_t last = ring_.fetched() - 1;
  ++marks_.wqes;
  if (first / pair_.depth != last / pair_.depth) ++marks_.wrapped_wqes;
  if (first >> 16 != (last + 1) >> 16) ++marks_.index_wraps;

  defect_ = hal::decode(bytes, setup_.type, wqe_, setup_.max_segments);
  const auto index = static_cast<std::uint16_t>(first);
  if (entry_->load().state == QueueState::failed) {
    defect_ = Defect{Syndrome::flushed, {}};
  } else if (auto misplaced = hal::check_place(wqe_.control, first, pair_.number)) {
    defect_ = std::move(misplaced);
  } else if (!defect_) {
    defect_ = check();
  }
  // The CQE tells where the WQE was, whatever the WQE itself claimed.
  wqe_.control.index = index;
  wqe_.control.qpn = pair_.number;
  if (nic_->options.wire) {
    log(fmt::format("WQE {:<7} {}", index, defect_ ? "refused" : hal::describe(wqe_)));
  }
  in_hand_ = true;
  sent_ = 0;
  rnr_refusals_ = 0;
  unheard_since_.reset();
  retry_at_.reset();
  finished_ = defect_ || wqe_.verb == Verb::nop || wqe_.verb == Verb::dump;
}

std::optional<Defect> Requester::check() const {
  if (const QueueState state = entry_->load().state;
      state == QueueState::unconnected || state == QueueState::receiving) {
    return Defect{Syndrome::local_operation, "the queue pair has not been connected"};
  }
  if (wqe_.dc && nic_->options.roce && !wqe_.dc->full) {
    return Defect{Syndrome::local_operation, "RoCE needs the full address vector"};
  }
  if (wqe_.bytes() > nic_->options.max_message) {
    return Defect{Syndrome::local_length, fmt::format("it moves {} bytes, and the port allows {}",
                                                      wqe_.bytes(), nic_->options.max_message)};
  }
  for (const hal::Buffer& buffer : wqe_.buffers()) {
    const Refusal refusal =
        nic_->port
            ->open(buffer.key, buffer.address, buffer.bytes, local_right(wqe_.verb), setup_.domain)
            .refusal;
    if (refusal != Refusal::none) {
      return Defect{Syndrome::local_protection,
                    "local " + explain_memory(refusal, buffer.key, buffer.address, buffer.bytes)};
    }
  }
  return std::nullopt;
}

Request Requester::next_request() const {
  const QueueEntry entry = entry_->load();
  const bool routed =
      path_.link_up &&
      (!wqe_.dc || path_.routed_gid.value_or(wqe_.dc->source_gid) == wqe_.dc->source_gid);
  const Lid to = wqe_.dc ? destination_of(*wqe_.dc, nic_->options.roce) : entry.peer;
  return {.verb = wqe_.verb,
          .transport = setup_.type,
          .from = nic_->lid,
          .to = routed ? to : Lid{0},
          .from_qpn = pair_.number,
          .to_qpn = wqe_.dc ? wqe_.dc->target : entry.peer_qpn,
          .dc_key = wqe_.dc ? wqe_.dc->key : 0,
          .key = wqe_.remote_key,
          .address = wqe_.remote_address + sent_,
          .remaining = wqe_.bytes() - sent_,
          .bytes = 0,
          .atomic = wqe_.atomic,
          .offset = sent_,
          .immediate = wqe_.immediate,
          .solicited = wqe_.control.solicited,
          .partition = path_.partition,
          .first_psn = path_.first_psn};
}

Window Requester::local_window(std::uint32_t& bytes) {
  std::uint64_t skip = sent_;
  for (const hal::Buffer& buffer : wqe_.buffers()) {
    if (skip < buffer.bytes) {
      bytes = static_cast<std::uint32_t>(buffer.bytes - skip);
      return nic_->port->open(buffer.key, buffer.address + skip, bytes, local_right(wqe_.verb),
                              setup_.domain);
    }
    skip -= buffer.bytes;
  }
  bytes = static_cast<std::uint32_t>(wqe_.inline_data.size());
  // It is only read, and it is the NIC's own copy.
  return {.bytes = const_cast<std::byte*>(wqe_.inline_data.data())};
}

Requester::Step Requester::transmit() {
  if (entry_->load().state == QueueState::failed) {
    abandon_frame();
    defect_ = Defect{Syndrome::flushed, {}};
    finished_ = true;
    return Step::done;
  }
  if (retry_at_ && hal::scheduler().now() < *retry_at_) return Step::must_wait;
  Request request = next_request();
  const Window local = local_window(request.bytes);
  if (frame_ != nullptr && frame_->holder != Frame::answered) return Step::must_wait;
  Frame* const answered = std::exchange(frame_, nullptr);
  const auto free_frame = [&] {
    answered->holder = Frame::unused;
    hal::scheduler().notify(nic_->port->state().work);
  };

  if (local.refusal != Refusal::none) {
    if (answered != nullptr) free_frame();
    defect_ =
        Defect{Syndrome::local_protection, "its local key was revoked while it was in flight"};
    finished_ = true;
    return Step::done;
  }
  if (answered != nullptr) {
    if (request.verb == Verb::read && answered->response.refusal == Refusal::none) {
      move_bytes(local, {.bytes = answered->payload.data()}, answered->request.bytes);
    }
    take_response(answered->request, answered->response, local);
    free_frame();
    return Step::done;
  }

  Port* peer = nic_->fabric->find(request.to);
  if (peer == nullptr) {
    take_response(request, {Refusal::no_such_port}, local);
    return Step::done;
  }
  if (request.carries_payload()) {
    if (const auto mistake = ring_.check_payload(local.bytes, request.bytes)) {
      halt(*mistake);
      return Step::done;
    }
  }
  // Where this process can reach the memory, the peer's responder runs here and nothing is copied
  // twice.
  if (!nic_->options.packets_only && nic_->fabric->may_answer_for(*peer)) {
    if (const std::optional<Response> response = respond(*peer, request, local)) {
      take_response(request, *response, local);
      return Step::done;
    }
  }

  frame_ = take_frame();
  if (frame_ == nullptr) return Step::must_wait;
  request.bytes = std::min(request.bytes, Frame::capacity);
  frame_->request = request;
  if (request.carries_payload() && request.bytes != 0) {
    move_bytes({.bytes = frame_->payload.data()}, local, request.bytes);
  }
  ++marks_.packets;
  Fabric::send(*frame_, *peer);
  return Step::must_wait;
}

Frame* Requester::take_frame() {
  if (Frame* frame = Fabric::take_frame(*nic_->port)) return frame;
  const std::scoped_lock lock(nic_->abandoned_mutex);
  for (Frame* const frame : nic_->abandoned_frames) {
    if (frame->holder != Frame::answered) continue;
    frame->holder = Frame::filling;
    std::erase(nic_->abandoned_frames, frame);
    return frame;
  }
  return nullptr;
}

void Requester::abandon_frame() {
  if (frame_ == nullptr) return;
  {
    const std::scoped_lock lock(nic_->abandoned_mutex);
    nic_->abandoned_frames.push_back(std::exchange(frame_, nullptr));
  }
  // It may have been answered already, and another queue may be waiting for it.
  hal::scheduler().notify(nic_->port->state().work);
}

void Requester::take_response(const Request& request, const Response& response,
                              const Window& local) {
  if (response.refusal != Refusal::none) {
    Defect defect = defect_of(request, response.refusal, nic_->fabric->name_of(request.to));
    if (will_retry(response, defect.syndrome)) return;
    defect_ = std::move(defect);
    finished_ = true;
    return;
  }
  if (request.verb == Verb::atomic) {
    std::uint64_t reply = response.old_value;
    if (request.bytes == 4) {
      reply = htobe32(static_cast<std::uint32_t>(reply));
    } else if (nic_->options.big_endian_replies) {
      reply = htobe64(reply);
    }
    move_bytes(local, {.bytes = reinterpret_cast<std::byte*>(&reply)}, request.bytes);
  }
  if (setup_.audit != nullptr && local.observed && writes_local_memory(request.verb)) {
    setup_.audit->nic_writes(local.bytes, request.bytes);
  }
  sent_ += request.bytes;
  finished_ = sent_ == wqe_.bytes();
}

bool Requester::will_retry(const Response& response, Syndrome syndrome) {
  const auto now = hal::scheduler().now();
  if (syndrome == Syndrome::rnr_retries_exceeded) {
    unheard_since_.reset();
    retry_at_ = now + rnr_delay(response.rnr_timer);
    return path_.rnr_retries == Path::endless_rnr_retries || rnr_refusals_++ < path_.rnr_retries;
  }
  if (syndrome != Syndrome::retries_exceeded) return false;
  if (!unheard_since_) unheard_since_ = now;
  retry_at_ = now + std::chrono::milliseconds{2};
  return now - *unheard_since_ < path_.patience;
}

void Requester::complete() {
  in_hand_ = false;
  marks_.bytes += sent_;
  marks_.longest_message = std::max(marks_.longest_message, sent_);
  if (!defect_ && !wqe_.control.signalled) return;
  if (completions_->would_overrun()) {
    halt("its completion queue overran; consume CQEs, or create it to ignore overruns");
    return;
  }

  const Syndrome syndrome = defect_ ? defect_->syndrome : Syndrome::none;
  if (syndrome == Syndrome::flushed) {
    ++marks_.flushes;
  } else if (defect_) {
    ++marks_.errors;
    *entry_ = {QueueState::failed, 0, 0};
    if (nic_->reports_completions)
      unreported_ = fmt::format("WQE {} of QP {:#x} failed with {} (syndrome {:#04x}): {}",
                                wqe_.control.index, pair_.number, hal::name(syndrome),
                                static_cast<unsigned>(syndrome), defect_->reason);
  }
  if (nic_->options.wire) {
    log(fmt::format("CQE {:<7} for WQE {}: {}", completions_->next_number(), wqe_.control.index,
                    hal::name(syndrome)));
  }
  ring_.retire();
  completions_->push({.kind = Completion::Kind::request,
                      .syndrome = syndrome,
                      .qpn = pair_.number,
                      .user_index = setup_.user_index,
                      .wqe_index = wqe_.control.index,
                      .opcode = wqe_.control.opcode,
                      .bytes = static_cast<std::uint32_t>(sent_)});
  ++marks_.completions;
  if (completions_->at_start_of_lap()) ++marks_.completion_laps;
}

void Requester::halt(const std::string& mistake) {
  halted_ = true;
  abandon_frame();
  if (unreported_.empty()) unreported_ = fmt::format("QP {:#x}: {}", pair_.number, mistake);
}

void Requester::log(const std::string& event) const {
  fmt::print(stderr, "belfry: {} QP {:#x}  {}\n", nic_->fabric->name_of(nic_->lid), pair_.number,
             event);
}

}  // namespace belfry::sim
