// The part of CUDA's driver API that the library uses, declared here so that building needs no
// CUDA. Calls go to the libcuda.so.1 that the program has loaded. The library never loads it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <belfry/hal/base/error.hpp>

namespace belfry::hal::cuda_driver {

using Address = std::uintptr_t;  ///< CUdeviceptr
using Handle = void*;            ///< A context, stream, module or function.
using Allocation = unsigned long long;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

// These have the names and values of cuda.h.
enum class PointerAttribute : int {  // NOLINT(performance-enum-size)
  context = 1,
  memory_type = 2,
  device_pointer = 3,
  device_ordinal = 9,
};
enum class MemoryType : int { device = 2, unified = 4 };  // NOLINT(performance-enum-size)
constexpr int error_deinitialized = 4;
constexpr int device_attribute_gpu_direct_rdma_with_cuda_vmm_supported = 110;
constexpr unsigned ctx_sync_memops = 0x80;
constexpr unsigned stream_non_blocking = 1;
constexpr int stream_capture_mode_relaxed = 2;
constexpr unsigned memhostalloc_portable = 1;
constexpr int mem_handle_type_posix_file_descriptor = 1;

struct MemLocation {
  int type = 1;  ///< A device.
  int id = 0;
};

struct MemAllocationProp {
  int type = 1;  ///< Pinned.
  int requested_handle_types = 0;
  MemLocation location{};
  void* win32_handle_meta_data = nullptr;
  unsigned char compression_type = 0;
  unsigned char gpu_direct_rdma_capable = 0;
  std::array<unsigned char, 6> others{};
};

struct MemAccessDesc {
  MemLocation location{};
  int flags = 3;  ///< Read and write.
};

struct Memcpy2D {
  struct End {
    std::size_t x_in_bytes = 0;
    std::size_t y = 0;
    MemoryType memory_type = MemoryType::unified;
    void* host = nullptr;
    Address device = 0;
    Handle array = nullptr;
    std::size_t pitch = 0;
  };
  End source;
  End destination;
  std::size_t width_in_bytes = 0;
  std::size_t height = 0;
};

/// What a call throws once the process is exiting and the driver has shut down.
struct ShutDown : Error {
  ShutDown() : Error("the GPU's driver has shut down") {}
};

[[nodiscard]] bool is_loaded();

class Symbol {
 public:
  constexpr explicit Symbol(const char* name) : name_(name) {}

 protected:
  /// Throws Error if the driver lacks it.
  [[nodiscard]] void* find() const;
  void check(int status) const;

 private:
  const char* name_;
  mutable std::atomic<void*> found_{nullptr};
};

template <class... Parameters>
class Call : Symbol {
 public:
  using Symbol::Symbol;

  /// Gives the CUresult.
  int attempt(Parameters... arguments) const {  // NOLINT(modernize-use-nodiscard)
    return reinterpret_cast<int (*)(Parameters...)>(find())(arguments...);
  }
  /// Throws Error if it fails.
  void operator()(Parameters... arguments) const { check(attempt(arguments...)); }
};

inline constinit const Call<void*, PointerAttribute, Address> pointer_attribute{
    "cuPointerGetAttribute"};
inline constinit const Call<int*, int> get_device{"cuDeviceGet"};
inline constinit const Call<int*, int, int> device_attribute{"cuDeviceGetAttribute"};

inline constinit const Call<Handle*, unsigned, int> create_context{"cuCtxCreate_v2"};
inline constinit const Call<Handle*> current_context{"cuCtxGetCurrent"};
inline constinit const Call<Handle> push_context{"cuCtxPushCurrent_v2"};
inline constinit const Call<Handle*> pop_context{"cuCtxPopCurrent_v2"};
inline constinit const Call<unsigned*> context_flags{"cuCtxGetFlags"};
inline constinit const Call<unsigned> set_context_flags{"cuCtxSetFlags"};
inline constinit const Call<> synchronize_context{"cuCtxSynchronize"};

inline constinit const Call<int*> exchange_capture_mode{"cuThreadExchangeStreamCaptureMode"};
inline constinit const Call<Handle*, unsigned, int> create_stream{"cuStreamCreateWithPriority"};
inline constinit const Call<Handle> destroy_stream{"cuStreamDestroy_v2"};
inline constinit const Call<Handle> synchronize_stream{"cuStreamSynchronize"};

inline constinit const Call<void**, std::size_t, unsigned> allocate_pinned{"cuMemHostAlloc"};
inline constinit const Call<Address, Address, std::size_t, Handle> queue_copy{"cuMemcpyAsync"};
inline constinit const Call<const Memcpy2D*, Handle> queue_rows{"cuMemcpy2DAsync_v2"};
inline constinit const Call<Handle, Address, std::uint32_t, unsigned> queue_value_32{
    "cuStreamWriteValue32_v2"};
inline constinit const Call<Handle, Address, std::uint64_t, unsigned> queue_value_64{
    "cuStreamWriteValue64_v2"};

inline constinit const Call<Handle*, const void*> load_module{"cuModuleLoadData"};
inline constinit const Call<Handle*, Handle, const char*> get_function{"cuModuleGetFunction"};
inline constinit const Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                            unsigned, Handle, void**, void**>
    launch_kernel{"cuLaunchKernel"};

inline constinit const Call<std::size_t*, const MemAllocationProp*, int> allocation_granularity{
    "cuMemGetAllocationGranularity"};
inline constinit const Call<Allocation*, std::size_t, const MemAllocationProp*, unsigned long long>
    create_allocation{"cuMemCreate"};
inline constinit const Call<Allocation> release_allocation{"cuMemRelease"};
inline constinit const Call<void*, Allocation, int, unsigned long long> export_allocation{
    "cuMemExportToShareableHandle"};
inline constinit const Call<Allocation*, void*, int> import_allocation{
    "cuMemImportFromShareableHandle"};
inline constinit const Call<Address*, std::size_t, std::size_t, Address, unsigned long long>
    reserve_addresses{"cuMemAddressReserve"};
inline constinit const Call<Address, std::size_t> free_addresses{"cuMemAddressFree"};
inline constinit const Call<Address, std::size_t, std::size_t, Allocation, unsigned long long>
    map_allocation{"cuMemMap"};
inline constinit const Call<Address, std::size_t> unmap_allocation{"cuMemUnmap"};
inline constinit const Call<Address, std::size_t, const MemAccessDesc*, std::size_t> set_access{
    "cuMemSetAccess"};

/// The ordinal of the GPU that has this byte, if any has. The driver must be loaded.
std::optional<int> gpu_at(const void* pointer);

/// Makes a context the thread's current one for a while. The thread may be one of the program's,
/// with a context of its own, and any thread may be capturing a graph.
class InContext {
 public:
  explicit InContext(Handle context);
  ~InContext();
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  int capture_mode_ = stream_capture_mode_relaxed;
};

}  // namespace belfry::hal::cuda_driver
