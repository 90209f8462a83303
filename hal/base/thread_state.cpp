#include "hal/base/thread_state.hpp"

#include <ucontext.h>
#include <unistd.h>

#include <cstddef>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void* __libc_stack_end;

namespace belfry::hal {
namespace {

constinit thread_local std::uintptr_t stack_start = 0;

// FNV-1a. The stack has red zones and bytes that were never written.
__attribute__((no_sanitize("address", "thread"))) void mix(std::uint64_t& hash, const void* bytes,
                                                           std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    hash = (hash ^ static_cast<const unsigned char*>(bytes)[i]) * 0x100000001b3;
  }
}

/// A loop's counter may be in any frame, far above the function that was interrupted.
void mix_stack(std::uint64_t& hash, std::uintptr_t lowest) {
  constexpr std::size_t least = 512;
  constexpr std::size_t most = 64 << 10;
  const std::size_t depth = stack_start - lowest;
  mix(hash, reinterpret_cast<const void*>(lowest), depth > least && depth <= most ? depth : least);
}

}  // namespace

[[gnu::noinline]] void note_stack_start() {
  stack_start = reinterpret_cast<std::uintptr_t>(gettid() == getpid() ? __libc_stack_end
                                                                      : __builtin_frame_address(0));
}

std::uint64_t hash_interrupted_state(const void* context) {
  const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
  std::uint64_t hash = 0xcbf29ce484222325;
#if defined(__x86_64__)
  constexpr std::size_t red_zone = 128;
  mix(hash, machine.gregs, (REG_RIP + 1) * sizeof(greg_t));
  if (machine.fpregs != nullptr) mix(hash, machine.fpregs->_xmm, sizeof machine.fpregs->_xmm);
  mix_stack(hash, machine.gregs[REG_RSP] - red_zone);
#elif defined(__aarch64__)
  mix(hash, &machine, sizeof machine);
  mix_stack(hash, machine.sp);
#else
#error "Belfry runs on x86-64 and AArch64"
#endif
  return hash;
}

}  // namespace belfry::hal
