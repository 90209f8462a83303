#pragma once

#include "src/cli/cc/edits.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {

/// Moves each `__shared__` variable into memory that the executor keeps for each block. Throws
/// Error, with file and line, for a declaration that cannot be rewritten.
void rewrite_shared_memory(const Tokens& tokens, Edits& edits);

}  // namespace belfry::cli::driver
