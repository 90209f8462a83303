#pragma once

#include <belfry/hal/gpu/gpu_runtime.hpp>

#if defined(BELFRY_REAL_GPU)
#include <belfry/detail/self_test.hpp>
#endif

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// The calls that a program lends to a PE that may have a real NIC. Kernels on the CPU are the
/// host's code, which the host's own self-test covers.
inline const hal::GpuCalls& calls_with_self_test() {
  static const hal::GpuCalls table = [] {
    hal::GpuCalls calls = hal::gpu_calls();
#if defined(BELFRY_REAL_GPU)
    calls.run_self_test = run_self_test<>;
#endif
    return calls;
  }();
  return table;
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
