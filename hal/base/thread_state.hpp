#pragma once

#include <cstdint>

namespace belfry::hal {

/// Notes where the calling thread's stack begins: at the caller's frame, or on the main thread at
/// main()'s.
void note_stack_start();

/// Sums up the registers and the stack of the calling thread, which a signal has interrupted.
/// `context` is the handler's third argument. Of a stack that is very deep, or whose start has not
/// been noted, it takes only the newest frames.
std::uint64_t hash_interrupted_state(const void* context);

}  // namespace belfry::hal
