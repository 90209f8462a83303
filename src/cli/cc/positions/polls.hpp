// Which code may repeat a load until it gives some value. The checker takes any other volatile load
// for a read of data, which something must order.
#pragma once

#include "src/cli/cc/positions/syntax.hpp"

namespace belfry::cli::driver::positions {

/// Whether `keyword` starts a loop or a jump, other than a `for` that only counts. `limit` is no
/// earlier than the end of that statement.
bool may_poll(const Tokens& tokens, Index keyword, Index limit);

}  // namespace belfry::cli::driver::positions
