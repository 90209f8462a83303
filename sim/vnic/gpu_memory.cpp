// The driver's one lock keeps the calls here apart.
#include "sim/vnic/gpu_memory.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>

#include <belfry/hal/base/error.hpp>

namespace belfry::sim::vnic {
namespace {

using Address = unsigned long long;
using Handle = void*;

/// The part of CUDA's driver API that is needed, so that building needs no CUDA.
class Cuda {
 public:
  static constexpr int memory_type = 2;     // CU_POINTER_ATTRIBUTE_MEMORY_TYPE
  static constexpr int device_ordinal = 9;  // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
  static constexpr int device_memory = 2;   // CU_MEMORYTYPE_DEVICE
  static constexpr unsigned non_blocking = 1;
  static constexpr int relaxed_capture = 2;
  static constexpr int shutting_down = 4;  // CUDA_ERROR_DEINITIALIZED

  template <class... Parameters>
  struct Call {
    Call(void* library, const char* symbol)
        : name(symbol), attempt(reinterpret_cast<int (*)(Parameters...)>(dlsym(library, symbol))) {
      if (attempt == nullptr) throw Error(fmt::format("the GPU's driver lacks {}", name));
    }
    void operator()(Parameters... arguments) const {
      const int status = attempt(arguments...);
      if (status == shutting_down) throw GpuGone{};
      if (status != 0) {
        throw Error(fmt::format("cannot reach GPU memory: {} gave CUDA error {}", name, status));
      }
    }
    const char* name;
    int (*attempt)(Parameters...);
  };

  /// Null until the program has loaded the driver.
  static const Cuda* loaded() {
    static const Cuda* found = nullptr;
    if (found == nullptr) {
      if (void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD))
        found = new Cuda{library};
    }
    return found;
  }

  /// The ordinal of the GPU that has this byte.
  [[nodiscard]] std::optional<int> gpu_at(Address address) const {
    int type = 0;
    int ordinal = 0;
    if (attribute.attempt(&type, memory_type, address) != 0 || type != device_memory) return {};
    attribute(&ordinal, device_ordinal, address);
    return ordinal;
  }

  void* library;
  Call<void*, int, Address> attribute{library, "cuPointerGetAttribute"};
  Call<int*, int> device{library, "cuDeviceGet"};
  Call<Handle*, unsigned, int> create_context{library, "cuCtxCreate_v2"};
  Call<Handle> push_context{library, "cuCtxPushCurrent_v2"};
  Call<Handle*> pop_context{library, "cuCtxPopCurrent_v2"};
  Call<int*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};
  Call<Handle*, unsigned, int> create_stream{library, "cuStreamCreateWithPriority"};
  Call<void**, std::size_t> allocate_pinned{library, "cuMemAllocHost_v2"};
  Call<Address, Address, std::size_t, Handle> copy{library, "cuMemcpyAsync"};
  Call<Handle> synchronize{library, "cuStreamSynchronize"};
};

/// The thread may be one of the program's, with a context of its own or a graph being captured.
class InContext {
 public:
  explicit InContext(Handle context) {
    cuda_->push_context(context);
    cuda_->exchange_capture_mode.attempt(&mode_);
  }
  ~InContext() {
    Handle context = nullptr;
    cuda_->exchange_capture_mode.attempt(&mode_);
    cuda_->pop_context.attempt(&context);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  const Cuda* cuda_ = Cuda::loaded();
  int mode_ = Cuda::relaxed_capture;
};

GpuCopies copies;

/// Copies by one GPU's copy engines, which work while its kernels spin.
class Copier {
 public:
  explicit Copier(int ordinal) {
    int device = 0;
    cuda_->device(&device, ordinal);
    // In the program's context, a copy would queue behind one of the program's that is waiting for
    // a kernel, which in turn waits for the device.
    Handle made_current = nullptr;
    cuda_->create_context(&context_, 0, device);
    cuda_->pop_context(&made_current);
    const InContext current(context_);
    constexpr int most_urgent = -100;
    cuda_->create_stream(&stream_, Cuda::non_blocking, most_urgent);
    cuda_->allocate_pinned(&bounce_, bounce_bytes);
  }

  // The driver copies pageable memory through buffers that it shares with the program's own copies,
  // and one of those may be waiting for a kernel that waits for this.
  void copy(std::byte* to, const std::byte* from, std::size_t bytes) const {
    const InContext current(context_);
    const bool to_gpu = cuda_->gpu_at(reinterpret_cast<Address>(to)).has_value();
    const bool from_gpu = cuda_->gpu_at(reinterpret_cast<Address>(from)).has_value();
    if (!to_gpu && !from_gpu) throw Error("cannot reach GPU memory that has been freed");
    // A copy within the GPU could be a kernel, so it too goes by way of the host.
    for (std::size_t done = 0; done < bytes; done += bounce_bytes) {
      const std::size_t piece = std::min(bytes - done, bounce_bytes);
      move(bounce_, from + done, piece, from_gpu ? &copies.from_gpu : nullptr);
      move(to + done, bounce_, piece, to_gpu ? &copies.to_gpu : nullptr);
    }
  }

 private:
  static constexpr std::size_t bounce_bytes = 1 << 20;

  /// `by_gpu` counts the copy, unless it is null and both ends are the host's.
  void move(void* to, const void* from, std::size_t bytes, std::uint64_t* by_gpu) const {
    if (by_gpu == nullptr) {
      std::memcpy(to, from, bytes);
      return;
    }
    cuda_->copy(reinterpret_cast<Address>(to), reinterpret_cast<Address>(from), bytes, stream_);
    cuda_->synchronize(stream_);
    ++*by_gpu;
  }

  const Cuda* cuda_ = Cuda::loaded();
  Handle context_ = nullptr;
  Handle stream_ = nullptr;
  void* bounce_ = nullptr;
};

/// By ordinal. They are never destroyed, because the device's thread outlives main().
std::map<int, Copier>& copiers() {
  static auto* all = new std::map<int, Copier>;
  return *all;
}

constexpr hal::GpuCalls copying_calls = [] {
  hal::GpuCalls calls{};
  calls.copy = [](int device, void* to, const void* from, std::size_t bytes) {
    copiers().at(device).copy(static_cast<std::byte*>(to), static_cast<const std::byte*>(from),
                              bytes);
  };
  return calls;
}();

}  // namespace

std::optional<hal::Processor> gpu_owning(std::uint64_t address, std::uint64_t bytes) {
  const Cuda* cuda = Cuda::loaded();
  if (cuda == nullptr) return std::nullopt;
  const std::optional<int> gpu = cuda->gpu_at(address);
  if (!gpu || cuda->gpu_at(address + bytes - 1) != gpu) return std::nullopt;
  // Made now, since pinning its buffer later could wait for a kernel.
  copiers().try_emplace(*gpu, *gpu);
  return hal::Processor{&copying_calls, *gpu};
}

bool has_loaded_gpu_driver() { return Cuda::loaded() != nullptr; }

GpuCopies gpu_copies() { return copies; }

}  // namespace belfry::sim::vnic
