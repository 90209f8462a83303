// rocSHMEM's names for puts, gets and signals.
#pragma once

#include <cstddef>
#include <cstdint>

#include <rocshmem/detail/generate.hpp>

namespace rocshmem {
inline namespace BELFRY_PLATFORM {

#define BELFRY_TRANSFER(name, T, method)                                                      \
  BELFRY_ROCSHMEM_SCOPED_CALL(void, name, (T * dest, const T* source, std::size_t n, int pe), \
                              method(dest, source, n, pe))

#define BELFRY_SIGNALLED(name, T, method)                                                       \
  BELFRY_ROCSHMEM_SCOPED_CALL(                                                                  \
      void, name,                                                                               \
      (T * dest, const T* source, std::size_t n, std::uint64_t* sig_addr, std::uint64_t signal, \
       int sig_op, int pe),                                                                     \
      method(dest, source, n, sig_addr, signal, ::belfry::detail::to_signal_op(sig_op), pe))

#define BELFRY_TRANSFERS(put_name, get_name, T)      \
  BELFRY_TRANSFER(put_name, T, put)                  \
  BELFRY_TRANSFER(put_name##_nbi, T, put_nbi)        \
  BELFRY_TRANSFER(get_name, T, get)                  \
  BELFRY_TRANSFER(get_name##_nbi, T, get_nbi)        \
  BELFRY_SIGNALLED(put_name##_signal, T, put_signal) \
  BELFRY_SIGNALLED(put_name##_signal_nbi, T, put_signal_nbi)

#define BELFRY_TYPED_TRANSFERS(N, T)                                                 \
  BELFRY_TRANSFERS(N##_put, N##_get, T)                                              \
  BELFRY_ROCSHMEM_CALL(void, N##_p, (T * dest, T value, int pe), p(dest, value, pe)) \
  BELFRY_ROCSHMEM_CALL(T, N##_g, (const T* source, int pe), g(source, pe))

BELFRY_TRANSFERS(putmem, getmem, void)
BELFRY_ROCSHMEM_RMA_TYPES(BELFRY_TYPED_TRANSFERS)
BELFRY_ROCSHMEM_SCOPED_CALL(std::uint64_t, signal_fetch, (const std::uint64_t* sig_addr),
                            signal_fetch(sig_addr))
BELFRY_ROCSHMEM_CALL(void, signal_add, (std::uint64_t* sig_addr, std::uint64_t signal, int pe),
                     signal(sig_addr, signal, belfry::SignalOp::add, pe))
BELFRY_ROCSHMEM_CALL(void, signal_set, (std::uint64_t* sig_addr, std::uint64_t signal, int pe),
                     signal(sig_addr, signal, belfry::SignalOp::set, pe))

#undef BELFRY_TRANSFER
#undef BELFRY_SIGNALLED
#undef BELFRY_TRANSFERS
#undef BELFRY_TYPED_TRANSFERS

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
