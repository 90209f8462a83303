// The lists of types, and what turns a list into a family of calls.
//
// There are some 3,000 names, and a file uses a few. So the body of each depends on a template
// parameter, BelfryApi: until it is called, it is only parsed.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/context.hpp>
#include <belfry/detail/spelling.hpp>
#include <belfry/hal/gpu/short_floats.hpp>
#include <rocshmem/detail/types.hpp>

// Each list calls X(name, type).
#define BELFRY_ROCSHMEM_BITWISE_TYPES(X) \
  X(uint, unsigned int)                  \
  X(ulong, unsigned long)                \
  X(ulonglong, unsigned long long)       \
  X(int32, std::int32_t)                 \
  X(int64, std::int64_t)                 \
  X(uint32, std::uint32_t)               \
  X(uint64, std::uint64_t)

#define BELFRY_ROCSHMEM_STANDARD_TYPES(X) \
  BELFRY_ROCSHMEM_BITWISE_TYPES(X)        \
  X(int, int)                             \
  X(long, long)                           \
  X(longlong, long long)                  \
  X(size, std::size_t)                    \
  X(ptrdiff, std::ptrdiff_t)

#define BELFRY_ROCSHMEM_EXTENDED_TYPES(X) \
  BELFRY_ROCSHMEM_STANDARD_TYPES(X)       \
  X(float, float)                         \
  X(double, double)

#define BELFRY_ROCSHMEM_INTEGER_TYPES(X) \
  BELFRY_ROCSHMEM_STANDARD_TYPES(X)      \
  X(char, char)                          \
  X(schar, signed char)                  \
  X(uchar, unsigned char)                \
  X(short, short)                        \
  X(ushort, unsigned short)              \
  X(int8, std::int8_t)                   \
  X(int16, std::int16_t)                 \
  X(uint8, std::uint8_t)                 \
  X(uint16, std::uint16_t)

#define BELFRY_ROCSHMEM_RMA_TYPES(X) \
  BELFRY_ROCSHMEM_INTEGER_TYPES(X)   \
  X(float, float)                    \
  X(double, double)                  \
  X(half, typename BelfryApi::Half)  \
  X(bfloat16, typename BelfryApi::Bfloat16)

/// Calls X(name_operation, type, belfry::op's name for it) for the reductions of one type.
#define BELFRY_ROCSHMEM_ARITHMETIC(X, N, T) \
  X(N##_sum, T, Sum) X(N##_prod, T, Product) X(N##_min, T, Min) X(N##_max, T, Max)
#define BELFRY_ROCSHMEM_LOGIC(X, N, T) X(N##_and, T, And) X(N##_or, T, Or) X(N##_xor, T, Xor)

#define BELFRY_UNPARENTHESIZE(...) __VA_ARGS__

#define BELFRY_ROCSHMEM_LAZY template <class BelfryApi = detail::Handles>

// A function's type can be deduced from its bare name, as in `auto& put = rocshmem_int_put`, only
// if it is no template. g++ alone makes an exception, so there `&rocshmem_int_put<>` is valid too.
#if defined(__clang__) || defined(BELFRY_NVCC)
#define BELFRY_ROCSHMEM_DECLARE inline
#define BELFRY_ROCSHMEM_DEFINE friend
#else
#define BELFRY_ROCSHMEM_DECLARE template <class = void>
#define BELFRY_ROCSHMEM_DEFINE \
  template <class>             \
  friend
#endif

/// A friend that a class template defines is not instantiated until it is used, though its
/// signature depends on nothing.
#define BELFRY_ROCSHMEM_FUNCTION(Result, name, parameters, ...) \
  BELFRY_ROCSHMEM_DECLARE Result name parameters;               \
  template <class BelfryApi>                                    \
  struct belfry_##name {                                        \
    BELFRY_ROCSHMEM_DEFINE Result name parameters __VA_ARGS__   \
  };                                                            \
  static_assert(sizeof(belfry_##name<detail::Handles>) != 0);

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

  static constexpr std::uintptr_t of_kernels = 1;

  BELFRY_HD static belfry::Context context() { return belfry::detail::default_context(); }
  BELFRY_HD static belfry::Context context(rocshmem_ctx_t ctx) {
    if (ctx.ctx_opaque == ROCSHMEM_CTX_DEFAULT.ctx_opaque) return context();
    const auto bits = reinterpret_cast<std::uintptr_t>(ctx.ctx_opaque);
    const auto* state = reinterpret_cast<const belfry::detail::ContextState*>(bits & ~of_kernels);
    const auto serial = reinterpret_cast<std::uintptr_t>(ctx.team_opaque);
    return (bits & of_kernels) != 0 ? belfry::Context({nullptr, state, serial})
                                    : belfry::Context({state, nullptr, serial});
  }
  BELFRY_HD static rocshmem_ctx_t ctx(belfry::detail::ContextHandle made) {
    const std::uintptr_t bits = made.kernel != nullptr
                                    ? reinterpret_cast<std::uintptr_t>(made.kernel) | of_kernels
                                    : reinterpret_cast<std::uintptr_t>(made.host);
    return {reinterpret_cast<void*>(bits), reinterpret_cast<void*>(made.serial)};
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
