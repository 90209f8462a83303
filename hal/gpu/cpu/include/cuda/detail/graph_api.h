// CUDA's stream capture and graphs.
#pragma once

#include <cstddef>

#include "runtime_types.h"

namespace belfry::hal::executor {

/// Calls `call` with the parameters in HIP's order, or with null if they are null.
template <class Call>
hipError_t with_hip_order(const cudaKernelNodeParams* kernel, Call call) {
  if (kernel == nullptr) return call(nullptr);
  const hipKernelNodeParams reordered{kernel->blockDim,     kernel->extra,
                                      kernel->func,         kernel->gridDim,
                                      kernel->kernelParams, kernel->sharedMemBytes};
  return call(&reordered);
}

}  // namespace belfry::hal::executor

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

inline cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return BELFRY_UNLESS_FAILED(hipStreamBeginCapture(stream, mode));
}
inline cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return BELFRY_UNLESS_FAILED(hipStreamEndCapture(stream, graph));
}
inline cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return BELFRY_UNLESS_FAILED(hipStreamIsCapturing(stream, status));
}
inline cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                            unsigned long long* id = nullptr) {
  return BELFRY_UNLESS_FAILED(hipStreamGetCaptureInfo(stream, status, id));
}
inline cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return hipThreadExchangeStreamCaptureMode(mode);
}

inline cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  return hipGraphCreate(graph, flags);
}
inline cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return hipGraphDestroy(graph); }
inline cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                            const cudaGraphNode_t* dependencies, std::size_t count,
                                            void* to, const void* from, std::size_t size,
                                            cudaMemcpyKind kind) {
  return BELFRY_UNLESS_FAILED(
      hipGraphAddMemcpyNode1D(node, graph, dependencies, count, to, from, size, kind));
}
inline cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                        const cudaGraphNode_t* dependencies, std::size_t count,
                                        const cudaHostNodeParams* call) {
  return BELFRY_UNLESS_FAILED(hipGraphAddHostNode(node, graph, dependencies, count, call));
}
inline cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                         const cudaGraphNode_t* dependencies, std::size_t count) {
  return BELFRY_UNLESS_FAILED(hipGraphAddEmptyNode(node, graph, dependencies, count));
}
inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                            const cudaGraphNode_t* to, std::size_t count) {
  return BELFRY_UNLESS_FAILED(hipGraphAddDependencies(graph, from, to, count));
}
inline cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes,
                                     std::size_t* count) {
  return hipGraphGetNodes(graph, nodes, count);
}
inline cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return hipGraphNodeGetType(node, type);
}
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                        cudaGraphNode_t* error_node, char* log,
                                        std::size_t log_size) {
  return BELFRY_UNLESS_FAILED(hipGraphInstantiate(executable, graph, error_node, log, log_size));
}
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                        unsigned long long flags = 0) {
  return BELFRY_UNLESS_FAILED(hipGraphInstantiateWithFlags(executable, graph, flags));
}
inline cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                                 unsigned long long flags = 0) {
  return BELFRY_UNLESS_FAILED(hipGraphInstantiateWithFlags(executable, graph, flags));
}
inline cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
  return BELFRY_UNLESS_FAILED(hipGraphUpload(executable, stream));
}
inline cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return BELFRY_UNLESS_FAILED(hipGraphLaunch(executable, stream));
}
inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return BELFRY_UNLESS_FAILED(hipGraphExecDestroy(executable));
}

/// CUDA 13's form, whose edges must be plain ones.
inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                            const cudaGraphNode_t* to, std::nullptr_t /*edges*/,
                                            std::size_t count) {
  return BELFRY_UNLESS_FAILED(hipGraphAddDependencies(graph, from, to, count));
}

inline cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                          const cudaGraphNode_t* dependencies, std::size_t count,
                                          const cudaMemsetParams* fill) {
  if (fill == nullptr)
    return BELFRY_UNLESS_FAILED(hipGraphAddMemsetNode(node, graph, dependencies, count, nullptr));
  const hipMemsetParams reordered{fill->dst,   fill->elementSize, fill->height,
                                  fill->pitch, fill->value,       fill->width};
  return BELFRY_UNLESS_FAILED(hipGraphAddMemsetNode(node, graph, dependencies, count, &reordered));
}

inline cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                          const cudaGraphNode_t* dependencies, std::size_t count,
                                          const cudaKernelNodeParams* kernel) {
  return belfry::hal::executor::with_hip_order(kernel, [&](const hipKernelNodeParams* reordered) {
    return BELFRY_UNLESS_FAILED(hipGraphAddKernelNode(node, graph, dependencies, count, reordered));
  });
}

inline cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                                const cudaKernelNodeParams* kernel) {
  return belfry::hal::executor::with_hip_order(kernel, [&](const hipKernelNodeParams* reordered) {
    return BELFRY_UNLESS_FAILED(hipGraphKernelNodeSetParams(node, reordered));
  });
}

inline cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable,
                                                    cudaGraphNode_t node,
                                                    const cudaKernelNodeParams* kernel) {
  return belfry::hal::executor::with_hip_order(kernel, [&](const hipKernelNodeParams* reordered) {
    return BELFRY_UNLESS_FAILED(hipGraphExecKernelNodeSetParams(executable, node, reordered));
  });
}

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
