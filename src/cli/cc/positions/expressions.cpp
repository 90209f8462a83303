// An operand that only some lanes evaluate gets a place of its own: `a && (at(7), f())`. That is
// all that is needed when nothing follows in the statement, because the next statement has a later
// place.
//
// Otherwise the lanes must meet again within the statement, whose operands C++ evaluates in an
// unspecified order. So the conditional expression becomes one event, with a frame of its own.
#include "src/cli/cc/positions/expressions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace belfry::cli::driver::positions {
namespace {

class Expressions {
 public:
  explicit Expressions(Body& body)
      : body_(body), tokens_(body.tokens), operators_(body.operators) {}

  void list(Range range, After after) {
    if (!matters(range)) return;
    const Nested nested(body_, range);
    if (is_fold(range)) {
      fold(range, after);
      return;
    }
    for (Range item : operators_.items(range)) {
      const bool repeats = tokens_.is(item.end - 1, "...");
      if (repeats) --item.end;
      assignment(item, repeats ? After::events : within(range, item, after));
    }
  }

  void declaration(Range range) {
    const Index first_initializer = operators_.find(range, "= ( {");
    constexpr std::string_view never_runs =
        "constexpr constinit typedef using extern enum __belfry_shared__";
    if (operators_.find({range.first, first_initializer}, never_runs) != first_initializer) return;
    bool placed = true;
    for (const Range declarator : operators_.items(range)) {
      const Range value = initializer(declarator);
      if (body_.events(value) == 0) continue;
      const bool is_reference = operators_.find({declarator.first, value.first}, "&") < value.first;
      if (is_reference) bind(value);
      const Range rest{declarator.end + 1, range.end};
      if (!placed && can_place(declarator)) {
        place(value);
      } else {
        const bool is_last = tokens_.is(value.first - 1, "=") && can_place_next(rest);
        list(value, is_reference || is_last ? After::nothing : After::events);
      }
      placed = false;
    }
  }

  /// A reference would not keep a temporary alive through a hook, so `value` gets none around it.
  void bind(Range value) { bound_ = value.first; }

  /// What follows the `=`, or is inside the last brackets.
  [[nodiscard]] Range initializer(Range declarator) const {
    const Index equals = operators_.find(declarator, "=");
    if (equals != declarator.end) return {equals + 1, declarator.end};
    const Index open = tokens_[declarator.end - 1].partner;
    if (!tokens_.is_any(declarator.end - 1, ") }") || open == no_token) return {};
    const bool is_class_body = tokens_.is_any(declarator.first, "struct class union");
    return is_class_body || takes_unevaluated_operand(tokens_, open - 1) ? Range{}
                                                                         : inside(tokens_, open);
  }

  [[nodiscard]] bool can_place(Range declarator) const {
    const Index equals = operators_.find(declarator, "=");
    return equals != declarator.end && !tokens_.is(equals + 1, "{");
  }

  /// Gives an operand a place after all earlier ones, if it needs one.
  void place(Range operand) {
    if (!has_event_or_store(operand) || tokens_.is_any(operand.first, "throw {")) {
      list(operand, After::nothing);
      return;
    }
    body_.insert(operand.first,
                 fmt::format(" (::belfry_position::at({}), ", body_.new_place(operand.first)));
    list(operand, After::nothing);
    body_.insert(operand.end, ")");
  }

 private:
  [[nodiscard]] bool matters(Range range) const {
    return body_.events(range) != 0 || body_.volatiles.use_in(range) != Volatiles::Use::none;
  }

  [[nodiscard]] After within(Range whole, Range part, After after) const {
    return body_.events(whole) == body_.events(part) ? after : After::events;
  }

  [[nodiscard]] bool can_place_next(Range declarators) const {
    while (body_.events(declarators) != 0) {
      const Range next{declarators.first, operators_.find(declarators, ",")};
      if (body_.events(next) != 0) return can_place(next);
      declarators.first = next.end + 1;
    }
    return true;
  }

  /// A fold's `...` follows an operator or comes first. A pack expansion's follows an operand.
  [[nodiscard]] bool is_fold(Range range) const {
    for (Index i = range.first; i < range.end; i = operators_.next(i, range.end)) {
      if (!tokens_.is(i, "...") || tokens_.closes(i - 1) || tokens_.is(i - 1, ">")) continue;
      if (tokens_[i - 1].kind == TokenKind::punctuator || tokens_.is_any(i - 1, "and or"))
        return true;
    }
    return false;
  }

  /// Calls `inner` for an expression of which lanes may evaluate different parts.
  template <class Inner>
  void conditional(Range range, After after, Inner inner) {
    if (after == After::nothing) {
      inner();
      return;
    }
    body_.insert(range.first, " (::belfry_position::Conditional{}.split(), (");
    const Step depth = std::exchange(body_.depth, 0);
    inner();
    body_.depth = depth;
    body_.insert(range.end, "), ::belfry_position::join())");
  }

  /// Lanes that leave a fold of && or || early skip all the rest, so they need only meet after it.
  void fold(Range range, After after) {
    bool stops_early = false;
    for (Index i = range.first; i < range.end; i = operators_.next(i, range.end)) {
      stops_early |= logical_operator_length(tokens_, i) != 0;
    }
    const auto patterns = [&] { operands(range, After::events, /*resets_counts=*/false); };
    if (stops_early && tokens_.is(range.first - 1, "(")) {
      conditional({range.first - 1, range.end + 1}, after, patterns);
    } else {
      patterns();
    }
  }

  void assignment(Range range, After after) {
    if (!matters(range)) return;
    const Nested nested(body_, range);
    for (Index i = range.first; i < range.end; i = operators_.next(i, range.end)) {
      if (tokens_.is(i, "?")) {
        choice(range, i, after);
        return;
      }
      if (!ends_assignment_operator(tokens_, i)) continue;
      const Range target{range.first, i};
      const Range value{i + 1, range.end};
      operands(target, within(range, target, after));
      const bool in_step = stores_in_step(target, value);
      if (in_step) {
        const bool exchanges = body_.volatiles.use_in(value) == Volatiles::Use::element;
        body_.insert(value.first, fmt::format(" ::belfry_position::in_step_after({}, {}, ",
                                              body_.volatiles.condition_of(target), exchanges));
      }
      assignment(value, in_step ? After::events : within(range, value, after));
      if (in_step) body_.insert(value.end, ")");
      return;
    }
    logical(range, after);
  }

  [[nodiscard]] bool stores_in_step(Range target, Range value) const {
    return body_.volatiles.use_in(target) != Volatiles::Use::none &&
           !tokens_.is(value.first, "{") && body_.volatiles.use_in(value) != Volatiles::Use::none;
  }

  void choice(Range range, Index question, After after) {
    const Index colon = operators_.colon_of(question, range.end);
    const Range condition{range.first, question};
    const Range yes{question + 1, colon};
    const Range no{colon + 1, range.end};
    if (is_inert(yes) && is_inert(no)) {
      logical(condition, after);
      return;
    }
    conditional(range, after, [&] {
      logical(condition, After::nothing);
      place(yes);
      place(no);
    });
  }

  void logical(Range range, After after) {
    std::vector<Range> parts{range};
    for (Index i = range.first; i < range.end; i = operators_.next(i, range.end)) {
      const Index length = logical_operator_length(tokens_, i);
      if (length == 0 || i == parts.back().first || i + length == range.end) continue;
      parts.back().end = i;
      parts.push_back({i + length, range.end});
      i += length - 1;
    }
    if (!has_event_or_store({parts.front().end, range.end})) {
      operands(parts.front(), after);
      return;
    }
    conditional(range, after, [&] {
      operands(parts.front(), After::nothing);
      std::for_each(parts.begin() + 1, parts.end(), [&](Range part) { place(part); });
    });
  }

  /// Names and members call no operator, and a hook would change bit-fields and constants.
  [[nodiscard]] bool is_inert(Range arm) const {
    if (!has_event_or_store(arm)) return true;
    for (Index i = arm.first; i < arm.end; ++i) {
      if (tokens_[i].kind == TokenKind::punctuator && !tokens_.is_any(i, ". -> ::")) return false;
    }
    return true;
  }

  /// A volatile store may keep lanes in step, which is an event too.
  [[nodiscard]] bool has_event_or_store(Range range) const {
    if (body_.events(range) != 0) return true;
    if (body_.volatiles.use_in(range) == Volatiles::Use::none) return false;
    for (Index i = range.first; i < range.end; ++i) {
      if (ends_assignment_operator(tokens_, i)) return true;
    }
    return false;
  }

  /// Whether lanes may count different numbers of events in the call whose arguments start at
  /// `open`.
  [[nodiscard]] bool may_differ(Index first, Index open) const {
    if (!tokens_.is(open, "(") || is_specifier(tokens_, first)) return false;
    // These may be part of a type.
    if (tokens_.is_any(tokens_[open].partner - 1, "* &") || may_open_declarator(tokens_, open))
      return false;
    const std::string_view name = tokens_[open - 1].text;
    if (tokens_.is(open - 1, "]") || tokens_.is(first, "std") || tokens_.is(first + 1, "std"))
      return true;
    for (Index i = open + 1; i < tokens_[open].partner; i = tokens_.skip(i)) {
      if (lambda_body(tokens_, i) != no_token) return true;
    }
    if (tokens_.is(open - 1, ")")) return true;
    return tokens_.is_identifier(open - 1) &&
           (body_.variables.contains(name) || body_.unit.indirect.contains(name));
  }

  /// Whether the parentheses that end before `open` give something to call, and are no cast.
  [[nodiscard]] bool follows_callee(Index open) const {
    const Index earlier = tokens_[open - 1].partner;
    if (opens_arguments(tokens_, earlier)) return true;
    const Range text = inside(tokens_, earlier);
    return tokens_.is(text.first, "*") || operators_.find(text, "? . ->") != text.end;
  }

  /// Whether the identifier or `::` at `i` belongs with what is before it.
  [[nodiscard]] bool continues_name(Index i, bool after_template) const {
    if (!tokens_.is(i, "::")) {
      return tokens_.is_any(i - (tokens_.is(i - 1, "~") ? 2 : 1), ". -> :: template typename");
    }
    if (tokens_.is(i - 1, ")"))
      return takes_unevaluated_operand(tokens_, tokens_[i - 1].partner - 1);
    return (tokens_.is_name(i - 1) && !tokens_.is(i - 1, "new")) || after_template;
  }

  /// A stretch with no conditional operator at its top level.
  void operands(Range range, After after, bool resets_counts = true) {
    Index first = range.first;  // Of the postfix expression that is being read.
    Index previous = no_token;
    for (Index i = range.first; i < range.end;
         previous = std::exchange(i, operators_.next(i, range.end))) {
      const bool after_template = tokens_.is(previous, "<") && previous != i - 1;
      if (tokens_.is_identifier(i) || tokens_.is(i, "::")) {
        // The parentheses after a new-expression's type belong to it.
        resets_counts = resets_counts && !tokens_.is(i, "new");
        if (i == range.first || !continues_name(i, after_template)) first = i;
        continue;
      }
      if (tokens_[i].kind == TokenKind::literal) first = i;
      if (!tokens_.opens(i) || takes_unevaluated_operand(tokens_, i - 1) ||
          opens_requirements(tokens_, i))
        continue;
      if (lambda_body(tokens_, i) != no_token || is_statement_expression(tokens_, i)) {
        // The body is a function of its own, but the captures are evaluated here.
        if (tokens_.is(i, "[")) list(inside(tokens_, i), After::events);
        first = i;
        continue;
      }
      const bool continues = tokens_.is(i - 1, ">") ? after_template
                             : tokens_.is(i - 1, ")")
                                 ? tokens_.is(i, "[") || follows_callee(i)
                                 : tokens_.is_name(i - 1) || tokens_.closes(i - 1);
      if (i == range.first || !continues) first = i;
      const bool is_call = first != i && opens_arguments(tokens_, i);
      list(inside(tokens_, i), within(range, inside(tokens_, i), after));
      const Range call{first, tokens_.skip(i)};
      if (is_call && resets_counts && first != bound_ &&
          within(range, call, after) == After::events && may_differ(first, i)) {
        body_.insert(call.first, " (");
        body_.insert(call.end, ", ::belfry_position::returned())");
      }
    }
  }

  Body& body_;
  const Tokens& tokens_;
  const Operators& operators_;
  Index bound_ = no_token;
};

}  // namespace

void follow_expressions(Body& body, Range list, After after) {
  Expressions(body).list(list, after);
}

void follow_referent(Body& body, Range expression) {
  Expressions expressions(body);
  expressions.bind(expression);
  expressions.list(expression, After::nothing);
}

void follow_clause(Body& body, Range clause, bool is_condition) {
  if (body.operators.declares(clause, is_condition)) {
    Expressions(body).declaration(clause);
  } else {
    Expressions(body).list(clause, After::nothing);
  }
}

bool follow_loop_clause(Body& body, Range clause, bool is_condition) {
  Expressions expressions(body);
  if (is_condition && body.operators.declares(clause, is_condition)) {
    if (!expressions.can_place(clause)) return body.events(expressions.initializer(clause)) == 0;
    expressions.place(expressions.initializer(clause));
    return true;
  }
  const Volatiles::Use use = body.volatiles.use_in(clause);
  if (use == Volatiles::Use::none) {
    expressions.place(clause);
    return true;
  }
  // A loop that polls one word needs no lockstep, and is much faster without.
  const std::string hook =
      use == Volatiles::Use::word
          ? "poll()"
          : fmt::format("in_step({}, false)", body.volatiles.condition_of(clause));
  body.insert(clause.first, fmt::format(" ::belfry_position::at({}), ::belfry_position::{}, ",
                                        body.new_place(clause.first), hook));
  expressions.list(clause, After::nothing);
  return true;
}

}  // namespace belfry::cli::driver::positions
