// Compiled for AMD, so that the table is the one that an AMD program lends to the library.
#include <belfry/hal/gpu/gpu_runtime.hpp>

#include "tests/amd/stand_in_hip.hpp"

const belfry::hal::GpuCalls& belfry::test::stand_in_hip::amd_calls() { return hal::gpu_calls(); }
