// Parts of HIP that the CPU executor lacks. Using one is a compile error that names it.
#pragma once

#if defined(HIP_API_PER_THREAD_DEFAULT_STREAM) || defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
#error \
    "Belfry's CPU executor has no per-thread default stream; name hipStreamPerThread in the calls"
#endif

#define BELFRY_UNSUPPORTED(feature) \
  __attribute__((unavailable("Belfry's CPU executor does not support " feature)))
#define BELFRY_UNSUPPORTED_CALL(name, feature) \
  template <class... Arguments>                \
  BELFRY_UNSUPPORTED(feature)                  \
  int name(Arguments&&...)

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

using hipTextureObject_t BELFRY_UNSUPPORTED("textures") = void*;
using hipArray_t BELFRY_UNSUPPORTED("textures") = void*;
using hipSurfaceObject_t BELFRY_UNSUPPORTED("surfaces") = void*;
using hipModule_t BELFRY_UNSUPPORTED("modules") = void*;
using hipFunction_t BELFRY_UNSUPPORTED("modules") = void*;
using hipMemPool_t BELFRY_UNSUPPORTED("memory pools") = void*;

BELFRY_UNSUPPORTED_CALL(hipCreateTextureObject, "textures");
BELFRY_UNSUPPORTED_CALL(hipMallocArray, "textures");
BELFRY_UNSUPPORTED_CALL(hipGraphAddChildGraphNode, "graphs within graphs");
BELFRY_UNSUPPORTED_CALL(hipGraphAddEventRecordNode, "event nodes; add a dependency instead");
BELFRY_UNSUPPORTED_CALL(hipGraphAddEventWaitNode, "event nodes; add a dependency instead");
BELFRY_UNSUPPORTED_CALL(hipGraphAddMemcpyNode, "3D copies; use hipGraphAddMemcpyNode1D");
BELFRY_UNSUPPORTED_CALL(hipGraphAddMemAllocNode, "memory pools");
BELFRY_UNSUPPORTED_CALL(hipGraphAddMemFreeNode, "memory pools");
BELFRY_UNSUPPORTED_CALL(hipGraphExecUpdate, "updates of whole graphs; instantiate the graph again");
BELFRY_UNSUPPORTED_CALL(hipModuleLoad, "modules");
BELFRY_UNSUPPORTED_CALL(hipModuleLaunchKernel, "modules");
BELFRY_UNSUPPORTED_CALL(hipMallocAsync, "memory pools");
BELFRY_UNSUPPORTED_CALL(hipFreeAsync, "memory pools");

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
