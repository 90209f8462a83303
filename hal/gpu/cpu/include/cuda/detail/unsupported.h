// Parts of CUDA that the CPU executor lacks. Using one is a compile error that names it.
#pragma once

#include "../../hip/detail/unsupported.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

using cudaTextureObject_t BELFRY_UNSUPPORTED("textures") = void*;
using cudaArray_t BELFRY_UNSUPPORTED("textures") = void*;
using cudaSurfaceObject_t BELFRY_UNSUPPORTED("surfaces") = void*;
using cudaMemPool_t BELFRY_UNSUPPORTED("memory pools") = void*;
using cudaLaunchConfig_t BELFRY_UNSUPPORTED("launch attributes; use <<<>>>") = void*;

BELFRY_UNSUPPORTED_CALL(cudaMallocAsync, "memory pools");
BELFRY_UNSUPPORTED_CALL(cudaFreeAsync, "memory pools");
BELFRY_UNSUPPORTED_CALL(cudaMallocPitch, "2D memory");
BELFRY_UNSUPPORTED_CALL(cudaMemcpy2D, "2D copies; copy each row");
BELFRY_UNSUPPORTED_CALL(cudaStreamAddCallback, "stream callbacks; use cudaLaunchHostFunc");
BELFRY_UNSUPPORTED_CALL(cudaGraphExecUpdate,
                        "updates of whole graphs; instantiate the graph again");

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
