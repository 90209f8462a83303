#include "hal/nic/soft/decoder.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <cstring>

namespace belfry::hal {
namespace {

// What rdma-core's header leaves out.
constexpr std::uint8_t opcode_wait = 0x0f;
constexpr std::uint8_t opcode_dump = 0x23;
constexpr std::uint8_t opmod_four_bytes = 0x08;
constexpr std::uint8_t opmod_eight_bytes = 0x09;
constexpr std::uint8_t fence_mode_bits = 0xe0;
constexpr std::size_t compact_av_bytes = 16;
constexpr std::size_t segment_bytes = 16;

struct XrcSegment {
  std::uint32_t srqn;
  std::array<std::uint32_t, 3> reserved;
};

template <class... Args>
Defect malformed(fmt::format_string<Args...> format, Args&&... args) {
  return {Syndrome::local_operation, fmt::format(format, std::forward<Args>(args)...)};
}

/// Hands out the segments of one WQE in order.
class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  [[nodiscard]] std::span<const std::byte> rest() const { return rest_; }
  [[nodiscard]] bool ran_short() const { return ran_short_; }

  /// Gives zeroes past the end, which ran_short() then admits.
  template <class T>
  T take(std::size_t bytes = sizeof(T)) {
    T value{};
    if (rest_.size() < bytes) {
      ran_short_ = true;
      return value;
    }
    std::memcpy(&value, rest_.data(), bytes);
    rest_ = rest_.subspan(bytes);
    return value;
  }

  void skip(std::size_t bytes) { rest_ = rest_.subspan(bytes); }

 private:
  std::span<const std::byte> rest_;
  bool ran_short_ = false;
};

DcAddress take_address(Reader& reader, QueueType type) {
  const auto start = Reader(reader).take<mlx5_wqe_av>(compact_av_bytes);
  const bool full = (be32toh(start.dqp_dct) & MLX5_EXTENDED_UD_AV) != 0;
  const auto vector = reader.take<mlx5_wqe_av>(full ? sizeof(mlx5_wqe_av) : compact_av_bytes);
  DcAddress address{.key = be64toh(vector.key.dc_key),
                    .target = be32toh(vector.dqp_dct) & 0xffffff,
                    .full = full,
                    .lid = be16toh(vector.rlid),
                    .source_gid = static_cast<std::uint8_t>(be32toh(vector.grh_gid_fl) >> 20),
                    .global = (be32toh(vector.grh_gid_fl) >> 30 & 1) != 0,
                    .service_level = static_cast<std::uint8_t>(vector.stat_rate_sl & 0xf),
                    .traffic_class = vector.tclass,
                    .hop_limit = vector.hop_limit,
                    .flow_label = be32toh(vector.grh_gid_fl) & 0xfffff,
                    .datagram = type == QueueType::ud};
  std::ranges::copy(vector.rgid, address.gid.begin());
  return address;
}

std::optional<Defect> take_operands(Reader& reader, const WqeControl& control,
                                    AtomicUpdate& update) {
  const bool masked = control.opcode == MLX5_OPCODE_ATOMIC_MASKED_CS ||
                      control.opcode == MLX5_OPCODE_ATOMIC_MASKED_FA;
  if (masked && control.opmod != opmod_four_bytes && control.opmod != opmod_eight_bytes) {
    return malformed("a masked atomic has opmod {:#04x}, not 0x08 (4 bytes) or 0x09 (8 bytes)",
                     control.opmod);
  }
  update.adds =
      control.opcode == MLX5_OPCODE_ATOMIC_FA || control.opcode == MLX5_OPCODE_ATOMIC_MASKED_FA;
  update.bytes = masked && control.opmod == opmod_four_bytes ? 4 : 8;

  std::array<std::uint64_t, 4> operands{0, 0, ~0ULL, ~0ULL};
  if (update.bytes == 4) {
    std::ranges::transform(reader.take<std::array<std::uint32_t, 4>>(), operands.begin(),
                           [](std::uint32_t word) { return be32toh(word); });
  } else {
    const std::size_t count = masked && !update.adds ? 4 : 2;
    for (std::size_t i = 0; i < count; i += 2) {
      const auto segment = reader.take<mlx5_wqe_atomic_seg>();
      operands.at(i) = be64toh(segment.swap_add);
      operands.at(i + 1) = be64toh(segment.compare);
    }
  }
  update.value = operands[0];
  if (update.adds) {
    update.boundary = masked ? operands[1] : 0;
  } else {
    update.compare = operands[1];
    update.swap_mask = operands[2];
    update.compare_mask = operands[3];
  }
  return std::nullopt;
}

std::optional<Defect> take_inline(Reader& reader, Wqe& wqe) {
  if ((wqe.verb != Verb::write && wqe.verb != Verb::send) || wqe.buffer_count != 0 ||
      wqe.inline_data.data() != nullptr) {
    return malformed("inline data is allowed only at the start of a write's or send's payload");
  }
  const std::size_t room = reader.rest().size();
  const std::size_t bytes =
      be32toh(reader.take<mlx5_wqe_inl_data_seg>().byte_count) & ~std::uint32_t{MLX5_INLINE_SEG};
  const std::size_t needed = round_up(sizeof(mlx5_wqe_inl_data_seg) + bytes, segment_bytes);
  if (needed > room) {
    return malformed("{} inline bytes fill {} segments, but the size leaves {} for them", bytes,
                     needed / segment_bytes, room / segment_bytes);
  }
  wqe.inline_data = reader.rest().first(bytes);
  reader.skip(needed - sizeof(mlx5_wqe_inl_data_seg));
  return std::nullopt;
}

std::optional<Defect> take_data(Reader& reader, Wqe& wqe) {
  while (!reader.rest().empty()) {
    const auto segment = Reader(reader).take<mlx5_wqe_data_seg>();
    const std::uint32_t bytes = be32toh(segment.byte_count);
    if ((bytes & MLX5_INLINE_SEG) != 0) {
      if (auto defect = take_inline(reader, wqe)) return defect;
      continue;
    }
    if (bytes == 0) {
      return Defect{Syndrome::local_length,
                    "a data segment counts 0 bytes, which a NIC may take for 2 GiB; leave it out"};
    }
    if (wqe.buffer_count == max_buffers) return malformed("it has over {} buffers", max_buffers);
    reader.take<mlx5_wqe_data_seg>();
    wqe.buffer_store.at(wqe.buffer_count++) = {be64toh(segment.addr), be32toh(segment.lkey), bytes};
  }
  return std::nullopt;
}

std::optional<Verb> verb_of(std::uint8_t opcode) {
  switch (opcode) {
    case MLX5_OPCODE_NOP: return Verb::nop;
    case opcode_dump: return Verb::dump;
    case MLX5_OPCODE_RDMA_WRITE:
    case MLX5_OPCODE_RDMA_WRITE_IMM: return Verb::write;
    case MLX5_OPCODE_SEND:
    case MLX5_OPCODE_SEND_INVAL:
    case MLX5_OPCODE_SEND_IMM: return Verb::send;
    case MLX5_OPCODE_UMR: return Verb::umr;
    case opcode_wait: return Verb::wait;
    case MLX5_OPCODE_RDMA_READ: return Verb::read;
    case MLX5_OPCODE_ATOMIC_CS:
    case MLX5_OPCODE_ATOMIC_FA:
    case MLX5_OPCODE_ATOMIC_MASKED_CS:
    case MLX5_OPCODE_ATOMIC_MASKED_FA: return Verb::atomic;
    default: return std::nullopt;
  }
}

bool names_remote_memory(Verb verb) {
  return verb == Verb::write || verb == Verb::read || verb == Verb::atomic;
}

bool has_opcode(QueueType type, const Wqe& wqe) {
  if (type != QueueType::ud && type != QueueType::uc) return true;
  if (wqe.verb == Verb::write || wqe.verb == Verb::umr) return type == QueueType::uc;
  return wqe.verb != Verb::read && wqe.verb != Verb::atomic && !wqe.invalidates;
}

std::optional<Defect> take_local_operands(const Reader& reader, Wqe& wqe) {
  const std::size_t least = wqe.verb == Verb::wait
                                ? segment_bytes
                                : sizeof(mlx5_wqe_umr_ctrl_seg) + sizeof(mlx5_wqe_mkey_context_seg);
  if (reader.rest().size() < least) {
    return malformed("{} segments are too few for opcode {:#04x}", wqe.control.segments,
                     wqe.control.opcode);
  }
  wqe.local_operands = reader.rest();
  return std::nullopt;
}

std::string describe_atomic(const Wqe& wqe) {
  const AtomicUpdate& update = wqe.atomic;
  switch (wqe.control.opcode) {
    case MLX5_OPCODE_ATOMIC_FA: return fmt::format("fetch-add {:#x}", update.value);
    case MLX5_OPCODE_ATOMIC_CS:
      return fmt::format("compare-swap {:#x} for {:#x}", update.compare, update.value);
    case MLX5_OPCODE_ATOMIC_MASKED_FA:
      return fmt::format("masked add {:#x} (boundary {:#x}), {} B", update.value, update.boundary,
                         update.bytes);
    default:
      return fmt::format("masked compare-swap {:#x}/{:#x} for {:#x}/{:#x}, {} B", update.compare,
                         update.compare_mask, update.value, update.swap_mask, update.bytes);
  }
}

std::string describe_verb(const Wqe& wqe) {
  switch (wqe.verb) {
    case Verb::nop: return "nop";
    case Verb::dump: return fmt::format("dump {} B", wqe.bytes());
    case Verb::umr: return fmt::format("change key {:#x}", wqe.rkey);
    case Verb::wait: return "wait for a CQ";
    case Verb::read: return fmt::format("read {} B", wqe.bytes());
    case Verb::write:
    case Verb::send:
      return fmt::format("{} {} B{}", wqe.verb == Verb::send ? "send" : "write", wqe.bytes(),
                         wqe.inline_data.empty() ? ""
                         : wqe.buffer_count == 0
                             ? " inline"
                             : fmt::format(" ({} inline)", wqe.inline_data.size()));
    case Verb::atomic: break;
  }
  return describe_atomic(wqe);
}

constexpr std::string_view unknown_syndrome = "unknown syndrome";

Fence fence_of(unsigned mode) {
  constexpr unsigned strong_ordering = 0x60;  // rdma-core has no name for it.
  if (mode == strong_ordering) return Fence::all;
  return mode > MLX5_WQE_CTRL_INITIATOR_SMALL_FENCE ? Fence::replies : Fence::none;
}

}  // namespace

std::string_view name(Syndrome syndrome) {
  switch (syndrome) {
    case Syndrome::none: return "success";
    case Syndrome::local_length: return "local length error";
    case Syndrome::local_operation: return "local QP operation error";
    case Syndrome::local_protection: return "local protection error";
    case Syndrome::flushed: return "flushed";
    case Syndrome::window_bind: return "memory window bind error";
    case Syndrome::bad_response: return "bad response";
    case Syndrome::local_access: return "local access error";
    case Syndrome::remote_invalid_request: return "remote invalid request";
    case Syndrome::remote_access: return "remote access error";
    case Syndrome::remote_operation: return "remote operation error";
    case Syndrome::retries_exceeded: return "transport retries exceeded";
    case Syndrome::rnr_retries_exceeded: return "receiver-not-ready retries exceeded";
    case Syndrome::remote_abort: return "remote abort";
  }
  return unknown_syndrome;
}

std::string_view name(QueueType type) {
  constexpr std::array names{"RC", "DC", "UD", "UC", "XRC"};
  return names.at(static_cast<std::size_t>(type));
}

bool is_error(Syndrome syndrome) {
  return syndrome != Syndrome::none && name(syndrome) != unknown_syndrome;
}

WqeControl decode_control(std::span<const std::byte> bytes) {
  const auto segment = Reader(bytes).take<mlx5_wqe_ctrl_seg>();
  const std::uint32_t first = be32toh(segment.opmod_idx_opcode);
  const std::uint32_t second = be32toh(segment.qpn_ds);
  return {.opcode = static_cast<std::uint8_t>(first),
          .opmod = static_cast<std::uint8_t>(first >> 24),
          .index = static_cast<std::uint16_t>(first >> 8),
          .qpn = second >> 8,
          .segments = second & 0xff,
          .signalled = (segment.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) != 0,
          .fence = fence_of(segment.fm_ce_se & fence_mode_bits),
          .solicited = (segment.fm_ce_se & MLX5_WQE_CTRL_SOLICITED) != 0};
}

std::optional<Defect> decode(std::span<const std::byte> bytes, QueueType type, Wqe& wqe,
                             std::size_t max_segments) {
  wqe.control = decode_control(bytes);
  wqe.dc.reset();
  wqe.atomic = {};
  wqe.immediate.reset();
  wqe.inline_data = {};
  wqe.buffer_count = 0;
  wqe.invalidates = wqe.control.opcode == MLX5_OPCODE_SEND_INVAL;

  const WqeControl& control = wqe.control;
  if (control.segments == 0 || control.segments > max_segments) {
    return malformed("its size is {} segments, not 1 to {}", control.segments, max_segments);
  }
  if (bytes.size() < control.segments * segment_bytes) {
    return malformed("its size is {} segments, but only {} bytes follow", control.segments,
                     bytes.size());
  }
  const std::optional<Verb> verb = verb_of(control.opcode);
  if (!verb) return malformed("opcode {:#04x} is not supported", control.opcode);
  wqe.verb = *verb;
  if (wqe.verb == Verb::nop) return std::nullopt;
  if (control.opmod != 0 && control.opcode != MLX5_OPCODE_ATOMIC_MASKED_CS &&
      control.opcode != MLX5_OPCODE_ATOMIC_MASKED_FA) {
    return malformed("opcode {:#04x} takes no opmod, but has {:#04x}", control.opcode,
                     control.opmod);
  }

  Reader reader(bytes.first(control.segments * segment_bytes).subspan(sizeof(mlx5_wqe_ctrl_seg)));
  if (control.opcode == MLX5_OPCODE_RDMA_WRITE_IMM || control.opcode == MLX5_OPCODE_SEND_IMM) {
    wqe.immediate = be32toh(Reader(bytes).take<mlx5_wqe_ctrl_seg>().imm);
  }
  if (!has_opcode(type, wqe))
    return malformed("opcode {:#04x} is not supported on {}", control.opcode, name(type));
  if (wqe.invalidates || wqe.verb == Verb::umr)
    wqe.rkey = be32toh(Reader(bytes).take<mlx5_wqe_ctrl_seg>().imm);
  if (is_local(wqe.verb)) return take_local_operands(reader, wqe);
  if (wqe.verb != Verb::dump) {
    if (type == QueueType::dci || type == QueueType::ud) wqe.dc = take_address(reader, type);
    if (type == QueueType::xrc) wqe.srqn = be32toh(reader.take<XrcSegment>().srqn);
  }
  if (names_remote_memory(wqe.verb)) {
    const auto remote = reader.take<mlx5_wqe_raddr_seg>();
    wqe.remote_address = be64toh(remote.raddr);
    wqe.rkey = be32toh(remote.rkey);
  }
  if (wqe.verb == Verb::atomic) {
    if (auto defect = take_operands(reader, control, wqe.atomic)) return defect;
  }
  if (reader.ran_short()) {
    return malformed("{} segments are too few for opcode {:#04x} on {}", control.segments,
                     control.opcode, name(type));
  }
  if (auto defect = take_data(reader, wqe)) return defect;
  if (wqe.verb == Verb::atomic && (wqe.buffer_count != 1 || wqe.bytes() != wqe.atomic.bytes)) {
    return Defect{Syndrome::local_length,
                  fmt::format("an atomic of {0} bytes needs one reply buffer of {0} bytes",
                              wqe.atomic.bytes)};
  }
  return std::nullopt;
}

std::string describe(const Wqe& wqe) {
  std::string text = describe_verb(wqe);
  if (wqe.immediate) text += fmt::format(", immediate {:#x}", *wqe.immediate);
  if (wqe.invalidates) text += fmt::format(", invalidating key {:#x}", wqe.rkey);
  if (names_remote_memory(wqe.verb)) {
    text += fmt::format(", remote {:#x} key {:#x}", wqe.remote_address, wqe.rkey);
  }
  for (const Buffer& buffer : wqe.buffers()) {
    text += fmt::format(", local {:#x} key {:#x}", buffer.address, buffer.key);
  }
  if (wqe.dc) {
    text += fmt::format(", {} {:#x} ({} AV)", wqe.dc->datagram ? "QP" : "DCT", wqe.dc->target,
                        wqe.dc->full ? "full" : "compact");
  }
  if (wqe.control.fence == Fence::replies) text += ", fenced";
  if (wqe.control.fence == Fence::all) text += ", strongly ordered";
  if (wqe.control.signalled) text += ", signalled";
  return text;
}

}  // namespace belfry::hal
