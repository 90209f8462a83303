// Which functions note their lanes' positions.
#pragma once

#include <vector>

#include "src/cli/cc/positions/functions.hpp"
#include "src/cli/cc/positions/syntax.hpp"
#include "src/cli/cc/positions/volatiles.hpp"

namespace belfry::cli::driver::positions {

/// What the functions of one file have in common.
struct Unit {
  explicit Unit(const Tokens& text) : tokens(text), volatiles(text) {}

  const Tokens& tokens;
  std::vector<Function> functions;
  /// For each of `functions`.
  std::vector<bool> followed;
  /// For each: it reaches a wave operation without a mask, or may do so in another file.
  std::vector<bool> converges;
  /// A constructor, a destructor or an operator converges, so any statement may have an event.
  bool has_implicit_operations = false;
  /// An operator does, so any operand may.
  bool has_converging_operators = false;
  /// Device code has a volatile access or type.
  bool uses_volatile = false;
  /// Names whose calls may go to different functions in different lanes.
  Names indirect;
  /// The functions that may poll, themselves or in a callee.
  Names polling;
  /// Those that are declared outside functions.
  Volatiles volatiles;
};

/// Follows all device code if `always`, or if some of it may depend on which lanes are converged or
/// has an atomic load. Otherwise it follows none. `own` says which files are Belfry's.
Unit choose_followed(const Tokens& tokens, const std::vector<bool>& own, bool always);

}  // namespace belfry::cli::driver::positions
