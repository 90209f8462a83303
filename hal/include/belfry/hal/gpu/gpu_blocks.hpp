// The BlockSource of the program's own GPU runtime.
#pragma once

#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/block_source.hpp>

#if defined(BELFRY_REAL_GPU)
#include <belfry/hal/gpu/hip_blocks.hpp>
#endif

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

#if defined(BELFRY_REAL_GPU)
inline BlockSource& gpu_blocks() { return HipBlocks::instance(); }
#else
/// The CPU executor's. It is in the library, since plain C++ may lack the executor's HIP headers.
BlockSource& gpu_blocks();
#endif

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
