#pragma once

#include <chrono>

#include <belfry/settings.hpp>

#include "hal/nic/nic.hpp"
#include "src/bootstrap/bootstrap.hpp"

namespace belfry {

/// Collective. Each PE tries every kind of WQE on the next PE, through the ordinary posting code.
/// If any WQE fails, all PEs throw the same Error, with cause and remedy. Call Nic::set_peers()
/// first. `limit` is for one operation, and should outlast the NIC's retries.
void self_test(hal::Nic& nic, Bootstrap& bootstrap, Transport transport,
               std::chrono::milliseconds limit);

/// Like self_test(), but the lanes of one wave of a real GPU post to different PEs at once, with
/// rings and data in the kinds of memory that the job will use. `limit` is for the whole kernel.
void kernel_self_test(hal::Nic& nic, Bootstrap& bootstrap, const Settings& settings,
                      const hal::Processor& gpu, std::chrono::milliseconds limit);

}  // namespace belfry
