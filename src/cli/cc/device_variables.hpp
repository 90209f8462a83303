#pragma once

#include "src/cli/cc/edits.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {

/// Gives each device a copy of each `__device__` and `__constant__` variable and of each static
/// variable of a device function, and makes the variables known to HIP's symbol calls. It renames
/// declarators, and inserts after the `;` of their declarations and at the end of the text. Throws
/// Error, with file and line, for a variable that it cannot give copies.
void rewrite_device_variables(const Tokens& tokens, Edits& edits);

}  // namespace belfry::cli::driver
