// Stream capture and graphs, on the CPU executor and on a real GPU alike.
#include <array>

#include "tests/executor/streams.hpp"

namespace {

__global__ void multiply_add(int* word, int factor, int term) { *word = *word * factor + term; }

/// Makes `later` wait for what `earlier` holds now.
hipError_t follow(hipStream_t later, hipStream_t earlier) {
  hipEvent_t event = nullptr;
  REQUIRE(hipEventCreateWithFlags(&event, hipEventDisableTiming) == hipSuccess);
  REQUIRE(hipEventRecord(event, earlier) == hipSuccess);
  const hipError_t status = hipStreamWaitEvent(later, event, 0);
  REQUIRE(hipEventDestroy(event) == hipSuccess);
  return status;
}

hipStreamCaptureStatus capture_status(hipStream_t stream) {
  hipStreamCaptureStatus status{};
  REQUIRE(hipStreamIsCapturing(stream, &status) == hipSuccess);
  return status;
}

/// Ends the capture, and launches its graph. Both are destroyed while the launches are under way.
void replay(hipStream_t stream, int launches) {
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  REQUIRE(hipStreamEndCapture(stream, &graph) == hipSuccess);
  REQUIRE(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0) == hipSuccess);
  CHECK(hipGraphDestroy(graph) == hipSuccess);
  for (int i = 0; i < launches; ++i) CHECK(hipGraphLaunch(executable, stream) == hipSuccess);
  CHECK(hipGraphExecDestroy(executable) == hipSuccess);
}

TEST_CASE("captured work runs at each launch of its graph, in order, and not before") {
  const Streams streams(hipStreamDefault);
  const Buffer<int> scratch;
  int* word = streams.word.get();
  const hipHostFn_t triple = [](void* data) { *static_cast<int*>(data) *= 3; };
  REQUIRE(hipStreamBeginCapture(streams.first, hipStreamCaptureModeGlobal) == hipSuccess);
  CHECK(capture_status(streams.first) == hipStreamCaptureStatusActive);
  CHECK(capture_status(streams.second) == hipStreamCaptureStatusNone);
  multiply_add<<<1, 1, 0, streams.first>>>(word, 1, 2);
  CHECK(hipLaunchHostFunc(streams.first, triple, word) == hipSuccess);
  CHECK(hipMemsetAsync(scratch.get(), 0xff, 4, streams.first) == hipSuccess);
  CHECK(hipMemcpyAsync(scratch.get(), word, 1, hipMemcpyDefault, streams.first) == hipSuccess);
  CHECK(*word == 0);
  replay(streams.first, 3);
  CHECK(capture_status(streams.first) == hipStreamCaptureStatusNone);
  finish();
  CHECK(*word == 78);
  CHECK(*scratch == 78 - 256);
}

TEST_CASE("events fork and join a capture, and the branches run at once") {
  const Streams streams(hipStreamNonBlocking);
  REQUIRE(hipStreamBeginCapture(streams.first, hipStreamCaptureModeThreadLocal) == hipSuccess);
  streams.step(streams.first, 0, 0);
  CHECK(follow(streams.second, streams.first) == hipSuccess);
  std::array<unsigned long long, 2> ids{0, 1};
  hipStreamCaptureStatus status{};
  CHECK(hipStreamGetCaptureInfo(streams.first, &status, ids.data()) == hipSuccess);
  CHECK(hipStreamGetCaptureInfo(streams.second, &status, &ids[1]) == hipSuccess);
  CHECK(ids[0] == ids[1]);
  streams.step(streams.first, 1, 2);
  streams.step(streams.second, 0, 1);
  streams.step(streams.second, 2, 3);
  CHECK(follow(streams.first, streams.second) == hipSuccess);
  multiply_add<<<1, 1, 0, streams.first>>>(streams.word.get(), 10, 0);
  replay(streams.first, 5);
  check_verdict(streams.verdict);
  CHECK(*streams.word == 30);
}

TEST_CASE("a call that cannot be captured fails, and so does its capture") {
  const Streams streams(hipStreamDefault);
  hipEvent_t event = nullptr;
  hipGraph_t graph = nullptr;
  void* memory = nullptr;
  int value = 0;
  hipError_t ending = hipErrorStreamCaptureInvalidated;
  REQUIRE(hipEventCreate(&event) == hipSuccess);
  CHECK(hipStreamBeginCapture(nullptr, hipStreamCaptureModeGlobal) ==
        hipErrorStreamCaptureUnsupported);
  REQUIRE(hipStreamBeginCapture(streams.first, hipStreamCaptureModeGlobal) == hipSuccess);
  SUBCASE("waiting for the stream") {
    CHECK(hipStreamSynchronize(streams.first) == hipErrorStreamCaptureUnsupported);
    CHECK(capture_status(streams.first) == hipStreamCaptureStatusInvalidated);
    CHECK(hipMemsetAsync(streams.word.get(), 0, 4, streams.first) == ending);
  }
  SUBCASE("waiting for the device") {
    CHECK(hipDeviceSynchronize() == hipErrorStreamCaptureUnsupported);
  }
  SUBCASE("waiting for a captured event") {
    CHECK(hipEventRecord(event, streams.first) == hipSuccess);
    CHECK(hipEventSynchronize(event) == hipErrorCapturedEvent);
  }
  SUBCASE("a synchronous copy") {
    CHECK(hipMemcpy(&value, streams.word.get(), 4, hipMemcpyDefault) ==
          hipErrorStreamCaptureImplicit);
  }
  SUBCASE("work on the null stream") {
    streams.step(nullptr, 0, 0);
    CHECK(hipGetLastError() == hipErrorStreamCaptureImplicit);
  }
  SUBCASE("allocating, unless the thread has relaxed its mode") {
    hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
    void* refused = nullptr;
    CHECK(hipThreadExchangeStreamCaptureMode(&mode) == hipSuccess);
    CHECK(hipMalloc(&memory, 1) == hipSuccess);
    CHECK(hipThreadExchangeStreamCaptureMode(&mode) == hipSuccess);
    CHECK(hipMalloc(&refused, 1) == hipErrorStreamCaptureUnsupported);
  }
  SUBCASE("depending on work outside") {
    CHECK(follow(streams.first, streams.second) == hipErrorStreamCaptureIsolation);
  }
  SUBCASE("a branch that is never joined") {
    CHECK(follow(streams.second, streams.first) == hipSuccess);
    streams.step(streams.second, 0, 0);
    ending = hipErrorStreamCaptureUnjoined;
  }
  CHECK(hipStreamEndCapture(streams.first, &graph) == ending);
  CHECK(graph == nullptr);
  CHECK(hipGetLastError() == ending);
  CHECK(hipEventDestroy(event) == hipSuccess);
  CHECK(hipFree(memory) == hipSuccess);
  finish();
}

TEST_CASE("a graph is built node by node, and a kernel's arguments are replaced") {
  const Buffer<int> words(3);
  int* word = words.get();
  int factor = 2;
  int term = 1;
  void* arguments[] = {static_cast<void*>(&word), &factor, &term};
  hipKernelNodeParams kernel{};
  kernel.func = reinterpret_cast<void*>(multiply_add);
  kernel.gridDim = kernel.blockDim = 1;
  kernel.kernelParams = arguments;
  hipMemsetParams fill{};
  fill.dst = word;
  fill.value = 1000;
  fill.elementSize = 4;
  fill.width = 2;
  fill.height = 1;

  hipGraph_t graph = nullptr;
  hipGraphNode_t copying = nullptr;
  hipGraphNode_t filling = nullptr;
  hipGraphNode_t computing = nullptr;
  REQUIRE(hipGraphCreate(&graph, 0) == hipSuccess);
  CHECK(hipGraphAddMemcpyNode1D(&copying, graph, nullptr, 0, word + 2, word, 4, hipMemcpyDefault) ==
        hipSuccess);
  CHECK(hipGraphAddMemsetNode(&filling, graph, nullptr, 0, &fill) == hipSuccess);
  CHECK(hipGraphAddKernelNode(&computing, graph, &filling, 1, &kernel) == hipSuccess);
  CHECK(hipGraphAddDependencies(graph, &computing, &copying, 1) == hipSuccess);
  std::size_t count = 0;
  hipGraphNodeType type{};
  CHECK(hipGraphGetNodes(graph, nullptr, &count) == hipSuccess);
  CHECK(count == 3);
  CHECK(hipGraphNodeGetType(filling, &type) == hipSuccess);
  CHECK(type == hipGraphNodeTypeMemset);

  hipGraphExec_t executable = nullptr;
  REQUIRE(hipGraphInstantiateWithFlags(&executable, graph, 0) == hipSuccess);
  factor = 3;
  CHECK(hipGraphKernelNodeSetParams(computing, &kernel) == hipSuccess);
  CHECK(hipGraphLaunch(executable, nullptr) == hipSuccess);
  finish();
  CHECK(words[1] == 1000);
  CHECK(words[2] == 2001);
  CHECK(hipGraphExecKernelNodeSetParams(executable, computing, &kernel) == hipSuccess);
  CHECK(hipGraphLaunch(executable, nullptr) == hipSuccess);
  finish();
  CHECK(words[2] == 3001);
  CHECK(hipGraphExecDestroy(executable) == hipSuccess);
  CHECK(hipGraphDestroy(graph) == hipSuccess);
}

}  // namespace
