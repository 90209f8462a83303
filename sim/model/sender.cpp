// Fetching and completing. sender_packets.cpp has the step in between.
#include "sim/model/sender.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "sim/model/withheld.hpp"

namespace belfry::sim {

using hal::Defect;
using hal::Fence;
using hal::Syndrome;
using hal::Verb;

namespace {

/// In a queue of Belfry's, what only other stacks write is a mistake. `defect` is the decoder's.
void refuse_foreign(const hal::Wqe& wqe, std::optional<Defect>& defect) {
  if (defect && defect->syndrome == Syndrome::local_operation) return;
  if (is_local(wqe.verb) || wqe.invalidates) {
    defect = Defect{
        Syndrome::local_operation,
        fmt::format("opcode {:#04x} is supported only under `belfry vnic`", wqe.control.opcode)};
  } else if (wqe.inline_data.data() != nullptr && (defect || wqe.buffer_count != 0)) {
    defect = Defect{Syndrome::local_operation,
                    fmt::format("its size of {} segments goes past its {} inline bytes",
                                wqe.control.segments, wqe.inline_data.size())};
  }
}

}  // namespace

Sender::Sender(Environment& nic, const hal::QueuePair& pair, CompletionQueue& completions,
               const Setup& setup)
    : nic_(&nic),
      setup_(setup),
      pair_(pair),
      entry_(nic.port->state().queue(pair.qpn)),
      ring_(pair, nic.options.first_count, setup.max_segments, setup.owners, setup.audit),
      completions_(&completions) {
  if (setup.has_entry) return;
  *entry_ = {setup.type == hal::QueueType::rc ? QueueState::unconnected : QueueState::initiator, 0,
             0};
}

Sender::~Sender() {
  *entry_ = {QueueState::absent, 0, 0};
  abandon_frame();
}

void Sender::connect(Lid peer, std::uint32_t peer_qpn) {
  if (nic_->trace_hooks != nullptr) nic_->trace_hooks->queue_connected(pair_.qpn, peer, peer_qpn);
  *entry_ = {QueueState::connected, peer, peer_qpn};
}

void Sender::take_doorbell(Doorbell doorbell) {
  if (halted_) return;
  const std::uint64_t before = ring_.limit();
  const auto mistake = doorbell == Doorbell::own ? ring_.take_doorbell() : ring_.take_dbrec();
  if (doorbell == Doorbell::shared && !mistake && ring_.limit() == before) return;
  if (nic_->trace_hooks != nullptr) {
    nic_->trace_hooks->rung(pair_.qpn, ring_.last_doorbell(), ring_.last_dbrec());
  }
  if (mistake) {
    halt(*mistake);
    return;
  }
  ++marks_.doorbells;
  if (ring_.is_full()) ++marks_.full_rings;
  if (nic_->options.wire) log(fmt::format("doorbell    WQEBBs posted: {}", ring_.limit() & 0xffff));
}

void Sender::fetch(Syndrome injected) {
  if (in_flight_ != 0) {
    // The ring's copy of it is about to be replaced.
    Flight& last = *flights_[in_flight_ - 1];
    last.kept.assign(last.wqe.inline_data.begin(), last.wqe.inline_data.end());
    last.wqe.inline_data = last.kept;
  }
  const std::uint64_t first = ring_.fetched();
  std::span<const std::byte> bytes;
  if (const auto mistake = ring_.fetch(bytes)) {
    halt(*mistake);
    return;
  }
  if (nic_->trace_hooks != nullptr) nic_->trace_hooks->fetched(pair_.qpn, first, bytes, injected);
  note_fetched(first);

  if (in_flight_ == flights_.size()) flights_.push_back(std::make_unique<Flight>());
  Flight& flight = *flights_[in_flight_++];
  hal::Wqe& wqe = flight.wqe;
  flight.defect = hal::decode(bytes, setup_.type, wqe, setup_.max_segments);
  if (!setup_.serves_other_stacks) refuse_foreign(wqe, flight.defect);
  if (entry_->load().state == QueueState::failed) {
    flight.defect = Defect{Syndrome::flushed, {}};
  } else if (injected != Syndrome::none) {
    flight.defect = Defect{injected, "the error was injected"};
  } else if (auto misplaced = hal::check_place(wqe.control, first, pair_.qpn)) {
    flight.defect = std::move(misplaced);
  } else if (!flight.defect) {
    flight.defect = check(wqe);
  }
  // The CQE tells where the WQE was, whatever the WQE itself claimed.
  wqe.control.index = static_cast<std::uint16_t>(first);
  wqe.control.qpn = pair_.qpn;
  if (nic_->options.wire) {
    log(fmt::format("WQE {:<7} {}", wqe.control.index,
                    flight.defect ? "refused" : hal::describe(wqe)));
  }
  flight.wqebb = first;
  flight.end_wqebb = ring_.fetched();
  flight.sent = 0;
  behind_local_ = !flight.defect && is_local(wqe.verb);
  flight.finished = flight.defect || wqe.verb == Verb::nop || wqe.verb == Verb::dump;
}

std::optional<Defect> Sender::check(const hal::Wqe& wqe) const {
  if (const QueueState state = entry_->load().state;
      state == QueueState::unconnected || state == QueueState::receiving) {
    return Defect{Syndrome::local_operation, "the queue pair has not been connected"};
  }
  if (wqe.dc && nic_->options.roce && !wqe.dc->full) {
    return Defect{Syndrome::local_operation, "RoCE needs the full address vector"};
  }
  if (setup_.type == hal::QueueType::ud && wqe.bytes() > path_.mtu) {
    return Defect{
        Syndrome::local_length,
        fmt::format("the datagram has {} bytes, and the MTU is {}", wqe.bytes(), path_.mtu)};
  }
  if (wqe.bytes() > nic_->options.max_message) {
    return Defect{Syndrome::local_length, fmt::format("it moves {} bytes, and the port allows {}",
                                                      wqe.bytes(), nic_->options.max_message)};
  }
  for (const hal::Buffer& buffer : wqe.buffers()) {
    const Refusal refusal =
        nic_->port
            ->open(buffer.key, buffer.address, buffer.bytes, local_right(wqe.verb), setup_.domain)
            .refusal;
    // What lies behind an indirect key is looked at only when the bytes move.
    if (refusal != Refusal::none && refusal != Refusal::bad_indirection) {
      return Defect{Syndrome::local_protection,
                    "local " + explain_memory(refusal, buffer.key, buffer.address, buffer.bytes)};
    }
  }
  return std::nullopt;
}

/// Whether an unfinished WQE keeps a later one from starting, fences aside.
bool Sender::holds_back(const hal::Wqe& earlier, const hal::Wqe& later) const {
  if (is_local(later.verb)) return true;
  // What takes a receive stays in order even under adaptive routing.
  if (nic_->options.writes_may_overtake()) return later.verb == Verb::send || later.immediate;
  if (earlier.dc && later.dc &&
      (earlier.dc->target != later.dc->target || earlier.dc->lid != later.dc->lid ||
       earlier.dc->gid != later.dc->gid)) {
    return false;
  }
  return !brings_data_back(earlier.verb) || later.verb == Verb::read;
}

bool Sender::may_transmit(std::size_t index) const {
  const Flight& later = flight(index);
  if (later.finished) return false;
  // A fence holds back its own WQE, and so all that are behind it. A NOP has nothing to hold back.
  Fence fence = later.wqe.control.fence;
  while (index-- > 0) {
    const Flight& earlier = flight(index);
    if (earlier.defect) return false;
    if (!earlier.finished &&
        (fence == Fence::all || (fence == Fence::replies && brings_data_back(earlier.wqe.verb)) ||
         holds_back(earlier.wqe, later.wqe))) {
      return false;
    }
    if (earlier.wqe.verb != Verb::nop) fence = std::max(fence, earlier.wqe.control.fence);
  }
  return true;
}

void Sender::finish(std::size_t index, std::optional<Defect> defect) {
  flights_[index]->defect = std::move(defect);
  flights_[index]->finished = true;
}

void Sender::complete() {
  if (in_flight_ > 1)
    std::rotate(flights_.begin(), flights_.begin() + 1, flights_.begin() + in_flight_);
  if (--in_flight_ == 0) behind_local_ = false;
  const Flight& done = *flights_[in_flight_];
  const hal::WqeControl& control = done.wqe.control;
  note_sent(done.sent);
  if (done.wqe.verb == Verb::dump && !done.defect) dump(done.wqe);
  if (!done.defect && !control.signalled) {
    if (nic_->trace_hooks != nullptr) nic_->trace_hooks->completed(pair_.qpn, done.wqebb, nullptr);
    return;
  }
  if (halts_at_overrun()) return;

  const Syndrome syndrome = done.defect ? done.defect->syndrome : Syndrome::none;
  const bool flushed = syndrome == Syndrome::flushed && done.defect->reason.empty();
  if (flushed) {
    ++marks_.flushes;
  } else if (done.defect) {
    ++marks_.errors;
    *entry_ = {QueueState::failed, 0, 0};
    abandon_frame();
    for (std::size_t i = 0; i < in_flight_; ++i) {
      flights_[i]->defect = Defect{Syndrome::flushed, {}};
      flights_[i]->finished = true;
    }
    if (nic_->reports_completions) {
      unreported_ = fmt::format("WQE {} of QP {:#x} failed with {} (syndrome {:#04x}): {}",
                                control.index, pair_.qpn, hal::name(syndrome),
                                static_cast<unsigned>(syndrome), done.defect->reason);
      const std::scoped_lock lock(nic_->error_mutex);
      nic_->error_cause = unreported_;
    }
  }
  if (nic_->options.wire) {
    log(fmt::format("CQE {:<7} for WQE {}: {}", completions_->next_number(), control.index,
                    hal::name(syndrome)));
  }
  const hal::mlx5::Cqe& cqe = completions_->next_entry();
  push_completion(control, syndrome, done.sent, done.end_wqebb);
  if (nic_->trace_hooks != nullptr) nic_->trace_hooks->completed(pair_.qpn, done.wqebb, &cqe);
}

bool Sender::halts_at_overrun() {
  if (!completions_->would_overrun()) return false;
  halt("its completion queue overran; consume CQEs, or create it to ignore overruns");
  return true;
}

/// Only a read of the GPU's own memory pushes the NIC's earlier writes into it.
void Sender::dump(const hal::Wqe& wqe) const {
  for (const hal::Buffer& buffer : wqe.buffers()) {
    const Window read =
        nic_->port->open(buffer.key, buffer.address, buffer.bytes, nullptr, setup_.domain);
    if (read.withheld != nullptr) read.withheld->land_all();
  }
}

void Sender::push_completion(const hal::WqeControl& control, Syndrome syndrome, std::uint64_t bytes,
                             std::uint64_t end_wqebb) {
  ring_.retire(end_wqebb);
  completions_->push({.kind = Completion::Kind::request,
                      .syndrome = syndrome,
                      .qpn = pair_.qpn,
                      .user_index = setup_.user_index,
                      .wqe_index = control.index,
                      .opcode = control.opcode,
                      .bytes = static_cast<std::uint32_t>(bytes)});
  ++marks_.completions;
  if (completions_->at_start_of_lap()) ++marks_.completion_laps;
}

void Sender::halt(const std::string& mistake) {
  halted_ = true;
  abandon_frame();
  if (unreported_.empty()) unreported_ = fmt::format("QP {:#x}: {}", pair_.qpn, mistake);
  if (nic_->trace_hooks != nullptr) nic_->trace_hooks->halted(pair_.qpn, mistake);
}

std::string Sender::take_report() { return std::exchange(unreported_, {}); }

void Sender::log(const std::string& event) const {
  fmt::print(stderr, "belfry: {} QP {:#x}  {}\n", nic_->fabric->name_of(nic_->lid), pair_.qpn,
             event);
}

}  // namespace belfry::sim
