// Some GPUs let a kernel see a flag or a CQE before data that the NIC wrote to their memory ahead
// of it. A read on the bus cannot pass a write, so the data is there once the NIC has read any word
// of that GPU's memory. A DUMP makes it do just that.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/build.hpp>
#include <belfry/detail/queue/complete.hpp>
#include <belfry/detail/target.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// A DUMP has no other end: it is a control segment and a data segment, on DC too.
struct DumpBody {
  NicAddress local;
};

BELFRY_INLINE std::uint32_t wqe_segments(const Destination& /*to*/, const DumpBody& /*body*/) {
  return 2;
}

BELFRY_INLINE void build_wqe(const hal::QueuePair& pair, std::uint32_t slot, bool signalled,
                             const Destination& to, const DumpBody& body) {
  SegmentWriter out(pair, slot);
  // The fence keeps it behind the replies to earlier reads and atomics.
  out.append(mlx5::ControlSegment{
      mlx5::Be32((slot & 0xffff) << 8 | static_cast<std::uint32_t>(mlx5::Opcode::dump)),
      mlx5::Be32(pair.number << 8 | wqe_segments(to, body)),
      mlx5::Be32(mlx5::flag_fenced | (signalled ? mlx5::flag_signalled : 0)), mlx5::Be32(0)});
  out.append(data_segment(body.local, 1));
}

BELFRY_OUTLINED void dump_and_await(const SideState& side) {
  const SendQueue& queue = queue_for(side.contexts[0], side.my_pe);
  await(queue, post(queue, Destination{}, DumpBody{side.flush_word}, side.alarm), side.alarm);
}

/// From its return on, the caller can read all that the NIC wrote before what it has seen so far.
BELFRY_INLINE void flush_received(const SideState& side) {
  if (hal::load_setting(&side.flushes) != 0) dump_and_await(side);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
