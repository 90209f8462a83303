// The only file that redefines functions of the C library. It is no part of libbelfry, so programs
// for real GPUs do not get it. Executables for the CPU executor link it, and `belfry run --seed`
// preloads it for programs such as Python that load Belfry later. So it uses no other library.
#include <dlfcn.h>

#include <cstdarg>
#include <cstring>

#include "sim/seeded/libc_calls.hpp"

namespace {

using belfry::sim::LibcCalls;

constinit LibcCalls hidden{};
constinit const LibcCalls* diverted = nullptr;

/// The next definition of `name`. A sanitizer that is linked statically has one of its own, which
/// must not be skipped.
void* look_up(const char* name, void (*sanitizers)()) {
  if (sanitizers != nullptr) return reinterpret_cast<void*>(sanitizers);
#if defined(__x86_64__)
  // These have a second version, for the condition variables of 2002. Before glibc 2.36 that is the
  // one which dlsym() gives.
  if (std::strstr(name, "_cond_") != nullptr && std::strstr(name, "clock") == nullptr) {
    return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
  }
#endif
  return dlsym(RTLD_NEXT, name);
}

template <class Function>
Function remembered(Function& place, const char* name, void (*sanitizers)()) {
  Function function = __atomic_load_n(&place, __ATOMIC_RELAXED);
  if (function == nullptr) {
    function = reinterpret_cast<Function>(look_up(name, sanitizers));
    __atomic_store_n(&place, function, __ATOMIC_RELAXED);
  }
  return function;
}

/// Pairs with the release in belfry_divert_libc(), after which the seeded calls use `real`.
const LibcCalls* diversion() { return __atomic_load_n(&diverted, __ATOMIC_ACQUIRE); }

}  // namespace

#define BELFRY_HIDDEN(name) remembered(hidden.name, #name, &__interceptor_##name)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

// They are weak, since a program may have a `sleep` of its own, or a variable called `time`.
#define BELFRY_FORWARD(Result, name, parameters, arguments)                    \
  [[gnu::weak]] void __interceptor_##name();                                   \
  [[gnu::weak]] Result name parameters {                                       \
    const LibcCalls* seeded = diversion();                                     \
    return (seeded != nullptr ? seeded->name : BELFRY_HIDDEN(name)) arguments; \
  }
BELFRY_LIBC_CALLS(BELFRY_FORWARD)

[[gnu::weak]] void __interceptor_syscall();

// Like the C library's, it reads six arguments however many there are.
[[gnu::weak]] long syscall(long number, ...) noexcept {
  long words[6];
  std::va_list list;
  va_start(list, number);
  for (long& word : words) word = va_arg(list, long);
  va_end(list);
  const LibcCalls* seeded = diversion();
  return (seeded != nullptr ? seeded->syscall : BELFRY_HIDDEN(syscall))(
      number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/// It runs as the program loads. Later, dlsym() would discard the program's dlerror(), and the
/// caller could be a signal handler, or the checker's free() inside another dlsym().
[[gnu::constructor(101)]] static void look_up_all() {
#define BELFRY_LOOK_UP(Result, name, parameters, arguments) BELFRY_HIDDEN(name);
  BELFRY_LIBC_CALLS(BELFRY_LOOK_UP)
  BELFRY_HIDDEN(syscall);
}

void belfry_divert_libc(const LibcCalls* seeded, LibcCalls* real) noexcept {
  look_up_all();
  *real = hidden;
  __atomic_store_n(&diverted, seeded, __ATOMIC_RELEASE);
}
