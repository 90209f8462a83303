#pragma once

#include <vector>

#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {

/// What <hip/hip_runtime.h> turns `__shared__` into under `belfry cc`.
inline constexpr std::string_view shared_marker = "__belfry_shared__";

/// The parts of one declaration of `__shared__` variables.
struct SharedDeclaration {
  Index first = no_token;
  Index semicolon = no_token;
  /// It is `extern`, so the launch gives its size.
  bool dynamic = false;
  std::vector<Index> names;
  /// Tokens that have no place in a member declaration or, if `dynamic`, in a typedef.
  std::vector<Index> dropped;
};

/// Reads the declaration around the shared_marker at `marker`. Throws Error, with file and line, if
/// it is not one of plain variables.
SharedDeclaration parse_shared_declaration(const Tokens& tokens, Index marker);

}  // namespace belfry::cli::driver
