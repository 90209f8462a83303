// The one vocabulary of `belfry run --fault` and `belfry vnic --fault`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <belfry/hal/nic/fault.hpp>

namespace belfry::hal {

/// As `--fault` spells it.
std::string name_of(Fault::Kind kind);

/// Whether the fault acts on WQEs, rather than on how queues are made.
bool strikes_at_wqe(const Fault& fault);

/// Throws Error for a fault that could not strike in a simulated job of that size.
void validate(const Fault& fault, int n_pes);

/// Reads what `--fault` takes, such as "delay:50us,kill:pe=1:wqe=20". Throws Error.
std::vector<Fault> parse_faults(std::string_view typed);

/// Parses the faults, and validates each.
void require_valid_faults(std::string_view typed, int n_pes);

}  // namespace belfry::hal
