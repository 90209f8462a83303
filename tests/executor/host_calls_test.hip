// What host code may expect of HIP, on the CPU executor and on a real GPU alike.
#include <array>
#include <string_view>
#include <thread>

#include "tests/executor/streams.hpp"

namespace {

__global__ void store(std::size_t* out, std::size_t value, const int* optional, int extra = 7) {
  *out = value + (optional == nullptr ? extra : 0);
}

template <class T, int Scale = 1>
__global__ void add(T* out, T value) {
  *out += Scale * value;
}

__global__ void overloaded(int* out) { *out += 1; }
__global__ void overloaded(int* out, int value) { *out += value; }
__global__ void nothing() {}

TEST_CASE("launch arguments are converted to the parameters' types") {
  const Buffer<std::size_t> out;
  store<<<1, 1>>>(out.get(), 5, 0, 1);  // NOLINT(modernize-use-nullptr)
  finish();
  CHECK(*out == 6);
  hipLaunchKernelGGL(store, dim3(1), dim3(1), 0, nullptr, out.get(), 'a', nullptr);
  finish();
  CHECK(*out == 'a' + 7);
}

TEST_CASE("templates, overloads and kernels without parameters launch") {
  const Buffer<int> out;
  add<<<1, 1>>>(out.get(), 10);
  add<int, 10><<<1, 1>>>(out.get(), 10);
  hipLaunchKernelGGL(HIP_KERNEL_NAME(add<int, 100>), 1, 1, 0, nullptr, out.get(), 10);
  hipLaunchKernelGGL((add<int, 1000>), 1, 1, 0, nullptr, out.get(), 10);
  overloaded<<<1, 1>>>(out.get());
  overloaded<<<1, 1>>>(out.get(), 2);
  nothing<<<1, 1>>>();
  finish();
  CHECK(*out == 11113);
}

TEST_CASE("a launch of a bad shape is refused, and the error is reported once") {
  const dim3 shapes[][2] = {{0, 1}, {1, 0}, {1, 1025}, {1, {32, 32, 2}}, {{1, 65536}, 1}};
  for (const auto& shape : shapes) {
    nothing<<<shape[0], shape[1]>>>();
    const hipError_t error = hipPeekAtLastError();
    CHECK(error != hipSuccess);
    CHECK(hipGetLastError() == error);
    finish();
  }
}

TEST_CASE("a launch returns at once, with its arguments copied") {
  const Streams streams(hipStreamDefault);
  Step step{1, 2};
  streams.step(streams.first, 1, 1);
  take_step<<<1, 1, 0, streams.first>>>(streams.word.get(), step, streams.verdict.get());
  step.then_store = 99;
  CHECK(hipStreamQuery(streams.first) == hipErrorNotReady);
  streams.set_word(1);
  check_verdict(streams.verdict);
  CHECK(hipStreamQuery(streams.first) == hipSuccess);
  CHECK(*streams.word == 2);
}

TEST_CASE("a kernel can wait for one launched later on another stream") {
  const Streams streams(hipStreamNonBlocking);
  streams.step(streams.first, 2, 3);
  streams.step(nullptr, 1, 2);
  streams.step(streams.second, 0, 1);
  check_verdict(streams.verdict);
  CHECK(*streams.word == 3);
}

TEST_CASE("the null stream and blocking streams take turns") {
  const Streams streams(hipStreamDefault);
  streams.step(streams.first, 1, 2);
  streams.step(nullptr, 0, -3);
  streams.step(streams.second, -3, -4);
  CHECK(hipStreamQuery(streams.second) == hipErrorNotReady);
  streams.set_word(1);
  check_verdict(streams.verdict);
  CHECK(*streams.word == -4);
}

TEST_CASE("events order streams and measure the time between them") {
  const Streams streams(hipStreamNonBlocking);
  hipEvent_t start = nullptr;
  hipEvent_t stop = nullptr;
  REQUIRE(hipEventCreate(&start) == hipSuccess);
  REQUIRE(hipEventCreate(&stop) == hipSuccess);
  CHECK(hipEventRecord(start, streams.first) == hipSuccess);
  streams.step(streams.first, 1, 2);
  CHECK(hipEventRecord(stop, streams.first) == hipSuccess);
  CHECK(hipStreamWaitEvent(streams.second, stop, 0) == hipSuccess);
  const hipHostFn_t triple = [](void* word) { *static_cast<int*>(word) *= 3; };
  CHECK(hipLaunchHostFunc(streams.second, triple, streams.word.get()) == hipSuccess);
  CHECK(hipEventQuery(stop) == hipErrorNotReady);
  streams.set_word(1);
  check_verdict(streams.verdict);
  CHECK(*streams.word == 6);
  float milliseconds = -1;
  CHECK(hipEventElapsedTime(&milliseconds, start, stop) == hipSuccess);
  CHECK(milliseconds > 0);
  CHECK(hipEventDestroy(start) == hipSuccess);
  CHECK(hipEventDestroy(stop) == hipSuccess);
}

TEST_CASE("copies and fills keep their place in a stream") {
  const Streams streams(hipStreamNonBlocking);
  int* device = nullptr;
  REQUIRE(hipMalloc(&device, 2 * sizeof(int)) == hipSuccess);
  std::array<int, 2> host{40, 0};
  CHECK(hipMemsetAsync(device, 0xff, sizeof host, streams.first) == hipSuccess);
  CHECK(hipMemcpyAsync(device, host.data(), sizeof(int), hipMemcpyDefault, streams.first) ==
        hipSuccess);
  host[0] = 0;  // Pageable memory has been read when the call returns.
  add<<<1, 1, 0, streams.first>>>(device, 2);
  CHECK(hipMemcpyAsync(host.data(), device, sizeof host, hipMemcpyDeviceToHost, streams.first) ==
        hipSuccess);
  CHECK(hipStreamSynchronize(streams.first) == hipSuccess);
  CHECK(host[0] == 42);
  CHECK(host[1] == -1);
  CHECK(hipFree(device) == hipSuccess);
}

__constant__ int factors[2];
__device__ int product;
__global__ void multiply() { product = factors[0] * factors[1]; }

TEST_CASE("device variables are reached by symbol, within their bounds") {
  const int values[] = {6, 7};
  int result = 0;
  CHECK(hipMemcpyToSymbol(HIP_SYMBOL(factors), values, sizeof values) == hipSuccess);
  multiply<<<1, 1>>>();
  CHECK(hipMemcpyFromSymbol(&result, HIP_SYMBOL(product), sizeof result) == hipSuccess);
  CHECK(result == 42);
  CHECK(hipMemcpyToSymbol(HIP_SYMBOL(factors), values, sizeof values, 4) == hipErrorInvalidValue);
  CHECK(hipGetLastError() == hipErrorInvalidValue);
}

TEST_CASE("a symbol may be passed as a const void*, and nothing else is taken for one") {
  const void* symbol = factors;
  const int values[] = {3, 5};
  int read = 0;
  std::size_t size = 0;
  void* address = nullptr;
  CHECK(hipMemcpyToSymbol(symbol, values, sizeof values, 0, hipMemcpyHostToDevice) == hipSuccess);
  CHECK(hipMemcpyFromSymbolAsync(&read, symbol, 4, 4, hipMemcpyDeviceToHost) == hipSuccess);
  finish();
  CHECK(read == 5);
  CHECK(hipGetSymbolSize(&size, symbol) == hipSuccess);
  CHECK(size == sizeof values);
  REQUIRE(hipGetSymbolAddress(&address, symbol) == hipSuccess);
  hipPointerAttribute_t attributes{};
  CHECK(hipPointerGetAttributes(&attributes, address) == hipSuccess);
  CHECK(attributes.type == hipMemoryTypeDevice);

  CHECK(hipMemcpyFromSymbol(&read, symbol, 4, 5) == hipErrorInvalidValue);
  CHECK(hipMemcpyToSymbol(symbol, values, 4, 0, hipMemcpyDeviceToHost) ==
        hipErrorInvalidMemcpyDirection);
  CHECK(hipMemcpyToSymbol(read, values, 4) == hipErrorInvalidSymbol);
  CHECK(hipGetSymbolSize(&size, static_cast<const void*>(&read)) == hipErrorInvalidSymbol);
  CHECK(hipGetLastError() == hipErrorInvalidSymbol);
}

TEST_CASE("a kernel is launched by its address, with its arguments copied") {
  const Streams streams(hipStreamDefault);
  const void* table[] = {reinterpret_cast<const void*>(take_step),
                         reinterpret_cast<const void*>(add<int, 3>)};
  int* word = streams.word.get();
  Verdict* verdict = streams.verdict.get();
  Step step{1, 2};
  int amount = 10;
  void* for_step[] = {static_cast<void*>(&word), &step, static_cast<void*>(&verdict)};
  void* for_add[] = {static_cast<void*>(&word), &amount};
  CHECK(hipLaunchKernel(table[0], 1, 1, for_step, 0, streams.first) == hipSuccess);
  CHECK(hipLaunchCooperativeKernel(table[1], 1, 1, for_add, 0, streams.first) == hipSuccess);
  step.then_store = amount = 99;
  streams.set_word(1);
  check_verdict(streams.verdict);
  CHECK(*word == 32);

  CHECK(hipFuncSetAttribute(table[0], hipFuncAttributeMaxDynamicSharedMemorySize, 1 << 30) ==
        hipErrorInvalidValue);
  CHECK(hipGetLastError() == hipErrorInvalidValue);
}

TEST_CASE("each thread has a stream of its own, which waits for no other thread's") {
  const Streams streams(hipStreamDefault);
  streams.step(hipStreamPerThread, 1, 2);
  std::thread([&] {
    streams.step(hipStreamPerThread, 0, 1);
    CHECK(hipStreamSynchronize(hipStreamPerThread) == hipSuccess);
  }).join();
  check_verdict(streams.verdict);
  CHECK(*streams.word == 2);
}

TEST_CASE("kernels can use registered host memory") {
  alignas(4096) static int page[1024];
  const unsigned flags = hipHostRegisterPortable | hipHostRegisterMapped;
  REQUIRE(hipHostRegister(page, sizeof page, flags) == hipSuccess);
  CHECK(hipHostRegister(page, sizeof page, flags) == hipErrorHostMemoryAlreadyRegistered);
  CHECK(hipGetLastError() == hipErrorHostMemoryAlreadyRegistered);
  void* mapped = nullptr;
  REQUIRE(hipHostGetDevicePointer(&mapped, page, 0) == hipSuccess);
  add<<<1, 1>>>(static_cast<int*>(mapped) + 1023, 9);
  finish();
  CHECK(page[1023] == 9);
  hipPointerAttribute_t attributes{};
  CHECK(hipPointerGetAttributes(&attributes, &page[5]) == hipSuccess);
  CHECK(attributes.type == hipMemoryTypeHost);
  CHECK(hipHostUnregister(page) == hipSuccess);
}

__global__ void report_wave_size(int* out) { *out = warpSize; }

TEST_CASE("the device describes itself, and refuses what it cannot give") {
  const Buffer<int> seen;
  report_wave_size<<<1, 1>>>(seen.get());
  finish();
  hipDeviceProp_t properties{};
  int value = 0;
  CHECK(hipGetDeviceProperties(&properties, 0) == hipSuccess);
  CHECK(properties.warpSize == *seen);
  CHECK(hipDeviceGetAttribute(&value, hipDeviceAttributeWarpSize, 0) == hipSuccess);
  CHECK(value == *seen);
  CHECK(hipDeviceGetAttribute(&value, hipDeviceAttributeWallClockRate, 0) == hipSuccess);
  CHECK(value >= 100'000);
  CHECK(hipDeviceGetAttribute(&value, hipDeviceAttributeHostNativeAtomicSupported, 0) ==
        hipSuccess);

  CHECK(hipGetDeviceCount(&value) == hipSuccess);
  CHECK(hipSetDevice(value) == hipErrorInvalidDevice);
  void* memory = nullptr;
  CHECK(hipMalloc(&memory, std::size_t{1} << 50U) == hipErrorOutOfMemory);
  CHECK(std::string_view(hipGetErrorString(hipGetLastError())) == "out of memory");
}

}  // namespace
