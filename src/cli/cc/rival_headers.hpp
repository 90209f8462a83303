#pragma once

#include <vector>

#include "src/cli/cc/request.hpp"

namespace belfry::cli::driver {

/// The folders of `flags`' -I options, and of CPATH, that hold another library's copy of a header
/// in `own_directories`. The compiler would search them before any system folder.
Words rival_directories(const std::vector<Flag>& flags, const Words& own_directories);

/// Whether one of `flags` is an -I option for `directory`.
bool is_named_by_user(const std::vector<Flag>& flags, const std::string& directory);

}  // namespace belfry::cli::driver
