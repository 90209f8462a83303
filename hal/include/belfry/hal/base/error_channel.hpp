// How code on any platform stops the job, and learns that somebody else has.
#pragma once

#include <cstdint>
#include <cstdio>

#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/base/watch.hpp>
#include <belfry/hal/gpu/lanes.hpp>
#include <belfry/hal/nic/barriers.hpp>

namespace belfry::hal {

/// A kernel cannot format text, so it reports numbers whose meaning its caller defines.
struct DeviceError {
  std::uint32_t code;
  std::uint32_t thread;
  std::uint64_t block;
  std::uint64_t details[3];
  bool in_kernel;
};

/// What a job can run out of and yet go on.
enum class Supply : std::uint8_t { contexts, host_contexts, owned_contexts };
constexpr unsigned supplies = 3;

class ErrorHandler {
 public:
  virtual ~ErrorHandler() = default;
  /// Ends the job. If it returns, the error word is set.
  virtual void raise(const DeviceError& error) = 0;
  virtual void run_out_of(Supply /*supply*/) {}
};

/// In host memory that the GPU can reach.
struct ErrorWords {
  std::uint32_t job_failed;  ///< The error word. The host sets it, and every wait watches it.
  std::uint32_t reported;    ///< A GPU sets it once `error` is filled in.
  DeviceError error;
  std::uint32_t run_out[supplies];  ///< A GPU sets one in place of calling the handler.
};

struct ErrorChannel {
  ErrorWords* words;
  std::uint32_t* claim;   ///< In the GPU's memory. Its first taker fills in `words->error`.
  ErrorHandler* handler;  ///< For callers on the host's processor.
};

/// What a host thread throws to leave a job that has failed. The cause is reported elsewhere.
struct JobFailed {};

/// Leaves a failed job: ends an emulated kernel, or throws JobFailed on a host thread.
[[noreturn]] void abandon_on_host();

/// Prints `belfry: TEXT` and ends the process with status 1.
[[noreturn]] void die_on_host(const char* text);

inline namespace BELFRY_PLATFORM {

/// For a mistake that leaves no ErrorChannel within reach.
[[noreturn]] BELFRY_OUTLINED void die(const char* text) {
#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
  if (active_lanes() >> lane_id() == 1) printf("belfry: %s\n", text);
#if defined(BELFRY_NVIDIA_PASS)
  __trap();
#else
  __builtin_trap();
#endif
  __builtin_unreachable();
#else
  die_on_host(text);
#endif
}

/// Called between polls, so that no wait outlives the job.
BELFRY_INLINE void keep_waiting(const ErrorChannel& errors, std::uint32_t attempt,
                                [[maybe_unused]] const Watch& watch = Watch::anything()) {
#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
  pause(attempt);
  // Looks at one word across the bus are served one at a time, and hold up fences and copies.
  constexpr std::uint32_t interval = 16384;
  if (attempt % interval == interval - 1 && load<Scope::system>(&errors.words->job_failed) != 0) {
    end_lane();
  }
#else
  if (in_kernel()) {
    executor::pause(attempt, watch);
  } else {
    pause(attempt);
  }
  if (__atomic_load_n(&errors.words->job_failed, __ATOMIC_RELAXED) != 0) abandon_on_host();
#endif
}

template <class Predicate>
BELFRY_INLINE void spin_until(const ErrorChannel& errors, Predicate ready) {
  for (std::uint32_t attempt = 0; !ready(); ++attempt) keep_waiting(errors, attempt);
}

/// The same for a wait that can say what it needs. `watch()` is asked after each failed poll.
template <class Hint, class Predicate>
BELFRY_INLINE void spin_until(const ErrorChannel& errors, Hint watch, Predicate ready) {
  for (std::uint32_t attempt = 0; !ready(); ++attempt) keep_waiting(errors, attempt, watch());
}

BELFRY_HD inline void run_out_of(const ErrorChannel& errors, Supply supply) {
#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
  store<Scope::system>(&errors.words->run_out[static_cast<unsigned>(supply)], 1);
#else
  const executor::NoPreemption holding_locks;
  errors.handler->run_out_of(supply);
#endif
}

[[noreturn]] BELFRY_OUTLINED void raise(const ErrorChannel& errors, std::uint32_t code,
                                        std::uint64_t first, std::uint64_t second,
                                        std::uint64_t third) {
  const DeviceError error{
      code, thread_in_block(), block_in_grid(), {first, second, third}, in_kernel()};
#if defined(BELFRY_AMD_PASS) && __clang_major__ < 21 && \
    (defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__))
  // These compilers give a kernel that names no accumulation register its whole budget of vector
  // registers, and then add those that its callees spill to, so a full block cannot start. Every
  // posting path reaches this function, so naming one here splits its callers' budgets too.
  asm volatile("" ::: "a0");
#endif
#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
  if (exchange<Scope::device>(errors.claim, 1) == 0) {
    errors.words->error = error;
    fence<Scope::system>();  // Pairs with the host's acquire of `reported`.
    store<Scope::system>(&errors.words->reported, 1);
  }
  // Stay until the host has acted, or the program would see its kernel succeed.
  for (std::uint32_t attempt = 0;; ++attempt) keep_waiting(errors, attempt);
#else
  {
    const executor::NoPreemption holding_locks;
    errors.handler->raise(error);
  }
  abandon_on_host();
#endif
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
