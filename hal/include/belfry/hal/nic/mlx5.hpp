// The mlx5 wire format as a poster writes and reads it. The decoder, and so the simulated NIC, uses
// rdma-core's definitions instead, so a mistake in this file cannot hide behind the same mistake in
// the decoder.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/hal/base/bits.hpp>
#include <belfry/hal/base/platform.hpp>

namespace belfry::hal::mlx5 {

/// An integer in the NIC's byte order. It converts only when asked to.
template <class T>
class BigEndian {
 public:
  BigEndian() = default;
  BELFRY_HD explicit BigEndian(T host) : wire_(swap_bytes(host)) {}
  [[nodiscard]] BELFRY_HD T host() const { return swap_bytes(wire_); }
  /// The bytes as an integer, for an atomic store.
  [[nodiscard]] BELFRY_HD T wire() const { return wire_; }
  BELFRY_HD BigEndian operator|(BigEndian other) const {
    other.wire_ |= wire_;
    return other;
  }

 private:
  T wire_;
};

using Be16 = BigEndian<std::uint16_t>;
using Be32 = BigEndian<std::uint32_t>;
using Be64 = BigEndian<std::uint64_t>;

/// A WQE is a row of 16-byte segments that starts at a 64-byte WQEBB of the ring.
struct alignas(16) Segment {
  std::uint32_t words[4];
};
constexpr std::uint32_t segment_bytes = 16;
constexpr std::uint32_t segments_per_wqebb = 4;
constexpr std::uint32_t wqebb_bytes = 64;
/// WQE indices have 16 bits. A ring may span only half their range, so that comparing two indices
/// shows which is later.
constexpr std::uint32_t max_depth = 32768;

enum class Opcode : std::uint8_t {
  nop = 0x00,
  write = 0x08,
  read = 0x10,
  compare_swap = 0x11,
  fetch_add = 0x12,
  masked_compare_swap = 0x14,
  masked_fetch_add = 0x15,
  dump = 0x23,
};

/// Says how wide a masked atomic is.
enum class Opmod : std::uint8_t { none = 0, four_bytes = 0x08, eight_bytes = 0x09 };

struct ControlSegment {
  Be32 opmod_index_opcode;
  Be32 qpn_segments;
  Be32 flags;  ///< In the low byte. The other bytes, the signature and DCI stream, stay 0.
  Be32 immediate;
};
constexpr std::uint32_t flag_signalled = 0x08;
/// The WQE starts only once earlier reads and atomics are complete.
constexpr std::uint32_t flag_fenced = 0x40;
/// The WQE starts only once all earlier WQEs are complete. This flag and `flag_fenced` are values
/// of one field, not separate bits.
constexpr std::uint32_t flag_strongly_ordered = 0x60;

struct RemoteSegment {
  Be64 address;
  Be32 key;
  std::uint32_t reserved;
};

struct DataSegment {
  Be32 bytes;
  Be32 key;
  Be64 address;
};

/// Set in the length that opens inline data.
constexpr std::uint32_t inline_flag = 0x80000000;

/// Operands of the 8-byte atomics: (addend, field boundary), (swap, compare), or their two masks.
struct WideOperands {
  Be64 first;
  Be64 second;
};

/// Operands of the 4-byte atomics: (addend, field boundary, 0, 0) or (swap, compare, two masks).
struct NarrowOperands {
  Be32 first;
  Be32 second;
  Be32 swap_mask;
  Be32 compare_mask;
};

/// Where a DC WQE goes. The compact form is the first segment alone.
struct AddressVector {
  Segment segments[3];
};

/// The last word of a CQE. The NIC writes it last, and a poller reads it in one load.
struct CqeTail {
  Be16 wqe_index;
  std::uint8_t signature;
  std::uint8_t kind_owner;  ///< The kind in bits 7:4; the parity of the lap in bit 0.
};

enum class CqeKind : std::uint8_t { success = 0, error = 13, never_written = 15 };

struct alignas(64) Cqe {
  std::uint8_t unused[54];
  std::uint8_t vendor_syndrome;
  std::uint8_t syndrome;
  Be32 opcode_qpn;
  std::uint32_t tail;  ///< A CqeTail.
};

static_assert(sizeof(ControlSegment) == segment_bytes && sizeof(RemoteSegment) == segment_bytes);
static_assert(sizeof(DataSegment) == segment_bytes && sizeof(WideOperands) == segment_bytes);
static_assert(sizeof(NarrowOperands) == segment_bytes && sizeof(AddressVector) == 48);
static_assert(sizeof(Cqe) == 64 && offsetof(Cqe, syndrome) == 55 && offsetof(Cqe, tail) == 60);

}  // namespace belfry::hal::mlx5
