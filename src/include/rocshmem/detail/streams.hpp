// rocSHMEM's names for stream-ordered calls. They all use the kernels' default context.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/stream.hpp>
#include <rocshmem/detail/generate.hpp>

namespace rocshmem {
inline namespace BELFRY_PLATFORM {

#define BELFRY_STREAM_CALL(name, parameters, call)                        \
  BELFRY_ROCSHMEM_FUNCTION(void, rocshmem_##name##_on_stream, parameters, \
                           { belfry::OnStream(BelfryApi::context(), stream).call; })

BELFRY_STREAM_CALL(putmem,
                   (void* dest, const void* source, std::size_t n, int pe, hipStream_t stream),
                   put(dest, source, n, pe))
BELFRY_STREAM_CALL(getmem,
                   (void* dest, const void* source, std::size_t n, int pe, hipStream_t stream),
                   get(dest, source, n, pe))
BELFRY_STREAM_CALL(putmem_signal,
                   (void* dest, const void* source, std::size_t n, std::uint64_t* sig_addr,
                    std::uint64_t signal, int sig_op, int pe, hipStream_t stream),
                   put_signal(dest, source, n, sig_addr, signal,
                              belfry::detail::to_signal_op(sig_op), pe))
BELFRY_STREAM_CALL(signal_add,
                   (std::uint64_t* sig_addr, std::uint64_t signal, int pe, hipStream_t stream),
                   signal(sig_addr, signal, belfry::SignalOp::add, pe))
BELFRY_STREAM_CALL(signal_set,
                   (std::uint64_t* sig_addr, std::uint64_t signal, int pe, hipStream_t stream),
                   signal(sig_addr, signal, belfry::SignalOp::set, pe))
BELFRY_STREAM_CALL(signal_wait_until,
                   (std::uint64_t* sig_addr, int cmp, std::uint64_t value, hipStream_t stream),
                   wait_until(sig_addr, belfry::detail::to_cmp(cmp), value))

BELFRY_STREAM_CALL(quiet, (hipStream_t stream), quiet())
BELFRY_STREAM_CALL(barrier_all, (hipStream_t stream), barrier())
BELFRY_STREAM_CALL(sync_all, (hipStream_t stream), sync())
BELFRY_STREAM_CALL(barrier, (rocshmem_team_t team, hipStream_t stream),
                   barrier(BelfryApi::team(team)))
BELFRY_STREAM_CALL(team_sync, (rocshmem_team_t team, hipStream_t stream),
                   sync(BelfryApi::team(team)))
BELFRY_STREAM_CALL(alltoallmem,
                   (rocshmem_team_t team, void* dest, const void* source, std::size_t n,
                    hipStream_t stream),
                   alltoall(BelfryApi::team(team), dest, source, n))
BELFRY_STREAM_CALL(broadcastmem,
                   (rocshmem_team_t team, void* dest, const void* source, std::size_t n, int root,
                    hipStream_t stream),
                   broadcast(BelfryApi::team(team), dest, source, n, root))

// A kernel cannot use a context that the host made, which is the only other kind a caller has.
#define BELFRY_STREAM_REDUCTION(name, T, Op)                                                  \
  BELFRY_ROCSHMEM_FUNCTION(int, rocshmem_ctx_##name##_reduce_on_stream,                       \
                           (rocshmem_ctx_t /*ctx*/, rocshmem_team_t team, T * dest,           \
                            const T* source, int nelems, hipStream_t stream),                 \
                           {                                                                  \
                             belfry::OnStream(BelfryApi::context(), stream)                   \
                                 .reduce(BelfryApi::team(team), dest, source,                 \
                                         static_cast<std::size_t>(nelems), belfry::op::Op{}); \
                             return ROCSHMEM_SUCCESS;                                         \
                           })
#define BELFRY_ARITHMETIC(N, T) BELFRY_ROCSHMEM_ARITHMETIC(BELFRY_STREAM_REDUCTION, N, T)
#define BELFRY_LOGIC(N, T) BELFRY_ROCSHMEM_LOGIC(BELFRY_STREAM_REDUCTION, N, T)

BELFRY_ROCSHMEM_RMA_TYPES(BELFRY_ARITHMETIC)
BELFRY_ROCSHMEM_INTEGER_TYPES(BELFRY_LOGIC)

#undef BELFRY_STREAM_CALL
#undef BELFRY_STREAM_REDUCTION
#undef BELFRY_ARITHMETIC
#undef BELFRY_LOGIC

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
