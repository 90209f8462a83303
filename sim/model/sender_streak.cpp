// The model's one shortcut. A write that has succeeded proves its queue and its peer, so the inline
// writes behind it that name the same two need only their own fields checked. One that differs in
// any way, or that would fail, is left to the ordinary steps.
//
// A streak's writes to a real GPU's memory land together, perhaps with other queues'. They do so
// before the streak's CQEs are written, and before any other WQE of the queue is fetched.
#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <array>
#include <cstring>
#include <mutex>

#include "sim/model/responder.hpp"
#include "sim/model/sender.hpp"

namespace belfry::sim {
namespace {

using hal::mlx5::Segment;
using hal::mlx5::segment_bytes;

/// An address vector makes no difference, so long as it is the proven one.
struct InlineWrite {
  hal::WqeControl control;
  std::uint64_t address;
  std::uint32_t rkey;
  std::span<const std::byte> data;
};

template <class T>
T read_as(const Segment* segment) {
  T value;
  std::memcpy(&value, segment, sizeof value);
  return value;
}

/// `proven` is a write up to its remote address, and `room` the segments that `wqe` may take up.
[[gnu::always_inline]] inline std::optional<InlineWrite> match(const Segment* wqe,
                                                               std::uint32_t room,
                                                               std::uint64_t wqebb,
                                                               std::span<const Segment> proven) {
  const auto control = read_as<mlx5_wqe_ctrl_seg>(wqe);
  const std::uint32_t number = be32toh(read_as<mlx5_wqe_ctrl_seg>(proven.data()).qpn_ds) >> 8;
  const std::uint32_t segments = be32toh(control.qpn_ds) ^ number << 8;
  const auto index = static_cast<std::uint16_t>(wqebb);
  const std::size_t head = proven.size();
  if (be32toh(control.opmod_idx_opcode) != (std::uint32_t{index} << 8 | MLX5_OPCODE_RDMA_WRITE) ||
      segments <= head || segments > room || (control.fm_ce_se & ~MLX5_WQE_CTRL_CQ_UPDATE) != 0) {
    return std::nullopt;
  }
  for (std::size_t i = 1; i + 1 < head; ++i) {
    if (std::memcmp(wqe + i, &proven[i], segment_bytes) != 0) return std::nullopt;
  }
  const auto remote = read_as<mlx5_wqe_raddr_seg>(wqe + head - 1);
  constexpr std::size_t header = sizeof(mlx5_wqe_inl_data_seg);
  // Without the inline flag this is too long for any WQE.
  const std::size_t bytes =
      be32toh(read_as<mlx5_wqe_inl_data_seg>(wqe + head).byte_count) ^ MLX5_INLINE_SEG;
  if (hal::round_up(header + bytes, segment_bytes) != (segments - head) * segment_bytes) {
    return std::nullopt;
  }
  return InlineWrite{{.opcode = MLX5_OPCODE_RDMA_WRITE,
                      .index = index,
                      .qpn = number,
                      .segments = segments,
                      .signalled = control.fm_ce_se != 0},
                     be64toh(remote.raddr),
                     be32toh(remote.rkey),
                     {reinterpret_cast<const std::byte*>(wqe + head) + header, bytes}};
}

}  // namespace

template <class Store, class Owe>
void Sender::take_streak(Port& peer, std::uint32_t rkey, Span memory, Store store, Owe owe) {
  const std::span proven = ring_.last_fetched().first(2 + flights_[0]->wqe.address_segments());
  std::array<Segment, hal::max_wqe_segments> unwrapped;
  while (ring_.has_work()) {
    const std::uint64_t wqebb = ring_.fetched();
    std::span<const Segment> ahead = ring_.unfetched();
    const std::size_t rung_for = backlog() * hal::mlx5::segments_per_wqebb;
    if (const std::size_t longest = std::min(rung_for, unwrapped.size()); ahead.size() < longest) {
      for (std::uint32_t i = 0; i < longest; ++i) unwrapped[i] = *ring_.segment(wqebb, i);
      ahead = std::span(unwrapped).first(longest);
    }
    const auto room = static_cast<std::uint32_t>(std::min(ahead.size(), setup_.max_segments));
    // A GPU's writes are in no cache of this processor.
    __builtin_prefetch(ring_.segment(wqebb + 16, 0));
    const std::optional<InlineWrite> write = match(ahead.data(), room, wqebb, proven);
    if (!write) return;
    if (write->rkey != rkey) {
      const std::optional<Span> next = peer.writable_span(write->rkey);
      if (!next || !next->owner.is(memory.owner)) return;
      rkey = write->rkey;
      memory = *next;
    }
    const std::uint64_t offset = write->address - memory.address;
    const std::size_t bytes = write->data.size();
    if (offset > memory.bytes.size() || bytes > memory.bytes.size() - offset ||
        bytes > nic_->options.max_message ||
        (write->control.signalled && completions_->would_overrun())) {
      return;
    }
    store(memory.bytes.data() + offset, write->data);
    ring_.skip(write->control.wqebbs());
    note_fetched(wqebb);
    note_sent(bytes);
    ++marks_.streak_wqes;
    if (write->control.signalled) owe(Owed{write->control, bytes, ring_.fetched()});
  }
}

void Sender::run_streak() {
  if (must_land_) land_streak();
  if (!can_fetch() || in_flight_ != 0 || flights_.empty()) return;
  const Flight& last = *flights_[0];
  const Options& options = nic_->options;
  if (last.defect || last.wqe.verb != hal::Verb::write || last.wqe.immediate || last.sent == 0 ||
      setup_.audit != nullptr || nic_->trace_hooks != nullptr || options.wire ||
      options.packets_only || setup_.type == hal::QueueType::xrc ||
      entry_->load().state == QueueState::failed || nic_->port->state().link_down) {
    return;
  }
  // The write may be long past, so an empty one asks the peer again.
  const Request probe = request_for(last.wqe, last.sent);
  Port* peer = nic_->fabric->find(probe.to);
  // A queue with a receiver has rules of its own.
  if (peer == nullptr || !nic_->fabric->may_answer_for(*peer) || !peer->receivers().empty() ||
      respond(*peer, probe, {}).value_or(Response{}).refusal != Refusal::none) {
    return;
  }
  const std::optional<Span> memory = peer->writable_span(last.wqe.rkey);
  if (!memory) return;
  if (!memory->owner.is_real_gpu()) {
    take_streak(
        *peer, last.wqe.rkey, *memory,
        [](std::byte* to, std::span<const std::byte> data) {
          move_on_host(to, data.data(), data.size());
        },
        [&](const Owed& write) {
          push_completion(write.control, hal::Syndrome::none, write.bytes, write.end_wqebb);
        });
    return;
  }

  hal::Scatter* scatter = setup_.scatter;
  if (scatter == nullptr || !scatter->gpu().is(memory->owner)) return;
  {
    const std::scoped_lock lock(scatter->mutex());
    must_land_ = true;
    take_streak(
        *peer, last.wqe.rkey, *memory,
        [&](std::byte* to, std::span<const std::byte> data) { scatter->add(to, data); },
        [&](const Owed& write) { owed_.push_back(write); });
  }
  if (can_fetch()) land_streak();
}

void Sender::land_streak() {
  if (!std::exchange(must_land_, false)) return;
  {
    const std::scoped_lock lock(setup_.scatter->mutex());
    setup_.scatter->land();
  }
  for (const Owed& write : owed_) {
    if (halted_ || halts_at_overrun()) break;
    push_completion(write.control, hal::Syndrome::none, write.bytes, write.end_wqebb);
  }
  owed_.clear();
}

}  // namespace belfry::sim
