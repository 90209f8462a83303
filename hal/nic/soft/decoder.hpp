// Reads WQEs as a NIC would.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <belfry/hal/nic/atomic_update.hpp>

#include "hal/nic/nic.hpp"

namespace belfry::hal {

/// Why a WQE failed, as its CQE gives it.
enum class Syndrome : std::uint8_t {
  none = 0x00,
  local_length = 0x01,
  local_operation = 0x02,
  local_protection = 0x04,
  flushed = 0x05,
  window_bind = 0x06,
  bad_response = 0x10,
  local_access = 0x11,
  remote_invalid_request = 0x12,
  remote_access = 0x13,
  remote_operation = 0x14,
  retries_exceeded = 0x15,
  rnr_retries_exceeded = 0x16,
  remote_abort = 0x22,
};

std::string_view name(Syndrome syndrome);
/// Whether it is one of those above, other than none.
bool is_error(Syndrome syndrome);

struct Defect {
  Syndrome syndrome;
  std::string reason;
};

/// The longest WQE that every mlx5 transport takes.
constexpr std::size_t max_wqe_segments = 16;
constexpr std::size_t max_wqe_bytes = max_wqe_segments * mlx5::segment_bytes;
/// The longest that RC takes, which libmlx5 fills with inline data or long lists of buffers.
constexpr std::size_t max_rc_wqe_segments = 63;
constexpr std::size_t max_buffers = 32;

/// Which earlier WQEs must be complete before one starts: none, reads and atomics, or all.
enum class Fence : std::uint8_t { none, replies, all };

struct WqeControl {
  std::uint8_t opcode = 0;
  std::uint8_t opmod = 0;
  std::uint16_t index = 0;
  std::uint32_t qpn = 0;
  std::uint32_t segments = 0;
  bool signalled = false;
  Fence fence = Fence::none;
  bool solicited = false;

  /// A WQE whose size is 0 still takes up the WQEBB that it starts in.
  [[nodiscard]] std::uint32_t wqebbs() const { return segments == 0 ? 1 : (segments + 3) / 4; }
};

/// `umr` changes one of the NIC's own keys, and `wait` holds its queue until a CQ has an entry.
enum class Verb : std::uint8_t { nop, dump, write, read, atomic, send, umr, wait };

constexpr bool is_local(Verb verb) { return verb == Verb::umr || verb == Verb::wait; }

/// Such as "RC".
std::string_view name(QueueType type);

/// The address vector of a WQE on DC or UD.
struct DcAddress {
  std::uint64_t key = 0;     ///< On UD, the Q_Key is its upper half.
  std::uint32_t target = 0;  ///< The number of the DCT or queue pair.
  bool full = false;
  std::uint16_t lid = 0;  ///< On RoCE, the UDP source port.
  std::array<std::uint8_t, 16> gid{};
  std::uint8_t source_gid = 0;  ///< An index into the sender's table.
  bool global = false;          ///< On InfiniBand, whether its packets have a GRH.
  std::uint8_t service_level = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 0;
  std::uint32_t flow_label = 0;
  bool datagram = false;  ///< It is on UD.
};

struct Buffer {
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  std::uint32_t bytes = 0;
};

struct Wqe {
  WqeControl control;
  Verb verb = Verb::nop;
  std::optional<DcAddress> dc;
  std::uint64_t remote_address = 0;
  /// Also the key that a send invalidates, or that a UMR changes.
  std::uint32_t rkey = 0;
  bool invalidates = false;
  std::uint32_t srqn = 0;  ///< On XRC, the peer's receive queue.
  AtomicUpdate atomic;
  /// A write that has one uses up a receive, as a send does.
  std::optional<std::uint32_t> immediate;
  /// Points into the bytes that were decoded. In the message it comes before the buffers.
  std::span<const std::byte> inline_data;
  /// Of a UMR or WAIT: what follows the control segment, in the bytes that were decoded.
  std::span<const std::byte> local_operands;
  std::array<Buffer, max_buffers> buffer_store;
  std::size_t buffer_count = 0;

  [[nodiscard]] std::span<const Buffer> buffers() const {
    return {buffer_store.data(), buffer_count};
  }
  [[nodiscard]] std::size_t address_segments() const { return !dc ? 0 : dc->full ? 3 : 1; }
  /// The length of the message.
  [[nodiscard]] std::uint64_t bytes() const {
    std::uint64_t total = inline_data.size();
    for (const Buffer& buffer : buffers()) total += buffer.bytes;
    return total;
  }
};

/// `bytes` must hold at least one segment.
WqeControl decode_control(std::span<const std::byte> bytes);

/// Fills in `wqe` from bytes that start with one, or says what is wrong with them. `wqe.control` is
/// filled in either way, given at least one segment.
std::optional<Defect> decode(std::span<const std::byte> bytes, QueueType type, Wqe& wqe,
                             std::size_t max_segments = max_wqe_segments);

/// One line, for people.
std::string describe(const Wqe& wqe);

}  // namespace belfry::hal
