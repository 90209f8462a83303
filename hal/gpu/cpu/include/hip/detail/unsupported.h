// Parts of HIP that the CPU executor lacks. Using one is a compile error that names it.
#pragma once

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
using hipGraph_t BELFRY_UNSUPPORTED("graphs") = void*;
using hipGraphExec_t BELFRY_UNSUPPORTED("graphs") = void*;
using hipGraphNode_t BELFRY_UNSUPPORTED("graphs") = void*;
using hipModule_t BELFRY_UNSUPPORTED("modules") = void*;
using hipFunction_t BELFRY_UNSUPPORTED("modules") = void*;
using hipMemPool_t BELFRY_UNSUPPORTED("memory pools") = void*;

BELFRY_UNSUPPORTED_CALL(hipCreateTextureObject, "textures");
BELFRY_UNSUPPORTED_CALL(hipMallocArray, "textures");
BELFRY_UNSUPPORTED_CALL(hipGraphCreate, "graphs");
BELFRY_UNSUPPORTED_CALL(hipGraphLaunch, "graphs");
BELFRY_UNSUPPORTED_CALL(hipStreamBeginCapture, "graphs");
BELFRY_UNSUPPORTED_CALL(hipModuleLoad, "modules");
BELFRY_UNSUPPORTED_CALL(hipModuleLaunchKernel, "modules");
BELFRY_UNSUPPORTED_CALL(hipMallocAsync, "memory pools");
BELFRY_UNSUPPORTED_CALL(hipFreeAsync, "memory pools");

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)

#undef BELFRY_UNSUPPORTED_CALL
#undef BELFRY_UNSUPPORTED
