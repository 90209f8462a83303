// The virtual memory of CUDA's driver API and of HIP. A physical allocation is a file in memory,
// and a reservation is a range of addresses that nothing may touch.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "hal/base/descriptor.hpp"
#include "hal/base/mapping.hpp"
#include "hal/gpu/cpu/include/cuda/detail/driver_types.h"
#include "hal/gpu/cpu/include/hip/detail/virtual_memory_api.h"
#include "hal/gpu/cpu/machine.hpp"
#include "hal/gpu/cpu/nvidia.hpp"

namespace belfry::hal::executor {
namespace {

constexpr std::size_t mapping_granularity = std::size_t{2} << 20;

struct PhysicalMemory {
  Descriptor file;
  std::size_t size = 0;
  int device = 0;
  /// The program's, and one for each mapping.
  int references = 1;
};

struct MappedRange {
  std::size_t size;
  CUmemGenericAllocationHandle handle;
};

struct VirtualMemory {
  std::mutex mutex;
  CUmemGenericAllocationHandle last_handle = 0;
  std::map<CUmemGenericAllocationHandle, PhysicalMemory> allocations;
  std::map<CUdeviceptr, std::size_t> reservations;
  std::map<CUdeviceptr, MappedRange> mappings;

  bool is_reserved(CUdeviceptr start, std::size_t size) const {
    auto found = reservations.upper_bound(start);
    if (found == reservations.begin()) return false;
    --found;
    return size <= found->second && start - found->first <= found->second - size;
  }

  bool has_mapping_in(CUdeviceptr start, std::size_t size) const {
    return std::ranges::any_of(mappings, [&](const auto& entry) {
      return entry.first < start + size && start < entry.first + entry.second.size;
    });
  }

  /// Whether the range is made of whole mappings, with no gap.
  bool is_mapped(CUdeviceptr start, std::size_t size) const {
    CUdeviceptr at = start;
    for (auto found = mappings.find(at); found != mappings.end(); found = mappings.find(at)) {
      at += found->second.size;
      if (at - start == size) return true;
    }
    return false;
  }

  void release(CUmemGenericAllocationHandle handle) {
    if (--allocations.at(handle).references == 0) allocations.erase(handle);
  }
};

VirtualMemory& virtual_memory() {
  // Never destroyed: exit handlers may still unmap.
  static auto* const memory = new VirtualMemory;
  return *memory;
}

bool is_in_granules(std::size_t size) { return size != 0 && size % mapping_granularity == 0; }
void* address_of(CUdeviceptr pointer) { return reinterpret_cast<void*>(pointer); }

void* map_nothing(void* address, std::size_t size, int flags) {
  return mmap(address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

CUresult judge(const CUmemLocation& location) {
  if (location.type != CU_MEM_LOCATION_TYPE_DEVICE) return CUDA_ERROR_NOT_SUPPORTED;
  return location.id >= 0 && location.id < device_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

hipError_t as_hip(CUresult result) { return record(static_cast<hipError_t>(result)); }

/// Of an address or a handle.
CUdeviceptr as_integer(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace
}  // namespace belfry::hal::executor

using namespace belfry::hal::executor;

inline namespace belfry_cpu {

CUresult cuMemGetAllocationGranularity(std::size_t* granularity,
                                       const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags /*which*/) {
  if (granularity == nullptr || properties == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *granularity = mapping_granularity;
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t size,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  if (handle == nullptr || properties == nullptr || flags != 0 || !is_in_granules(size) ||
      properties->type != CU_MEM_ALLOCATION_TYPE_PINNED) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (const CUresult fault = judge(properties->location); fault != CUDA_SUCCESS) return fault;
  if (properties->requestedHandleTypes > CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) {
    return CUDA_ERROR_NOT_SUPPORTED;
  }
  belfry::hal::Descriptor file(memfd_create("belfry-device-memory", MFD_CLOEXEC));
  if (!file || size > belfry::hal::largest_file_bytes() ||
      ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  VirtualMemory& memory = virtual_memory();
  const std::scoped_lock lock(memory.mutex);
  *handle = ++memory.last_handle;
  memory.allocations[*handle] = {std::move(file), size, properties->location.id};
  return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  VirtualMemory& memory = virtual_memory();
  const std::scoped_lock lock(memory.mutex);
  const auto found = memory.allocations.find(handle);
  const auto is_its = [&](const auto& entry) { return entry.second.handle == handle; };
  if (found == memory.allocations.end() ||
      found->second.references == std::ranges::count_if(memory.mappings, is_its)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  memory.release(handle);
  return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  VirtualMemory& memory = virtual_memory();
  const std::scoped_lock lock(memory.mutex);
  for (const auto& [start, mapping] : memory.mappings) {
    if (handle == nullptr || reinterpret_cast<CUdeviceptr>(address) - start >= mapping.size)
      continue;
    *handle = mapping.handle;
    ++memory.allocations.at(mapping.handle).references;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAddressReserve(CUdeviceptr* pointer, std::size_t size, std::size_t alignment,
                             CUdeviceptr /*hint*/, unsigned long long flags) {
  if (pointer == nullptr || flags != 0 || !is_in_granules(size) || std::popcount(alignment) > 1) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  alignment = std::max(alignment, mapping_granularity);
  void* const wide =
      size + alignment > size ? map_nothing(nullptr, size + alignment, 0) : MAP_FAILED;
  if (wide == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  const std::size_t before = -reinterpret_cast<CUdeviceptr>(wide) % alignment;
  *pointer = reinterpret_cast<CUdeviceptr>(wide) + before;
  if (before != 0) munmap(wide, before);
  munmap(address_of(*pointer + size), alignment - before);
  VirtualMemory& memory = virtual_memory();
  const std::scoped_lock lock(memory.mutex);
  memory.reservations[*pointer] = size;
  return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr pointer, std::size_t size) {
  VirtualMemory& memory = virtual_memory();
  const std::scoped_lock lock(memory.mutex);
  const auto found = memory.reservations.find(pointer);
  if (found == memory.reservations.end() || found->second != size ||
      memory.has_mapping_in(pointer, size)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  memory.reservations.erase(found);
  // Under the checker the addresses stay taken, so that it knows any later use for a mistake.
  if (belfry::hal::current_task().checker == nullptr) munmap(address_of(pointer), size);
  return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr pointer, std::size_t size, std::size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  VirtualMemory& memory = virtual_memory();
  std::unique_lock lock(memory.mutex);
  const auto found = memory.allocations.find(handle);
  if (found == memory.allocations.end() || flags != 0 || !is_in_granules(pointer) ||
      !memory.is_reserved(pointer, size) || memory.has_mapping_in(pointer, size)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  PhysicalMemory& physical = found->second;
  if (offset != 0 || size != physical.size) return CUDA_ERROR_NOT_SUPPORTED;
  if (mmap(address_of(pointer), size, PROT_NONE, MAP_SHARED | MAP_FIXED, physical.file.get(), 0) ==
      MAP_FAILED) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  ++physical.references;
  memory.mappings[pointer] = {size, handle};
  const int device = physical.device;
  lock.unlock();
  add_mapped_memory(address_of(pointer), size, device);
  return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr pointer, std::size_t size) {
  VirtualMemory& memory = virtual_memory();
  std::unique_lock lock(memory.mutex);
  if (!memory.is_mapped(pointer, size)) return CUDA_ERROR_INVALID_VALUE;
  if (map_nothing(address_of(pointer), size, MAP_FIXED) == MAP_FAILED) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  std::vector<CUdeviceptr> starts;
  for (CUdeviceptr at = pointer; at != pointer + size;) {
    const MappedRange mapping = memory.mappings.extract(starts.emplace_back(at)).mapped();
    memory.release(mapping.handle);
    at += mapping.size;
  }
  lock.unlock();
  for (const CUdeviceptr start : starts) remove_mapped_memory(address_of(start));
  return CUDA_SUCCESS;
}

// A process has one page table for all its devices, so the widest of the rights holds.
CUresult cuMemSetAccess(CUdeviceptr pointer, std::size_t size, const CUmemAccessDesc* rights,
                        std::size_t count) {
  if (rights == nullptr || count == 0) return CUDA_ERROR_INVALID_VALUE;
  int protection = PROT_NONE;
  for (const CUmemAccessDesc& right : std::span(rights, count)) {
    if (const CUresult fault = judge(right.location); fault != CUDA_SUCCESS) return fault;
    if (right.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) protection |= PROT_READ;
    if (right.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) protection |= PROT_WRITE;
  }
  VirtualMemory& memory = virtual_memory();
  const std::scoped_lock lock(memory.mutex);
  if (!memory.is_mapped(pointer, size)) return CUDA_ERROR_INVALID_VALUE;
  return mprotect(address_of(pointer), size, protection) == 0 ? CUDA_SUCCESS
                                                              : CUDA_ERROR_OUT_OF_MEMORY;
}

hipError_t hipMemGetAllocationGranularity(std::size_t* granularity,
                                          const hipMemAllocationProp* properties,
                                          hipMemAllocationGranularity_flags which) {
  return as_hip(cuMemGetAllocationGranularity(granularity, properties, which));
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* handle, std::size_t size,
                        const hipMemAllocationProp* properties, unsigned long long flags) {
  if (handle == nullptr) return record(hipErrorInvalidValue);
  CUmemGenericAllocationHandle made = 0;
  const CUresult result = cuMemCreate(&made, size, properties, flags);
  *handle = static_cast<hipMemGenericAllocationHandle_t>(address_of(made));
  return as_hip(result);
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle) {
  return as_hip(cuMemRelease(as_integer(handle)));
}

hipError_t hipMemAddressReserve(void** pointer, std::size_t size, std::size_t alignment, void* hint,
                                unsigned long long flags) {
  if (pointer == nullptr) return record(hipErrorInvalidValue);
  CUdeviceptr start = 0;
  const CUresult result = cuMemAddressReserve(&start, size, alignment, as_integer(hint), flags);
  *pointer = address_of(start);
  return as_hip(result);
}

hipError_t hipMemAddressFree(void* pointer, std::size_t size) {
  return as_hip(cuMemAddressFree(as_integer(pointer), size));
}

hipError_t hipMemMap(void* pointer, std::size_t size, std::size_t offset,
                     hipMemGenericAllocationHandle_t handle, unsigned long long flags) {
  return as_hip(cuMemMap(as_integer(pointer), size, offset, as_integer(handle), flags));
}

hipError_t hipMemUnmap(void* pointer, std::size_t size) {
  return as_hip(cuMemUnmap(as_integer(pointer), size));
}

hipError_t hipMemSetAccess(void* pointer, std::size_t size, const hipMemAccessDesc* rights,
                           std::size_t count) {
  if (rights == nullptr) return record(hipErrorInvalidValue);
  std::vector<hipMemAccessDesc> wanted(rights, rights + count);
  for (hipMemAccessDesc& right : wanted) {
    // The host shares the devices' page table.
    if (right.location.type == hipMemLocationTypeHost)
      right.location = {hipMemLocationTypeDevice, 0};
  }
  return as_hip(cuMemSetAccess(as_integer(pointer), size, wanted.data(), wanted.size()));
}

}  // namespace belfry_cpu
