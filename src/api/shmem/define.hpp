// What the definitions of OpenSHMEM's functions share. The many typed functions only pass their
// arguments to a few out-of-line workers, which keeps the library small and quick to compile.
#pragma once

#include <shmem/functions.h>
#include <shmem/profiling.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>

#include <belfry/context.hpp>
#include <belfry/detail/current_pe.hpp>
#include <belfry/detail/spelling.hpp>

/// Defines pNAME, and NAME as a weak alias that a profiler's own definition replaces.
#define BELFRY_DEFINE(Result, name, parameters, ...) \
  Result p##name parameters { return __VA_ARGS__; }  \
  [[gnu::weak, gnu::alias("p" #name)]] Result name parameters;

/// The same for shmem_NAME and shmem_ctx_NAME, which give `worker` their context and `arguments`.
#define BELFRY_DEFINE_PAIR(Result, name, parameters, worker, ...)                           \
  BELFRY_DEFINE(Result, shmem##name, parameters, worker(SHMEM_CTX_DEFAULT, __VA_ARGS__))    \
  BELFRY_DEFINE(Result, shmem_ctx##name, (shmem_ctx_t ctx, BELFRY_SHMEM_UNWRAP parameters), \
                worker(ctx, __VA_ARGS__))

/// The value of a call that C code made.
#define BELFRY_GUARDED(...) ::belfry::shmem::guarded([&] { return __VA_ARGS__; })

namespace belfry::shmem {

using detail::current_pe;
using detail::default_context;

static_assert(SHMEM_SIGNAL_ADD == static_cast<int>(SignalOp::add));
static_assert(SHMEM_CMP_NE == static_cast<int>(Cmp::ne) &&
              SHMEM_CMP_GT == static_cast<int>(Cmp::gt) &&
              SHMEM_CMP_GE == static_cast<int>(Cmp::ge) &&
              SHMEM_CMP_LE == static_cast<int>(Cmp::le));

/// Ends the job, naming this PE.
[[noreturn]] void end_job(const char* cause);

/// C callers cannot catch, so an error ends the job here. JobFailed passes: it is thrown only in a
/// Cluster, which is itself the caller and catches it.
template <class Action>
auto guarded(Action action) {
  try {
    return action();
  } catch (const std::exception& error) {
    end_job(error.what());
  }
}

/// Stands for every type of its size in calls that only move data.
template <std::size_t Bytes>
using Element = std::array<std::byte, Bytes>;

inline Context context_of(shmem_ctx_t ctx) {
  if (ctx == SHMEM_CTX_DEFAULT) return default_context();
  if (ctx == SHMEM_CTX_INVALID) {
    end_job("a call used SHMEM_CTX_INVALID; check the result of the call that creates the context");
  }
  const auto serial = reinterpret_cast<std::uintptr_t>(ctx);
  const detail::SideState& side = *default_context().state().side;
  if (serial % detail::ContextState::serial_step > side.shareable.count) {
    end_job("a call used a context that was never created; is the handle unset?");
  }
  return Context({detail::context_with(side, serial), nullptr, serial});
}

inline shmem_ctx_t handle_of(Context context) {
  return reinterpret_cast<shmem_ctx_t>(context.handle().serial);
}

inline Team team_of(shmem_team_t team) {
  return detail::team_in(reinterpret_cast<std::uintptr_t>(team));
}

inline shmem_team_t handle_of(Team team) {
  return reinterpret_cast<shmem_team_t>(detail::word_of(team));
}

}  // namespace belfry::shmem
