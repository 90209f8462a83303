#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <belfry/hal/base/error.hpp>
#include <belfry/hal/gpu/cuda_memory.hpp>

#include "hal/base/descriptor_server.hpp"
#include "hal/base/mapping.hpp"
#include "hal/gpu/cuda/driver.hpp"

namespace belfry::hal::cuda_driver {
namespace {

/// What a GpuMemoryName holds.
struct SharedAllocation {
  std::size_t bytes;
  DescriptorServer::Name server;
};
static_assert(sizeof(SharedAllocation) <= sizeof(GpuMemoryName));

/// An allocation and its mapping in this process. The destructor undoes as much as was done.
class MappedAllocation {
 public:
  MappedAllocation(Allocation allocation, std::size_t bytes)
      : allocation_(allocation), bytes_(bytes) {}
  ~MappedAllocation() {
    if (context_ != nullptr && push_context.attempt(context_) == 0) {
      synchronize_context.attempt();
      pop_context.attempt(&context_);
    }
    if (start_ != 0) {
      unmap_allocation.attempt(start_, bytes_);
      free_addresses.attempt(start_, bytes_);
    }
    release_allocation.attempt(allocation_);
  }
  MappedAllocation(const MappedAllocation&) = delete;
  MappedAllocation& operator=(const MappedAllocation&) = delete;

  void* map_for(int device) {
    // As much as a heap's objects can ask for.
    const std::size_t alignment = std::min(std::bit_floor(bytes_), std::size_t{1} << 30);
    reserve_addresses(&start_, bytes_, alignment, 0, 0);
    map_allocation(start_, bytes_, 0, allocation_, 0);
    const MemAccessDesc access{.location = {.id = device}};
    set_access(start_, bytes_, &access, 1);
    current_context(&context_);
    return reinterpret_cast<void*>(start_);  // NOLINT(performance-no-int-to-ptr)
  }

  SharedAllocation share() {
    if (!server_) {
      int file = -1;
      export_allocation(&file, allocation_, mem_handle_type_posix_file_descriptor, 0);
      server_.emplace(Descriptor(file));
    }
    return {bytes_, server_->name()};
  }

 private:
  Allocation allocation_;
  std::size_t bytes_;
  Address start_ = 0;
  Handle context_ = nullptr;  ///< That of the kernels that use it.
  std::optional<DescriptorServer> server_;
};

struct MappedAllocations {
  /// Never destroyed, since exit handlers release heaps.
  static MappedAllocations& all() {
    static auto* const the_one = new MappedAllocations;
    return *the_one;
  }

  void* add(Allocation allocation, std::size_t bytes, int device) {
    auto mapped = std::make_unique<MappedAllocation>(allocation, bytes);
    void* start = mapped->map_for(device);
    const std::scoped_lock lock(mutex);
    by_start[start] = std::move(mapped);
    return start;
  }

  std::mutex mutex;
  std::map<void*, std::unique_ptr<MappedAllocation>> by_start;
};

}  // namespace

void* allocate_shared(int device, std::size_t bytes) try {
  // Otherwise the program's cudaMemcpy may return before a NIC can see what it wrote. For this kind
  // of memory the setting can only be the whole context's. NVSHMEM sets it too.
  unsigned flags = 0;
  context_flags(&flags);
  set_context_flags(flags | ctx_sync_memops);

  int handle = 0;
  int rdma_capable = 0;
  get_device(&handle, device);
  device_attribute(&rdma_capable, device_attribute_gpu_direct_rdma_with_cuda_vmm_supported, handle);
  const MemAllocationProp properties{
      .requested_handle_types = mem_handle_type_posix_file_descriptor,
      .location = {.id = device},
      .gpu_direct_rdma_capable = static_cast<unsigned char>(rdma_capable)};
  std::size_t granule = 0;
  allocation_granularity(&granule, &properties, 0);
  const std::size_t size = round_up(bytes, granule);
  Allocation allocation = 0;
  create_allocation(&allocation, size, &properties, 0);
  return MappedAllocations::all().add(allocation, size, device);
} catch (const Error& error) {
  throw Error(fmt::format(
      "cannot allocate {} bytes of GPU memory: {}. Lower --heap-size, or use --heap-memory host",
      bytes, error.what()));
}

void* open_shared(int device, const GpuMemoryName& name) try {
  SharedAllocation shared{};
  std::memcpy(&shared, name.data(), sizeof shared);
  const Descriptor file = DescriptorServer::fetch(shared.server);
  Allocation allocation = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes a descriptor in this form.
  import_allocation(&allocation, reinterpret_cast<void*>(static_cast<std::intptr_t>(file.get())),
                    mem_handle_type_posix_file_descriptor);
  return MappedAllocations::all().add(allocation, shared.bytes, device);
} catch (const Error& error) {
  throw Error(fmt::format(
      "cannot map the GPU memory of another PE on this node: {}. --pes-per-node 1 maps none",
      error.what()));
}

GpuMemoryName name_shared(int /*device*/, void* memory) {
  MappedAllocations& all = MappedAllocations::all();
  const std::scoped_lock lock(all.mutex);
  const SharedAllocation shared = all.by_start.at(memory)->share();
  GpuMemoryName name{};
  std::memcpy(name.data(), &shared, sizeof shared);
  return name;
}

void release_shared(void* memory) noexcept {
  MappedAllocations& all = MappedAllocations::all();
  std::unique_lock lock(all.mutex);
  const auto released = all.by_start.extract(memory);
  lock.unlock();  // Before the wait for kernels.
}

}  // namespace belfry::hal::cuda_driver
