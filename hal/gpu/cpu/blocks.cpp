#include <belfry/hal/gpu/gpu_blocks.hpp>
#include <belfry/hal/gpu/hip_blocks.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

BlockSource& gpu_blocks() { return HipBlocks::instance(); }

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
