// The model's one shortcut. A write that has succeeded proves its queue, its peer and its key,
// so the inline writes behind it that name the same three need only their own fields checked. One
// that differs in any way, or that would fail, is left to the ordinary steps.
#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <cstring>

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
  std::span<const std::byte> data;
};

template <class T>
T read_as(const Segment* segment) {
  T value;
  std::memcpy(&value, segment, sizeof value);
  return value;
}

/// `proven` is a write up to its remote address, and `room` the segments that `wqe` may take up.
std::optional<InlineWrite> match(const Segment* wqe, std::uint32_t room, std::uint64_t wqebb,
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
  if (remote.rkey != read_as<mlx5_wqe_raddr_seg>(&proven.back()).rkey ||
      hal::round_up(header + bytes, segment_bytes) != (segments - head) * segment_bytes) {
    return std::nullopt;
  }
  return InlineWrite{{.opcode = MLX5_OPCODE_RDMA_WRITE,
                      .index = index,
                      .qpn = number,
                      .segments = segments,
                      .signalled = control.fm_ce_se != 0},
                     be64toh(remote.raddr),
                     {reinterpret_cast<const std::byte*>(wqe + head) + header, bytes}};
}

}  // namespace

void Sender::run_streak() {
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
  const std::span proven = ring_.last_fetched().first(2 + last.wqe.address_segments());

  while (ring_.has_work()) {
    const std::uint64_t wqebb = ring_.fetched();
    const std::span<const Segment> ahead = ring_.unfetched();
    const auto room = static_cast<std::uint32_t>(std::min(ahead.size(), setup_.max_segments));
    // A GPU's writes are in no cache of this processor.
    __builtin_prefetch(ring_.segment(wqebb + 16, 0));
    const std::optional<InlineWrite> write = match(ahead.data(), room, wqebb, proven);
    if (!write) return;
    const std::uint64_t offset = write->address - memory->address;
    const std::size_t bytes = write->data.size();
    if (offset > memory->bytes.size() || bytes > memory->bytes.size() - offset ||
        bytes > options.max_message ||
        (write->control.signalled && completions_->would_overrun())) {
      return;
    }
    move_on_host(memory->bytes.data() + offset, write->data.data(), bytes);
    ring_.skip(write->control.wqebbs());
    note_fetched(wqebb);
    note_sent(bytes);
    ++marks_.streak_wqes;
    if (write->control.signalled) {
      push_completion(write->control, hal::Syndrome::none, bytes, ring_.fetched());
    }
  }
}

}  // namespace belfry::sim
