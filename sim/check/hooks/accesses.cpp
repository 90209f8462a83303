// What code that was compiled with -fsanitize=thread calls. ThreadSanitizer itself is not linked.
#include <malloc.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "sim/check/record/reporter.hpp"

namespace {

using belfry::sim::check::Event;
using belfry::sim::check::Reporter;

void access(const volatile void* address, std::size_t bytes, bool writes, const void* code) {
  if (Reporter* reporter = Reporter::of_program()) reporter->access(address, bytes, writes, code);
}

template <class T>
T load(const volatile T* word, int order, const void* code) {
  Reporter* reporter = Reporter::of_program();
  if (reporter != nullptr) Reporter::before_load();
  const T value = __atomic_load_n(word, __ATOMIC_SEQ_CST);
  if (reporter != nullptr) reporter->load(word, sizeof(T), value, 0, order, code);
  return value;
}

void note_store(const volatile void* word, std::size_t bytes, std::uint64_t value, int flags,
                int order, const void* code) {
  if (Reporter* reporter = Reporter::of_program()) {
    reporter->store(word, bytes, value, static_cast<std::uint8_t>(flags), order, code);
  }
}

void before_store() {
  if (Reporter::of_program() != nullptr) Reporter::before_store();
}

template <class T>
void store(volatile T* word, T value, int order, const void* code) {
  before_store();
  note_store(word, sizeof(T), value, Event::value_known, order, code);
  __atomic_store_n(word, value, __ATOMIC_SEQ_CST);
}

/// One that changes nothing is a load, as in a spin on atomicAdd(flag, 0). Gives the old value.
template <class T>
T modify(volatile T* word, auto order_for, const void* code, auto change) {
  Reporter* reporter = Reporter::of_program();
  if (reporter != nullptr) Reporter::before_load();
  T old = __atomic_load_n(word, __ATOMIC_SEQ_CST);
  for (;;) {
    const T next = static_cast<T>(change(old));
    const int order = order_for(old);
    if (reporter != nullptr)
      reporter->load(word, sizeof(T), old, next != old ? Event::modifies : 0, order, code);
    if (next == old) return old;
    note_store(word, sizeof(T), next, Event::value_known | Event::modifies, order, code);
    if (__atomic_compare_exchange_n(word, &old, next, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
      return old;
  }
}

template <class T>
bool compare_swap(volatile T* word, T* expected, T value, int success, int failure,
                  const void* code) {
  const T wanted = *expected;
  *expected = modify(
      word, [=](T old) { return old == wanted ? success : failure; }, code,
      [=](T old) { return old == wanted ? value : old; });
  return *expected == wanted;
}

}  // namespace

#define CALLER __builtin_return_address(0)

#define PLAIN_HOOKS(prefix, bytes)                                                  \
  void __tsan_##prefix##read##bytes(void* at) { access(at, bytes, false, CALLER); } \
  void __tsan_##prefix##write##bytes(void* at) { access(at, bytes, true, CALLER); }

#define MODIFY_HOOK(bits, name, result)                                                    \
  std::uint##bits##_t __tsan_atomic##bits##_##name(volatile std::uint##bits##_t* word,     \
                                                   std::uint##bits##_t value, int order) { \
    return modify(                                                                         \
        word, [=](auto) { return order; }, CALLER,                                         \
        [=]([[maybe_unused]] auto old) { return result; });                                \
  }

#define WORD_HOOKS(bytes, bits, T)                                                               \
  PLAIN_HOOKS(, bytes)                                                                           \
  PLAIN_HOOKS(unaligned_, bytes)                                                                 \
  PLAIN_HOOKS(unaligned_volatile_, bytes)                                                        \
  void __tsan_volatile_read##bytes(T* at) { load(at, __ATOMIC_RELAXED, CALLER); }                \
  void __tsan_volatile_write##bytes(T* at) {                                                     \
    before_store();                                                                              \
    note_store(at, bytes, 0, 0, __ATOMIC_RELAXED, CALLER);                                       \
  }                                                                                              \
  T __tsan_atomic##bits##_load(const volatile T* word, int order) {                              \
    return load(word, order, CALLER);                                                            \
  }                                                                                              \
  void __tsan_atomic##bits##_store(volatile T* word, T value, int order) {                       \
    store(word, value, order, CALLER);                                                           \
  }                                                                                              \
  MODIFY_HOOK(bits, exchange, value)                                                             \
  MODIFY_HOOK(bits, fetch_add, old + value)                                                      \
  MODIFY_HOOK(bits, fetch_sub, old - value)                                                      \
  MODIFY_HOOK(bits, fetch_and, old& value)                                                       \
  MODIFY_HOOK(bits, fetch_or, old | value)                                                       \
  MODIFY_HOOK(bits, fetch_xor, old ^ value)                                                      \
  MODIFY_HOOK(bits, fetch_nand, ~(old & value))                                                  \
  int __tsan_atomic##bits##_compare_exchange_strong(volatile T* word, T* expected, T value,      \
                                                    int order, int failure) {                    \
    return compare_swap(word, expected, value, order, failure, CALLER);                          \
  }                                                                                              \
  int __tsan_atomic##bits##_compare_exchange_weak(volatile T* word, T* expected, T value,        \
                                                  int order, int failure) {                      \
    return compare_swap(word, expected, value, order, failure, CALLER);                          \
  }                                                                                              \
  T __tsan_atomic##bits##_compare_exchange_val(volatile T* word, T expected, T value, int order, \
                                               int failure) {                                    \
    compare_swap(word, &expected, value, order, failure, CALLER);                                \
    return expected;                                                                             \
  }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

WORD_HOOKS(1, 8, std::uint8_t)
WORD_HOOKS(2, 16, std::uint16_t)
WORD_HOOKS(4, 32, std::uint32_t)
WORD_HOOKS(8, 64, std::uint64_t)
PLAIN_HOOKS(, 16)
PLAIN_HOOKS(unaligned_, 16)
PLAIN_HOOKS(unaligned_volatile_, 16)

// No GPU promises to keep more than 8 bytes whole.
void __tsan_volatile_read16(const std::uint64_t* at) {
  for (const std::uint64_t* half : {at, at + 1}) load(half, __ATOMIC_RELAXED, CALLER);
}
void __tsan_volatile_write16(const std::uint64_t* at) {
  before_store();
  for (const std::uint64_t* half : {at, at + 1})
    note_store(half, sizeof *half, 0, 0, __ATOMIC_RELAXED, CALLER);
}

void __tsan_read_range(void* at, std::size_t bytes) { access(at, bytes, false, CALLER); }
void __tsan_write_range(void* at, std::size_t bytes) { access(at, bytes, true, CALLER); }
void __tsan_vptr_read(void** /*at*/) {}
void __tsan_vptr_update(void** /*at*/, void* /*value*/) {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_atomic_signal_fence(int /*order*/) {}

void __tsan_atomic_thread_fence(int order) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  if (Reporter* reporter = Reporter::of_program()) reporter->fence(order, CALLER);
}

void belfry_checked_scope(int scope) {
  if (Reporter* reporter = Reporter::of_program()) {
    reporter->set_scope(static_cast<belfry::hal::MemoryScope>(scope));
  }
}

// The constructor of each instrumented file calls it.
void __tsan_init() { Reporter::note_instrumented(); }

// Memory that is freed may come back to another thread, with nothing that the checker could see
// to order the two.
void __libc_free(void* memory);
void* __libc_realloc(void* memory, std::size_t bytes);

void free(void* memory) noexcept {
  if (Reporter* reporter = Reporter::of_program(); reporter != nullptr && memory != nullptr) {
    reporter->forget(memory, malloc_usable_size(memory));
  }
  __libc_free(memory);
}

void* realloc(void* memory, std::size_t bytes) noexcept {
  if (Reporter* reporter = Reporter::of_program(); reporter != nullptr && memory != nullptr) {
    reporter->forget(memory, malloc_usable_size(memory));
  }
  return __libc_realloc(memory, bytes);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
