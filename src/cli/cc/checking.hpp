// What `belfry cc --check` adds to the compiler's and the linker's commands.
#pragma once

#include "src/cli/cc/request.hpp"

namespace belfry::cli::driver {

/// Throws Error if the request has --check and something that cannot go with it.
void require_checkable(const Request& request);

Words checked_compile_flags(const std::string& compiler);
Words checked_preprocessor_flags();
/// These go before the library.
Words checked_link_arguments();

}  // namespace belfry::cli::driver
