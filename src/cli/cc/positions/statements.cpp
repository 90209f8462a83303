// Each statement that may have an event, or take long, starts by noting its place. Places are
// numbered in source order, so `break`, `continue`, `return` and a forward `goto` need nothing: the
// lane is simply at a later place. Each loop also counts its iterations.
#include "src/cli/cc/positions/statements.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "src/cli/cc/positions/expressions.hpp"

namespace belfry::cli::driver {
namespace {

namespace steps = hal::executor::steps;
using hal::executor::FrameKind;
using Use = Volatiles::Use;

class Statements {
 public:
  /// `frame` names the variable that holds the function's Frame.
  Statements(Body& body, const Function& function, std::string frame)
      : body_(body), tokens_(body.tokens), function_(function), frame_(std::move(frame)) {}

  void run() {
    const Range text = inside(tokens_, function_.body);
    body_.allowance = (Index{1} << 20) + (32 * (text.end - function_.first));
    if (function_.initializers != no_token) follow_initializers();
    if (!function_.kernel && !needs_positions(text)) return;
    for (Index i = text.first; i < text.end;
         i = is_nested_function(i) ? body_.operators.next(i, text.end) : i + 1) {
      if (tokens_.is(i, "goto")) jumps_[tokens_[i + 1].text].push_back(i);
      irreducible_ |= tokens_.is(i, "goto") && tokens_.is(i + 1, "*");
    }
    const std::size_t entry = body_.insert(text.first, "");
    block(text, /*gives_value=*/function_.form == Function::Form::statement_expression);
    for (const auto& [label, insertion] : forward_jumps_) {
      body_.insertions[insertion].text += cycle_entries_[label];
    }
    body_.insertions[entry].text = fmt::format(
        " __attribute__((cleanup(belfry_leave_frame))) ::belfry_position::Function<{1}> {0}{{}}; "
        "{0}.enter(__extension__ __PRETTY_FUNCTION__, {2}U);",
        frame_, deepest_, identity());
  }

 private:
  [[nodiscard]] bool is_nested_function(Index i) const {
    return lambda_body(tokens_, i) != no_token || is_statement_expression(tokens_, i);
  }

  [[nodiscard]] bool needs_positions(Range range) const {
    return body_.events(range) != 0 || body_.volatiles.use_in(range) != Use::none;
  }

  [[nodiscard]] bool mentions(Range range, std::string_view words) const {
    for (Index i = range.first; i < range.end; ++i) {
      if (tokens_.is_identifier(i) && tokens_.is_any(i, words)) return true;
    }
    return false;
  }

  /// The same in every file that includes the function.
  [[nodiscard]] std::uint32_t identity() const {
    std::uint32_t hash = 0x811c9dc5U ^ tokens_[function_.body].line;  // FNV-1a.
    for (Index i = function_.first; i <= tokens_[function_.body].partner; ++i) {
      for (const char c : tokens_[i].text)
        hash = (hash ^ static_cast<unsigned char>(c)) * 0x01000193U;
    }
    const bool hidden =
        function_.form == Function::Form::implicit && !body_.unit.has_implicit_operations;
    const FrameKind kind = irreducible_       ? FrameKind::irreducible
                           : function_.kernel ? FrameKind::kernel
                           : hidden           ? FrameKind::implicit
                                              : FrameKind::called;
    return (hash >> 9U << 8U) | static_cast<std::uint32_t>(kind);
  }

  /// They run before the constructor has a frame, as part of its caller's statement.
  void follow_initializers() {
    for (Index i = function_.initializers; i < function_.body; i = tokens_.skip(i)) {
      if (opens_arguments(tokens_, i)) follow_expressions(body_, inside(tokens_, i), After::events);
    }
  }

  [[nodiscard]] bool is_attribute(Index i) const {
    return tokens_.is(i, "[") && tokens_.is(i + 1, "[");
  }

  /// The token after the label that starts at `i`, or `i` if none does.
  [[nodiscard]] Index after_label(Index i, Index end) const {
    Index at = i;
    while (is_attribute(at) && tokens_.opens(at)) at = tokens_.skip(at);
    if (tokens_.is(at, "case")) return std::min(body_.operators.find({at, end}, ": ;") + 1, end);
    return tokens_.is_identifier(at) && tokens_.is(at + 1, ":") ? at + 2 : i;
  }

  /// The `(` after a keyword such as `if` or `if constexpr`.
  [[nodiscard]] Index head_of(Index keyword) const {
    return keyword + (tokens_.is(keyword + 1, "constexpr") ? 2 : 1);
  }

  /// The token after the statement that starts at `first`.
  Index end_of(Index first, Index limit) {
    if (first >= limit) return limit;
    if (const auto known = ends_.find(first); known != ends_.end()) return known->second;
    const Nested nested(body_, {first, first});
    Index end = first;
    if (const Index after = after_label(first, limit); after != first) {
      end = end_of(after, limit);
    } else if (is_attribute(first)) {
      end = end_of(tokens_.skip(first), limit);
    } else if (tokens_.is(first, "{")) {
      end = tokens_.skip(first);
    } else if (tokens_.is_any(first, "if for while switch")) {
      end = end_of(tokens_.skip(head_of(first)), limit);
      if (tokens_.is(first, "if") && tokens_.is(end, "else")) end = end_of(end + 1, limit);
    } else if (tokens_.is(first, "try")) {
      end = tokens_.skip(first + 1);
      while (tokens_.is(end, "catch")) end = tokens_.skip(tokens_.skip(end + 1));
    } else {
      if (tokens_.is(first, "do")) end = end_of(first + 1, limit);
      while (end < limit && !tokens_.is(end, ";")) end = tokens_.skip(end);
      ++end;
    }
    return ends_[first] = std::min(end, limit);
  }

  void mark(Index before) {
    body_.insert(before, fmt::format(" {}.at({});", frame_, body_.new_place(before)));
  }

  /// A loop or an arm. Its statements are one deeper.
  struct Level {
    Step depth;
    Step place;
    Step inside;
  };

  Level open_level(Index where, Step place) {
    const Level level{body_.depth++, place, 0};
    if (body_.depth == steps::depths) {
      tokens_.fail(
          where,
          "the CPU executor follows at most 63 nested loops; move the inner ones into a function");
    }
    deepest_ = std::max(deepest_, body_.depth);
    return {level.depth, level.place, body_.new_place(where)};
  }

  [[nodiscard]] std::string entry_of(const Level& level) const {
    return fmt::format(" {}.open({}, {}, {});", frame_, level.depth, level.place, level.inside);
  }

  [[nodiscard]] std::string iteration_of(const Level& level) const {
    return fmt::format(" {}.iterate({}, {});", frame_, level.depth, level.inside);
  }

  void block(Range range, bool gives_value = false) {
    const Nested nested(body_, range);
    for (Index i = range.first; i < range.end;) {
      if (const Index end = cycle_end(i, range); end != no_token) {
        cycle({i, end});
        i = end;
        continue;
      }
      const Index after = after_label(i, range.end);
      if (after != i) {
        note_label(after - 1);
        i = after;
        continue;
      }
      const Index end = end_of(i, range.end);
      statement({i, end});
      i = end;
    }
    // Destructors run here.
    if (body_.unit.has_implicit_operations && !gives_value && needs_positions(range) &&
        !falls_through(range.end)) {
      mark(range.end);
    }
  }

  [[nodiscard]] bool falls_through(Index end) const {
    return mentions({end - 5, end}, "fallthrough __fallthrough__");
  }

  /// The end of the statements that jump back to the label at `first`, or to a label among them.
  Index cycle_end(Index first, Range block) {
    Index end = no_token;
    for (Index i = first; i < block.end && (i == first || i < end);) {
      if (const Index after = after_label(i, block.end); after != i) {
        const auto jumps = jumps_.find(tokens_[after - 2].text);
        if (jumps != jumps_.end() && jumps->second.back() > i)
          end = std::max(end, jumps->second.back() + 1);
        i = after;
      } else {
        i = end_of(i, block.end);
      }
      if (end != no_token && i >= std::min(end, block.end)) return i;
    }
    return no_token;
  }

  /// A label that a later `goto` makes into a loop.
  void cycle(Range range) {
    const Index after = after_label(range.first, range.end);
    const Level level = open_level(range.first, body_.new_place(range.first));
    check_jumps_to(after - 1);
    irreducible_ |= jumps_[tokens_[after - 2].text].back() >= range.end;
    cycle_entries_[tokens_[after - 2].text] = entry_of(level);
    body_.insert(range.first, entry_of(level));
    body_.insert(after, iteration_of(level));
    const Loop outer = std::exchange(loop_, {range, switches_});
    block({after, range.end});
    loop_ = outer;
    --body_.depth;
  }

  void check_jumps_to(Index colon) {
    const auto jumps = jumps_.find(tokens_[colon - 1].text);
    if (jumps == jumps_.end() || loop_.text.empty()) return;
    irreducible_ |=
        !loop_.text.holds(jumps->second.front()) || !loop_.text.holds(jumps->second.back());
  }

  /// A label that heads no loop.
  void note_label(Index colon) {
    const bool of_switch = !tokens_.is_identifier(colon - 1) || tokens_.is(colon - 1, "default") ||
                           !tokens_.is_any(colon - 2, "; { } : ) ] else do");
    if (of_switch) {
      irreducible_ |= !loop_.text.empty() && loop_.switches == switches_;
      return;
    }
    check_jumps_to(colon);
    const auto jumps = jumps_.find(tokens_[colon - 1].text);
    irreducible_ |= jumps != jumps_.end() && jumps->second.back() > colon;
  }

  /// The body of an `if` or a loop, which `start` goes before. Gives its end.
  Index substatement(Index first, Index limit, const std::string& start = "") {
    const Range range{first, end_of(first, limit)};
    if (tokens_.is(first, "{") && tokens_.opens(first)) {
      body_.insert(first + 1, start);
      block(inside(tokens_, first));
    } else if (!start.empty() || needs_positions(range) ||
               mentions(range, "for while do goto case default") ||
               after_label(first, limit) != first) {
      body_.insert(first, " {" + start);
      block(range);
      body_.insert(range.end, " }");
    }
    return range.end;
  }

  void statement(Range range) {
    Index first = range.first;
    while (is_attribute(first) && tokens_.opens(first)) first = tokens_.skip(first);
    if (tokens_.is(first, "{") && tokens_.opens(first)) {
      block(inside(tokens_, first));
    } else if (tokens_.is_any(first, "if for while switch") && !tokens_.opens(head_of(first))) {
      return;  // The compiler will say what is wrong.
    } else if (tokens_.is(first, "if")) {
      branch(range, first);
    } else if (tokens_.is(first, "switch")) {
      head(range.first, inside(tokens_, first + 1));
      ++switches_;
      substatement(tokens_.skip(first + 1), range.end);
      --switches_;
    } else if (tokens_.is_any(first, "for while do")) {
      loop(range, first);
    } else if (tokens_.is(first, "try")) {
      for (Index i = first + 1; i < range.end && tokens_.is(i, "{");
           i = tokens_.skip(tokens_.skip(i) + 1)) {
        substatement(i, range.end, i == first + 1 ? "" : fmt::format(" {}.resume();", frame_));
      }
    } else if (tokens_.is(first, "goto")) {
      const auto label = cycle_entries_.find(tokens_[first + 1].text);
      if (label == cycle_entries_.end()) {
        forward_jumps_.emplace_back(tokens_[first + 1].text, body_.insert(range.first, ""));
      }
    } else {
      simple(range.first, {first, range.end - 1});
    }
  }

  void simple(Index start, Range text) {
    if (!needs_positions(text) ||
        tokens_.is_any(text.first, "static_assert typedef using namespace __label__"))
      return;
    mark(start);
    if (is_assembly(tokens_, text.first)) return;
    const bool returns = tokens_.is(text.first, "return");
    while (tokens_.is_any(text.first, "return throw delete __extension__")) ++text.first;
    const bool declares = !returns && body_.operators.declares(text, /*is_condition=*/false);

    // What an assignment stores to is not read, and what a declaration declares is not accessed.
    Range read = text;
    const Index equals = body_.operators.find(text, declares ? "= ( {" : "=");
    const bool replaces =
        declares ||
        (equals != text.end && (tokens_.is_identifier(equals - 1) || tokens_.closes(equals - 1)));
    if (replaces) read.first = equals;
    if (body_.volatiles.use_in(declares ? read : text) != Use::none) {
      keep_in_step(start, text.first, body_.volatiles.use_in(read) == Use::element);
    }
    if (returns) {
      follow_expressions(body_, text, After::nothing);
    } else {
      follow_clause(body_, text, /*is_condition=*/false);
    }
  }

  void keep_in_step(Index before, Index statement, bool always_waits) {
    body_.insert(before, fmt::format(" ::belfry_position::in_step({}, __builtin_FILE(), {});",
                                     always_waits, tokens_[statement].line));
  }

  /// What is in the parentheses of an `if` or a `switch`.
  void head(Index start, Range text) {
    if (!needs_positions(text)) return;
    mark(start);
    if (body_.volatiles.use_in(text) != Use::none)
      keep_in_step(start, text.first, /*always_waits=*/false);
    const Index semicolon = body_.operators.find(text, ";");
    if (semicolon == text.end) {
      follow_clause(body_, text, /*is_condition=*/true);
      return;
    }
    follow_clause(body_, {text.first, semicolon}, /*is_condition=*/false);
    irreducible_ |= !follow_loop_clause(body_, {semicolon + 1, text.end}, /*is_condition=*/true);
  }

  [[nodiscard]] bool has_label(Range range) const {
    for (Index i = range.first; i < range.end; ++i) {
      if (tokens_.is(i, "case") ||
          (tokens_.is(i + 1, ":") && tokens_.is_any(i - 1, "; { } ) else")))
        return true;
    }
    return false;
  }

  void branch(Range range, Index keyword) {
    const Index open = head_of(keyword);
    const bool is_constant = open != keyword + 1;
    if (!is_constant) head(range.first, inside(tokens_, open));
    const Range yes{tokens_.skip(open), end_of(tokens_.skip(open), range.end)};
    const Range no{yes.end + 1, range.end};

    // Lanes in one arm cannot reach the other, so they need not keep it waiting. Beyond some depth
    // the arms just run one after the other.
    constexpr Step deepest_arm = 16;
    const bool may_take_long = body_.events(yes) != 0 || mentions(yes, "for while do");
    if (is_constant || !may_take_long || !needs_positions(no) || body_.depth >= deepest_arm ||
        has_label(range)) {
      substatement(yes.first, yes.end);
      if (!no.empty()) substatement(no.first, no.end);
      return;
    }
    Step place = body_.new_place(keyword) + steps::arm;
    for (const Range arm : {yes, no}) {
      substatement(arm.first, arm.end, entry_of(open_level(arm.first, place)));
      --body_.depth;
      place += steps::one_event;
    }
  }

  void loop(Range range, Index keyword) {
    const bool tests_last = tokens_.is(keyword, "do");
    const Index first = tests_last ? keyword + 1 : tokens_.skip(keyword + 1);
    const Index open = tests_last ? end_of(first, range.end) + 1 : keyword + 1;
    if (!tokens_.opens(open)) return;
    Range condition = inside(tokens_, open);
    if (tests_last && condition.end == condition.first + 1 &&
        tokens_.is_any(condition.first, "0 false")) {
      substatement(first, range.end);
      return;
    }
    if (!needs_positions(range) && !mentions(range, "goto")) {
      // A lane may spin here, and others must know that it has come this far.
      mark(range.first);
      return;
    }

    const Level level = open_level(keyword, body_.new_place(keyword));
    body_.insert(range.first, entry_of(level));
    Range increment;
    std::optional<std::size_t> scope_end;
    if (tokens_.is(keyword, "for")) {
      const Index end = condition.end;
      const Index semicolon = body_.operators.find(condition, ";");
      if (semicolon != end)
        follow_clause(body_, {condition.first, semicolon}, /*is_condition=*/false);
      condition.first = semicolon != end ? semicolon + 1 : condition.first;
      condition.end = body_.operators.find(condition, ";");
      increment = {condition.end + 1, end};
      if (condition.end == end) {
        const Index colon = body_.operators.find(std::exchange(condition, {}), ":");
        follow_expressions(body_, {colon + 1, end}, After::events);
        if (body_.unit.has_implicit_operations) scope_end = body_.insert(first, "");
      }
    }
    const Loop outer = std::exchange(loop_, {range, switches_});
    const Index end = substatement(first, range.end, iteration_of(level));
    loop_ = outer;
    // The iterator's operators run after the body, however that ends.
    if (scope_end) {
      body_.insertions[*scope_end].text = fmt::format(
          " {{ __attribute__((cleanup(belfry_leave_scope))) const ::belfry_position::Step {}_{} = "
          "{};",
          frame_, level.depth, body_.new_place(keyword));
      body_.insert(end, " }");
    }
    follow_loop_clause(body_, increment, /*is_condition=*/false);
    irreducible_ |= !follow_loop_clause(body_, condition, /*is_condition=*/true);
    --body_.depth;
  }

  struct Loop {
    Range text;
    /// How many `switch` statements are around it.
    int switches = 0;
  };

  Body& body_;
  const Tokens& tokens_;
  const Function& function_;
  const std::string frame_;
  std::unordered_map<Index, Index> ends_;
  /// For each label, the `goto` tokens that name it.
  std::unordered_map<std::string_view, std::vector<Index>> jumps_;
  /// For each label that heads a loop, what a lane does before it gets there from outside.
  std::unordered_map<std::string_view, std::string> cycle_entries_;
  std::vector<std::pair<std::string_view, std::size_t>> forward_jumps_;
  /// The innermost around the statement that is being rewritten.
  Loop loop_;
  int switches_ = 0;
  Step deepest_ = 0;
  bool irreducible_ = false;
};

std::vector<Index> count_events(const Unit& unit) {
  const Tokens& tokens = unit.tokens;
  std::vector<Index> before(tokens.size() + 2, 0);
  Index done = 0;
  Index count = 0;
  for (std::size_t number = 0; number < unit.functions.size(); ++number) {
    if (!unit.followed[number]) continue;
    const Function& function = unit.functions[number];
    for (Index i = std::max(done, function.first); i <= tokens[function.body].partner; done = ++i) {
      const bool may_hide_one =
          unit.has_implicit_operations && tokens.is_name(i) && !is_specifier(tokens, i) &&
          !tokens.is_any(i, "__null nullptr true false break continue goto fallthrough");
      before[i] = count;
      if (may_hide_one || opens_arguments(tokens, i) || is_assembly(tokens, i) ||
          is_statement_expression(tokens, i))
        ++count;
      before[i + 1] = count;
    }
  }
  return before;
}

}  // namespace

void note_positions(const Tokens& tokens, const std::vector<bool>& own, bool always, Edits& edits) {
  const Unit unit = choose_followed(tokens, own, always);
  if (std::ranges::find(unit.followed, true) == unit.followed.end()) return;
  const std::vector<Index> events_before = count_events(unit);

  // A nested function sees the names of the outermost one.
  std::vector<std::size_t> outermost(unit.functions.size());
  std::optional<std::size_t> current;
  Names variables;
  Volatiles volatiles = unit.volatiles.local();
  for (std::size_t number = 0; number < unit.functions.size(); ++number) {
    const Function& function = unit.functions[number];
    outermost[number] = function.outer ? outermost[*function.outer] : number;
    if (!unit.followed[number]) continue;
    if (std::exchange(current, outermost[number]) != outermost[number]) {
      const Function& whole = unit.functions[*current];
      const Range text{whole.first, tokens.skip(whole.body)};
      variables = bare_names(tokens, text);
      volatiles = unit.volatiles.local();
      volatiles.learn(text);
    }
    Body body{unit, tokens, variables, volatiles, events_before};
    Statements(body, function, fmt::format("belfry_frame{}", function.nesting)).run();
    for (Body::Insertion& insertion : body.insertions) {
      edits.insert_between(tokens[insertion.before - 1].text, std::move(insertion.text));
    }
  }
}

}  // namespace belfry::cli::driver
