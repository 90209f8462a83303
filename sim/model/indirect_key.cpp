#include "sim/model/indirect_key.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <cstring>

namespace belfry::sim {
namespace {

template <class Segment>
Segment take_segment(std::span<const std::byte>& bytes) {
  Segment segment;
  std::memcpy(&segment, bytes.data(), sizeof segment);
  bytes = bytes.subspan(sizeof segment);
  return segment;
}

/// `list` is whole segments, and at least one. Gives false if it is shorter than it says.
bool take_entries(std::span<const std::byte> list, IndirectKey& key) {
  // It stands where an entry has its key, and so no key has this value.
  constexpr std::uint32_t repeat_operation = 0x400;
  key.entries.clear();
  key.repeats = 1;
  std::span rest = list;
  const auto block = take_segment<mlx5_wqe_umr_repeat_block_seg>(rest);
  if (be32toh(block.op) != repeat_operation) {
    while (!list.empty()) {
      const auto entry = take_segment<mlx5_wqe_umr_klm_seg>(list);
      key.entries.push_back(
          {be32toh(entry.mkey), be64toh(entry.address), be32toh(entry.byte_count)});
    }
    return true;
  }
  if (be16toh(block.num_ent) * sizeof(mlx5_wqe_umr_repeat_ent_seg) > rest.size()) return false;
  key.repeats = be32toh(block.repeat_count);
  for (std::uint16_t count = be16toh(block.num_ent); count > 0; --count) {
    const auto entry = take_segment<mlx5_wqe_umr_repeat_ent_seg>(rest);
    key.entries.push_back({be32toh(entry.memkey), be64toh(entry.va), be16toh(entry.byte_count),
                           be16toh(entry.stride)});
  }
  return true;
}

}  // namespace

std::optional<IndirectKey::Entry> IndirectKey::piece_at(std::uint64_t offset) const {
  std::uint64_t round_bytes = 0;
  for (const Entry& entry : entries) round_bytes += entry.bytes;
  if (round_bytes == 0 || offset / round_bytes >= repeats) return std::nullopt;
  const std::uint64_t round = offset / round_bytes;
  offset %= round_bytes;
  for (const Entry& entry : entries) {
    if (offset < entry.bytes)
      return Entry{entry.key, entry.address + round * entry.stride + offset, entry.bytes - offset};
    offset -= entry.bytes;
  }
  return std::nullopt;
}

std::optional<std::string> IndirectKey::update(const hal::Wqe& wqe, std::uint32_t from_qpn) {
  std::span rest = wqe.local_operands;
  const auto control = take_segment<mlx5_wqe_umr_ctrl_seg>(rest);
  const auto context = take_segment<mlx5_wqe_mkey_context_seg>(rest);
  const auto flagged = [&](unsigned flag) { return (control.flags & flag) != 0; };
  const auto sets = [&](std::uint64_t field) { return (be64toh(control.mkey_mask) & field) != 0; };
  if (!takes_updates) return "was not made to take UMRs";
  if (!free && wqe.rkey != key) return fmt::format("is now {:#x}", key);
  if (!free && flagged(MLX5_WQE_UMR_CTRL_FLAG_CHECK_FREE)) return "is bound already";
  if (flagged(MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN) && qpn != any_queue && qpn != from_qpn)
    return fmt::format("is bound to QP {:#x}", qpn);
  if (sets(MLX5_WQE_UMR_CTRL_MKEY_MASK_BSF_ENABLE)) return "has no signature or crypto offload";

  IndirectKey next = *this;
  if (const std::size_t count = be16toh(control.klm_octowords); count != 0) {
    if (!flagged(MLX5_WQE_UMR_CTRL_FLAG_INLINE) || control.translation_offset != 0)
      return "takes its entries only inline, and all at once";
    if (count > most_entries) return fmt::format("has room for only {} entries", most_entries);
    const std::size_t list_bytes = count * sizeof(mlx5_wqe_umr_klm_seg);
    if (list_bytes > rest.size() || !take_entries(rest.first(list_bytes), next))
      return "is given more entries than the WQE holds";
  }
  if (sets(MLX5_WQE_UMR_CTRL_MKEY_MASK_LEN)) next.bytes = be64toh(context.len);
  if (sets(MLX5_WQE_UMR_CTRL_MKEY_MASK_START_ADDR)) next.address = be64toh(context.start_addr);
  if (sets(MLX5_WQE_UMR_CTRL_MKEY_MASK_MKEY))
    next.key = (key & ~0xffU) | (be32toh(context.qpn_mkey) & 0xff);
  if (sets(MLX5_WQE_UMR_CTRL_MKEY_MASK_QPN)) next.qpn = be32toh(context.qpn_mkey) >> 8;
  if (sets(MLX5_WQE_UMR_CTRL_MKEY_MASK_FREE))
    next.free = (context.free & MLX5_WQE_MKEY_CONTEXT_FREE) != 0;
  const auto grant = [&](bool& right, std::uint64_t field, unsigned flag) {
    if (sets(field)) right = (context.access_flags & flag) != 0;
  };
  grant(next.access.local_write, MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_LOCAL_WRITE,
        MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_LOCAL_WRITE);
  grant(next.access.remote_read, MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_REMOTE_READ,
        MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_READ);
  grant(next.access.remote_write, MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_REMOTE_WRITE,
        MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_WRITE);
  grant(next.access.remote_atomic, MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_ATOMIC,
        MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_ATOMIC);
  *this = std::move(next);
  return std::nullopt;
}

}  // namespace belfry::sim
