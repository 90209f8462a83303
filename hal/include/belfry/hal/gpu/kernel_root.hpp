// One pointer that kernels can find without being passed it. Device code is not linked across
// translation units, so each has a copy of its own, and tells the library how to set it.
#pragma once

#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/gpu_calls.hpp>
#include <belfry/hal/gpu/gpu_runtime.hpp>

namespace belfry::hal {

struct KernelUnit {
  const GpuCalls& (*gpu_calls)();
  /// Sets the unit's copy on the current GPU.
  void (*set_root)(const void* root);
};

inline namespace BELFRY_PLATFORM {

#if defined(BELFRY_REAL_GPU)

/// The runtime's calls would take a variable that is itself a pointer for the address of one.
struct KernelRoot {
  const void* pointer;
};
static __constant__ KernelRoot kernel_root;

static inline void set_kernel_root(const void* root) {
  gpu_runtime::check(hipMemcpyToSymbol(HIP_SYMBOL(kernel_root), &root, sizeof root),
                     "set a device variable");
}

#else

static inline void set_kernel_root(const void* /*root*/) {}

#endif

/// Sets the copy in a code object that was loaded as a module, in the order of `stream`. False if
/// it has none. Only AMD's runtime has modules here, so only there can this be called.
template <class Module, class Stream>
bool set_module_root([[maybe_unused]] Module module, [[maybe_unused]] Stream stream,
                     [[maybe_unused]] const void* root) {
#if defined(__HIP__)
  hipDeviceptr_t place = nullptr;
  std::size_t bytes = 0;
  return hipModuleGetGlobal(&place, &bytes, module, "_ZN6belfry3hal6on_hipL11kernel_rootE") ==
             hipSuccess &&
         hipMemcpyHtoDAsync(place, &root, sizeof root, stream) == hipSuccess &&
         hipStreamSynchronize(stream) == hipSuccess;
#else
  static_assert(sizeof(Module) == 0, "Belfry supports kernel modules only with --gpu hip");
  return false;
#endif
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
