#pragma once

#include "src/cli/cc/edits.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {

/// Turns each `asm` statement for a GPU into one expression statement, which does the same on the
/// executor or else is a compile error wherever code is generated for it.
void rewrite_assembly(const Tokens& tokens, Edits& edits);

}  // namespace belfry::cli::driver
