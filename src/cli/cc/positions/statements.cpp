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
#include "src/cli/cc/positions/polls.hpp"

namespace belfry::cli::driver::positions {
namespace {

namespace steps = hal::executor::steps;
using hal::executor::FrameKind;
using Use = Volatiles::Use;

/// Arms that are deeper than this leave the rest of a Step's depths to loops.
constexpr Step deepest_arm = 40;

class Statements {
 public:
  Statements(Body& body, const Function& function, bool hidden)
      : body_(body),
        tokens_(body.tokens),
        function_(function),
        hidden_(hidden),
        frame_(fmt::format("belfry_frame{}", function.nesting)) {}

  void run() {
    const Range text = inside(tokens_, function_.body);
    body_.allowance = (Index{1} << 20) + (32 * (text.end - function_.first));
    if (function_.initializers != no_token) follow_initializers();
    // Its callers' accesses are volatile, and have no name that says so.
    const bool gives_volatile = function_.name == "operator" &&
                                mentions({function_.first, function_.parameters}, "volatile");
    if (!function_.kernel && !gives_volatile && !needs_positions(text)) return;
    for (Index i = text.first; i < text.end;
         i = is_nested_function(i) ? body_.operators.next(i, text.end) : i + 1) {
      if (tokens_.is(i, "goto")) jumps_[tokens_[i + 1].text].push_back(i);
      irreducible_ |= tokens_.is(i, "goto") && tokens_.is(i + 1, "*");
    }
    const std::size_t entry = body_.insert(text.first, "");
    if (gives_volatile) keep_in_step(text.first, "true", /*always_waits=*/false);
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
    if (body_.unit.has_implicit_operations) return !range.empty();
    return body_.events(range) != 0 || body_.volatiles.use_in(range) != Use::none;
  }

  [[nodiscard]] bool mentions(Range range, std::string_view words) const {
    for (Index i = range.first; i < range.end; ++i) {
      if (tokens_.is_identifier(i) && tokens_.is_any(i, words)) return true;
    }
    return false;
  }

  /// The same in every file that includes the function.
  [[nodiscard]] std::uint64_t identity() const {
    std::uint32_t hash = 0x811c9dc5U ^ tokens_[function_.body].line;  // FNV-1a.
    for (Index i = function_.first; i <= tokens_[function_.body].partner; ++i) {
      for (const char c : tokens_[i].text)
        hash = (hash ^ static_cast<unsigned char>(c)) * 0x01000193U;
    }
    const FrameKind kind = irreducible_       ? FrameKind::irreducible
                           : function_.kernel ? FrameKind::kernel
                           : hidden_          ? FrameKind::implicit
                                              : FrameKind::called;
    return (last_poll_ << 32U) | (hash >> 9U << 8U) | static_cast<std::uint32_t>(kind);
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
    Index last = range.first;
    bool declares = false;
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
      last = i;
      declares = declares || (body_.unit.has_implicit_operations &&
                              body_.operators.declares({i, end - 1}, /*is_condition=*/false));
      statement({i, end});
      i = end;
    }
    // Destructors run here. After a jump, g++ would take the place for a way out of the block.
    if (declares && !gives_value &&
        !mentions({last, range.end}, "return throw fallthrough __fallthrough__")) {
      mark(range.end);
    }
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
    last_poll_ = body_.places;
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
      selection(range, first);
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

  /// Call it before the text has places. An earlier load may be the first try of a callee's poll.
  void note_polling_calls(Range text) {
    for (Index i = text.first; i < text.end; ++i) {
      if (body_.unit.polling.contains(tokens_[i].text)) last_poll_ = body_.places;
    }
  }

  void simple(Index start, Range text) {
    if (!needs_positions(text) ||
        tokens_.is_any(text.first, "static_assert typedef using namespace __label__"))
      return;
    note_polling_calls(text);
    mark(start);
    if (is_assembly(tokens_, text.first)) {
      // Like a fence, it keeps the compiler from moving accesses.
      if (tokens_.is(text.end - 2, "\"memory\""))
        keep_in_step(start, "true", /*always_waits=*/false);
      return;
    }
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
      keep_in_step(start, body_.volatiles.condition_of(declares ? read : text),
                   body_.volatiles.use_in(read) == Use::element);
    }
    if (returns) {
      follow_expressions(body_, text, After::nothing);
    } else {
      follow_clause(body_, text, /*is_condition=*/false);
    }
  }

  void keep_in_step(Index before, std::string_view is_volatile, bool always_waits) {
    body_.insert(before,
                 fmt::format(" ::belfry_position::in_step({}, {});", is_volatile, always_waits));
  }

  /// What is in the parentheses of an `if` or a `switch`.
  void head(Index start, Range text) {
    if (!needs_positions(text)) return;
    note_polling_calls(text);
    mark(start);
    if (body_.volatiles.use_in(text) != Use::none) {
      keep_in_step(start, body_.volatiles.condition_of(text), /*always_waits=*/false);
    }
    const Index semicolon = body_.operators.find(text, ";");
    if (semicolon == text.end) {
      follow_clause(body_, text, /*is_condition=*/true);
      return;
    }
    follow_clause(body_, {text.first, semicolon}, /*is_condition=*/false);
    irreducible_ |= !follow_loop_clause(body_, {semicolon + 1, text.end}, /*is_condition=*/true);
  }

  /// Whether a lane may jump into the text from outside.
  bool has_label(Range range) {
    Index inner_switch_end = range.first;
    for (Index i = range.first; i < range.end; ++i) {
      if (tokens_.is(i, "switch") && i >= inner_switch_end) inner_switch_end = end_of(i, range.end);
      if (tokens_.is_any(i, "case default") && i >= inner_switch_end) return true;
      if (!tokens_.is(i + 1, ":")) continue;
      const auto jumps = jumps_.find(tokens_[i].text);
      if (jumps != jumps_.end() &&
          !(range.holds(jumps->second.front()) && range.holds(jumps->second.back())))
        return true;
    }
    return false;
  }

  bool always_returns(Range arm) {
    if (mentions(arm, "break continue goto")) return false;
    if (tokens_.is(arm.first, "{") && tokens_.opens(arm.first)) arm = inside(tokens_, arm.first);
    for (Index i = arm.first; i < arm.end; i = end_of(i, arm.end)) {
      if (tokens_.is(i, "return")) return true;
    }
    return false;
  }

  // Source order is enough to tell which lanes meet. Knowing a lane's arm also tells who need not
  // wait for it, should it spin there.
  void branch(Range range, Index keyword) {
    const Index open = head_of(keyword);
    const bool is_constant = open != keyword + 1;
    if (!is_constant) head(range.first, inside(tokens_, open));
    const Range yes{tokens_.skip(open), end_of(tokens_.skip(open), range.end)};
    const Range no{yes.end + 1, range.end};
    const bool has_arms =
        !is_constant && body_.depth < deepest_arm && !has_label(yes) && !has_label(no);
    Step place = has_arms ? body_.new_place(keyword) + steps::arm : 0;
    for (const Range arm : {yes, no}) {
      if (has_arms && (needs_positions(arm) || mentions(arm, "for while do"))) {
        const Step level = place + (always_returns(arm) ? steps::arm_returns : 0);
        substatement(arm.first, arm.end, entry_of(open_level(arm.first, level)));
        --body_.depth;
      } else if (!arm.empty()) {
        substatement(arm.first, arm.end);
      }
      place += steps::one_event;
    }
  }

  /// Cuts the body of a `switch` into runs of cases that fall through to each other. Gives none if
  /// some label is not at the body's top level, or is not a case.
  std::vector<Range> runs_of_cases(Range text) {
    std::vector<Range> runs;
    bool falls_through = false;
    for (Index i = text.first; i < text.end;) {
      if (const Index after = after_label(i, text.end); after != i) {
        if (!tokens_.is_any(i, "case default")) return {};
        if (!std::exchange(falls_through, true)) runs.push_back({i, i});
        i = after;
      } else {
        const Index end = end_of(i, text.end);
        if (runs.empty() || has_label({i, end})) return {};
        const Index last = tokens_.is(end - 1, "}") ? end - 3 : end - 2;
        const bool breaks =
            tokens_.is(last, "break") &&
            (last == i || (tokens_.is(i, "{") && tokens_.is_any(last - 1, "; { }")));
        falls_through = !breaks && !tokens_.is_any(i, "return continue");
        i = end;
      }
      runs.back().end = i;
    }
    return runs;
  }

  void selection(Range range, Index keyword) {
    head(range.first, inside(tokens_, keyword + 1));
    const Index first = tokens_.skip(keyword + 1);
    const bool has_arms = tokens_.is(first, "{") && tokens_.opens(first) &&
                          body_.depth < deepest_arm &&
                          (needs_positions(range) || mentions(range, "for while do"));
    const std::vector<Range> runs =
        has_arms ? runs_of_cases(inside(tokens_, first)) : std::vector<Range>{};
    ++switches_;
    if (runs.empty()) substatement(first, range.end);
    Step place = body_.new_place(keyword) + steps::arm;
    for (const Range run : runs) {
      const std::string entry = entry_of(open_level(run.first, place));
      for (Index i = run.first; i < run.end;) {
        const Index after = after_label(i, run.end);
        const Index end = after != i ? after : end_of(i, run.end);
        if (after == i) statement({i, end});
        if (after != i && after_label(after, run.end) == after) body_.insert(after, entry);
        i = end;
      }
      --body_.depth;
      place += steps::one_event;
    }
    --switches_;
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
    const bool polls = may_poll(tokens_, open - 1, range.end);
    // OpenMP accepts only plain loop headers, and no kernel has its loops.
    const bool is_parallel =
        pragmas_before(tokens_, keyword).find(" omp ") != std::string_view::npos;
    if (is_parallel || (!needs_positions(range) && !mentions(range, "goto"))) {
      // A lane may spin here, and others must know that it has come this far.
      mark(range.first);
      if (polls) last_poll_ = body_.places;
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
        follow_referent(body_, {colon + 1, end});
        if (body_.unit.has_converging_operators) scope_end = body_.insert(first, "");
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
    if (polls) last_poll_ = body_.places;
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
  const bool hidden_;
  /// The variable that holds the function's Frame.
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
  Step last_poll_ = 0;
  bool irreducible_ = false;
};

}  // namespace

void follow_function(Body& body, const Function& function, bool hidden) {
  Statements(body, function, hidden).run();
}

}  // namespace belfry::cli::driver::positions
