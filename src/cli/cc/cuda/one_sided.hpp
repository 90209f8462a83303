// The merged text has the declarations of both passes, so each side also sees those that nvcc
// would hide from it.
#pragma once

#include <vector>

#include "src/cli/cc/cuda/pass.hpp"

namespace belfry::cli::driver::cuda {

/// The tokens that a declaration, or several, seem to introduce as names.
std::vector<Index> declared_names(const Pass& pass, Range range);

/// Throws Error, with file and line, if what only one pass has could change the meaning of the
/// other's code. The pieces must have their twins.
void refuse_one_sided_meanings(const Pass& host, const Pass& device);

}  // namespace belfry::cli::driver::cuda
