#pragma once

#include "src/cli/cc/edits.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {

/// Turns each `kernel<<<configuration>>>(arguments)` into a call of the executor's launcher().
/// Throws Error, with file and line, for a launch that is malformed.
void rewrite_launches(const Tokens& tokens, Edits& edits);

}  // namespace belfry::cli::driver
