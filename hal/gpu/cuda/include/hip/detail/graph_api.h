// HIP's stream capture and graphs, as CUDA's.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

using hipGraph_t = cudaGraph_t;
using hipGraphNode_t = cudaGraphNode_t;
using hipGraphExec_t = cudaGraphExec_t;
using hipStreamCaptureMode = cudaStreamCaptureMode;
using hipStreamCaptureStatus = cudaStreamCaptureStatus;
using hipGraphNodeType = cudaGraphNodeType;
using hipGraphInstantiateFlags = cudaGraphInstantiateFlags;
using hipKernelNodeParams = cudaKernelNodeParams;
using hipMemsetParams = cudaMemsetParams;
using hipHostNodeParams = cudaHostNodeParams;

inline constexpr auto hipStreamCaptureModeGlobal = cudaStreamCaptureModeGlobal;
inline constexpr auto hipStreamCaptureModeThreadLocal = cudaStreamCaptureModeThreadLocal;
inline constexpr auto hipStreamCaptureModeRelaxed = cudaStreamCaptureModeRelaxed;
inline constexpr auto hipStreamCaptureStatusNone = cudaStreamCaptureStatusNone;
inline constexpr auto hipStreamCaptureStatusActive = cudaStreamCaptureStatusActive;
inline constexpr auto hipStreamCaptureStatusInvalidated = cudaStreamCaptureStatusInvalidated;
inline constexpr auto hipGraphNodeTypeKernel = cudaGraphNodeTypeKernel;
inline constexpr auto hipGraphNodeTypeMemcpy = cudaGraphNodeTypeMemcpy;
inline constexpr auto hipGraphNodeTypeMemset = cudaGraphNodeTypeMemset;
inline constexpr auto hipGraphNodeTypeHost = cudaGraphNodeTypeHost;
inline constexpr auto hipGraphNodeTypeEmpty = cudaGraphNodeTypeEmpty;
inline constexpr auto hipGraphInstantiateFlagAutoFreeOnLaunch =
    cudaGraphInstantiateFlagAutoFreeOnLaunch;
inline constexpr auto hipGraphInstantiateFlagUseNodePriority =
    cudaGraphInstantiateFlagUseNodePriority;

#define hipStreamBeginCapture cudaStreamBeginCapture
#define hipStreamEndCapture cudaStreamEndCapture
#define hipStreamIsCapturing cudaStreamIsCapturing
#define hipStreamGetCaptureInfo cudaStreamGetCaptureInfo
#define hipThreadExchangeStreamCaptureMode cudaThreadExchangeStreamCaptureMode

#define hipGraphCreate cudaGraphCreate
#define hipGraphDestroy cudaGraphDestroy
#define hipGraphAddKernelNode cudaGraphAddKernelNode
#define hipGraphAddMemcpyNode1D cudaGraphAddMemcpyNode1D
#define hipGraphAddMemsetNode cudaGraphAddMemsetNode
#define hipGraphAddHostNode cudaGraphAddHostNode
#define hipGraphAddEmptyNode cudaGraphAddEmptyNode
#define hipGraphGetNodes cudaGraphGetNodes
#define hipGraphNodeGetType cudaGraphNodeGetType
#define hipGraphKernelNodeSetParams cudaGraphKernelNodeSetParams

#define hipGraphInstantiate cudaGraphInstantiate
#define hipGraphInstantiateWithFlags cudaGraphInstantiateWithFlags
#define hipGraphExecKernelNodeSetParams cudaGraphExecKernelNodeSetParams
#define hipGraphUpload cudaGraphUpload
#define hipGraphLaunch cudaGraphLaunch
#define hipGraphExecDestroy cudaGraphExecDestroy

inline namespace belfry_cuda {

inline cudaError_t hipGraphAddDependencies(hipGraph_t graph, const hipGraphNode_t* from,
                                           const hipGraphNode_t* to, std::size_t count) {
#if CUDART_VERSION >= 13000
  return cudaGraphAddDependencies(graph, from, to, /*edgeData=*/nullptr, count);
#else
  return cudaGraphAddDependencies(graph, from, to, count);
#endif
}

}  // namespace belfry_cuda
