#pragma once

#include <string_view>
#include <vector>

#include <belfry/sim/fault.hpp>

namespace belfry {

/// Reads what `--fault` takes, such as "delay:50us,kill:pe=1:wqe=20". Throws Error.
std::vector<sim::Fault> parse_faults(std::string_view typed);

}  // namespace belfry
