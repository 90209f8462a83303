#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/hal/gpu/gpu_calls.hpp>
#include <belfry/hal/nic/atomic_update.hpp>

namespace belfry::hal {

/// Call it before kernels can wait for an atomic with these arguments.
void prepare_atomics(const Processor& owner, bool shares_atomics);

/// Carries out a software NIC's atomic on an aligned word of `owner`, touching exactly its bytes,
/// and gives the old value. On a real GPU without `shares_atomics` (see Region) it is atomic only
/// against calls that the caller keeps from running at the same time.
std::uint64_t apply_atomic(std::byte* word, const AtomicUpdate& update, const Processor& owner,
                           bool shares_atomics);

}  // namespace belfry::hal
