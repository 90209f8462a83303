// What turns a list of types into a family of calls.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/context.hpp>
#include <belfry/detail/api_lists.hpp>
#include <belfry/detail/spelling.hpp>
#include <belfry/hal/gpu/short_floats.hpp>
#include <rocshmem/detail/handles.hpp>
#include <rocshmem/detail/types.hpp>

#define BELFRY_ROCSHMEM_BITWISE_TYPES(X) BELFRY_API_BITWISE_TYPES(X)
#define BELFRY_ROCSHMEM_STANDARD_TYPES(X) BELFRY_API_STANDARD_TYPES(X)
#define BELFRY_ROCSHMEM_EXTENDED_TYPES(X) BELFRY_API_EXTENDED_TYPES(X)
#define BELFRY_ROCSHMEM_INTEGER_TYPES(X) BELFRY_API_INTEGER_TYPES(X)
#define BELFRY_ROCSHMEM_RMA_TYPES(X) BELFRY_API_RMA_TYPES(X)
#define BELFRY_ROCSHMEM_ARITHMETIC BELFRY_API_ARITHMETIC
#define BELFRY_ROCSHMEM_LOGIC BELFRY_API_LOGIC
#define BELFRY_ROCSHMEM_FUNCTION BELFRY_API_FUNCTION

#define BELFRY_ROCSHMEM_LAZY template <class BelfryApi = detail::Handles>

// For a constant object that both sides use. nvcc lets a kernel use only those that are marked for
// it.
#ifdef BELFRY_NVIDIA_PASS
#define BELFRY_ROCSHMEM_OBJECT __device__ constexpr
#else
#define BELFRY_ROCSHMEM_OBJECT inline constexpr
#endif

/// Defines rocshmem_NAME, which makes CALL on the default context.
#define BELFRY_ROCSHMEM_PLAIN_CALL(Result, name, parameters, call)        \
  BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD Result, rocshmem_##name, parameters, \
                           { return static_cast<Result>(BelfryApi::context().call); })

/// Also defines rocshmem_ctx_NAME, which is given the context.
#define BELFRY_ROCSHMEM_CALL(Result, name, parameters, call)                       \
  BELFRY_ROCSHMEM_PLAIN_CALL(Result, name, parameters, call)                       \
  BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD Result, rocshmem_ctx_##name,                  \
                           (rocshmem_ctx_t ctx, BELFRY_UNPARENTHESIZE parameters), \
                           { return BelfryApi::context(ctx).call; })

/// The same for a thread, a wave and a work-group.
#define BELFRY_ROCSHMEM_SCOPED_CALL(Result, name, parameters, call)  \
  BELFRY_ROCSHMEM_CALL(Result, name, parameters, call)               \
  BELFRY_ROCSHMEM_CALL(Result, name##_wave, parameters, wave().call) \
  BELFRY_ROCSHMEM_CALL(Result, name##_wg, parameters, work_group().call)

namespace rocshmem::detail {

static_assert(ROCSHMEM_SIGNAL_ADD == static_cast<int>(belfry::SignalOp::add));
static_assert(ROCSHMEM_CMP_GT == static_cast<int>(belfry::Cmp::gt) &&
              ROCSHMEM_CMP_LE == static_cast<int>(belfry::Cmp::le));
static_assert(belfry::Team::world().index() == 0 && belfry::Team::shared().index() == 1 &&
              belfry::Team::invalid().index() == -1);

inline namespace BELFRY_PLATFORM {

/// Converts between rocSHMEM's handles and Belfry's.
struct Handles {
  using Ctx = rocshmem_ctx_t;
  using Half = belfry::hal::Half;
  using Bfloat16 = belfry::hal::Bfloat16;

  static constexpr std::uintptr_t for_kernels = 1;

  BELFRY_HD static belfry::Context context() {
    return belfry::hal::in_kernel() ? context(assigned_default())
                                    : belfry::detail::default_context();
  }
  BELFRY_HD static belfry::Context context(rocshmem_ctx_t ctx) {
    if (is_default(ctx)) return belfry::detail::default_context();
    const auto bits = reinterpret_cast<std::uintptr_t>(ctx.ctx_opaque);
    const auto* state = reinterpret_cast<const belfry::detail::ContextState*>(bits & ~for_kernels);
    const auto serial = reinterpret_cast<std::uintptr_t>(ctx.team_opaque);
    return (bits & for_kernels) != 0 ? belfry::Context({nullptr, state, serial})
                                     : belfry::Context({state, nullptr, serial});
  }
  BELFRY_HD static rocshmem_ctx_t ctx(belfry::detail::ContextHandle made) {
    const std::uintptr_t bits = made.kernel != nullptr
                                    ? reinterpret_cast<std::uintptr_t>(made.kernel) | for_kernels
                                    : reinterpret_cast<std::uintptr_t>(made.host);
    return {reinterpret_cast<void*>(bits), reinterpret_cast<void*>(made.serial)};
  }
  /// On the CPU the PEs of a Cluster share ROCSHMEM_CTX_DEFAULT, so it must not name one of them.
  static void* device_default() {
#if defined(__HIP__) || defined(BELFRY_NVCC)
    return ctx({nullptr, belfry::detail::current_default_context().kernel, 0}).ctx_opaque;
#else
    return reinterpret_cast<void*>(default_ctx_word);
#endif
  }
  BELFRY_HD static belfry::Team team(const std::uint64_t* handle) {
    return belfry::detail::team_in(reinterpret_cast<std::uintptr_t>(handle));
  }
};

}  // namespace BELFRY_PLATFORM

BELFRY_INLINE int status_of(bool succeeded) {
  return succeeded ? ROCSHMEM_SUCCESS : ROCSHMEM_ERROR;
}

}  // namespace rocshmem::detail

namespace rocshmem {
inline namespace BELFRY_PLATFORM {
/// What the name means outside a template.
using BelfryApi = detail::Handles;
}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
