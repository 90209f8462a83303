// Some GPUs let a kernel see a flag or a CQE before data that the NIC wrote to their memory ahead
// of it. A read on the bus cannot pass a write, so the data is there once the NIC has read any word
// of that GPU's memory. A DUMP makes it do just that.
#pragma once

#include <cstdint>

#include <belfry/detail/queue/await.hpp>
#include <belfry/detail/queue/build.hpp>
#include <belfry/detail/target.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

BELFRY_OUTLINED void dump_and_await(const SideState& side) {
  const SendQueue& queue = queue_for(side.contexts[0], side.my_pe);
  await(queue, post(queue, Destination{}, DumpBody{side.flush_word}, side.errors), side.errors);
}

/// From its return on, the caller can read all that the NIC wrote before what it has seen so far.
BELFRY_INLINE void flush_received(const SideState& side) {
  if (hal::load_setting(&side.flushes) != 0) dump_and_await(side);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
