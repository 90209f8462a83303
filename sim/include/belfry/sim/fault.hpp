#pragma once

#include <belfry/hal/nic/fault.hpp>

namespace belfry::sim {

using hal::Fault;

}  // namespace belfry::sim
