#pragma once

#include <belfry/settings.hpp>

namespace belfry::cli {

/// `belfry info`, on standard output.
void print_info(const Settings& settings);

}  // namespace belfry::cli
