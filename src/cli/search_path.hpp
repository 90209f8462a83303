#pragma once

#include <optional>
#include <string>

namespace belfry::cli {

/// The first executable file called `name` in the directories of PATH.
std::optional<std::string> search_path(const std::string& name);

}  // namespace belfry::cli
