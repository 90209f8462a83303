// CUDA's host calls, on the CPU executor and on an NVIDIA GPU alike. The limits are an H100's.
#include <cuda.h>
#include <cuda_runtime.h>

#include <string>

#include <belfry/hal/gpu/executor.hpp>

#include "tests/executor/support.hpp"

namespace {

__device__ int device_words[4];

__global__ void add_to(int* word, int term) { *word += term; }
__global__ void do_nothing() {}

__global__ void use_last_byte(int* word, int bytes) {
  extern __shared__ char dynamic[];
  dynamic[bytes - 1] = 7;
  *word = static_cast<unsigned char>(dynamic[bytes - 1]);
}

TEST_CASE("errors have CUDA's names and values") {
  CHECK(cudaSetDevice(-1) == cudaErrorInvalidDevice);
  CHECK(cudaPeekAtLastError() == 101);
  CHECK(std::string(cudaGetErrorName(cudaGetLastError())) == "cudaErrorInvalidDevice");
  CHECK(std::string(cudaGetErrorName(cudaGetLastError())) == "cudaSuccess");
  CHECK(std::string(cudaGetErrorName(cudaErrorMemoryAllocation)) == "cudaErrorMemoryAllocation");
}

#ifdef BELFRY_GPU_CPU
TEST_CASE("a machine of its own, as each PE of a Cluster has, refuses waves of 64 lanes") {
  using belfry::hal::executor::Machine;
  CHECK_THROWS_WITH(Machine({.wave_size = 64}), doctest::Contains("whose warps have 32"));
  CHECK_NOTHROW(Machine({}));
}
#endif

TEST_CASE("the device is described as NVIDIA's are") {
  cudaDeviceProp properties{};
  REQUIRE(cudaGetDeviceProperties(&properties, 0) == cudaSuccess);
  CHECK(properties.warpSize == 32);
  CHECK(properties.maxThreadsDim[2] == 64);
  CHECK(properties.sharedMemPerBlock == 48 << 10);
  CHECK(properties.sharedMemPerBlockOptin == 227 << 10);
  int value = 0;
  CHECK(cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0) == cudaSuccess);
  CHECK(value == properties.multiProcessorCount);

  CUdevice device = -1;
  REQUIRE(cuInit(0) == CUDA_SUCCESS);
  CHECK(cuDeviceGet(&device, -1) == CUDA_ERROR_INVALID_DEVICE);
  REQUIRE(cuDeviceGet(&device, 0) == CUDA_SUCCESS);
  CHECK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device) == CUDA_SUCCESS);
  CHECK(value == 32);
  std::size_t bytes = 0;
  CHECK(cuDeviceTotalMem(&bytes, device) == CUDA_SUCCESS);
  CHECK(bytes == properties.totalGlobalMem);
}

TEST_CASE("copies, symbols, streams and events carry a value from the host and back") {
  int* pinned = nullptr;
  int* word = nullptr;
  cudaStream_t stream = nullptr;
  cudaEvent_t done = nullptr;
  REQUIRE(cudaMallocHost(&pinned, sizeof(int)) == cudaSuccess);
  REQUIRE(cudaGetSymbolAddress(reinterpret_cast<void**>(&word), device_words) == cudaSuccess);
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  REQUIRE(cudaEventCreate(&done, cudaEventDisableTiming) == cudaSuccess);
  *pinned = 40;
  CHECK(cudaMemcpyToSymbolAsync(device_words, pinned, sizeof(int), sizeof(int),
                                cudaMemcpyHostToDevice, stream) == cudaSuccess);
  add_to<<<1, 1, 0, stream>>>(word + 1, 2);
  CHECK(cudaMemcpyAsync(pinned, word + 1, sizeof(int), cudaMemcpyDeviceToHost, stream) ==
        cudaSuccess);
  CHECK(cudaEventRecord(done, stream) == cudaSuccess);
  CHECK(cudaEventSynchronize(done) == cudaSuccess);
  CHECK(*pinned == 42);

  CHECK(cudaFree(pinned) == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  CHECK(cudaFreeHost(pinned) == cudaSuccess);
  CHECK(cudaEventDestroy(done) == cudaSuccess);
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
}

TEST_CASE("a graph's nodes take their parameters in CUDA's order") {
  const Buffer<int> word;
  int* address = word.get();
  int term = 5;
  void* arguments[] = {static_cast<void*>(&address), &term};
  const cudaMemsetParams fill{address, 0, 100, sizeof(int), 1, 1};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(add_to), 1, 1, 0, arguments, nullptr};
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t first = nullptr;
  cudaGraphNode_t second = nullptr;
  cudaGraphExec_t executable = nullptr;
  REQUIRE(cudaGraphCreate(&graph, 0) == cudaSuccess);
  REQUIRE(cudaGraphAddMemsetNode(&first, graph, nullptr, 0, &fill) == cudaSuccess);
  REQUIRE(cudaGraphAddKernelNode(&second, graph, &first, 1, &kernel) == cudaSuccess);
  REQUIRE(cudaGraphInstantiate(&executable, graph, 0) == cudaSuccess);
  CHECK(cudaGraphLaunch(executable, cudaStreamPerThread) == cudaSuccess);
  finish();
  CHECK(*word == 105);
  CHECK(cudaGraphExecDestroy(executable) == cudaSuccess);
  CHECK(cudaGraphDestroy(graph) == cudaSuccess);
}

TEST_CASE("a launch beyond NVIDIA's limits is refused") {
  do_nothing<<<1, dim3(1, 1, 65)>>>();
  CHECK(cudaGetLastError() != cudaSuccess);
  CHECK(cudaLaunchCooperativeKernel(do_nothing, 1000, 1024, nullptr) ==
        cudaErrorCooperativeLaunchTooLarge);
  CHECK(cudaGetLastError() == cudaErrorCooperativeLaunchTooLarge);

  const Buffer<int> word;
  constexpr int bytes = 64 << 10;
  constexpr auto attribute = cudaFuncAttributeMaxDynamicSharedMemorySize;
  REQUIRE(cudaFuncSetAttribute(do_nothing, attribute, bytes) == cudaSuccess);
  use_last_byte<<<1, 1, bytes>>>(word.get(), bytes);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  CHECK(cudaFuncSetAttribute(use_last_byte, attribute, 228 << 10) == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  REQUIRE(cudaFuncSetAttribute(use_last_byte, attribute, bytes) == cudaSuccess);
  use_last_byte<<<1, 1, bytes>>>(word.get(), bytes);
  finish();
  CHECK(*word == 7);
}

TEST_CASE("one physical allocation shows through two mappings, and outlives its handle") {
  REQUIRE(cudaSetDevice(0) == cudaSuccess);
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  std::size_t size = 0;
  REQUIRE(cuMemGetAllocationGranularity(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM) ==
          CUDA_SUCCESS);
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr base = 0;
  CHECK(cuMemCreate(&handle, size / 2, &properties, 0) == CUDA_ERROR_INVALID_VALUE);
  REQUIRE(cuMemCreate(&handle, size, &properties, 0) == CUDA_SUCCESS);
  REQUIRE(cuMemAddressReserve(&base, 2 * size, 0, 0, 0) == CUDA_SUCCESS);
  REQUIRE(cuMemMap(base, size, 0, handle, 0) == CUDA_SUCCESS);
  CHECK(cuMemMap(base, size, 0, handle, 0) == CUDA_ERROR_INVALID_VALUE);
  REQUIRE(cuMemMap(base + size, size, 0, handle, 0) == CUDA_SUCCESS);
  CHECK(cuMemRelease(handle) == CUDA_SUCCESS);
  const CUmemAccessDesc rights{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  REQUIRE(cuMemSetAccess(base, 2 * size, &rights, 1) == CUDA_SUCCESS);

  int* word = reinterpret_cast<int*>(base);
  int seen = 0;
  CHECK(cudaMemset(word, 0, sizeof(int)) == cudaSuccess);
  add_to<<<1, 1>>>(word, 9);
  CHECK(cudaMemcpy(&seen, reinterpret_cast<int*>(base + size), sizeof seen, cudaMemcpyDefault) ==
        cudaSuccess);
  CHECK(seen == 9);
  cudaPointerAttributes attributes{};
  CHECK(cudaPointerGetAttributes(&attributes, word) == cudaSuccess);
  CHECK(attributes.type == cudaMemoryTypeDevice);

  CHECK(cuMemRetainAllocationHandle(&handle, word) == CUDA_SUCCESS);
  CHECK(cuMemRelease(handle) == CUDA_SUCCESS);
  CHECK(cuMemUnmap(base, size) == CUDA_SUCCESS);
  CHECK(cuMemUnmap(base + size, size) == CUDA_SUCCESS);
  CHECK(cuMemAddressFree(base, 2 * size) == CUDA_SUCCESS);
}

}  // namespace
