#include "src/cli/decode/cqe.hpp"

#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

namespace belfry::cli::decode {
namespace {

std::uint32_t big_endian(std::span<const std::byte> bytes, std::size_t offset, std::size_t count) {
  std::uint32_t value = 0;
  for (const std::byte byte : bytes.subspan(offset, count)) {
    value = value << 8 | std::to_integer<std::uint32_t>(byte);
  }
  return value;
}

}  // namespace

std::optional<Completion> read_cqe(std::span<const std::byte> bytes) {
  const auto field = [&](std::size_t offset, std::size_t count) {
    return big_endian(bytes, offset + bytes.size() - cqe_bytes, count);
  };
  // rdma-core calls these two bytes reserved; UCX, DPDK and NVSHMEM name them.
  constexpr std::size_t hardware = offsetof(mlx5_err_cqe, vendor_err_synd) - 2;
  constexpr std::size_t opcode = offsetof(mlx5_err_cqe, s_wqe_opcode_qpn);
  constexpr std::uint32_t compressed = 3;

  const std::uint32_t op_own = field(offsetof(mlx5_err_cqe, op_own), 1);
  const std::uint32_t kind = op_own >> 4;
  Completion cqe{.sources = {"an mlx5 CQE"},
                 .failed = kind == MLX5_CQE_REQ_ERR || kind == MLX5_CQE_RESP_ERR,
                 .is_receive = kind != MLX5_CQE_REQ_ERR && kind != MLX5_CQE_REQ,
                 .qpn = field(opcode + 1, 3),
                 .index = field(offsetof(mlx5_err_cqe, wqe_counter), 2)};
  if (!*cqe.is_receive) cqe.opcode = static_cast<std::uint8_t>(field(opcode, 1));
  if (!cqe.failed) {
    if (kind > MLX5_CQE_RESP_SEND_INV || (op_own >> 2 & 3) == compressed || cqe.qpn == 0U) {
      return std::nullopt;
    }
    if (*cqe.is_receive && bytes.size() == cqe_bytes) {
      cqe.facts.push_back({"byte count", std::to_string(field(offsetof(mlx5_cqe64, byte_cnt), 4))});
    }
    return cqe;
  }
  cqe.syndrome = static_cast<hal::Syndrome>(field(offsetof(mlx5_err_cqe, syndrome), 1));
  cqe.vendor = field(offsetof(mlx5_err_cqe, vendor_err_synd), 1);
  cqe.hardware = field(hardware, 1);
  cqe.hardware_type = field(hardware + 1, 1) >> 4;
  // A flushed WQE was never executed, so a 0 need not stand for a NOP.
  if (cqe.syndrome == hal::Syndrome::flushed && cqe.opcode == MLX5_OPCODE_NOP) cqe.opcode.reset();
  return cqe;
}

std::optional<Completion> read_older_cqe(std::span<const std::byte> bytes) {
  if (bytes.size() != older_cqe_bytes) return std::nullopt;
  const auto byte = [&](std::size_t offset) { return big_endian(bytes, offset, 1); };
  Completion cqe{.older_card = true, .qpn = big_endian(bytes, 1, 3)};
  // The layouts are rdma-core's mlx4_err_cqe and mthca_err_cqe.
  if ((byte(31) & 0x1f) == 0x1e) {
    cqe.sources = {"an mlx4 CQE"};
    cqe.is_receive = (byte(31) & 0x40) == 0;
    cqe.index = big_endian(bytes, 24, 2);
    cqe.vendor = byte(26);
    cqe.syndrome = static_cast<hal::Syndrome>(byte(27));
  } else if (byte(28) >= 0xfe) {
    cqe.sources = {"an mthca CQE"};
    cqe.is_receive = byte(28) == 0xfe;
    cqe.syndrome = static_cast<hal::Syndrome>(byte(16));
    cqe.vendor = byte(17);
    cqe.facts.push_back({"WQE address", fmt::format("{:#010x}", big_endian(bytes, 24, 4))});
  }
  if (!cqe.syndrome || !hal::is_error(*cqe.syndrome)) return std::nullopt;
  return cqe;
}

}  // namespace belfry::cli::decode
