// Memory that the tool hands down to its PEs, by name, through the environment.
#pragma once

#include <cstddef>
#include <optional>

#include "hal/base/mapping.hpp"

namespace belfry {

void offer_shared(const char* variable, hal::SharedName name);

/// Whether the variable names memory that this process may open. It may not from another PID
/// namespace, or as another user.
bool is_within_reach(const char* variable);

/// Nothing if the variable is unset. This process's children do not inherit it. Throws Error.
std::optional<hal::Mapping> take_shared(const char* variable, std::size_t bytes);

}  // namespace belfry
