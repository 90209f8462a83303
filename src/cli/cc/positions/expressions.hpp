// Positions within a statement. Its lanes count the events that they pass, which is enough until
// some lanes skip an operand or call another function.
#pragma once

#include <cstdint>

#include "src/cli/cc/positions/body.hpp"

namespace belfry::cli::driver::positions {

/// Whether the statement may have another event after an expression's own.
enum class After : std::uint8_t { nothing, events };

/// A comma-separated list of expressions.
void follow_expressions(Body& body, Range list, After after);

/// What a reference is bound to, such as the range of a `for`.
void follow_referent(Body& body, Range expression);

/// An expression statement, a declaration or a condition.
void follow_clause(Body& body, Range clause, bool is_condition);

/// A loop's condition or increment, which has no statement before it to give it a place. False if
/// it cannot be given one.
bool follow_loop_clause(Body& body, Range clause, bool is_condition);

}  // namespace belfry::cli::driver::positions
