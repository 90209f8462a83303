#include "tests/amd/stand_in_hip.hpp"

#include <hip/hip_runtime_api.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "hal/base/mapping.hpp"

namespace belfry::test::stand_in_hip {
namespace {

using Clock = std::chrono::steady_clock;

/// A wait that takes this long fails, instead of hanging the test.
constexpr std::chrono::seconds longest_wait{20};
constexpr int wave = 32;

struct Range {
  Memory memory;
  std::byte* on_host;
  std::size_t bytes;
  hal::Mapping allocation;
};

struct HardwareQueue {
  /// Each says whether it has finished.
  std::deque<std::function<bool()>> work;
  std::uint64_t finished = 0;
  int streams = 0;

  /// Gives whether it has got to the end.
  bool run() {
    for (; !work.empty() && work.front()(); ++finished) work.pop_front();
    return work.empty();
  }
};

struct Stream {
  HardwareQueue* queue;
  bool follows_null_stream = false;
  std::optional<std::uint64_t> marker{};  ///< The queue's `finished` once the stream is idle.
  Clock::time_point launched{};
};

struct IpcName {
  hal::SharedName name;
  std::size_t bytes;
};

struct Gpu {
  std::mutex mutex;
  Driver driver;
  std::map<const std::byte*, Range> ranges;  ///< By the GPU's address.
  std::map<void*, std::byte*> pins;          ///< The GPU's address, by the host's.
  std::set<void*> doorbells;
  std::map<int, std::array<HardwareQueue, 4>> queues;  ///< By priority.
  std::deque<HardwareQueue> masked_queues;
  std::deque<Stream> streams;
  int overtaken_launches = 0;  ///< Still to come.
  Overtaking overtaking = Overtaking::before;
  std::function<bool()> overtaker;
  int blocked_launches = 0;
  int launches_until_refusal = -1;
  bool slow_launch = false;
  bool taken_down = false;
};

/// Belfry's threads may outlive main().
Gpu& gpu() {
  static auto* const one = new Gpu;
  return *one;
}

/// The range that holds an address, and where the host has the same byte.
std::pair<const Range*, std::byte*> translate(const void* pointer) {
  const auto* address = static_cast<const std::byte*>(pointer);
  const std::scoped_lock lock(gpu().mutex);
  const auto after = gpu().ranges.upper_bound(address);
  if (after == gpu().ranges.begin()) return {};
  const auto& [start, range] = *std::prev(after);
  if (address >= start + range.bytes) return {};
  return {&range, range.on_host + (address - start)};
}

hipError_t add(void** address, Memory memory, hal::Mapping mapping) {
  std::byte* start = mapping.data();
  const std::scoped_lock lock(gpu().mutex);
  gpu().ranges.emplace(start, Range{memory, start, mapping.size(), std::move(mapping)});
  *address = start;
  return hipSuccess;
}

hipError_t allocate(void** address, Memory memory, std::size_t bytes) {
  // Only a heap is ever opened by another process, and a file for each allocation would be too
  // many.
  constexpr std::size_t least_heap = 2 << 20;
  return add(address, memory, hal::Mapping::create(bytes, /*shared=*/bytes >= least_heap));
}

std::function<bool()> spinning_kernel(const std::uint64_t* word, std::uint64_t value) {
  return [=] { return __atomic_load_n(word, __ATOMIC_ACQUIRE) >= value; };
}

/// Gives whether all have got to the end. The caller has the GPU's lock.
bool run_every_queue() {
  bool idle = true;
  for (auto& [priority, queues] : gpu().queues) {
    for (HardwareQueue& queue : queues) idle = queue.run() && idle;
  }
  for (HardwareQueue& queue : gpu().masked_queues) idle = queue.run() && idle;
  return idle;
}

/// Gives false if `over`, which is called with the GPU's lock, stays false.
bool await(const std::function<bool()>& over) {
  using namespace std::chrono_literals;
  const auto limit = Clock::now() + longest_wait;
  for (; Clock::now() < limit; std::this_thread::sleep_for(200us)) {
    const std::scoped_lock lock(gpu().mutex);
    if (over()) return true;
  }
  return false;
}

/// As HIP's own state, this is made before main() and destroyed after it.
const struct Lifetime {
  ~Lifetime() {
    std::unique_lock lock(gpu().mutex);
    if (gpu().blocked_launches != 0) std::abort();
    gpu().taken_down = true;
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds{5});  // Time for a poll.
  }
} lifetime;

}  // namespace

void load(const Driver& driver) { gpu().driver = driver; }

Memory memory_at(const void* address) {
  const Range* range = translate(address).first;
  return range != nullptr ? range->memory : Memory::unreachable;
}

std::uint64_t load_as_gpu(const std::uint64_t* word) {
  return __atomic_load_n(reinterpret_cast<std::uint64_t*>(translate(word).second),
                         __ATOMIC_ACQUIRE);
}

void spin_on_every_queue(int priority, const std::uint64_t* word, std::uint64_t value) {
  const std::scoped_lock lock(gpu().mutex);
  for (HardwareQueue& queue : gpu().queues[priority]) {
    queue.work.push_back(spinning_kernel(word, value));
  }
}

void overtake(int launches, Overtaking how, const std::uint64_t* word, std::uint64_t value) {
  const std::scoped_lock lock(gpu().mutex);
  gpu().overtaken_launches = launches;
  gpu().overtaking = how;
  gpu().overtaker = spinning_kernel(word, value);
}

void refuse_launch(int sound) {
  const std::scoped_lock lock(gpu().mutex);
  gpu().launches_until_refusal = sound;
}

void slow_down_launch() {
  const std::scoped_lock lock(gpu().mutex);
  gpu().slow_launch = true;
}

bool drain() {
  return await([] { return run_every_queue() && gpu().blocked_launches == 0; });
}

// These take the place of the installed runtime's, whose header gives them their C names.
// NOLINTBEGIN(readability-*): the names and signatures are HIP's.
extern "C" {

hipError_t hipGetLastError() { return hipSuccess; }
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode*) { return hipSuccess; }
hipError_t hipSetDevice(int device) { return device == 0 ? hipSuccess : hipErrorInvalidDevice; }
hipError_t hipDeviceSynchronize() { return hipSuccess; }

hipError_t hipGetDevice(int* device) {
  *device = 0;
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int) {
  *value = attribute == hipDeviceAttributeWarpSize ? wave : 1;
  return attribute == hipDeviceAttributeHostNativeAtomicSupported ||
                 attribute == hipDeviceAttributeWarpSize ||
                 attribute == hipDeviceAttributeMultiprocessorCount
             ? hipSuccess
             : hipErrorInvalidValue;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int) {
  *properties = {};
  properties->isLargeBar = 1;
  return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char* id, int room, int) {
  std::strncpy(id, "0000:FF:1F.7", room);
  return hipSuccess;
}

int hsa_amd_portable_export_dmabuf(const void*, std::size_t, int*, std::uint64_t*) {
  constexpr int hsa_status_error = 0x1000;
  return hsa_status_error;
}

hipError_t hipMalloc(void** address, std::size_t bytes) {
  return allocate(address, Memory::coarse_grained, bytes);
}

hipError_t hipExtMallocWithFlags(void** address, std::size_t bytes, unsigned flags) {
  if (flags == hipDeviceMallocDefault) return hipMalloc(address, bytes);
  if (flags == hipDeviceMallocFinegrained) return allocate(address, Memory::fine_grained, bytes);
#if defined(hipDeviceMallocUncached)
  if (flags == hipDeviceMallocUncached) return allocate(address, Memory::uncached, bytes);
#endif
  return hipErrorInvalidValue;
}

hipError_t hipHostMalloc(void** address, std::size_t bytes, unsigned flags) {
  if ((flags & hipHostMallocCoherent) == 0) return hipErrorInvalidValue;
  return add(address, Memory::pinned, hal::Mapping::create(bytes, /*shared=*/false));
}

hipError_t hipFree(void* address) {
  const std::scoped_lock lock(gpu().mutex);
  run_every_queue();  // As in HIP, no kernel is left to read the memory.
  return gpu().ranges.erase(static_cast<std::byte*>(address)) == 1 ? hipSuccess
                                                                   : hipErrorInvalidValue;
}

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* address) {
  const Range* range = translate(address).first;
  if (range == nullptr) return hipErrorInvalidValue;
  const IpcName name{range->allocation.name(), range->bytes};
  std::memcpy(handle, &name, sizeof name);
  handle->reserved[sizeof name] = static_cast<char>(range->memory);
  return hipSuccess;
}

hipError_t hipIpcOpenMemHandle(void** address, hipIpcMemHandle_t handle, unsigned) {
  IpcName name{};
  std::memcpy(static_cast<void*>(&name), &handle, sizeof name);
  return add(address, static_cast<Memory>(handle.reserved[sizeof name]),
             hal::Mapping::attach(name.name, 0, name.bytes));
}

hipError_t hipIpcCloseMemHandle(void* address) { return hipFree(address); }

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address) {
  const Memory memory = memory_at(address);
  if (memory == Memory::unreachable) return hipErrorInvalidValue;
  const hipMemoryType type = memory == Memory::pinned ? hipMemoryTypeHost : hipMemoryTypeDevice;
#if HIP_VERSION_MAJOR < 6
  attributes->memoryType = type;
#else
  attributes->type = type;
#endif
  return hipSuccess;
}

hipError_t hipHostRegister(void* memory, std::size_t bytes, unsigned flags) {
  const std::scoped_lock lock(gpu().mutex);
  if (gpu().pins.contains(memory)) return hipErrorHostMemoryAlreadyRegistered;
  // The virtual NIC's page is plain memory, so only this flag tells that it is a device's.
  if ((flags & hipHostRegisterIoMemory) != 0) gpu().doorbells.insert(memory);
  const bool doorbell = gpu().doorbells.contains(memory);
  if (doorbell && !gpu().driver.maps_doorbells) return hipErrorInvalidValue;
  void* address = memory;
  if (!gpu().driver.svm) {
    // Only kernels use a doorbell's new address, and here they run on the host.
    address = doorbell ? mremap(memory, 0, bytes, MREMAP_MAYMOVE)
                       : mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  if (address == MAP_FAILED) return hipErrorOutOfMemory;
  gpu().pins[memory] = static_cast<std::byte*>(address);
  gpu().ranges.emplace(gpu().pins[memory],
                       Range{Memory::pinned, static_cast<std::byte*>(memory), bytes, {}});
  return hipSuccess;
}

hipError_t hipHostGetDevicePointer(void** address, void* memory, unsigned) {
  const std::scoped_lock lock(gpu().mutex);
  if (!gpu().pins.contains(memory)) return hipErrorInvalidValue;
  *address = gpu().pins[memory];
  return hipSuccess;
}

hipError_t hipHostUnregister(void* memory) {
  const std::scoped_lock lock(gpu().mutex);
  const auto pin = gpu().pins.extract(memory);
  if (!pin) std::abort();  // Belfry would ignore an error.
  const auto range = gpu().ranges.extract(pin.mapped());
  if (pin.mapped() != memory) munmap(pin.mapped(), range.mapped().bytes);
  return hipSuccess;
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = least_priority;
  *greatest = greatest_priority;
  return hipSuccess;
}

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int priority) {
  if (flags != hipStreamNonBlocking) return hipErrorInvalidValue;  // It would wait for others.
  const std::scoped_lock lock(gpu().mutex);
  HardwareQueue& queue =
      *std::ranges::min_element(gpu().queues[priority], {}, &HardwareQueue::streams);
  ++queue.streams;
  *stream = reinterpret_cast<hipStream_t>(&gpu().streams.emplace_back(Stream{&queue}));
  return hipSuccess;
}

hipError_t hipExtStreamCreateWithCUMask(hipStream_t* stream, std::uint32_t words,
                                        const std::uint32_t* mask) {
  if (words == 0 || mask[0] == 0) return hipErrorInvalidValue;
  const std::scoped_lock lock(gpu().mutex);
  *stream = reinterpret_cast<hipStream_t>(
      &gpu().streams.emplace_back(Stream{&gpu().masked_queues.emplace_back(), true}));
  return hipSuccess;
}

/// As HIP's, the first query after a launch puts a marker behind all that is in the hardware queue.
hipError_t hipStreamQuery(hipStream_t handle) {
  Stream& stream = *reinterpret_cast<Stream*>(handle);
  HardwareQueue& queue = *stream.queue;
  const std::scoped_lock lock(gpu().mutex);
  if (gpu().taken_down) std::abort();
  if (!stream.marker) stream.marker = queue.finished + queue.work.size();
  queue.run();
  if (queue.finished >= *stream.marker) return hipSuccess;
  return Clock::now() < stream.launched + longest_wait ? hipErrorNotReady : hipErrorLaunchTimeOut;
}

hipError_t hipFuncGetAttributes(hipFuncAttributes*, const void*) { return hipSuccess; }

hipError_t hipLaunchKernel(const void*, dim3 grid, dim3 block, void** arguments, std::size_t,
                           hipStream_t handle) {
  if (handle == nullptr) return hipErrorInvalidHandle;      // The null stream waits for all others.
  if (block.x > wave) return hipErrorInvalidConfiguration;  // Its threads could not share a claim.
  Stream& stream = *reinterpret_cast<Stream*>(handle);
  auto& work = stream.queue->work;
  const auto kernel = bind_memory_kernel(grid.x, block.x, arguments);
  std::unique_lock lock(gpu().mutex);
  const int sound = gpu().launches_until_refusal;
  if (sound >= 0) --gpu().launches_until_refusal;
  if (sound == 0) return hipErrorOutOfMemory;
  if (std::exchange(gpu().slow_launch, false)) {
    ++gpu().blocked_launches;
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    lock.lock();
    --gpu().blocked_launches;
  }
  const bool overtaken = gpu().overtaken_launches > 0;
  const Overtaking how = gpu().overtaking;
  if (overtaken) --gpu().overtaken_launches;
  if (overtaken && how != Overtaking::after) work.push_back(gpu().overtaker);
  if (overtaken && how == Overtaking::holding_lock) {
    ++gpu().blocked_launches;
    lock.unlock();
    const bool released = await([&] { return stream.queue->run(); });
    lock.lock();
    --gpu().blocked_launches;
    if (!released) return hipErrorLaunchTimeOut;
  }
  stream.marker.reset();
  stream.launched = Clock::now();
  if (stream.follows_null_stream) work.emplace_back([] { return gpu().queues[0][0].run(); });
  work.emplace_back([kernel] {
    kernel();
    return true;
  });
  if (overtaken && how == Overtaking::after) work.push_back(gpu().overtaker);
  return hipSuccess;
}

}  // extern "C"
// NOLINTEND(readability-*)

}  // namespace belfry::test::stand_in_hip
