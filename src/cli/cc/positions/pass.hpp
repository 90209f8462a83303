#pragma once

#include <vector>

#include "src/cli/cc/edits.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver::positions {

/// Makes device functions note their lanes' positions, as <belfry/hal/gpu/frame.hpp> describes.
/// `own` says which files are Belfry's. Unless `always` is set, a file is left alone if none of its
/// device code can depend on which lanes are converged.
void note_positions(const Tokens& tokens, const std::vector<bool>& own, bool always, Edits& edits);

}  // namespace belfry::cli::driver::positions
