// Transmitting: how one packet of a WQE gets to its responder, and what is done with the answer.
#include <endian.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/model/address.hpp"
#include "sim/model/responder.hpp"
#include "sim/model/sender.hpp"

namespace belfry::sim {

using hal::Defect;
using hal::Syndrome;
using hal::Verb;

namespace {

/// Codes 1, 2, 3, 4, 5 ... stand for 10, 20, 30, 40, 60 ... us, doubling every second step, and 0
/// follows 31.
std::chrono::microseconds rnr_delay(std::uint8_t code) {
  const unsigned step = code == 0 ? 32 : code % 32;
  if (step == 1) return std::chrono::microseconds{10};
  return std::chrono::microseconds{(step % 2 == 0 ? 10 : 15) << step / 2};
}

std::uint32_t fail(Flight& flight, Defect defect) {
  flight.defect = std::move(defect);
  flight.finished = true;
  return 0;
}

}  // namespace

Request Sender::request_for(const hal::Wqe& wqe, std::uint64_t offset) const {
  const QueueEntry entry = entry_->load();
  const bool routed = path_.link_up && (!wqe.dc || path_.routed_gid.value_or(wqe.dc->source_gid) ==
                                                       wqe.dc->source_gid);
  const Lid to = wqe.dc ? destination_of(*wqe.dc, nic_->options.roce) : entry.peer;
  // With braces, g++ would first clear it all with a string instruction that slows every put.
  Request request;
  request.verb = wqe.verb;
  request.transport = setup_.type;
  request.from = nic_->lid;
  request.to = routed ? to : Lid{0};
  request.from_qpn = pair_.qpn;
  request.to_qpn = wqe.dc ? wqe.dc->target : entry.peer_qpn;
  request.dc_key = wqe.dc ? wqe.dc->key : 0;
  request.key = wqe.rkey;
  request.address = wqe.remote_address + offset;
  request.remaining = wqe.bytes() - offset;
  request.bytes = 0;
  request.atomic = wqe.atomic;
  request.offset = offset;
  request.immediate = wqe.immediate;
  request.solicited = wqe.control.solicited;
  request.partition = path_.partition;
  request.first_psn = path_.first_psn;
  request.mtu = path_.mtu;
  request.invalidates = wqe.invalidates;
  request.srqn = wqe.srqn;
  return request;
}

void Sender::address_datagram(const hal::DcAddress& address, Request& request) const {
  const auto qkey = static_cast<std::uint32_t>(address.key >> 32);
  request.dc_key = qkey >> 31 != 0 ? path_.qkey : qkey;
  const Route::Header header = nic_->options.roce ? Route::Header::ipv4
                               : address.global   ? Route::Header::grh
                                                  : Route::Header::none;
  request.route = {header, address.service_level, address.traffic_class, address.hop_limit,
                   address.flow_label};
  // A port drops a packet whose GRH names another.
  if (header == Route::Header::grh && address.gid != link_local_gid(request.to)) request.to = 0;
}

Window Sender::gather(const hal::Wqe& wqe, Request& request) {
  gathered_.assign(wqe.inline_data.begin(), wqe.inline_data.end());
  const auto append = [&](const Window& piece, std::uint64_t bytes) {
    gathered_.resize(gathered_.size() + bytes);
    move_bytes({.bytes = gathered_.data() + gathered_.size() - bytes}, piece, bytes);
  };
  for (const hal::Buffer& buffer : wqe.buffers()) {
    const Refusal refusal = nic_->port->for_each_piece(buffer.key, buffer.address, buffer.bytes,
                                                       nullptr, setup_.domain, append);
    if (refusal != Refusal::none) return {refusal};
  }
  request.bytes = static_cast<std::uint32_t>(gathered_.size());
  return {.bytes = gathered_.data()};
}

Window Sender::local_window(const hal::Wqe& wqe, Request& request, std::uint32_t limit) {
  if (nic_->trace_hooks != nullptr) limit = std::min(limit, TraceHooks::most_packet_bytes);
  if (request.offset < wqe.inline_data.size() || wqe.buffer_count == 0) {
    const std::span rest = wqe.inline_data.subspan(request.offset);
    request.bytes = std::min(static_cast<std::uint32_t>(rest.size()), limit);
    // It is only read, and it is the NIC's own copy.
    return {.bytes = const_cast<std::byte*>(rest.data())};
  }
  std::uint64_t skip = request.offset - wqe.inline_data.size();
  const hal::Buffer* buffer = wqe.buffers().data();
  for (; buffer != &wqe.buffers().back() && skip >= buffer->bytes; ++buffer) skip -= buffer->bytes;
  request.bytes = std::min(static_cast<std::uint32_t>(buffer->bytes - skip), limit);
  return nic_->port->open(buffer->key, buffer->address + skip, request.bytes, local_right(wqe.verb),
                          setup_.domain);
}

std::optional<std::uint32_t> Sender::transmit(std::size_t index, std::uint64_t offset,
                                              std::uint32_t limit) {
  Flight& flight = *flights_[index];
  if (entry_->load().state == QueueState::failed) {
    abandon_frame();
    return fail(flight, {Syndrome::flushed, {}});
  }
  if (retry_at_ && hal::scheduler().now() < *retry_at_) return std::nullopt;
  if (frame_ != nullptr && frame_->holder != Frame::answered) return std::nullopt;

  if (is_local(flight.wqe.verb)) return run_local(index);

  Request request = request_for(flight.wqe, offset);
  const bool datagram = setup_.type == hal::QueueType::ud;
  if (datagram) address_datagram(*flight.wqe.dc, request);
  const Window local =
      datagram ? gather(flight.wqe, request) : local_window(flight.wqe, request, limit);
  // An atomic's reply cannot be split.
  const bool splits_reply =
      local.piece != 0 && request.verb == Verb::atomic && local.piece != request.bytes;
  if (local.piece != 0) request.bytes = local.piece;
  if (local.refusal != Refusal::none || splits_reply) {
    abandon_frame();
    return fail(flight, {Syndrome::local_protection,
                         local.refusal == Refusal::bad_indirection || splits_reply
                             ? "its local key points at a key that does not allow this access"
                             : "its local key was revoked while it was in flight"});
  }
  if (frame_ == nullptr) return send(flight, request, local);

  Frame& answered = *std::exchange(frame_, nullptr);
  if (request.verb == Verb::read && answered.response.refusal == Refusal::none) {
    move_bytes(local, {.bytes = answered.payload.data()}, answered.request.bytes);
  }
  const std::uint32_t done =
      take_response(flight, answered.request, answered.response, local, answered.payload.data());
  answered.holder = Frame::unused;
  hal::scheduler().notify(nic_->port->state().work);
  return done;
}

std::optional<std::uint32_t> Sender::send(Flight& flight, Request& request, const Window& local) {
  if (const RecordedAnswer* answer = nic_->recorded_answer) {
    if (request.verb == Verb::read && answer->data.size() == request.bytes)
      std::ranges::copy(answer->data, local.bytes);
    return take_response(flight, request, answer->response, local, local.bytes);
  }
  if (nic_->port->state().link_down) {
    return take_response(flight, request, {Refusal::own_link_down}, local, nullptr);
  }
  Port* peer = nic_->fabric->find(request.to);
  if (peer == nullptr) {
    return take_response(flight, request, {Refusal::no_such_port}, local, nullptr);
  }
  if (request.carries_payload()) {
    if (const auto mistake = ring_.check_payload(flight.wqebb, local.bytes, request.bytes)) {
      halt(*mistake);
      return 0;
    }
  }
  if (!nic_->options.packets_only && nic_->fabric->may_answer_for(*peer)) {
    if (const std::optional<Response> response = respond_here(*peer, request, local)) {
      return take_response(flight, request, *response, local, tapped_.data());
    }
  }

  frame_ = take_frame();
  if (frame_ == nullptr) return std::nullopt;
  request.bytes = std::min(request.bytes, Frame::capacity);
  frame_->request = request;
  if (request.carries_payload() && request.bytes != 0) {
    move_bytes({.bytes = frame_->payload.data()}, local, request.bytes);
  }
  ++marks_.packets;
  Fabric::send(*frame_, *peer);
  return std::nullopt;
}

/// Where this process can reach the memory, the peer's responder runs here and nothing is copied
/// twice.
std::optional<Response> Sender::respond_here(Port& peer, const Request& request,
                                             const Window& local) {
  if (nic_->trace_hooks == nullptr || request.verb == Verb::atomic || request.bytes == 0) {
    return respond(peer, request, local);
  }
  // The tap must see the very bytes that moved, and either end may be changing or on a GPU.
  tapped_.resize(std::max<std::size_t>(tapped_.size(), request.bytes));
  const Window between{.bytes = tapped_.data()};
  if (request.carries_payload()) move_bytes(between, local, request.bytes);
  const std::optional<Response> response = respond(peer, request, between);
  if (request.verb == Verb::read && response && response->refusal == Refusal::none) {
    move_bytes(local, between, request.bytes);
  }
  return response;
}

Frame* Sender::take_frame() {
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

void Sender::abandon_frame() {
  if (frame_ == nullptr) return;
  {
    const std::scoped_lock lock(nic_->abandoned_mutex);
    nic_->abandoned_frames.push_back(std::exchange(frame_, nullptr));
  }
  // It may have been answered already, and another queue may be waiting for it.
  hal::scheduler().notify(nic_->port->state().work);
}

std::uint32_t Sender::take_response(Flight& flight, const Request& request,
                                    const Response& response, const Window& local,
                                    const std::byte* data) {
  if (response.refusal != Refusal::none) return take_refusal(flight, request, response);
  std::uint64_t reply = response.old_value;
  if (request.verb == Verb::atomic) {
    if (request.bytes == 4) {
      reply = htobe32(static_cast<std::uint32_t>(reply));
    } else if (nic_->options.big_endian_replies) {
      reply = htobe64(reply);
    }
    data = reinterpret_cast<std::byte*>(&reply);
    move_bytes(local, {.bytes = reinterpret_cast<std::byte*>(&reply)}, request.bytes);
  }
  if (nic_->trace_hooks != nullptr) {
    nic_->trace_hooks->answered(flight.wqebb, request, response, {data, request.bytes});
  }
  if (setup_.audit != nullptr && local.observed && brings_data_back(request.verb)) {
    setup_.audit->nic_writes(local.bytes, request.bytes);
  }
  rnr_refusals_ = 0;
  unheard_since_.reset();
  retry_at_.reset();
  if (request.offset != flight.sent) ++marks_.shuffled_packets;
  if (&flight != flights_[0].get() && !flights_[0]->finished) ++marks_.overtakes;
  flight.sent += request.bytes;
  flight.finished = flight.sent == flight.wqe.bytes();
  return request.bytes;
}

std::uint32_t Sender::take_refusal(Flight& flight, const Request& request,
                                   const Response& response) {
  Defect defect = defect_of(request, response.refusal, nic_->fabric->name_of(request.to));
  if (is_reliable(setup_.type) && will_retry(response, defect.syndrome)) return 0;
  if (nic_->trace_hooks != nullptr)
    nic_->trace_hooks->answered(flight.wqebb, request, response, {});
  if (is_reliable(setup_.type)) return fail(flight, std::move(defect));

  if (nic_->reports_completions) {
    unreported_ = fmt::format("WQE {} of QP {:#x} completes, but its message is lost: {}",
                              flight.wqe.control.index, pair_.qpn, defect.reason);
  }
  flight.sent = flight.wqe.bytes();
  flight.finished = true;
  return 0;
}

bool Sender::will_retry(const Response& response, Syndrome syndrome) {
  const auto now = hal::scheduler().now();
  bool again = false;
  if (syndrome == Syndrome::rnr_retries_exceeded) {
    unheard_since_.reset();
    retry_at_ = now + rnr_delay(response.rnr_timer);
    again = path_.rnr_retries == Path::endless_rnr_retries || rnr_refusals_++ < path_.rnr_retries;
  } else if (syndrome == Syndrome::retries_exceeded) {
    if (!unheard_since_) unheard_since_ = now;
    retry_at_ = now + std::chrono::milliseconds{2};
    again = now - *unheard_since_ < path_.patience;
  }
  if (!again) retry_at_.reset();
  return again;
}

}  // namespace belfry::sim
