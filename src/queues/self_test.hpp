#pragma once

#include <chrono>

#include <belfry/settings.hpp>

#include "hal/nic.hpp"
#include "src/launch/bootstrap.hpp"

namespace belfry {

/// Collective. Each PE tries every kind of WQE on the next one, through the code that operations
/// use. If any fails, all throw the same Error, with cause and remedy. The NIC must have met its
/// peers. `limit` is for one operation, and should outlast the NIC's retries.
void self_test(hal::Nic& nic, Bootstrap& bootstrap, Transport transport,
               std::chrono::milliseconds limit = std::chrono::seconds{15});

}  // namespace belfry
