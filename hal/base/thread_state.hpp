#pragma once

#include <cstdint>

namespace belfry::hal {

/// Sums up the registers and the top of the stack of a thread that a signal has interrupted.
/// `context` is the handler's third argument.
std::uint64_t hash_interrupted_state(const void* context);

}  // namespace belfry::hal
