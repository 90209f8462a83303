// What turns a list of types into a family of calls, and NVSHMEM's arguments into Belfry's.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/api_lists.hpp>
#include <belfry/detail/own_memory.hpp>
#include <belfry/detail/spelling.hpp>
#include <belfry/hal/gpu/short_floats.hpp>
#include <belfry/stream.hpp>
#include <nvshmem/detail/types.hpp>

#define BELFRY_NVSHMEM_WAIT_TYPES(X) \
  BELFRY_API_STANDARD_TYPES(X)       \
  X(short, short)                    \
  X(ushort, unsigned short)

/// Calls X(bits).
#define BELFRY_NVSHMEM_SIZES(X) X(8) X(16) X(32) X(64) X(128)

/// Defines a function that makes CALL on the default context, from the host or a kernel.
#define BELFRY_NVSHMEM_CALL(Result, name, parameters, call) \
  BELFRY_API_FUNCTION(BELFRY_HD Result, name, parameters,   \
                      { return static_cast<Result>(BelfryApi::context().call); })

// The two ways to make a call on a context.
#define BELFRY_NVSHMEM_METHOD(context, method, ...) context.method(__VA_ARGS__)
#define BELFRY_NVSHMEM_FREE(context, function, ...) function(context, __VA_ARGS__)

/// Defines a function whose callers are GROUP, and which makes its call in one of those ways. An
/// `int` result is success. Under nvcc, g++ would reject a local variable for the context.
#define BELFRY_NVSHMEM_IN_SCOPE(Result, name, group, parameters, WAY, ...) \
  BELFRY_API_FUNCTION(BELFRY_HD Result, name, parameters, {                \
    WAY(BelfryApi::context().group(), __VA_ARGS__);                        \
    return static_cast<Result>(NVSHMEMX_SUCCESS);                          \
  })
/// Defines nvshmem_NAME, nvshmemx_NAME_warp and nvshmemx_NAME_block.
#define BELFRY_NVSHMEM_SCOPED(Result, name, parameters, ...)                             \
  BELFRY_NVSHMEM_IN_SCOPE(Result, nvshmem_##name, thread, parameters, __VA_ARGS__)       \
  BELFRY_NVSHMEM_IN_SCOPE(Result, nvshmemx_##name##_warp, wave, parameters, __VA_ARGS__) \
  BELFRY_NVSHMEM_IN_SCOPE(Result, nvshmemx_##name##_block, work_group, parameters, __VA_ARGS__)

/// Defines nvshmemx_NAME_on_stream, which makes CALL of OnStream. An `int` result is success.
#define BELFRY_NVSHMEM_ON_STREAM(Result, name, parameters, call)                \
  BELFRY_API_FUNCTION(Result, nvshmemx_##name##_on_stream,                      \
                      (BELFRY_UNPARENTHESIZE parameters, hipStream_t stream), { \
                        BelfryApi::on(stream).call;                             \
                        return static_cast<Result>(NVSHMEMX_SUCCESS);           \
                      })

namespace belfry::detail {

static_assert(handle_of(Team::invalid()) == NVSHMEM_TEAM_INVALID &&
              handle_of(Team::world()) == NVSHMEM_TEAM_WORLD &&
              handle_of(Team::shared()) == NVSHMEM_TEAM_SHARED &&
              handle_of(Team::machine()) == NVSHMEMX_TEAM_NODE &&
              handle_of(Team::rail()) == NVSHMEMX_TEAM_SAME_MYPE_NODE);

/// An element of the calls that are named for a number of bits.
template <int Count>
struct BitsOf {
  std::byte bytes[Count / 8];
};

/// Laid out as a double2, which HIP does not make trivially copyable.
struct LocatedValue {
  double x;
  double y;
};

inline namespace BELFRY_PLATFORM {

struct NvshmemHandles {
  using Half = hal::Half;
  using Bfloat16 = hal::Bfloat16;

  BELFRY_HD static OwnMemoryContext<Thread> context() {
    return OwnMemoryContext<Thread>(default_context().handle());
  }
  static OnStream<OwnMemoryContext<Thread>> on(hipStream_t stream) { return {context(), stream}; }
  BELFRY_HD static Team team(nvshmem_team_t handle) { return team_with_handle(handle); }

  /// Numbered as Cmp is, where GE and LE have each other's places.
  BELFRY_HD static int comparison(int cmp) {
    static_assert(NVSHMEM_CMP_LE == static_cast<int>(Cmp::ge) &&
                  NVSHMEM_CMP_GE == static_cast<int>(Cmp::le));
    if (cmp == NVSHMEM_CMP_GE) return static_cast<int>(Cmp::ge);
    return cmp == NVSHMEM_CMP_LE ? static_cast<int>(Cmp::le) : cmp;
  }
  BELFRY_HD static Cmp cmp(int given) { return to_cmp(comparison(given)); }
  BELFRY_HD static SignalOp signal_op(int op) {
    if (op != NVSHMEM_SIGNAL_SET && op != NVSHMEM_SIGNAL_ADD) {
      fail(context().state().side->errors, ErrorCode::bad_signal_op,
           static_cast<std::uint64_t>(op));
    }
    return op == NVSHMEM_SIGNAL_ADD ? SignalOp::add : SignalOp::set;
  }
  /// The length of `count` elements like those of `array`.
  template <class T>
  static std::size_t bytes(const T* /*array*/, std::size_t count) {
    return bytes_of<T>(*context().state().side, count);
  }
};

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail

namespace belfry::nvshmem {
inline namespace BELFRY_PLATFORM {
/// What the name means outside a template.
using BelfryApi = detail::NvshmemHandles;
}  // namespace BELFRY_PLATFORM
}  // namespace belfry::nvshmem
