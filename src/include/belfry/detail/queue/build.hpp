// The life of a put, part 1 of 3: building its WQE.
//
// Each lane writes its own WQE, into WQEBBs that its group has reserved and that the NIC has
// finished with. Nobody else touches those WQEBBs until the group publishes. The common puts go
// from registers to the ring. Any other WQE is drafted on the lane's stack and then copied, so that
// a kernel needs only one copy of the posting code for all drafted WQEs.
//
// A WQE is: control segment, address vector (DC only), remote address, body.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/hal/base/bits.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/nic/barriers.hpp>
#include <belfry/hal/nic/mlx5.hpp>
#include <belfry/hal/nic/queue_pair.hpp>

namespace belfry::detail {

namespace mlx5 = hal::mlx5;

/// An address in registered memory, with its lkey or rkey.
struct NicAddress {
  std::uint64_t address;
  hal::Mkey key;
};

/// The remote end of a WQE. RC and DC differ only in the address vector: RC has none.
struct Destination {
  NicAddress memory;
  const mlx5::AddressVector* vector;
  std::uint32_t vector_segments;  ///< 0, 1 or 3.
};

/// A WQE that one lane builds alone takes 1 or 2 WQEBBs.
constexpr std::uint32_t max_lane_wqebbs = 2;

constexpr std::uint32_t inline_header_bytes = 4;

using DraftSegment = mlx5::Segment;

enum class Direction : std::uint8_t { put, get };

enum class AtomicOp : std::uint8_t { add, bit_and, bit_or, bit_xor, swap, compare_swap };

inline namespace BELFRY_PLATFORM {

/// Appends segments to the ring. A WQE that reaches the ring's end goes on at its start.
class SegmentWriter {
 public:
  BELFRY_HD SegmentWriter(const hal::QueuePair& pair, std::uint32_t wqebb)
      : ring_(pair.ring),
        mask_(pair.depth * mlx5::segments_per_wqebb - 1),
        next_(wqebb * mlx5::segments_per_wqebb) {}

  /// Stores `word` at `skip` bytes past the start of the next segment. Unlike append(), it does not
  /// advance.
  template <class Word>
  BELFRY_INLINE void store(std::uint32_t skip, Word word) const {
    mlx5::Segment* segment = ring_ + ((next_ + skip / mlx5::segment_bytes) & mask_);
    hal::write_in_segment(segment, skip % mlx5::segment_bytes, word);
  }

  template <class T>
  BELFRY_INLINE void append(const T& segment) {
    append(hal::bit_cast<mlx5::Segment>(segment));
  }
  BELFRY_INLINE void append(const mlx5::Segment& segment) {
    hal::write_segment(ring_ + (next_++ & mask_), segment);
  }

 private:
  mlx5::Segment* ring_;
  std::uint32_t mask_;
  std::uint32_t next_;
};

/// Appends segments to one WQEBB of the ring.
class WqebbWriter {
 public:
  BELFRY_HD WqebbWriter(const hal::QueuePair& pair, std::uint32_t wqebb)
      : next_(pair.ring + std::size_t{wqebb & (pair.depth - 1)} * mlx5::segments_per_wqebb) {}

  template <class T>
  BELFRY_INLINE void append(T segment) {
    hal::write_segment(next_++, hal::bit_cast<mlx5::Segment>(segment));
  }

 private:
  mlx5::Segment* next_;
};

/// Room on the stack for `Wqes` drafts of any size.
template <std::uint32_t Wqes>
struct DraftSpace {
  static constexpr std::uint32_t wqebbs = Wqes * max_lane_wqebbs;
  DraftSegment segments[wqebbs * mlx5::segments_per_wqebb];
};

/// The segment that is `wqebbs` WQEBBs past `first`.
BELFRY_INLINE DraftSegment* draft_at(DraftSegment* first, std::uint32_t wqebbs) {
  return first + std::size_t{wqebbs} * mlx5::segments_per_wqebb;
}

/// Appends segments to a draft.
class DraftWriter {
 public:
  BELFRY_HD explicit DraftWriter(mlx5::Segment* first) : next_(first) {}

  template <class T>
  BELFRY_INLINE void append(T segment) {
    *next_++ = hal::bit_cast<mlx5::Segment>(segment);
  }

 private:
  mlx5::Segment* next_;
};

BELFRY_INLINE mlx5::DataSegment data_segment(NicAddress local, std::uint32_t bytes) {
  return {mlx5::Be32(bytes), local.key, mlx5::Be64(local.address)};
}

BELFRY_INLINE std::uint32_t inline_header(std::uint32_t bytes) {
  return mlx5::Be32(mlx5::inline_flag | bytes).wire();
}

BELFRY_INLINE std::uint32_t inline_segments(std::uint32_t bytes) {
  return (inline_header_bytes + bytes + mlx5::segment_bytes - 1) / mlx5::segment_bytes;
}

BELFRY_INLINE std::uint32_t wqebbs_for(std::uint32_t segments) {
  return (segments + mlx5::segments_per_wqebb - 1) / mlx5::segments_per_wqebb;
}

/// The body of a write from registered memory, or of a read into it.
struct TransferBody {
  mlx5::Opcode opcode;
  NicAddress local;
  std::uint32_t bytes;  ///< Not 0.

  static constexpr mlx5::Opmod opmod = mlx5::Opmod::none;
  static constexpr std::uint32_t fence = 0;
  static constexpr std::uint32_t segments = 1;

  BELFRY_HD TransferBody(Direction direction, NicAddress buffer, std::uint32_t length)
      : opcode(direction == Direction::put ? mlx5::Opcode::write : mlx5::Opcode::read),
        local(buffer),
        bytes(length) {}

  [[nodiscard]] BELFRY_INLINE mlx5::Segment segment() const {
    return hal::bit_cast<mlx5::Segment>(data_segment(local, bytes));
  }
  template <class Writer>
  BELFRY_INLINE void write(Writer& out) const {
    out.append(segment());
  }
};

/// The body of a write of up to 8 bytes that the poster holds in a register.
struct ValueBody {
  std::uint64_t value;
  std::uint32_t bytes;

  static constexpr mlx5::Opcode opcode = mlx5::Opcode::write;
  static constexpr mlx5::Opmod opmod = mlx5::Opmod::none;
  static constexpr std::uint32_t fence = 0;
  static constexpr std::uint32_t segments = 1;

  [[nodiscard]] BELFRY_INLINE mlx5::Segment segment() const {
    return {{inline_header(bytes), static_cast<std::uint32_t>(value),
             static_cast<std::uint32_t>(value >> 32), 0}};
  }
  template <class Writer>
  BELFRY_INLINE void write(Writer& out) const {
    out.append(segment());
  }
};

/// A write's one-segment body, already encoded by a ValueBody or a TransferBody.
struct ShortBody {
  mlx5::Segment segment;

  static constexpr mlx5::Opcode opcode = mlx5::Opcode::write;
  static constexpr mlx5::Opmod opmod = mlx5::Opmod::none;
  static constexpr std::uint32_t fence = 0;
  static constexpr std::uint32_t segments = 1;

  template <class Writer>
  BELFRY_INLINE void write(Writer& out) const {
    out.append(segment);
  }
};

/// The body of an inline write. The WQE carries the bytes, so the source needs no lkey and can be
/// reused at once.
class InlineBody {
 public:
  static constexpr mlx5::Opcode opcode = mlx5::Opcode::write;
  static constexpr mlx5::Opmod opmod = mlx5::Opmod::none;
  static constexpr std::uint32_t fence = 0;
  std::uint32_t segments;

  BELFRY_HD InlineBody(const std::byte* data, std::uint32_t bytes)
      : segments(inline_segments(bytes)), bytes_(bytes), data_(data) {}

  /// The most bytes that a WQE of `most_segments` holds inline, given its address vector's size.
  BELFRY_HD static std::uint32_t capacity(std::uint32_t vector_segments,
                                          std::uint32_t most_segments = max_lane_wqebbs *
                                                                        mlx5::segments_per_wqebb) {
    return (most_segments - 2 - vector_segments) * mlx5::segment_bytes - inline_header_bytes;
  }

  template <class Writer>
  BELFRY_INLINE void write(Writer& out) const {
    out.append(mlx5::Segment{{inline_header(bytes_), word(0), word(4), word(8)}});
    BELFRY_ROLLED
    for (std::uint32_t at = 12; at < bytes_; at += mlx5::segment_bytes) {
      out.append(mlx5::Segment{{word(at), word(at + 4), word(at + 8), word(at + 12)}});
    }
  }

 private:
  /// Reads nothing past the end of the source, which may have any alignment.
  [[nodiscard]] BELFRY_INLINE std::uint32_t word(std::uint32_t at) const {
    std::uint32_t bits = 0;
    for (std::uint32_t i = 0; i < 4 && at + i < bytes_; ++i) {
      bits |= static_cast<std::uint32_t>(data_[at + i]) << (8 * i);
    }
    return bits;
  }

  std::uint32_t bytes_;
  const std::byte* data_;
};

/// The body of an inline write that several lanes fill in, each with one value of the same size.
class SharedBody {
 public:
  static constexpr mlx5::Opcode opcode = mlx5::Opcode::write;
  static constexpr mlx5::Opmod opmod = mlx5::Opmod::none;
  static constexpr std::uint32_t fence = 0;
  std::uint32_t segments;

  BELFRY_HD explicit SharedBody(std::uint32_t bytes)
      : segments(inline_segments(bytes)), bytes_(bytes) {}

  BELFRY_INLINE void write(SegmentWriter& out) const {
    out.store(0, inline_header(bytes_));
    // Zero the padding, or it would carry an earlier WQE's bytes into traces.
    std::uint32_t at = inline_header_bytes + bytes_;
    for (; at % 4 != 0; ++at) out.store(at, std::uint8_t{0});
    for (; at % mlx5::segment_bytes != 0; at += 4) out.store(at, std::uint32_t{0});
  }

  /// Fills in value number `index` of the WQE at `wqebb`.
  BELFRY_INLINE static void write_value(const hal::QueuePair& pair, std::uint32_t wqebb,
                                        std::uint32_t vector_segments, std::uint32_t index,
                                        ValueBody part) {
    const SegmentWriter out(pair, wqebb);
    const std::uint32_t at =
        (2 + vector_segments) * mlx5::segment_bytes + inline_header_bytes + index * part.bytes;
    if (part.bytes == 1) out.store(at, static_cast<std::uint8_t>(part.value));
    if (part.bytes == 2) out.store(at, static_cast<std::uint16_t>(part.value));
    if (part.bytes >= 4) out.store(at, static_cast<std::uint32_t>(part.value));
    // The 4-byte inline header misaligns an 8-byte value, which may even cross the ring's end. So
    // it is stored in halves.
    if (part.bytes == 8) out.store(at + 4, static_cast<std::uint32_t>(part.value >> 32));
  }

 private:
  std::uint32_t bytes_;
};

/// The body of an atomic on a word of 4 or 8 bytes. The standard opcodes do only 8-byte add and
/// compare-swap. Every other operation uses a masked opcode.
template <class Word>
class AtomicBody {
 public:
  mlx5::Opcode opcode;
  mlx5::Opmod opmod;
  std::uint32_t fence = 0;
  std::uint32_t segments;

  /// The NIC always writes the old value to `reply`, even if the caller does not need it.
  BELFRY_HD AtomicBody(AtomicOp op, Word value, Word compare, NicAddress reply)
      : opcode(opcode_for(op)),
        opmod(opmod_for(opcode)),
        segments(wide && opcode == mlx5::Opcode::masked_compare_swap ? 3 : 2),
        op_(op),
        value_(value),
        compare_(compare),
        reply_(reply) {}

  /// Makes the atomic start only once all earlier WQEs of its queue are complete.
  BELFRY_INLINE void order_strongly() { fence = mlx5::flag_strongly_ordered; }

  template <class Writer>
  BELFRY_INLINE void write(Writer& out) const {
    using Be = mlx5::BigEndian<Word>;
    constexpr Word ones = ~Word{0};
    Word second = 0;
    Word swap_mask = 0;
    Word compare_mask = 0;
    switch (op_) {
      case AtomicOp::add: break;
      case AtomicOp::bit_xor: second = ones; break;  // An add that never carries.
      case AtomicOp::bit_and: swap_mask = ~value_; break;
      case AtomicOp::bit_or: swap_mask = value_; break;
      case AtomicOp::swap: swap_mask = ones; break;
      case AtomicOp::compare_swap:
        second = compare_;
        swap_mask = compare_mask = ones;
        break;
    }
    if constexpr (wide) {
      out.append(mlx5::WideOperands{Be(value_), Be(second)});
      if (segments == 3) out.append(mlx5::WideOperands{Be(swap_mask), Be(compare_mask)});
    } else {
      out.append(mlx5::NarrowOperands{Be(value_), Be(second), Be(swap_mask), Be(compare_mask)});
    }
    out.append(data_segment(reply_, sizeof(Word)));
  }

 private:
  static constexpr bool wide = sizeof(Word) == 8;

  BELFRY_HD static mlx5::Opcode opcode_for(AtomicOp op) {
    if (wide && op == AtomicOp::add) return mlx5::Opcode::fetch_add;
    if (wide && op == AtomicOp::compare_swap) return mlx5::Opcode::compare_swap;
    return op == AtomicOp::add || op == AtomicOp::bit_xor ? mlx5::Opcode::masked_fetch_add
                                                          : mlx5::Opcode::masked_compare_swap;
  }

  BELFRY_HD static mlx5::Opmod opmod_for(mlx5::Opcode code) {
    if (code == mlx5::Opcode::fetch_add || code == mlx5::Opcode::compare_swap) {
      return mlx5::Opmod::none;
    }
    return wide ? mlx5::Opmod::eight_bytes : mlx5::Opmod::four_bytes;
  }

  AtomicOp op_;
  Word value_;
  Word compare_;
  NicAddress reply_;
};

template <class Body>
BELFRY_INLINE std::uint32_t wqe_segments(const Destination& to, const Body& body) {
  return 2 + to.vector_segments + body.segments;
}

/// A control segment without the WQE index, QPN and signalled flag, which placed() adds. `kind`
/// holds the opmod and the opcode.
BELFRY_INLINE mlx5::ControlSegment unplaced_control(std::uint32_t kind, std::uint32_t segments,
                                                    std::uint32_t fence) {
  return {mlx5::Be32(kind), mlx5::Be32(segments), mlx5::Be32(fence), mlx5::Be32(0)};
}

/// `wqebb` counts all the WQEBBs ever posted before this WQE. Its low 16 bits are the WQE's index.
BELFRY_INLINE mlx5::ControlSegment placed(const mlx5::ControlSegment& control,
                                          const hal::QueuePair& pair, std::uint32_t wqebb,
                                          bool signalled) {
  return {control.opmod_index_opcode | mlx5::Be32((wqebb & 0xffff) << 8),
          control.qpn_segments | mlx5::Be32(pair.qpn << 8),
          control.flags | mlx5::Be32(signalled ? mlx5::flag_signalled : 0), control.immediate};
}

template <class Body>
BELFRY_INLINE mlx5::ControlSegment control_of(const Destination& to, const Body& body) {
  return unplaced_control(
      static_cast<std::uint32_t>(body.opmod) << 24 | static_cast<std::uint32_t>(body.opcode),
      wqe_segments(to, body), body.fence);
}

template <class Writer, class Body>
BELFRY_INLINE void append_after_control(Writer& out, const Destination& to, const Body& body) {
  if (to.vector_segments != 0) out.append(to.vector->segments[0]);
  if (to.vector_segments > 1) {
    out.append(to.vector->segments[1]);
    out.append(to.vector->segments[2]);
  }
  out.append(mlx5::RemoteSegment{mlx5::Be64(to.memory.address), to.memory.key, 0});
  body.write(out);
}

/// A DUMP WQE, which makes the NIC read one local byte. It has no remote address, and no address
/// vector even on DC.
struct DumpBody {
  NicAddress dumped;

  static constexpr mlx5::Opcode opcode = mlx5::Opcode::dump;
  static constexpr mlx5::Opmod opmod = mlx5::Opmod::none;
  /// Keeps the DUMP behind the replies to earlier reads and atomics.
  static constexpr std::uint32_t fence = mlx5::flag_fenced;
};

BELFRY_INLINE std::uint32_t wqe_segments(const Destination& /*to*/, const DumpBody& /*body*/) {
  return 2;
}

template <class Writer>
BELFRY_INLINE void append_after_control(Writer& out, const Destination& /*to*/,
                                        const DumpBody& body) {
  out.append(data_segment(body.dumped, 1));
}

/// Writes a WQE to the ring.
template <class Body>
BELFRY_LONG_INLINE void build_wqe(const hal::QueuePair& pair, std::uint32_t wqebb, bool signalled,
                                  const Destination& to, const Body& body) {
  SegmentWriter out(pair, wqebb);
  out.append(placed(control_of(to, body), pair, wqebb, signalled));
  append_after_control(out, to, body);
}

/// build_wqe() for a ShortBody. The address vector must have at most one segment, so that the WQE
/// takes one WQEBB.
BELFRY_INLINE void build_short_wqe(const hal::QueuePair& pair, std::uint32_t wqebb, bool signalled,
                                   Destination to, const ShortBody& body) {
  to.vector_segments = to.vector_segments != 0 ? 1 : 0;
  WqebbWriter out(pair, wqebb);
  out.append(placed(control_of(to, body), pair, wqebb, signalled));
  append_after_control(out, to, body);
}

/// Drafts a WQE at `draft`, which has room for max_lane_wqebbs. Gives the WQEBBs that it takes.
template <class Body>
BELFRY_LONG_INLINE std::uint32_t draft_wqe(mlx5::Segment* draft, const Destination& to,
                                           const Body& body) {
  DraftWriter out(draft);
  out.append(control_of(to, body));
  append_after_control(out, to, body);
  return wqebbs_for(wqe_segments(to, body));
}

/// Writes `wqebbs` WQEBBs of drafted WQEs to the ring. Only the last WQE can be signalled.
BELFRY_INLINE void copy_wqes(const hal::QueuePair& pair, std::uint32_t first, bool signalled,
                             const mlx5::Segment* drafts, std::uint32_t wqebbs) {
  BELFRY_ROLLED
  for (std::uint32_t at = 0; at < wqebbs;) {
    const mlx5::Segment* draft = drafts + std::size_t{at} * mlx5::segments_per_wqebb;
    const auto control = hal::bit_cast<mlx5::ControlSegment>(mlx5::Segment(draft[0]));
    const std::uint32_t segments = control.qpn_segments.host();
    const std::uint32_t next = at + wqebbs_for(segments);
    SegmentWriter out(pair, first + at);
    out.append(placed(control, pair, first + at, signalled && next == wqebbs));
    BELFRY_ROLLED
    for (std::uint32_t i = 1; i < segments; ++i) out.append(draft[i]);
    at = next;
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
