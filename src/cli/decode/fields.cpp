#include "src/cli/decode/fields.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <array>

#include "hal/nic/soft/decoder.hpp"

namespace belfry::cli::decode {
namespace {

using hal::mlx5::segment_bytes;

constexpr auto opcode_dump = static_cast<std::uint8_t>(hal::mlx5::Opcode::dump);
constexpr std::uint8_t opcode_multi_packet = 0x29;  // DPDK's MLX5_OPCODE_ENHANCED_MPSW.
constexpr std::string_view unknown_opcode = "unknown";
constexpr auto four_bytes = static_cast<std::uint8_t>(hal::mlx5::Opmod::four_bytes);
constexpr auto eight_bytes = static_cast<std::uint8_t>(hal::mlx5::Opmod::eight_bytes);

bool is_masked(std::uint8_t opcode) {
  return opcode == MLX5_OPCODE_ATOMIC_MASKED_CS || opcode == MLX5_OPCODE_ATOMIC_MASKED_FA;
}

std::string_view opmod_meaning(const hal::WqeControl& control) {
  if (!is_masked(control.opcode)) return control.opmod == 0 ? "none" : "unknown for this opcode";
  if (control.opmod == four_bytes) return "operands of 4 bytes";
  return control.opmod == eight_bytes ? "operands of 8 bytes" : "unknown operand size";
}

std::string flags_meaning(std::uint64_t flags) {
  constexpr std::array completions{"unsignalled", "a CQE for the first error only", "signalled",
                                   "signalled, with an event"};
  constexpr std::array fences{"no fence", "small initiator fence", "fence", "strong ordering",
                              "fence and small fence"};
  return fmt::format("{}, {}{}", completions.at(flags >> 2 & 3),
                     flags >> 5 < fences.size() ? fences.at(flags >> 5) : "unknown fence mode",
                     (flags & MLX5_WQE_CTRL_SOLICITED) != 0 ? ", solicited" : "");
}

class Walk {
 public:
  explicit Walk(std::span<const std::byte> wqe) : wqe_(wqe) {}

  std::vector<Field> all(hal::QueueType type) && {
    const hal::WqeControl control = hal::decode_control(wqe_);
    const std::uint8_t opcode = control.opcode;
    control_segment(control);
    const bool travels = is_send(opcode) || names_remote_memory(opcode);
    if (travels && type == hal::QueueType::dci) address_vector();
    if (names_remote_memory(opcode)) remote_segment();
    if (is_atomic(opcode)) operands(control);
    while (at_ < wqe_.size()) {
      if (!travels && opcode != opcode_dump) {
        segment_ = "unknown";
        add(segment_bytes, "segment", opcode == MLX5_OPCODE_NOP ? "ignored" : "not decoded");
      } else if ((peek(4) & MLX5_INLINE_SEG) != 0) {
        inline_data();
      } else {
        data_segment(is_atomic(opcode)                 ? "where the old value goes"
                     : opcode == MLX5_OPCODE_RDMA_READ ? "where the data goes"
                                                       : "where the data comes from");
      }
    }
    return std::move(fields_);
  }

  std::vector<Field> all_ethernet() && {
    const hal::WqeControl control = hal::decode_control(wqe_);
    if (control.opcode != MLX5_OPCODE_SEND && control.opcode != MLX5_OPCODE_TSO &&
        control.opcode != opcode_multi_packet) {
      return std::move(*this).all(hal::QueueType::rc);
    }
    control_segment(control);
    ethernet_segment();
    while (at_ < wqe_.size()) {
      if ((peek(4) & MLX5_INLINE_SEG) != 0) {
        inline_data();
      } else {
        data_segment("where the packet comes from");
      }
    }
    return std::move(fields_);
  }

 private:
  /// The big-endian value of bytes that are yet to be named, or 0 past the end.
  [[nodiscard]] std::uint64_t peek(std::size_t bytes) const {
    std::uint64_t value = 0;
    for (std::size_t i = at_; i < at_ + bytes; ++i) {
      value = value << 8 | (i < wqe_.size() ? std::to_integer<unsigned>(wqe_[i]) : 0);
    }
    return value;
  }

  void add(std::size_t bytes, std::string_view name, std::string_view meaning) {
    const std::size_t present = std::min(bytes, wqe_.size() - at_);
    if (present == 0) return;
    fields_.push_back(
        {at_, present, segment_, name, std::string(present == bytes ? meaning : "cut short")});
    at_ += present;
  }

  void add_number(std::size_t bytes, std::string_view name, std::string_view meaning) {
    add(bytes, name, fmt::format("{}: {}", peek(bytes), meaning));
  }

  void control_segment(const hal::WqeControl& control) {
    segment_ = "control";
    add(1, "opmod", opmod_meaning(control));
    add_number(2, "WQE index", "the WQEBBs posted before it, modulo 65536");
    add(1, "opcode", opcode_name(control.opcode));
    add_number(3, "QP number", "the queue pair that it is posted on");
    add(1, "size (DS)",
        fmt::format("{} x 16 bytes, in {} x 64 of the ring", control.segments, control.wqebbs()));
    add(1, "signature", "a checksum, if the queue pair asks for one");
    add_number(2, "DCI stream", "its channel, on a DC initiator with several");
    add(1, "flags", flags_meaning(peek(1)));
    const bool delivered =
        control.opcode == MLX5_OPCODE_RDMA_WRITE_IMM || control.opcode == MLX5_OPCODE_SEND_IMM;
    add(4, "immediate", delivered ? "goes to the receiver's CQE" : "not sent");
  }

  void address_vector() {
    segment_ = "address vector";
    add(8, "DC key", "must match the target's");
    const bool full = (peek(4) & MLX5_EXTENDED_UD_AV) != 0;
    add(1, "form", full ? "full, 48 bytes" : "compact, 16 bytes");
    add_number(3, "DCT number", "the target");
    add(1, "rate and SL", fmt::format("rate {}, service level {}", peek(1) >> 4, peek(1) & 15));
    add(1, "path bits", "the low bits of the source LID");
    add_number(2, "LID", "the target's port; on RoCE v2, the UDP source port");
    if (!full) return;
    add(4, "reserved", "ignored");
    add(6, "MAC", "the next hop, on RoCE");
    add_number(1, "traffic class", "for routers");
    add_number(1, "hop limit", "for routers");
    const std::uint64_t route = peek(4);
    add(4, "GRH word",
        fmt::format("GRH bit {}, source GID index {}, flow label {:#x}", route >> 30 & 1,
                    route >> 20 & 0xff, route & 0xfffff));
    std::array<char, INET6_ADDRSTRLEN> gid{};
    if (wqe_.size() - at_ >= sizeof(in6_addr))
      inet_ntop(AF_INET6, &wqe_[at_], gid.data(), gid.size());
    add(sizeof(in6_addr), "GID", gid.data());
  }

  void ethernet_segment() {
    segment_ = "Ethernet";
    add(4, "parser offsets", "where the headers are, if software says");
    add(1, "checksums",
        fmt::format("the card fills in: L3 {}, L4 {}",
                    (peek(1) & MLX5_ETH_WQE_L3_CSUM) != 0 ? "yes" : "no",
                    (peek(1) & MLX5_ETH_WQE_L4_CSUM) != 0 ? "yes" : "no"));
    add(1, "parser flags", "which headers those are");
    add_number(2, "MSS", "the segment size, for TCP segmentation");
    add(4, "metadata", "for flow steering");
    if (peek(1) >= 0x80) {
      add(2, "insertion", "the card inserts a VLAN tag");
      add(2, "VLAN tag", "its priority and ID");
      return;
    }
    const std::size_t bytes = peek(2) & 0x3ff;
    add(2, "header size", fmt::format("{}: the bytes of the packet that follow inline", bytes));
    inline_bytes("header", bytes);
  }

  void remote_segment() {
    segment_ = "remote address";
    add(8, "address", "in the target's registered memory");
    add(4, "rkey", "the key of that memory");
    add(4, "reserved", peek(4) == 0 ? "ignored" : "should be 0");
  }

  void operands(const hal::WqeControl& control) {
    segment_ = "atomic";
    const bool masked = is_masked(control.opcode);
    const std::size_t width = masked && control.opmod == four_bytes ? 4 : 8;
    if (control.opcode == MLX5_OPCODE_ATOMIC_FA || control.opcode == MLX5_OPCODE_ATOMIC_MASKED_FA) {
      add_number(width, "addend", "added to the word");
      if (masked) add(width, "field boundary", "no carry leaves a bit that is set here");
      add(segment_bytes - (masked ? 2 : 1) * width, "padding", "ignored");
      return;
    }
    add_number(width, "swap", "stored if the comparison holds");
    add_number(width, "compare", "what the word must equal");
    if (!masked) return;
    add(width, "swap mask", "the bits that are stored");
    add(width, "compare mask", "the bits that are compared");
  }

  void data_segment(std::string_view purpose) {
    segment_ = "data";
    add_number(4, "byte count", "the length of the buffer");
    add(4, "lkey", "the key of the local memory");
    add(8, "address", purpose);
  }

  void inline_data() {
    segment_ = "inline data";
    const std::size_t bytes = peek(4) & ~std::uint32_t{MLX5_INLINE_SEG};
    add(4, "byte count", fmt::format("{}: the bytes that follow; bit 31 marks them inline", bytes));
    inline_bytes("payload", bytes);
  }

  void inline_bytes(std::string_view name, std::size_t left) {
    for (std::size_t done = 0; left != 0 && at_ < wqe_.size();) {
      const std::size_t bytes = std::min<std::size_t>(left, 8);
      add(bytes, name, fmt::format("bytes {} to {}", done, done + bytes - 1));
      done += bytes;
      left -= bytes;
    }
    add(hal::round_up(at_, segment_bytes) - at_, "padding", "ignored");
  }

  std::span<const std::byte> wqe_;
  std::size_t at_ = 0;
  std::string_view segment_;
  std::vector<Field> fields_;
};

}  // namespace

std::string_view opcode_name(std::uint8_t opcode) {
  switch (opcode) {
    case MLX5_OPCODE_NOP: return "NOP";
    case MLX5_OPCODE_SEND_INVAL: return "send with invalidate";
    case MLX5_OPCODE_RDMA_WRITE: return "RDMA write";
    case MLX5_OPCODE_RDMA_WRITE_IMM: return "RDMA write with immediate";
    case MLX5_OPCODE_SEND: return "send";
    case MLX5_OPCODE_SEND_IMM: return "send with immediate";
    case MLX5_OPCODE_TSO: return "TCP segmentation offload";
    case MLX5_OPCODE_RDMA_READ: return "RDMA read";
    case MLX5_OPCODE_ATOMIC_CS: return "atomic compare-swap";
    case MLX5_OPCODE_ATOMIC_FA: return "atomic fetch-add";
    case MLX5_OPCODE_ATOMIC_MASKED_CS: return "masked atomic compare-swap";
    case MLX5_OPCODE_ATOMIC_MASKED_FA: return "masked atomic fetch-add";
    case MLX5_OPCODE_LOCAL_INVAL: return "local invalidate";
    case opcode_dump: return "DUMP: the NIC reads local memory";
    case MLX5_OPCODE_UMR: return "UMR: changes a memory key";
    case MLX5_OPCODE_SET_PSV: return "SET_PSV: sets a signature's state";
    case MLX5_OPCODE_TAG_MATCHING: return "tag matching";
    case opcode_multi_packet: return "multi-packet send";
    case MLX5_OPCODE_MMO: return "MMO: a memory-to-memory offload";
    default: return unknown_opcode;
  }
}

bool is_known_opcode(std::uint8_t opcode) { return opcode_name(opcode) != unknown_opcode; }

bool is_atomic(std::uint8_t opcode) {
  return is_masked(opcode) || opcode == MLX5_OPCODE_ATOMIC_CS || opcode == MLX5_OPCODE_ATOMIC_FA;
}

bool is_send(std::uint8_t opcode) {
  return opcode == MLX5_OPCODE_SEND || opcode == MLX5_OPCODE_SEND_IMM ||
         opcode == MLX5_OPCODE_SEND_INVAL;
}

bool names_remote_memory(std::uint8_t opcode) {
  return is_atomic(opcode) || opcode == MLX5_OPCODE_RDMA_WRITE ||
         opcode == MLX5_OPCODE_RDMA_WRITE_IMM || opcode == MLX5_OPCODE_RDMA_READ;
}

std::vector<Field> ethernet_fields_of(std::span<const std::byte> wqe) {
  return Walk(wqe).all_ethernet();
}

std::vector<Field> fields_of(std::span<const std::byte> wqe, hal::QueueType type) {
  return Walk(wqe).all(type);
}

}  // namespace belfry::cli::decode
