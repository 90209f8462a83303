// rocSHMEM's predefined contexts and teams, which are objects.
//
// A GPU's compiler lets host code and kernels share no variable. So there each name is two objects
// with one value, and each of the compiler's passes sees its own. Device code is not linked across
// translation units, so every unit has its own for kernels.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include <belfry/hal/gpu/kernel_root.hpp>
#include <rocshmem/detail/types.hpp>

// The values mean the same on every PE and on both sides. Only a cast in this form is a static
// initializer to every compiler.
#define BELFRY_ROCSHMEM_DEFAULT_CTX {(void*)2, nullptr}
#define BELFRY_ROCSHMEM_HANDLES(storage)                                     \
  storage rocshmem_ctx_t ROCSHMEM_CTX_DEFAULT = BELFRY_ROCSHMEM_DEFAULT_CTX; \
  storage rocshmem_ctx_t ROCSHMEM_CTX_INVALID = {nullptr, nullptr};          \
  storage rocshmem_team_t ROCSHMEM_TEAM_WORLD = (rocshmem_team_t)1;          \
  storage rocshmem_team_t ROCSHMEM_TEAM_SHARED = (rocshmem_team_t)2;

// NOLINTBEGIN(readability-identifier-naming, google-readability-casting)
namespace rocshmem::detail {

namespace of_host {
BELFRY_ROCSHMEM_HANDLES(inline)
}

#if defined(__HIP__) || defined(BELFRY_NVCC)
namespace of_kernels {
BELFRY_ROCSHMEM_HANDLES([[maybe_unused]] static __device__)
}
#endif

#if defined(BELFRY_AMD_PASS) || defined(BELFRY_NVIDIA_PASS)
namespace of_this_pass = of_kernels;
#else
namespace of_this_pass = of_host;
#endif

constexpr std::uintptr_t default_ctx_word = 2;

inline namespace BELFRY_PLATFORM {

BELFRY_INLINE bool is_default(rocshmem_ctx_t ctx) {
  return reinterpret_cast<std::uintptr_t>(ctx.ctx_opaque) == default_ctx_word;
}

/// The context of a kernel's calls that name none. The checker must not take this read for the
/// program's.
#if !defined(__HIP__) && !defined(BELFRY_NVCC)
__attribute__((no_sanitize("thread")))
#endif
BELFRY_HD inline rocshmem_ctx_t
assigned_default() {
  return {of_this_pass::ROCSHMEM_CTX_DEFAULT.ctx_opaque,
          of_this_pass::ROCSHMEM_CTX_DEFAULT.team_opaque};
}

/// Tells this unit's kernels of a PE that has started, or with null of its end. A context that they
/// have made their default belonged to an earlier PE.
static inline void set_unit_root(const void* root) {
  belfry::hal::set_kernel_root(root);
  if (root == nullptr) return;
  const rocshmem_ctx_t initial = BELFRY_ROCSHMEM_DEFAULT_CTX;
#if defined(__HIP__) || defined(BELFRY_NVCC)
  belfry::hal::gpu_runtime::check(
      hipMemcpyToSymbol(HIP_SYMBOL(of_kernels::ROCSHMEM_CTX_DEFAULT), &initial, sizeof initial),
      "set a device variable");
#else
  if (!is_default(assigned_default())) of_host::ROCSHMEM_CTX_DEFAULT = initial;
#endif
}

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem::detail

namespace rocshmem {
using detail::of_this_pass::ROCSHMEM_CTX_DEFAULT;
using detail::of_this_pass::ROCSHMEM_CTX_INVALID;
using detail::of_this_pass::ROCSHMEM_TEAM_SHARED;
using detail::of_this_pass::ROCSHMEM_TEAM_WORLD;
}  // namespace rocshmem
// NOLINTEND(readability-identifier-naming, google-readability-casting)

#undef BELFRY_ROCSHMEM_DEFAULT_CTX
#undef BELFRY_ROCSHMEM_HANDLES
