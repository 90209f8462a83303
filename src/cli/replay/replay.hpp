#pragma once

#include <string>

namespace belfry::cli {

struct ReplayRequest {
  std::string trace;
  /// Empty: none is wanted.
  std::string timeline;
};

/// `belfry replay`. Gives 1 if the model differs from the trace. Throws Error if it is refused.
int replay(const ReplayRequest& request);

}  // namespace belfry::cli
