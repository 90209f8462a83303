#include "src/cli/cc/positions/pass.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "src/cli/cc/positions/statements.hpp"

namespace belfry::cli::driver::positions {
namespace {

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
          unit.has_converging_operators && tokens.is_name(i) && !is_specifier(tokens, i) &&
          !tokens.is_any(i, "__null nullptr true false break continue goto fallthrough");
      before[i] = count;
      if (may_hide_one || opens_arguments(tokens, i) || is_assembly(tokens, i) ||
          is_statement_expression(tokens, i)) {
        ++count;
      }
      before[i + 1] = count;
    }
  }
  return before;
}

/// Text goes on its token's line, where debuggers and warnings about indentation expect it. But
/// nothing may come between a loop and its pragma.
std::string_view place_before(const Tokens& tokens, Index token) {
  const std::string_view pragmas = pragmas_before(tokens, token);
  const auto has = [&](std::string_view word) {
    return pragmas.find(word) != std::string_view::npos;
  };
  const bool stays_with_loop =
      tokens.is_any(token, "for while do") &&
      (has(" GCC unroll") || has(" ivdep") || has(" loop") || has(" omp ") || has("_and_jam"));
  return stays_with_loop ? tokens[token - 1].text : tokens[token].text.substr(0, 0);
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
  Volatiles volatiles(tokens);
  for (std::size_t number = 0; number < unit.functions.size(); ++number) {
    const Function& function = unit.functions[number];
    outermost[number] = function.outer ? outermost[*function.outer] : number;
    if (!unit.followed[number]) continue;
    if (std::exchange(current, outermost[number]) != outermost[number]) {
      const Function& whole = unit.functions[*current];
      variables = bare_names(tokens, {whole.first, tokens.skip(whole.body)});
      volatiles = unit.volatiles.within(whole);
      if (unit.uses_volatile) volatiles.learn_deduced(whole);
    }
    Body body{unit, tokens, variables, volatiles, events_before};
    follow_function(body, function,
                    function.form == Function::Form::implicit && !unit.converges[number]);
    for (Body::Insertion& insertion : body.insertions) {
      edits.insert_between(place_before(tokens, insertion.before), std::move(insertion.text));
    }
  }
}

}  // namespace belfry::cli::driver::positions
