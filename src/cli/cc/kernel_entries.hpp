#pragma once

#include "src/cli/cc/edits.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {

/// Makes each kernel that is defined or instantiated tell the executor its address and parameters,
/// so that it can be launched through a `const void*`. One statement, which runs no code, goes
/// after the `{` of the kernel's body.
void register_kernels(const Tokens& tokens, Edits& edits);

}  // namespace belfry::cli::driver
