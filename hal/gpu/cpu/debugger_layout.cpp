// Tells belfry_gdb.py where the executor keeps its lanes, since the installed library has no debug
// information and a core file cannot be asked.
#include <array>
#include <cstddef>
#include <cstdint>

#include "hal/gpu/cpu/kernel.hpp"
#include "hal/gpu/cpu/residents.hpp"

namespace belfry::hal::executor {

struct LayoutEntry {
  const char* name;  ///< Null ends the table.
  std::uint64_t bytes;
};

// Both compilers give offsets in any class that has no virtual base.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
#define BELFRY_MEMBER(Type, member) \
  LayoutEntry { #Type "." #member, offsetof(Type, member) }
extern "C" [[gnu::used, gnu::retain]] const std::array belfry_debugger_layout{
    BELFRY_MEMBER(Residents, next),
    BELFRY_MEMBER(Residents, first),
    BELFRY_MEMBER(Residents, blocks_in_grid),
    BELFRY_MEMBER(Residents, threads_in_block),
    BELFRY_MEMBER(Residents, blocks_started),
    BELFRY_MEMBER(Block, next_resident),
    BELFRY_MEMBER(Block, index),
    BELFRY_MEMBER(Block, lanes),
    LayoutEntry{"Lane", sizeof(Lane)},
    BELFRY_MEMBER(Lane, wave),
    BELFRY_MEMBER(Lane, fiber),
    BELFRY_MEMBER(Lane, bit),
    LayoutEntry{"Wave", sizeof(Wave)},
    BELFRY_MEMBER(Wave, live),
    BELFRY_MEMBER(Wave, masked),
    BELFRY_MEMBER(Wave, converging),
    BELFRY_MEMBER(Wave, at_block),
    BELFRY_MEMBER(Wave, at_named),
    BELFRY_MEMBER(Wave, at_grid),
    LayoutEntry{"Fiber", sizeof(Fiber)},
    BELFRY_MEMBER(Fiber, context),
    BELFRY_MEMBER(Fiber, bottom),
    BELFRY_MEMBER(Fiber, size),
    LayoutEntry{nullptr, 0},
};
#undef BELFRY_MEMBER
#pragma GCC diagnostic pop

}  // namespace belfry::hal::executor
