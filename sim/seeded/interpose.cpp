#include "sim/seeded/interpose.hpp"

#include <belfry/hal/base/error.hpp>

#pragma weak belfry_divert_libc

namespace belfry::sim {

constinit LibcCalls real_libc{};
constinit thread_local bool yield_was_diverted = false;

void divert_libc() {
#define BELFRY_ENTRY(Result, name, parameters, arguments) seeded_libc::name,
  static constexpr LibcCalls seeded{BELFRY_LIBC_CALLS(BELFRY_ENTRY) seeded_libc::syscall};
#undef BELFRY_ENTRY
  static const bool in_force = [] {
    if (&belfry_divert_libc == nullptr) return false;
    belfry_divert_libc(&seeded, &real_libc);
    // A shim in a library that dlopen() loaded comes after the C library, and gets no calls.
    const hal::OwnCalls own;
    // The C library declares it as a function that never calls back, so the compiler must not see
    // it.
    int (*volatile yield)() = ::sched_yield;
    yield();
    return yield_was_diverted;
  }();
  if (!in_force) {
    throw Error(
        "a seed cannot schedule this program's threads, because `belfry cc --gpu cpu` did not link "
        "its executable; start it with `belfry run --seed`, or put Belfry's "
        "lib/belfry/libbelfry_libc_shim.so in LD_PRELOAD");
  }
}

}  // namespace belfry::sim
