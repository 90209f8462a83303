// rocSHMEM's handles, constants and lists of types.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/context.hpp>
#include <belfry/detail/spelling.hpp>

// Each list calls X(name, type).
#define BELFRY_ROCSHMEM_RMA_TYPES(X) \
  X(float, float)                    \
  X(double, double)                  \
  X(char, char)                      \
  X(schar, signed char)              \
  X(short, short)                    \
  X(int, int)                        \
  X(long, long)                      \
  X(longlong, long long)             \
  X(uchar, unsigned char)            \
  X(ushort, unsigned short)          \
  X(uint, unsigned int)              \
  X(ulong, unsigned long)            \
  X(ulonglong, unsigned long long)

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

#define BELFRY_UNPARENTHESIZE(...) __VA_ARGS__

/// Defines rocshmem_NAME and rocshmem_ctx_NAME, which make CALL on their context.
#define BELFRY_ROCSHMEM_CALL(Result, name, parameters, call)                      \
  BELFRY_HD inline Result rocshmem_##name parameters {                            \
    return ::belfry::detail::default_context().call;                              \
  }                                                                               \
  BELFRY_HD inline Result rocshmem_ctx_##name(rocshmem_ctx_t ctx,                 \
                                              BELFRY_UNPARENTHESIZE parameters) { \
    return detail::context_of(ctx).call;                                          \
  }

/// The same for a thread, a wave and a work-group.
#define BELFRY_ROCSHMEM_SCOPED_CALL(Result, name, parameters, call)  \
  BELFRY_ROCSHMEM_CALL(Result, name, parameters, call)               \
  BELFRY_ROCSHMEM_CALL(Result, name##_wave, parameters, wave().call) \
  BELFRY_ROCSHMEM_CALL(Result, name##_wg, parameters, work_group().call)

namespace rocshmem {

enum ROCSHMEM_STATUS { ROCSHMEM_SUCCESS, ROCSHMEM_ERROR };
enum ROCSHMEM_SIGNAL_OPS { ROCSHMEM_SIGNAL_SET, ROCSHMEM_SIGNAL_ADD };
enum rocshmem_cmps {
  ROCSHMEM_CMP_EQ,
  ROCSHMEM_CMP_NE,
  ROCSHMEM_CMP_GT,
  ROCSHMEM_CMP_GE,
  ROCSHMEM_CMP_LT,
  ROCSHMEM_CMP_LE,
};

static_assert(ROCSHMEM_SIGNAL_ADD == static_cast<int>(belfry::SignalOp::add));
static_assert(ROCSHMEM_CMP_GT == static_cast<int>(belfry::Cmp::gt) &&
              ROCSHMEM_CMP_LE == static_cast<int>(belfry::Cmp::le));

/// A belfry::Context's two pointers. Two nulls stand for the default context.
struct rocshmem_ctx_t {
  void* ctx_opaque;
  void* team_opaque;
};

#define ROCSHMEM_CTX_DEFAULT (::rocshmem::rocshmem_ctx_t{nullptr, nullptr})

namespace detail {
inline namespace BELFRY_PLATFORM {

BELFRY_INLINE belfry::Context context_of(rocshmem_ctx_t ctx) {
  using belfry::detail::ContextState;
  if (ctx.ctx_opaque == nullptr && ctx.team_opaque == nullptr) {
    return belfry::detail::default_context();
  }
  return belfry::Context({static_cast<const ContextState*>(ctx.ctx_opaque),
                          static_cast<const ContextState*>(ctx.team_opaque)});
}

}  // namespace BELFRY_PLATFORM
}  // namespace detail
}  // namespace rocshmem
