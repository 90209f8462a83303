#include "hal/nic/soft/cqe_writer.hpp"

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <array>
#include <bit>
#include <chrono>
#include <cstddef>

#include "hal/nic/soft/dma.hpp"
#include "hal/nic/soft/ring_copy.hpp"

namespace belfry::hal {
namespace {

using Words = std::array<std::uint32_t, sizeof(mlx5_cqe64) / sizeof(std::uint32_t)>;

int opcode_of(const Completion& completion) {
  const bool request = completion.kind == Completion::Kind::request;
  if (completion.syndrome != Syndrome::none) {
    return request ? MLX5_CQE_REQ_ERR : MLX5_CQE_RESP_ERR;
  }
  if (request) return MLX5_CQE_REQ;
  if (completion.kind == Completion::Kind::resize) return MLX5_CQE_RESIZE_CQ;
  if (completion.invalidated_key) return MLX5_CQE_RESP_SEND_INV;
  if (completion.kind == Completion::Kind::received_write) return MLX5_CQE_RESP_WR_IMM;
  return completion.immediate ? MLX5_CQE_RESP_SEND_IMM : MLX5_CQE_RESP_SEND;
}

Words encode(const Completion& completion, int owner, bool timestamped) {
  mlx5_cqe64 cqe{};
  cqe.srqn_uidx = htobe32(completion.user_index);
  cqe.sop_drop_qpn = htobe32(std::uint32_t{completion.opcode} << 24 | completion.qpn);
  cqe.wqe_counter = htobe16(completion.wqe_index);
  cqe.op_own = static_cast<std::uint8_t>(opcode_of(completion) << 4 |
                                         (completion.solicited ? 2 : 0) | owner);
  if (completion.syndrome != Syndrome::none) {
    auto error = std::bit_cast<mlx5_err_cqe>(cqe);
    error.syndrome = static_cast<std::uint8_t>(completion.syndrome);
    return std::bit_cast<Words>(error);
  }
  cqe.byte_cnt = htobe32(completion.bytes);
  cqe.imm_inval_pkey =
      htobe32(completion.immediate.value_or(completion.invalidated_key.value_or(0)));
  cqe.slid = htobe16(completion.from);
  cqe.flags_rqpn = htobe32((completion.has_grh ? 1U << 28 : 0) |
                           std::uint32_t{completion.service_level} << 24 | completion.from_qpn);
  if (timestamped) {
    const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
    cqe.timestamp = htobe64(now.count());
  }
  return std::bit_cast<Words>(cqe);
}

}  // namespace

void mark_unwritten(std::span<mlx5::Cqe> entries) {
  for (mlx5::Cqe& entry : entries) {
    reinterpret_cast<mlx5_cqe64&>(entry).op_own = MLX5_CQE_INVALID << 4;
  }
}

void write_unwritten(const Processor& owner, std::span<mlx5::Cqe> entries) {
  std::vector<mlx5::Cqe> unwritten(entries.size());
  mark_unwritten(unwritten);
  copy_with(owner, entries.data(), unwritten.data(), entries.size_bytes());
}

std::uint32_t CqeWriter::unconsumed() const {
  if (layout_.dbrec == nullptr) return 0;
  return (next_ - be32toh(dma_load(layout_.dbrec_owner, layout_.dbrec))) & 0xffffff;
}

bool CqeWriter::would_overrun() {
  if (layout_.dbrec == nullptr) return false;
  overrun_ = overrun_ || unconsumed() >= layout_.depth;
  return overrun_;
}

void CqeWriter::resize(mlx5::Cqe* entries, std::uint32_t depth, bool wide) {
  push({.kind = Completion::Kind::resize});
  layout_.entries = entries;
  layout_.depth = depth;
  layout_.wide = wide;
}

mlx5::Cqe& CqeWriter::next_entry() {
  const bool mirrored = layout_.owner.is_real_gpu();
  if (mirrored && mirror_.empty()) {
    mirror_.resize(std::size_t{layout_.collapsed ? 1 : layout_.depth} * (layout_.wide ? 2 : 1));
  }
  const std::size_t wqebb = layout_.collapsed ? 0 : next_ & (layout_.depth - 1);
  return (mirrored ? mirror_.data() : layout_.entries)[layout_.wide ? 2 * wqebb + 1 : wqebb];
}

// A GPU writes each aligned 32 bytes of a copy at once, and the owner bit shares those with the
// syndrome, the byte count and the WQE's index.
void CqeWriter::flush() {
  if (mirror_.empty()) return;
  const RingShape shape{sizeof(mlx5::Cqe) * (layout_.wide ? 2 : 1),
                        layout_.collapsed ? 1 : layout_.depth};
  const std::uint64_t count = std::min<std::uint64_t>(next_ - flushed_, shape.depth);
  flushed_ = next_;
  copy_ring_entries(layout_.owner, layout_.entries, mirror_.data(), shape, next_ - count, count);
}

void CqeWriter::push(const Completion& completion) {
  const Words words = encode(completion, (next_ & layout_.depth) != 0 ? 1 : 0, layout_.timestamps);
  auto* entry = reinterpret_cast<std::uint32_t*>(&next_entry());
  ++next_;
  if (completion.syndrome != Syndrome::none || completion.solicited) urgent_end_ = next_;

  constexpr std::size_t tail = words.size() - 1;
  for (std::size_t i = 0; i < tail; ++i) __atomic_store_n(entry + i, words[i], __ATOMIC_RELAXED);
  // Pairs with the poller's acquire of the tail.
  __atomic_store_n(entry + tail, words[tail], __ATOMIC_RELEASE);
}

}  // namespace belfry::hal
