// HIP's memory calls. Device memory is ordinary memory of the process, so the sanitizers check it
// and one table serves every machine.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string>
#include <utility>

#include <belfry/hal/base/checker_hooks.hpp>

#include "hal/base/mapping.hpp"
#include "hal/gpu/cpu/machine.hpp"
#include "hal/gpu/cpu/nvidia.hpp"
#include "hal/gpu/cpu/operation.hpp"
#include "hal/gpu/cpu/variables.hpp"

extern "C" [[gnu::weak]] void __asan_poison_memory_region(const volatile void* address,
                                                          std::size_t size);

using namespace belfry::hal::executor;
using belfry::hal::Storage;

namespace {

enum class Origin : std::uint8_t { device, managed, pinned, registered, imported, mapped };

struct Region {
  std::byte* base = nullptr;
  std::size_t size = 0;
  Origin origin = Origin::device;
  int device = 0;
  int file = -1;  ///< Backs the region once an IPC handle has been made.

  [[nodiscard]] bool is_on_gpu() const {
    return origin == Origin::device || origin == Origin::imported || origin == Origin::mapped;
  }
};

class Regions {
 public:
  /// False if it overlaps another.
  bool add(const Region& region) {
    const std::scoped_lock lock(mutex_);
    const auto next = by_last_byte_.lower_bound(region.base);
    if (next != by_last_byte_.end() && next->second.base < region.base + region.size) return false;
    by_last_byte_[region.base + region.size - 1] = region;
    return true;
  }

  std::optional<Region> containing(const void* address) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_last_byte_.lower_bound(address);
    if (found == by_last_byte_.end() || address < found->second.base) return std::nullopt;
    return found->second;
  }

  /// Removes the region that starts at `base`, if it has one of the origins.
  std::optional<Region> take(const void* base, std::initializer_list<Origin> origins) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_last_byte_.lower_bound(base);
    if (found == by_last_byte_.end() || found->second.base != base) return std::nullopt;
    for (const Origin origin : origins) {
      if (found->second.origin == origin) return by_last_byte_.extract(found).mapped();
    }
    return std::nullopt;
  }

  void set_file(const Region& region, int file) {
    const std::scoped_lock lock(mutex_);
    by_last_byte_.at(region.base + region.size - 1).file = file;
  }

 private:
  std::mutex mutex_;
  std::map<const void*, Region> by_last_byte_;
};

Regions& regions() {
  // Never destroyed: exit handlers may still free memory.
  static auto* const table = new Regions;
  return *table;
}

/// The symmetric heaps that stand for GPU memory. The PEs of a Cluster each list the others' too.
struct GpuHeaps {
  std::mutex mutex;
  std::multimap<const void*, std::pair<std::uintptr_t, std::size_t>> by_owner;

  bool contain(const void* address) {
    const std::scoped_lock lock(mutex);
    return std::ranges::any_of(by_owner, [&](const auto& entry) {
      return reinterpret_cast<std::uintptr_t>(address) - entry.second.first < entry.second.second;
    });
  }
};

GpuHeaps& gpu_heaps() {
  // Never destroyed: exit handlers may still finish a PE.
  static auto* const table = new GpuHeaps;
  return *table;
}

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }
std::size_t whole_pages(std::size_t size) { return (size + page_size() - 1) & ~(page_size() - 1); }

void announce(const Storage& storage) {
  belfry::hal::tell_checker([&](auto& checker) { checker.note_storage(storage); });
}

// Whole pages, so that an IPC handle can swap them for shared ones.
hipError_t allocate(void** pointer, std::size_t size, Origin origin) {
  if (pointer == nullptr) return record(hipErrorInvalidValue);
  *pointer = nullptr;
  if (const hipError_t refusal = permit_unsafe_call(); refusal != hipSuccess)
    return record(refusal);
  if (size == 0) return hipSuccess;
  // Asked first because a sanitizer's allocator ends the program instead of failing.
  const auto memory = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * page_size();
  if (size > memory) return record(hipErrorOutOfMemory);
  const bool is_checked = belfry::hal::current_task().checker != nullptr;
  const std::size_t room = whole_pages(is_checked ? size + Storage::gap : size);
  auto* base = static_cast<std::byte*>(std::aligned_alloc(page_size(), room));
  if (base == nullptr) return record(hipErrorOutOfMemory);
  if (__asan_poison_memory_region != nullptr) {
    __asan_poison_memory_region(base + size, room - size);
  }
  announce({Storage::Kind::allocated, base, size, room, 0,
            /*gpu_only=*/origin == Origin::device && acts_as_nvidia()});
  regions().add({base, size, origin, this_machine().host_thread().device});
  *pointer = base;
  return hipSuccess;
}

// A GPU's runtime waits before it takes memory away, so what would deadlock there does here.
void wait_for_device(int device) {
  Machine::State& machine = this_machine();
  machine.wait(machine.marks_of_device(device));
}

hipError_t release(void* pointer, std::initializer_list<Origin> origins) {
  if (pointer == nullptr) return hipSuccess;
  if (const hipError_t refusal = permit_unsafe_call(); refusal != hipSuccess)
    return record(refusal);
  const auto region = regions().take(pointer, origins);
  if (!region) return record(hipErrorInvalidValue);
  wait_for_device(region->device);
  if (region->file >= 0) {
    close(region->file);
    void* own_again = mmap(pointer, whole_pages(region->size), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    if (own_again == MAP_FAILED) return record(hipErrorOutOfMemory);
  }
  if (belfry::hal::current_task().checker == nullptr) {
    std::free(pointer);
    return hipSuccess;
  }
  // The addresses stay taken, so that the checker knows any later use for a mistake.
  announce({Storage::Kind::freed, pointer, region->size});
  madvise(pointer, whole_pages(region->size), MADV_DONTNEED);
  return hipSuccess;
}

/// The allocation or the device variable that holds `address`.
std::optional<Region> region_of(const void* address) {
  if (const auto allocation = regions().containing(address)) return allocation;
  const std::optional<VariableCopy> variable = variable_containing(address);
  if (!variable) return std::nullopt;
  return Region{variable->bytes.data(), variable->bytes.size(),
                variable->managed ? Origin::managed : Origin::device,
                variable->device.value_or(this_machine().host_thread().device)};
}

/// False for a null pointer, and for a range that runs off the end of an allocation.
bool is_usable(const void* pointer, std::size_t size) {
  if (pointer == nullptr) return false;
  const auto region = region_of(pointer);
  if (!region || region->origin == Origin::registered) return true;
  return std::cmp_less_equal(size,
                             region->base + region->size - static_cast<const std::byte*>(pointer));
}

void announce(const void* memory, std::size_t size, bool writes) {
  belfry::hal::tell_checker([&](auto& checker) { checker.touch({memory, size}, writes); });
}

/// Runs the operation on the calling thread, when its turn in `stream` has come.
hipError_t run_in_turn(const std::shared_ptr<Stream>& stream, const Operation& operation) {
  Machine::State& machine = this_machine();
  const hipError_t status = machine.synchronize(machine.marks_before_new_work(stream));
  if (status != hipSuccess) return status;
  machine.land_withheld_writes();
  operation.on_host();
  return hipSuccess;
}

/// hipMemcpy and hipMemset, which AMD's runtime refuses during any capture. A GPU's runtime does
/// not wait for one that stays in the GPU's memory, and under a seed nor does this.
hipError_t run_on_null_stream(Made made, bool stays_on_gpu) {
  Machine::State& machine = this_machine();
  if (machine.captures.spoil_all()) return record(hipErrorStreamCaptureImplicit);
  const bool waits = !stays_on_gpu || !belfry::hal::scheduler().takes_turns();
  return issue(nullptr, std::move(made), waits ? run_in_turn : nullptr);
}

/// `otherwise` is the answer for memory that HIP did not give out, such as the symmetric heap.
bool is_on_gpu(const void* pointer, bool otherwise) {
  const std::optional<Region> region = region_of(pointer);
  return region ? region->is_on_gpu() : otherwise;
}

bool involves_pageable_memory(const void* to, const void* from, hipMemcpyKind kind) {
  const bool from_device = kind == hipMemcpyDeviceToHost || kind == hipMemcpyDeviceToDevice;
  const bool to_device = kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToDevice;
  return (!from_device && !region_of(from)) || (!to_device && !region_of(to));
}

void fill_row(std::byte* row, std::size_t bytes, const hipMemsetParams& fill) {
  announce(row, bytes, /*writes=*/true);
  if (fill.elementSize == 1) {
    std::memset(row, static_cast<int>(fill.value), bytes);
    return;
  }
  static_assert(std::endian::native == std::endian::little);
  for (std::size_t at = 0; at < bytes; at += fill.elementSize) {
    std::memcpy(row + at, &fill.value, fill.elementSize);
  }
}

hipMemsetParams byte_fill(void* to, int value, std::size_t size) {
  return {.dst = to,
          .elementSize = 1,
          .height = 1,
          .pitch = 0,
          .value = static_cast<unsigned char>(value),
          .width = size};
}

/// What a hipIpcMemHandle_t holds. Only the exporter's user may open its files under /proc.
struct Export {
  std::int64_t process;
  std::int64_t file;
  std::uint64_t inode;
  std::uint64_t size;
  /// The PEs of a Cluster stand for processes, and each has a machine.
  const Machine::State* machine;
  std::array<std::uint64_t, 3> unused;
};

/// Moves the region's pages into a file, at the same address. -1 on failure.
int move_to_file(const Region& region) {
  const int file = memfd_create("belfry-device-memory", MFD_CLOEXEC);
  if (file < 0) return -1;
  const std::size_t size = whole_pages(region.size);
  bool ok =
      size <= belfry::hal::largest_file_bytes() && ftruncate(file, static_cast<off_t>(size)) == 0;
  for (std::size_t done = 0; ok && done < region.size;) {
    const ssize_t written = write(file, region.base + done, region.size - done);
    ok = written > 0;
    done += written;
  }
  if (ok && mmap(region.base, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) !=
                MAP_FAILED) {
    return file;
  }
  close(file);
  return -1;
}

}  // namespace

void belfry::hal::executor::count_as_gpu_memory(const void* owner, const void* base,
                                                std::size_t bytes) {
  GpuHeaps& heaps = gpu_heaps();
  const std::scoped_lock lock(heaps.mutex);
  if (base == nullptr) {
    heaps.by_owner.erase(owner);
  } else {
    heaps.by_owner.insert({owner, {reinterpret_cast<std::uintptr_t>(base), bytes}});
  }
}

void belfry::hal::executor::add_mapped_memory(void* base, std::size_t size, int device) {
  announce({Storage::Kind::allocated, base, size, size, 0, /*gpu_only=*/true});
  regions().add({static_cast<std::byte*>(base), size, Origin::mapped, device});
}

void belfry::hal::executor::remove_mapped_memory(void* base) {
  if (const auto region = regions().take(base, {Origin::mapped})) {
    announce({Storage::Kind::freed, base, region->size});
  }
}

Made belfry::hal::executor::make_copy(void* to, const void* from, std::size_t size,
                                      hipMemcpyKind kind) {
  if (kind > hipMemcpyDefault) return {hipErrorInvalidMemcpyDirection};
  if (!is_usable(to, size) || !is_usable(from, size)) return {hipErrorInvalidValue};
  return {hipSuccess, {hipGraphNodeTypeMemcpy, [=] {
                         announce(from, size, /*writes=*/false);
                         announce(to, size, /*writes=*/true);
                         std::memmove(to, from, size);
                       }}};
}

Made belfry::hal::executor::make_fill(const hipMemsetParams& fill) {
  const std::size_t element = fill.elementSize;
  std::size_t row = 0;
  std::size_t last_row = 0;
  const bool fits = (element == 1 || element == 2 || element == 4) && fill.height != 0 &&
                    !__builtin_mul_overflow(fill.width, element, &row) &&
                    !__builtin_mul_overflow(fill.height - 1, fill.pitch, &last_row) &&
                    (fill.height == 1 || fill.pitch >= row) && last_row + row >= row;
  if (!fits || !is_usable(fill.dst, last_row + row)) return {hipErrorInvalidValue};
  return {hipSuccess, {hipGraphNodeTypeMemset, [fill, row] {
                         for (std::size_t y = 0; y < fill.height; ++y) {
                           fill_row(static_cast<std::byte*>(fill.dst) + y * fill.pitch, row, fill);
                         }
                       }}};
}

inline namespace belfry_cpu {

hipError_t hipMalloc(void** pointer, std::size_t size) {
  return allocate(pointer, size, Origin::device);
}

hipError_t hipExtMallocWithFlags(void** pointer, std::size_t size, unsigned flags) {
  if (flags > hipDeviceMallocUncached) return record(hipErrorInvalidValue);
  return allocate(pointer, size, Origin::device);
}

hipError_t hipMallocManaged(void** pointer, std::size_t size, unsigned flags) {
  if (flags != hipMemAttachGlobal && flags != hipMemAttachHost) return record(hipErrorInvalidValue);
  return allocate(pointer, size, Origin::managed);
}

hipError_t hipHostMalloc(void** pointer, std::size_t size, unsigned flags) {
  constexpr unsigned opposites = hipHostMallocCoherent | hipHostMallocNonCoherent;
  if ((flags & opposites) == opposites) return record(hipErrorInvalidValue);
  return allocate(pointer, size, Origin::pinned);
}

hipError_t hipFree(void* pointer) {
  return release(pointer, {Origin::device, Origin::managed, Origin::pinned});
}

hipError_t hipHostFree(void* pointer) { return release(pointer, {Origin::pinned}); }

hipError_t hipHostRegister(void* pointer, std::size_t size, unsigned flags) {
  constexpr unsigned known = 0xf;
  if (pointer == nullptr || size == 0 || (flags & ~known) != 0) return record(hipErrorInvalidValue);
  const bool added = regions().add({static_cast<std::byte*>(pointer), size, Origin::registered,
                                    this_machine().host_thread().device});
  return record(added ? hipSuccess : hipErrorHostMemoryAlreadyRegistered);
}

hipError_t hipHostUnregister(void* pointer) {
  const auto region = regions().take(pointer, {Origin::registered});
  if (!region) return record(hipErrorHostMemoryNotRegistered);
  wait_for_device(region->device);
  return hipSuccess;
}

hipError_t hipHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned flags) {
  if (device_pointer == nullptr || flags != 0 || !regions().containing(host_pointer)) {
    return record(hipErrorInvalidValue);
  }
  *device_pointer = host_pointer;
  return hipSuccess;
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  if (attributes == nullptr) return record(hipErrorInvalidValue);
  void* address = const_cast<void*>(pointer);
  const auto region = region_of(pointer);
  if (gpu_heaps().contain(pointer)) {
    *attributes = {hipMemoryTypeDevice, this_machine().host_thread().device, address, nullptr};
  } else if (!region) {
    *attributes = {hipMemoryTypeUnregistered, -2, nullptr, address};
  } else if (region->is_on_gpu()) {
    *attributes = {hipMemoryTypeDevice, region->device, address, nullptr};
  } else {
    const auto type = region->origin == Origin::managed ? hipMemoryTypeManaged : hipMemoryTypeHost;
    *attributes = {type, region->device, address, address};
  }
  return hipSuccess;
}

hipError_t hipMemcpy(void* to, const void* from, std::size_t size, hipMemcpyKind kind) {
  if (size == 0 && kind <= hipMemcpyDefault) return hipSuccess;
  const bool says_so = kind == hipMemcpyDeviceToDevice;
  return run_on_null_stream(make_copy(to, from, size, kind),
                            is_on_gpu(to, says_so) && is_on_gpu(from, says_so));
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind,
                          hipStream_t stream) {
  if (size == 0 && kind <= hipMemcpyDefault) return hipSuccess;
  // As in HIP, a copy from or to pageable host memory is over when the call returns.
  return issue(stream, make_copy(to, from, size, kind),
               involves_pageable_memory(to, from, kind) ? run_in_turn : nullptr);
}

hipError_t hipMemset(void* to, int value, std::size_t size) {
  return size == 0 ? hipSuccess
                   : run_on_null_stream(make_fill(byte_fill(to, value, size)),
                                        is_on_gpu(to, /*otherwise=*/true));
}

hipError_t hipMemsetAsync(void* to, int value, std::size_t size, hipStream_t stream) {
  return size == 0 ? hipSuccess : issue(stream, make_fill(byte_fill(to, value, size)));
}

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* pointer) {
  auto region = regions().containing(pointer);
  if (handle == nullptr || !region || region->origin != Origin::device) {
    return record(hipErrorInvalidValue);
  }
  if (region->file < 0) {
    region->file = move_to_file(*region);
    regions().set_file(*region, region->file);
  }
  struct stat status{};
  if (fstat(region->file, &status) != 0) return record(hipErrorOutOfMemory);
  announce({Storage::Kind::exported, region->base, region->size, 0, status.st_ino});
  *handle = std::bit_cast<hipIpcMemHandle_t>(
      Export{getpid(), region->file, status.st_ino, region->size, &this_machine(), {}});
  return hipSuccess;
}

hipError_t hipIpcOpenMemHandle(void** pointer, hipIpcMemHandle_t handle, unsigned flags) {
  if (pointer == nullptr || flags > hipIpcMemLazyEnablePeerAccess) {
    return record(hipErrorInvalidValue);
  }
  const auto from = std::bit_cast<Export>(handle);
  const auto path = "/proc/" + std::to_string(from.process) + "/fd/" + std::to_string(from.file);
  // The number may name another file by now, if the memory was freed.
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || status.st_ino != from.inode) {
    return record(hipErrorInvalidHandle);
  }
  if (from.process == getpid() && from.machine == &this_machine()) {
    return record(hipErrorInvalidContext);
  }
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  void* base = mmap(nullptr, from.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (file >= 0) close(file);
  if (base == MAP_FAILED) return record(hipErrorInvalidHandle);
  regions().add({static_cast<std::byte*>(base), from.size, Origin::imported,
                 this_machine().host_thread().device});
  announce({Storage::Kind::imported, base, from.size, 0, from.inode});
  *pointer = base;
  return hipSuccess;
}

hipError_t hipIpcCloseMemHandle(void* pointer) {
  const auto region = regions().take(pointer, {Origin::imported});
  if (!region) return record(hipErrorInvalidValue);
  wait_for_device(region->device);
  announce({Storage::Kind::freed, pointer});
  munmap(pointer, region->size);
  return hipSuccess;
}

}  // namespace belfry_cpu
