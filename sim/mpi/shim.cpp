// Redefines every function of MPI, under its MPI_ and its PMPI_ name. `belfry run --seed` and
// `belfry check` preload it and nothing links it, so under mpirun a program has only its own MPI.
// A wrapper's other programs load it too, and there it passes each call on. It uses no other
// library.
#include "sim/mpi/shim.hpp"

#include <dlfcn.h>

#include <cstdint>

namespace {

using belfry::sim::mpi::Diversion;
using belfry::sim::mpi::Function;

// Every parameter of MPI's functions is an integer or a pointer, and none has more than 13. So one
// signature passes on the arguments of all, whichever MPI the program was compiled for.
using Word = std::uintptr_t;
#define BELFRY_PARAMETERS                                                                         \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, \
      Word m
#define BELFRY_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m

constinit Diversion diverted = nullptr;

/// For a program that has no MPI, and looked a function up to find that out.
Word give_error() { return 1; }

void* find_real(const char* profiling_name, const void* caller) {
  if (void* found = dlsym(RTLD_NEXT, profiling_name)) return found;
  // A library that dlopen() loaded keeps its MPI to itself.
  Dl_info object{};
  void* handle =
      dladdr(caller, &object) != 0 ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  void* found = dlsym(handle, profiling_name);
  dlclose(handle);
  return found != dlsym(RTLD_DEFAULT, profiling_name) ? found : nullptr;  // That is the shim's.
}

Function choose(const char* profiling_name, void*& real, const void* caller) {
  // Pairs with the release in belfry_divert_mpi(), before which the library sets itself up.
  if (const Diversion diversion = __atomic_load_n(&diverted, __ATOMIC_ACQUIRE)) {
    if (const Function modelled = diversion(profiling_name + 1)) return modelled;
  }
  void* found = __atomic_load_n(&real, __ATOMIC_RELAXED);
  if (found == nullptr) {
    found = find_real(profiling_name, caller);
    __atomic_store_n(&real, found, __ATOMIC_RELAXED);
  }
  return found != nullptr ? reinterpret_cast<Function>(found)
                          : reinterpret_cast<Function>(give_error);
}

}  // namespace

#define BELFRY_DEFINE(Result, name)                                                   \
  Result PMPI_##name(BELFRY_PARAMETERS) {                                             \
    static constinit void* real = nullptr;                                            \
    const Function chosen = choose("PMPI_" #name, real, __builtin_return_address(0)); \
    return reinterpret_cast<Result (*)(BELFRY_PARAMETERS)>(chosen)(BELFRY_ARGUMENTS); \
  }                                                                                   \
  [[gnu::alias("PMPI_" #name)]] Result MPI_##name(BELFRY_PARAMETERS);

extern "C" {
#define F(name) BELFRY_DEFINE(Word, name)
#define C(name) F(name) F(name##_c)
#include "sim/mpi/functions.inc"
BELFRY_DEFINE(double, Wtick)
BELFRY_DEFINE(double, Wtime)
}

void belfry_divert_mpi(Diversion diversion) noexcept {
  __atomic_store_n(&diverted, diversion, __ATOMIC_RELEASE);
}
