#pragma once

#include <string>

namespace belfry::cli {

/// Has the programs that this process starts load `library` before their others. The loader splits
/// its list at spaces and colons, so the path must have none.
void preload(const std::string& library);

}  // namespace belfry::cli
