// Machines, devices, and how streams use the scheduler.
#include <algorithm>
#include <utility>

#include "hal/base/scheduler.hpp"
#include "tests/executor/own_machine.hpp"

namespace {

using belfry::hal::current_task;

__global__ void wait_then_add(int* word, int value) {
  if (pause_until(word, value)) atomicAdd(word, 1);
}

TEST_CASE("each device has its own null stream, and any local rank has a device") {
  const OwnMachine machine;
  const Buffer<int> word;
  REQUIRE(hipSetDevice(1023) == hipSuccess);
  wait_then_add<<<1, 1>>>(word.get(), 1);
  REQUIRE(hipSetDevice(7) == hipSuccess);
  finish();
  wait_then_add<<<1, 1>>>(word.get(), 0);
  REQUIRE(hipSetDevice(1023) == hipSuccess);
  finish();
  CHECK(*word == 2);
}

TEST_CASE("machines share neither streams nor errors, and finish their work when destroyed") {
  int word = 0;
  {
    const OwnMachine first;
    wait_then_add<<<1, 1>>>(&word, 1);
    CHECK(hipSetDevice(-1) == hipErrorInvalidDevice);
    const OwnMachine second;
    finish();
    hipStream_t stream = nullptr;
    REQUIRE(hipStreamCreate(&stream) == hipSuccess);
    wait_then_add<<<1, 1, 0, stream>>>(&word, 0);
    CHECK(hipStreamDestroy(stream) == hipSuccess);
  }
  CHECK(word == 2);
}

__global__ void look_at_task(const void* pe, Verdict* verdict) {
  EXPECT(executor::in_kernel() && current_task().pe == pe && current_task().id == 0);
  current_task().id = threadIdx.x + 1;
  __syncthreads();
  EXPECT(current_task().id == threadIdx.x + 1);
}

TEST_CASE("each lane is a task that inherits from the one that launched it") {
  const OwnMachine machine;
  const Buffer<Verdict> verdict;
  int pes[2] = {};
  for (int& pe : pes) {
    current_task().pe = &pe;
    look_at_task<<<3, 70>>>(&pe, verdict.get());
  }
  current_task().pe = nullptr;
  CHECK_FALSE(executor::in_kernel());
  check_verdict(verdict);
}

/// Passes everything on to the free-running scheduler but pauses, which it only notes.
class Spy final : public belfry::hal::Scheduler {
 public:
  Spy() { current_task().scheduler = this; }
  ~Spy() override { current_task().scheduler = nullptr; }

  std::unique_ptr<belfry::hal::TaskHandle> spawn(const std::string& name,
                                                 const belfry::hal::TaskLocals& locals,
                                                 std::function<void()> body) override {
    ++tasks;
    return real_.spawn(name, locals, std::move(body));
  }
  void pause(std::uint32_t attempt) override {
    ++pauses;
    longest = std::max(longest, attempt);
  }
  void wait(belfry::hal::Event& event, std::uint32_t seen, Duration limit) override {
    real_.wait(event, seen, limit);
  }
  void notify(belfry::hal::Event& event) override { real_.notify(event); }
  Duration now() override { return std::chrono::seconds(2); }

  int tasks = 0;
  int pauses = 0;
  std::uint32_t longest = 0;

 private:
  Scheduler& real_ = belfry::hal::scheduler();
};

__global__ void poll(int times, bool with_work) {
  for (int i = 0; i < times; ++i) {
    if (with_work) __activemask();
    executor::pause();
  }
}

__global__ void count_down(int from) {
  volatile int left = from;
  while (left > 0) left = left - 1;
}

__global__ void read_clock(long long* out) { *out = wall_clock64(); }

TEST_CASE("streams take their tasks, pauses and time from the scheduler") {
  Spy spy;
  const OwnMachine machine;
  SUBCASE("a kernel that only polls makes ever longer waits") {
    poll<<<1, 1>>>(5000, false);
    finish();
    CHECK(spy.longest > 4990);
  }
  SUBCASE("a kernel that works between its pauses is never put to sleep") {
    poll<<<1, 1>>>(5000, true);
    finish();
    CHECK(spy.longest <= 1000);
  }
  SUBCASE("a loop that calls nothing still lets other tasks run") {
    count_down<<<1, 1>>>(100'000);
    finish();
    CHECK(spy.pauses > 10);
  }
  SUBCASE("the wall clock runs at its stated rate") {
    long long ticks = 0;
    int kilohertz = 0;
    read_clock<<<1, 1>>>(&ticks);
    finish();
    CHECK(hipDeviceGetAttribute(&kilohertz, hipDeviceAttributeWallClockRate, 0) == hipSuccess);
    CHECK(ticks == 2000LL * kilohertz);
  }
  CHECK(spy.tasks == 1);
}

__global__ void read_fresh_shared(Verdict* verdict) {
  __shared__ unsigned word;
  EXPECT(word == 0xa5a5'a5a5);
  word = 0;
}

TEST_CASE("shared memory starts as poison in every block") {
  check_kernel(read_fresh_shared, 3, 1);
}

TEST_CASE("the flush register's attribute is a whole pointer that can be written") {
  unsigned* address = nullptr;
  CHECK(hipDeviceGetAttribute(reinterpret_cast<int*>(&address), hipDeviceAttributeHdpMemFlushCntl,
                              0) == hipSuccess);
  REQUIRE(address != nullptr);
  *address = 1;
}

TEST_CASE("an IPC handle maps the same memory, until that is freed") {
  const OwnMachine machine;
  int* memory = nullptr;
  REQUIRE(hipMalloc(&memory, 5000 * sizeof(int)) == hipSuccess);
  memory[4999] = 3;
  hipIpcMemHandle_t handle{};
  void* view = nullptr;
  REQUIRE(hipIpcGetMemHandle(&handle, memory) == hipSuccess);
  CHECK(hipIpcOpenMemHandle(&view, handle, 0) == hipErrorInvalidContext);
  const OwnMachine other_pe;
  REQUIRE(hipIpcOpenMemHandle(&view, handle, hipIpcMemLazyEnablePeerAccess) == hipSuccess);
  wait_then_add<<<1, 1>>>(static_cast<int*>(view) + 4999, 3);
  finish();
  CHECK(memory[4999] == 4);
  CHECK(hipIpcCloseMemHandle(view) == hipSuccess);
  CHECK(hipFree(memory) == hipSuccess);
  CHECK(hipIpcOpenMemHandle(&view, handle, 0) == hipErrorInvalidHandle);
}

TEST_CASE("calls that a GPU's runtime refuses are refused") {
  const OwnMachine machine;
  int number = 0;
  void* memory = nullptr;
  void* arguments[] = {nullptr, &number};
  const void* kernel = reinterpret_cast<const void*>(wait_then_add);
  CHECK(hipLaunchKernel(&number, 1, 1, nullptr) == hipErrorInvalidDeviceFunction);
  CHECK(hipLaunchKernel(reinterpret_cast<const void*>(finish), 1, 1, nullptr) ==
        hipErrorInvalidDeviceFunction);
  CHECK(hipLaunchKernel(kernel, 1, 1, nullptr) == hipErrorInvalidValue);
  CHECK(hipLaunchKernel(kernel, 1, 1, arguments) == hipErrorInvalidValue);
  CHECK(hipFuncSetAttribute(kernel, hipFuncAttributePreferredSharedMemoryCarveout, 101) ==
        hipErrorInvalidValue);
  CHECK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&number, kernel, 0, 0) ==
        hipErrorInvalidValue);
  CHECK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&number, wait_then_add, 64, 0) == hipSuccess);
  CHECK(number == 1);
  CHECK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&number, kernel, 64, 1 << 20) == hipSuccess);
  CHECK(number == 0);
  CHECK(hipHostMalloc(&memory, 1, hipHostMallocCoherent | hipHostMallocNonCoherent) ==
        hipErrorInvalidValue);
  CHECK(hipHostRegister(&number, sizeof number, 0x100) == hipErrorInvalidValue);
  CHECK(hipStreamDestroy(hipStreamPerThread) == hipErrorInvalidHandle);

  CHECK(hipDeviceEnablePeerAccess(1, 0) == hipSuccess);
  CHECK(hipDeviceEnablePeerAccess(1, 0) == hipErrorPeerAccessAlreadyEnabled);
  CHECK(hipDeviceDisablePeerAccess(1) == hipSuccess);
  CHECK(hipDeviceDisablePeerAccess(1) == hipErrorPeerAccessNotEnabled);
}

TEST_CASE("an event belongs to the device on which it was created") {
  const OwnMachine machine;
  hipEvent_t events[2] = {};
  for (const int device : {0, 1}) {
    REQUIRE(hipSetDevice(device) == hipSuccess);
    REQUIRE(hipEventCreate(&events[device]) == hipSuccess);
    CHECK(hipEventRecord(events[device]) == hipSuccess);
    finish();
  }
  float milliseconds = 0;
  CHECK(hipEventRecord(events[0]) == hipErrorInvalidHandle);
  CHECK(hipEventElapsedTime(&milliseconds, events[0], events[1]) == hipErrorInvalidHandle);
  for (hipEvent_t event : events) CHECK(hipEventDestroy(event) == hipSuccess);
}

TEST_CASE("unregistering host memory waits for the kernels that may use it") {
  const OwnMachine machine;
  int word = 0;
  REQUIRE(hipHostRegister(&word, sizeof word, hipHostRegisterDefault) == hipSuccess);
  count_down<<<1, 1>>>(1'000'000);
  wait_then_add<<<1, 1>>>(&word, 0);
  CHECK(hipHostUnregister(&word) == hipSuccess);
  CHECK(word == 1);
}

__global__ void fail() { __trap(); }

TEST_CASE("a kernel that fails on a branch of a graph stops what depends on it, and its stream") {
  const OwnMachine machine;
  int word = 0;
  int* address = &word;
  int least = 0;
  void* arguments[] = {static_cast<void*>(&address), &least};
  const hipKernelNodeParams failing{1, nullptr, reinterpret_cast<void*>(fail), 1, nullptr, 0};
  const hipKernelNodeParams adding{1, nullptr,   reinterpret_cast<void*>(wait_then_add),
                                   1, arguments, 0};
  hipGraph_t graph = nullptr;
  hipGraphNode_t nodes[3] = {};
  hipGraphExec_t executable = nullptr;
  REQUIRE(hipGraphCreate(&graph, 0) == hipSuccess);
  CHECK(hipGraphAddEmptyNode(&nodes[0], graph, nullptr, 0) == hipSuccess);
  CHECK(hipGraphAddKernelNode(&nodes[1], graph, nullptr, 0, &failing) == hipSuccess);
  CHECK(hipGraphAddKernelNode(&nodes[2], graph, nodes, 2, &adding) == hipSuccess);
  REQUIRE(hipGraphInstantiateWithFlags(&executable, graph, 0) == hipSuccess);
  CHECK(hipGraphLaunch(executable, hipStreamPerThread) == hipSuccess);
  CHECK(hipGraphLaunch(executable, hipStreamPerThread) == hipSuccess);
  CHECK(hipGraphExecDestroy(executable) == hipSuccess);
  CHECK(hipStreamSynchronize(hipStreamPerThread) == hipErrorLaunchFailure);
  CHECK(word == 0);

  CHECK(hipGraphAddDependencies(graph, &nodes[2], &nodes[0], 1) == hipSuccess);
  CHECK(hipGraphInstantiateWithFlags(&executable, graph, 0) == hipErrorInvalidValue);
  CHECK(hipGraphDestroy(graph) == hipSuccess);
}

template <class Body>
__global__ void call(Body body) {
  body();
}

TEST_CASE("a static variable of a lambda without a mark is not shared by two devices") {
  const OwnMachine machine;
  int seen = 0;
  const auto count = [out = &seen] {
    static int calls = 0;
    *out = ++calls;
  };
  for (const int device : {3, 3, 4}) {
    REQUIRE(hipSetDevice(device) == hipSuccess);
    call<<<1, 1>>>(count);
    CHECK(hipDeviceSynchronize() == (device == 3 ? hipSuccess : hipErrorLaunchFailure));
  }
  CHECK(seen == 2);
}

TEST_CASE("a kernel and the host can use mapped virtual memory") {
  REQUIRE(hipSetDevice(0) == hipSuccess);
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.location.type = hipMemLocationTypeDevice;
  std::size_t size = 0;
  REQUIRE(hipMemGetAllocationGranularity(&size, &properties, hipMemAllocationGranularityMinimum) ==
          hipSuccess);
  hipMemGenericAllocationHandle_t handle = nullptr;
  CHECK(hipMemCreate(&handle, size / 2, &properties, 0) == hipErrorInvalidValue);
  CHECK(hipGetLastError() == hipErrorInvalidValue);
  REQUIRE(hipMemCreate(&handle, size, &properties, 0) == hipSuccess);
  void* start = nullptr;
  REQUIRE(hipMemAddressReserve(&start, size, 0, nullptr, 0) == hipSuccess);
  REQUIRE(hipMemMap(start, size, 0, handle, 0) == hipSuccess);
  const hipMemAccessDesc rights[]{{properties.location, hipMemAccessFlagsProtReadWrite},
                                  {{hipMemLocationTypeHost, 0}, hipMemAccessFlagsProtReadWrite}};
  REQUIRE(hipMemSetAccess(start, size, rights, 2) == hipSuccess);
  int* word = static_cast<int*>(start);
  call<<<1, 1>>>([word] { *word = 9; });
  CHECK(hipDeviceSynchronize() == hipSuccess);
  CHECK(*word == 9);
  CHECK(hipMemUnmap(start, size) == hipSuccess);
  CHECK(hipMemAddressFree(start, size) == hipSuccess);
  CHECK(hipMemRelease(handle) == hipSuccess);
}

__global__ void poll_for_ever() {
  for (;;) executor::pause();
}

// If the exit hangs or crashes, this program's status shows it.
TEST_CASE("the process can exit while a kernel runs") {
  hipStream_t stream = nullptr;
  REQUIRE(hipSetDevice(99) == hipSuccess);
  REQUIRE(hipStreamCreate(&stream) == hipSuccess);
  poll_for_ever<<<1, 1, 0, stream>>>();
  CHECK(hipStreamQuery(stream) == hipErrorNotReady);
  REQUIRE(hipSetDevice(0) == hipSuccess);
}

}  // namespace
