// Puts, gets and signals.
#include <belfry/strided.hpp>

#include "src/api/shmem/define.hpp"

namespace belfry::shmem {
namespace {

template <std::size_t Bytes>
struct Transfers {
  using T = Element<Bytes>;

  static T* to(void* dest) { return static_cast<T*>(dest); }
  static const T* from(const void* source) { return static_cast<const T*>(source); }

#define BELFRY_WORKERS(put, get, put_signal)                                                \
  [[gnu::noinline]] static void put(shmem_ctx_t ctx, void* dest, const void* source,        \
                                    std::size_t count, int pe) {                            \
    BELFRY_GUARDED(context_of(ctx).put(to(dest), from(source), count, pe));                 \
  }                                                                                         \
  [[gnu::noinline]] static void get(shmem_ctx_t ctx, void* dest, const void* source,        \
                                    std::size_t count, int pe) {                            \
    BELFRY_GUARDED(context_of(ctx).get(to(dest), from(source), count, pe));                 \
  }                                                                                         \
  [[gnu::noinline]] static void put_signal(shmem_ctx_t ctx, void* dest, const void* source, \
                                           std::size_t count, std::uint64_t* word,          \
                                           std::uint64_t value, int op, int pe) {           \
    BELFRY_GUARDED(context_of(ctx).put_signal(to(dest), from(source), count, word, value,   \
                                              detail::to_signal_op(op), pe));               \
  }
  BELFRY_WORKERS(put, get, put_signal)
  BELFRY_WORKERS(put_nbi, get_nbi, put_signal_nbi)

  [[gnu::noinline]] static void iput(shmem_ctx_t ctx, void* dest, const void* source,
                                     std::ptrdiff_t dst, std::ptrdiff_t sst, std::size_t count,
                                     int pe) {
    BELFRY_GUARDED(belfry::iput(context_of(ctx), to(dest), from(source), dst, sst, count, pe));
  }
  [[gnu::noinline]] static void iget(shmem_ctx_t ctx, void* dest, const void* source,
                                     std::ptrdiff_t dst, std::ptrdiff_t sst, std::size_t count,
                                     int pe) {
    BELFRY_GUARDED(belfry::iget(context_of(ctx), to(dest), from(source), dst, sst, count, pe));
  }

#define BELFRY_BLOCK_WORKER(name)                                                               \
  [[gnu::noinline]] static void name(shmem_ctx_t ctx, void* dest, const void* source,           \
                                     std::ptrdiff_t dst, std::ptrdiff_t sst, std::size_t block, \
                                     std::size_t blocks, int pe) {                              \
    BELFRY_GUARDED(                                                                             \
        belfry::name(context_of(ctx), to(dest), from(source), dst, sst, block, blocks, pe));    \
  }
  BELFRY_BLOCK_WORKER(ibput)
  BELFRY_BLOCK_WORKER(ibget)
};

[[gnu::noinline]] void update_signal(shmem_ctx_t ctx, std::uint64_t* word, std::uint64_t value,
                                     SignalOp op, int pe) {
  BELFRY_GUARDED(context_of(ctx).signal(word, value, op, pe));
}

template <class Word>
[[gnu::noinline]] void put_word(shmem_ctx_t ctx, void* dest, Word value, int pe) {
  BELFRY_GUARDED(context_of(ctx).p(static_cast<Word*>(dest), value, pe));
}

template <class T>
void put_value(shmem_ctx_t ctx, T* dest, T value, int pe) {
  if constexpr (sizeof(T) > sizeof(std::uint64_t)) {
    Transfers<sizeof(T)>::put(ctx, dest, &value, 1, pe);
  } else {
    put_word(ctx, dest, hal::bit_cast<hal::Unsigned<sizeof(T)>>(value), pe);
  }
}

template <class T>
T get_value(shmem_ctx_t ctx, const T* source, int pe) {
  T value{};
  Transfers<sizeof(T)>::get(ctx, &value, source, 1, pe);
  return value;
}

}  // namespace

#define BELFRY_BLOCK(name, T, worker)                                                              \
  BELFRY_DEFINE_PAIR(void, name, (T * dest, const T* source, size_t nelems, int pe), worker, dest, \
                     source, nelems, pe)
#define BELFRY_SIGNALLED(name, T, worker)                                           \
  BELFRY_DEFINE_PAIR(void, name,                                                    \
                     (T * dest, const T* source, size_t nelems, uint64_t* sig_addr, \
                      uint64_t signal, int sig_op, int pe),                         \
                     worker, dest, source, nelems, sig_addr, signal, sig_op, pe)
#define BELFRY_STRIDED(name, T, worker)                                                         \
  BELFRY_DEFINE_PAIR(                                                                           \
      void, name,                                                                               \
      (T * dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), worker, \
      dest, source, dst, sst, nelems, pe)
#define BELFRY_BLOCK_STRIDED(name, T, worker)                                                \
  BELFRY_DEFINE_PAIR(void, name,                                                             \
                     (T * dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, \
                      size_t nblocks, int pe),                                               \
                     worker, dest, source, dst, sst, bsize, nblocks, pe)

#define BELFRY_BLOCKS(put_name, get_name, T, bytes)                    \
  BELFRY_BLOCK(put_name, T, Transfers<bytes>::put)                     \
  BELFRY_BLOCK(put_name##_nbi, T, Transfers<bytes>::put_nbi)           \
  BELFRY_BLOCK(get_name, T, Transfers<bytes>::get)                     \
  BELFRY_BLOCK(get_name##_nbi, T, Transfers<bytes>::get_nbi)           \
  BELFRY_SIGNALLED(put_name##_signal, T, Transfers<bytes>::put_signal) \
  BELFRY_SIGNALLED(put_name##_signal_nbi, T, Transfers<bytes>::put_signal_nbi)

#define BELFRY_TYPED(unused, N, T)                                                         \
  BELFRY_BLOCKS(N##_put, N##_get, T, sizeof(T))                                            \
  BELFRY_STRIDED(N##_iput, T, Transfers<sizeof(T)>::iput)                                  \
  BELFRY_STRIDED(N##_iget, T, Transfers<sizeof(T)>::iget)                                  \
  BELFRY_BLOCK_STRIDED(N##_ibput, T, Transfers<sizeof(T)>::ibput)                          \
  BELFRY_BLOCK_STRIDED(N##_ibget, T, Transfers<sizeof(T)>::ibget)                          \
  BELFRY_DEFINE_PAIR(void, N##_p, (T * dest, T value, int pe), put_value, dest, value, pe) \
  BELFRY_DEFINE_PAIR(T, N##_g, (const T* source, int pe), get_value, source, pe)

#define BELFRY_SIZED(unused, bits)                                     \
  BELFRY_BLOCKS(_put##bits, _get##bits, void, bits / 8)                \
  BELFRY_STRIDED(_iput##bits, void, Transfers<bits / 8>::iput)         \
  BELFRY_STRIDED(_iget##bits, void, Transfers<bits / 8>::iget)         \
  BELFRY_BLOCK_STRIDED(_ibput##bits, void, Transfers<bits / 8>::ibput) \
  BELFRY_BLOCK_STRIDED(_ibget##bits, void, Transfers<bits / 8>::ibget)

extern "C" {
BELFRY_SHMEM_RMA_TYPES(BELFRY_TYPED, )
BELFRY_SHMEM_RMA_SIZES(BELFRY_SIZED, )
BELFRY_BLOCKS(_putmem, _getmem, void, 1)
BELFRY_DEFINE_PAIR(void, _signal_add, (uint64_t* sig_addr, uint64_t signal, int pe), update_signal,
                   sig_addr, signal, SignalOp::add, pe)
BELFRY_DEFINE_PAIR(void, _signal_set, (uint64_t* sig_addr, uint64_t signal, int pe), update_signal,
                   sig_addr, signal, SignalOp::set, pe)
}

}  // namespace belfry::shmem
