// NVSHMEM's names for puts, gets and signals.
#pragma once

#include <cstddef>
#include <cstdint>

#include <nvshmem/detail/generate.hpp>

namespace belfry::nvshmem {
inline namespace BELFRY_PLATFORM {

// In these, the parameters point to T and the elements are of type E.
#define BELFRY_TRANSFER(name, T, E, method)                                                  \
  BELFRY_NVSHMEM_SCOPED(void, name, (T * dest, const T* source, std::size_t nelems, int pe), \
                        BELFRY_NVSHMEM_METHOD, method, static_cast<E*>(dest),                \
                        static_cast<const E*>(source), nelems, pe)                           \
  BELFRY_NVSHMEM_ON_STREAM(                                                                  \
      void, name, (T * dest, const T* source, std::size_t nelems, int pe),                   \
      method(dest, source, BelfryApi::bytes(static_cast<E*>(dest), nelems), pe))

#define BELFRY_SIGNALLED_PARAMETERS(T)                                                           \
  (T * dest, const T* source, std::size_t nelems, std::uint64_t* sig_addr, std::uint64_t signal, \
   int sig_op, int pe)
#define BELFRY_SIGNALLED(name, T, E, method)                                                       \
  BELFRY_NVSHMEM_SCOPED(void, name, BELFRY_SIGNALLED_PARAMETERS(T), BELFRY_NVSHMEM_METHOD, method, \
                        static_cast<E*>(dest), static_cast<const E*>(source), nelems, sig_addr,    \
                        signal, BelfryApi::signal_op(sig_op), pe)                                  \
  BELFRY_NVSHMEM_ON_STREAM(void, name, BELFRY_SIGNALLED_PARAMETERS(T),                             \
                           method(dest, source, BelfryApi::bytes(static_cast<E*>(dest), nelems),   \
                                  sig_addr, signal, BelfryApi::signal_op(sig_op), pe))

#define BELFRY_STRIDED_PARAMETERS(T) \
  (T * dest, const T* source, std::ptrdiff_t dst, std::ptrdiff_t sst, std::size_t nelems, int pe)
#define BELFRY_STRIDED(name, T, E, function)                                                     \
  BELFRY_NVSHMEM_SCOPED(void, name, BELFRY_STRIDED_PARAMETERS(T), BELFRY_NVSHMEM_FREE, function, \
                        static_cast<E*>(dest), static_cast<const E*>(source), dst, sst, nelems,  \
                        pe)                                                                      \
  BELFRY_NVSHMEM_ON_STREAM(                                                                      \
      void, name, BELFRY_STRIDED_PARAMETERS(T),                                                  \
      function(static_cast<E*>(dest), static_cast<const E*>(source), dst, sst, nelems, pe))

#define BELFRY_TRANSFERS(put_name, get_name, T, E)      \
  BELFRY_TRANSFER(put_name, T, E, put)                  \
  BELFRY_TRANSFER(put_name##_nbi, T, E, put_nbi)        \
  BELFRY_TRANSFER(get_name, T, E, get)                  \
  BELFRY_TRANSFER(get_name##_nbi, T, E, get_nbi)        \
  BELFRY_SIGNALLED(put_name##_signal, T, E, put_signal) \
  BELFRY_SIGNALLED(put_name##_signal_nbi, T, E, put_signal_nbi)

#define BELFRY_TYPED_TRANSFERS(N, T)                                                          \
  BELFRY_TRANSFERS(N##_put, N##_get, T, T)                                                    \
  BELFRY_STRIDED(N##_iput, T, T, iput)                                                        \
  BELFRY_STRIDED(N##_iget, T, T, iget)                                                        \
  BELFRY_NVSHMEM_CALL(void, nvshmem_##N##_p, (T * dest, T value, int pe), p(dest, value, pe)) \
  BELFRY_NVSHMEM_ON_STREAM(void, N##_p, (T * dest, T value, int pe), p(dest, value, pe))      \
  BELFRY_NVSHMEM_CALL(T, nvshmem_##N##_g, (const T* source, int pe), g(source, pe))           \
  BELFRY_API_FUNCTION(T, nvshmemx_##N##_g_on_stream,                                          \
                      (const T* source, int pe, hipStream_t stream),                          \
                      { return BelfryApi::on(stream).g(source, pe); })

#define BELFRY_SIZED_TRANSFERS(bits)                                 \
  BELFRY_TRANSFERS(put##bits, get##bits, void, detail::BitsOf<bits>) \
  BELFRY_STRIDED(iput##bits, void, detail::BitsOf<bits>, iput)       \
  BELFRY_STRIDED(iget##bits, void, detail::BitsOf<bits>, iget)

BELFRY_TRANSFERS(putmem, getmem, void, void)
BELFRY_NVSHMEM_CALL(void, nvshmemx_signal_op,
                    (std::uint64_t* sig_addr, std::uint64_t signal, int sig_op, int pe),
                    signal(sig_addr, signal, BelfryApi::signal_op(sig_op), pe))
BELFRY_NVSHMEM_ON_STREAM(void, signal_op,
                         (std::uint64_t* sig_addr, std::uint64_t signal, int sig_op, int pe),
                         signal(sig_addr, signal, BelfryApi::signal_op(sig_op), pe))
BELFRY_NVSHMEM_CALL(std::uint64_t, nvshmem_signal_fetch, (std::uint64_t* sig_addr),
                    signal_fetch(sig_addr))
BELFRY_API_RMA_TYPES(BELFRY_TYPED_TRANSFERS)
BELFRY_NVSHMEM_SIZES(BELFRY_SIZED_TRANSFERS)

#undef BELFRY_TRANSFER
#undef BELFRY_SIGNALLED_PARAMETERS
#undef BELFRY_SIGNALLED
#undef BELFRY_STRIDED_PARAMETERS
#undef BELFRY_STRIDED
#undef BELFRY_TRANSFERS
#undef BELFRY_TYPED_TRANSFERS
#undef BELFRY_SIZED_TRANSFERS

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::nvshmem
