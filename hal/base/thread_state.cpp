#include "hal/base/thread_state.hpp"

#include <ucontext.h>

#include <cstddef>

namespace belfry::hal {
namespace {

// FNV-1a. The stack has red zones and bytes that were never written.
__attribute__((no_sanitize("address", "thread"))) void mix(std::uint64_t& hash, const void* bytes,
                                                           std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    hash = (hash ^ static_cast<const unsigned char*>(bytes)[i]) * 0x100000001b3;
  }
}

}  // namespace

std::uint64_t hash_interrupted_state(const void* context) {
  constexpr std::size_t frame_bytes = 512;
  const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
  std::uint64_t hash = 0xcbf29ce484222325;
#if defined(__x86_64__)
  constexpr std::size_t red_zone = 128;
  mix(hash, machine.gregs, (REG_RIP + 1) * sizeof(greg_t));
  if (machine.fpregs != nullptr) mix(hash, machine.fpregs->_xmm, sizeof machine.fpregs->_xmm);
  mix(hash, reinterpret_cast<const void*>(machine.gregs[REG_RSP] - red_zone), frame_bytes);
#elif defined(__aarch64__)
  mix(hash, &machine, sizeof machine);
  mix(hash, reinterpret_cast<const void*>(machine.sp), frame_bytes);
#else
#error "Belfry runs on x86-64 and AArch64"
#endif
  return hash;
}

}  // namespace belfry::hal
