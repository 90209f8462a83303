// HIP's calls for stream capture and graphs. As in HIP, one graph is for one thread at a time.

#include <algorithm>
#include <span>
#include <utility>

#include "hal/gpu/cpu/graph.hpp"
#include "hal/gpu/cpu/machine.hpp"

using namespace belfry::hal::executor;

namespace {

Graph& graph_of(hipGraph_t handle) { return *reinterpret_cast<Graph*>(handle); }
GraphNode& node_of(hipGraphNode_t handle) { return *reinterpret_cast<GraphNode*>(handle); }

ExecutableGraph& executable_of(hipGraphExec_t handle) {
  return *reinterpret_cast<ExecutableGraph*>(handle);
}

bool is_in(hipGraph_t graph, hipGraphNode_t node) {
  return node != nullptr && node_of(node).graph == &graph_of(graph);
}

/// False if it is there already.
bool add_once(std::vector<std::size_t>& numbers, std::size_t number) {
  if (std::ranges::find(numbers, number) != numbers.end()) return false;
  numbers.push_back(number);
  return true;
}

hipError_t add_node(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* dependencies,
                    std::size_t count, Made made) {
  if (node == nullptr || graph == nullptr || (count != 0 && dependencies == nullptr)) {
    return record(hipErrorInvalidValue);
  }
  if (made.status != hipSuccess) return record(made.status);
  std::vector<std::size_t> numbers;
  for (hipGraphNode_t earlier : std::span(dependencies, count)) {
    if (!is_in(graph, earlier) || !add_once(numbers, node_of(earlier).number)) {
      return record(hipErrorInvalidValue);
    }
  }
  *node = reinterpret_cast<hipGraphNode_t>(&graph_of(graph).add(
      std::move(made.operation), this_machine().host_thread().device, std::move(numbers)));
  return hipSuccess;
}

Made make_kernel_node(const hipKernelNodeParams* kernel) {
  if (kernel == nullptr) return {hipErrorInvalidValue};
  if (kernel->extra != nullptr) return {hipErrorNotSupported};
  return make_kernel({kernel->gridDim, kernel->blockDim, kernel->sharedMemBytes}, kernel->func,
                     kernel->kernelParams);
}

hipError_t replace_kernel(Operation* operation, const hipKernelNodeParams* kernel) {
  if (operation == nullptr || operation->type != hipGraphNodeTypeKernel) {
    return record(hipErrorInvalidValue);
  }
  Made made = make_kernel_node(kernel);
  made.operation.launch.cooperative = operation->launch.cooperative;
  if (made.status == hipSuccess) *operation = std::move(made.operation);
  return record(made.status);
}

}  // namespace

inline namespace belfry_cpu {

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  Machine::State& machine = this_machine();
  const auto found = machine.find(stream);
  if (!found) return record(hipErrorInvalidHandle);
  if (mode > hipStreamCaptureModeRelaxed) return record(hipErrorInvalidValue);
  return record(machine.captures.begin(*found, mode, machine.host_thread()));
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  Machine::State& machine = this_machine();
  const auto found = machine.find(stream);
  if (!found) return record(hipErrorInvalidHandle);
  if (graph == nullptr) return record(hipErrorInvalidValue);
  std::unique_ptr<Graph> captured;
  const hipError_t status = machine.captures.end(*found, machine.host_thread(), captured);
  *graph = reinterpret_cast<hipGraph_t>(captured.release());
  return record(status);
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return hipStreamGetCaptureInfo(stream, status, nullptr);
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus* status,
                                   unsigned long long* id) {
  const auto found = this_machine().find(stream);
  if (!found) return record(hipErrorInvalidHandle);
  if (status == nullptr) return record(hipErrorInvalidValue);
  const Captures::Status capture = this_machine().captures.status_of(*found);
  *status = capture.status;
  if (id != nullptr && capture.status == hipStreamCaptureStatusActive) *id = capture.id;
  return record(capture.error);
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  if (mode == nullptr || *mode > hipStreamCaptureModeRelaxed) return record(hipErrorInvalidValue);
  std::swap(*mode, this_machine().host_thread().capture_mode);
  return hipSuccess;
}

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned flags) {
  if (graph == nullptr || flags != 0) return record(hipErrorInvalidValue);
  *graph = reinterpret_cast<hipGraph_t>(new Graph);
  return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  if (graph == nullptr) return record(hipErrorInvalidValue);
  delete &graph_of(graph);
  return hipSuccess;
}

hipError_t hipGraphAddKernelNode(hipGraphNode_t* node, hipGraph_t graph,
                                 const hipGraphNode_t* dependencies, std::size_t count,
                                 const hipKernelNodeParams* kernel) {
  return add_node(node, graph, dependencies, count, make_kernel_node(kernel));
}

hipError_t hipGraphAddMemcpyNode1D(hipGraphNode_t* node, hipGraph_t graph,
                                   const hipGraphNode_t* dependencies, std::size_t count, void* to,
                                   const void* from, std::size_t size, hipMemcpyKind kind) {
  return add_node(node, graph, dependencies, count, make_copy(to, from, size, kind));
}

hipError_t hipGraphAddMemsetNode(hipGraphNode_t* node, hipGraph_t graph,
                                 const hipGraphNode_t* dependencies, std::size_t count,
                                 const hipMemsetParams* fill) {
  if (fill == nullptr) return record(hipErrorInvalidValue);
  return add_node(node, graph, dependencies, count, make_fill(*fill));
}

hipError_t hipGraphAddHostNode(hipGraphNode_t* node, hipGraph_t graph,
                               const hipGraphNode_t* dependencies, std::size_t count,
                               const hipHostNodeParams* call) {
  if (call == nullptr) return record(hipErrorInvalidValue);
  return add_node(node, graph, dependencies, count, make_host_call(call->fn, call->userData));
}

hipError_t hipGraphAddEmptyNode(hipGraphNode_t* node, hipGraph_t graph,
                                const hipGraphNode_t* dependencies, std::size_t count) {
  return add_node(node, graph, dependencies, count, {});
}

hipError_t hipGraphAddDependencies(hipGraph_t graph, const hipGraphNode_t* from,
                                   const hipGraphNode_t* to, std::size_t count) {
  if (graph == nullptr || (count != 0 && (from == nullptr || to == nullptr))) {
    return record(hipErrorInvalidValue);
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_in(graph, from[i]) || !is_in(graph, to[i]) || from[i] == to[i] ||
        !add_once(node_of(to[i]).dependencies, node_of(from[i]).number)) {
      return record(hipErrorInvalidValue);
    }
  }
  return hipSuccess;
}

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t* nodes, std::size_t* count) {
  if (graph == nullptr || count == nullptr) return record(hipErrorInvalidValue);
  std::deque<GraphNode>& all = graph_of(graph).nodes;
  for (std::size_t i = 0; nodes != nullptr && i < *count; ++i) {
    nodes[i] = i < all.size() ? reinterpret_cast<hipGraphNode_t>(&all[i]) : nullptr;
  }
  *count = nodes != nullptr ? std::min(*count, all.size()) : all.size();
  return hipSuccess;
}

hipError_t hipGraphNodeGetType(hipGraphNode_t node, hipGraphNodeType* type) {
  if (node == nullptr || type == nullptr) return record(hipErrorInvalidValue);
  *type = node_of(node).operation.type;
  return hipSuccess;
}

hipError_t hipGraphKernelNodeSetParams(hipGraphNode_t node, const hipKernelNodeParams* kernel) {
  return replace_kernel(node != nullptr ? &node_of(node).operation : nullptr, kernel);
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph,
                               hipGraphNode_t* error_node, char* log, std::size_t log_size) {
  if (error_node != nullptr) *error_node = nullptr;
  if (log != nullptr && log_size != 0) *log = '\0';
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}

// Without memory nodes or priorities, neither flag has anything to act on.
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                        unsigned long long flags) {
  constexpr unsigned long long known =
      hipGraphInstantiateFlagAutoFreeOnLaunch | hipGraphInstantiateFlagUseNodePriority;
  if (executable == nullptr || graph == nullptr || (flags & ~known) != 0) {
    return record(hipErrorInvalidValue);
  }
  *executable =
      reinterpret_cast<hipGraphExec_t>(ExecutableGraph::instantiate(graph_of(graph)).release());
  return record(*executable != nullptr ? hipSuccess : hipErrorInvalidValue);
}

hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node,
                                           const hipKernelNodeParams* kernel) {
  if (executable == nullptr || node == nullptr) return record(hipErrorInvalidValue);
  return replace_kernel(executable_of(executable).operation_of(node_of(node)), kernel);
}

hipError_t hipGraphUpload(hipGraphExec_t executable, hipStream_t stream) {
  if (executable == nullptr) return record(hipErrorInvalidValue);
  return record(this_machine().find(stream) ? hipSuccess : hipErrorInvalidHandle);
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  Machine::State& machine = this_machine();
  const auto found = machine.find(stream);
  if (executable == nullptr) return record(hipErrorInvalidValue);
  if (!found) return record(hipErrorInvalidHandle);
  if (const auto refusal = machine.captures.refuse(*found, hipErrorStreamCaptureUnsupported)) {
    return record(*refusal);
  }
  executable_of(executable).launch(machine, found);
  return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  if (executable == nullptr) return record(hipErrorInvalidValue);
  delete &executable_of(executable);
  return hipSuccess;
}

}  // namespace belfry_cpu
