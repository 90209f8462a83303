#include "sim/completion_queue.hpp"

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <array>
#include <bit>
#include <cstddef>

namespace belfry::sim {
namespace {

using Words = std::array<std::uint32_t, sizeof(mlx5_cqe64) / sizeof(std::uint32_t)>;

std::uint32_t* words_of(hal::mlx5::Cqe& entry) { return reinterpret_cast<std::uint32_t*>(&entry); }

}  // namespace

CompletionQueue::CompletionQueue(std::span<hal::mlx5::Cqe> entries, const std::uint32_t* record,
                                 std::uint64_t first_number, Audit* audit)
    : entries_(entries), record_(record), next_(first_number), audit_(audit) {
  // As libmlx5 leaves them: the owner bit alone would pass for the first lap's.
  for (hal::mlx5::Cqe& entry : entries_) {
    reinterpret_cast<mlx5_cqe64&>(entry).op_own = MLX5_CQE_INVALID << 4;
  }
}

bool CompletionQueue::would_overrun() const {
  if (record_ == nullptr) return false;
  const std::uint32_t consumed = be32toh(__atomic_load_n(record_, __ATOMIC_ACQUIRE));
  return ((next_ - consumed) & 0xffffff) >= entries_.size();
}

void CompletionQueue::push(const hal::WqeControl& wqe, std::uint32_t bytes,
                           hal::Syndrome syndrome) {
  const auto owner = static_cast<std::uint8_t>(next_ / entries_.size() % 2);
  const std::uint32_t opcode_qpn = htobe32(std::uint32_t{wqe.opcode} << 24 | wqe.qpn);
  Words words{};
  if (syndrome == hal::Syndrome::none) {
    mlx5_cqe64 cqe{};
    cqe.byte_cnt = htobe32(bytes);
    cqe.sop_drop_qpn = opcode_qpn;
    cqe.wqe_counter = htobe16(wqe.index);
    cqe.op_own = MLX5_CQE_REQ << 4 | owner;
    words = std::bit_cast<Words>(cqe);
  } else {
    mlx5_err_cqe cqe{};
    cqe.syndrome = static_cast<std::uint8_t>(syndrome);
    cqe.s_wqe_opcode_qpn = opcode_qpn;
    cqe.wqe_counter = htobe16(wqe.index);
    cqe.op_own = MLX5_CQE_REQ_ERR << 4 | owner;
    words = std::bit_cast<Words>(cqe);
  }

  std::uint32_t* entry = words_of(entries_[next_++ % entries_.size()]);
  constexpr std::size_t tail = words.size() - 1;
  if (audit_ != nullptr) {
    // Nobody reads more of a successful entry than its tail.
    if (syndrome != hal::Syndrome::none) audit_->nic_writes(entry, tail * sizeof *entry);
    audit_->nic_releases(entry + tail);
  }
  for (std::size_t i = 0; i < tail; ++i) __atomic_store_n(entry + i, words[i], __ATOMIC_RELAXED);
  // Pairs with the poller's acquire of the tail.
  __atomic_store_n(entry + tail, words[tail], __ATOMIC_RELEASE);
}

}  // namespace belfry::sim
