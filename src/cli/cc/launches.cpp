// The scan to the left of a launch stops at the previous launch, and the scan to the right skips
// bracketed groups and stops at the next one, so the whole text is read a fixed number of times.
#include "src/cli/cc/launches.hpp"

#include <fmt/core.h>

#include <string>

#include "src/cli/cc/statement_walk.hpp"

namespace belfry::cli::driver {
namespace {

/// Outside `operator<< <T>`, C++ never has `<` after `<<`.
bool starts_launch(const Tokens& tokens, Index i) {
  return tokens.is(i, "<<") && tokens.is(i + 1, "<") && !tokens.is(i - 1, "operator");
}

/// Whether token `i` ends something that a call, a subscript or `::` can continue.
bool ends_operand(const Tokens& tokens, Index i) {
  if (!tokens.closes(i)) return tokens.is_name(i) || tokens.is(i, ">");
  const Index open = tokens[i].partner;
  if (tokens.is(i, "]")) return !tokens.is(open + 1, "[");
  return tokens.is(i, ")") && !tokens.is_any(open - 1, "if while for switch constexpr") &&
         !(open + 2 == i && tokens.is(open + 1, "void"));
}

/// The first token of the postfix expression that ends at `i`, or no_token.
Index kernel_start(const Tokens& tokens, Index i, Index floor) {
  while (i >= floor) {
    if (tokens.is(i, ">")) {
      i = tokens.template_start(i, floor) - 1;
    } else if (tokens.closes(i) && !tokens.is(i, "}")) {
      i = tokens[i].partner;
      if (!ends_operand(tokens, i - 1)) return i;
      --i;
    } else if (tokens.is_name(i)) {
      if (tokens.is(i - 1, "template")) --i;
      if (!tokens.is_any(i - 1, ":: . ->")) return i;
      if (tokens.is(i - 1, "::") && !ends_operand(tokens, i - 2)) return i - 1;
      i -= 2;
    } else {
      break;
    }
  }
  return no_token;
}

/// The first `>` of the `>>>` that ends the configuration starting at `i`, or no_token.
Index configuration_end(const Tokens& tokens, Index i) {
  Index candidate = no_token;
  Index templates_open = 0;
  Index run = 0;
  for (; i < tokens.size(); i = tokens.skip(i)) {
    if (tokens.is(i, ";") || tokens.closes(i) || starts_launch(tokens, i)) break;
    if (tokens.is(i, "<") && tokens.is_identifier(i - 1)) ++templates_open;
    run = tokens.is(i, ">") ? run + 1 : 0;
    if (run == 0) continue;
    if (run >= 3 && tokens.is(i + 1, "(")) {
      candidate = i - 2;
      // With a template still open this may be `f<a<b<c>>>(x)`, so a later `>>>` is preferred.
      if (templates_open == 0) break;
    }
    if (templates_open > 0) --templates_open;
  }
  return candidate;
}

std::string on_one_line(const Tokens& tokens, Index first, Index end) {
  std::string text = spell(tokens, first, end);
  if (text.empty()) {
    tokens.fail(first,
                "the kernel of a launch holds a string of several lines; put the kernel in a "
                "variable first");
  }
  return text;
}

}  // namespace

void rewrite_launches(const Tokens& tokens, Edits& edits) {
  Index floor = 0;
  for (Index i = 0; i < tokens.size(); ++i) {
    if (!starts_launch(tokens, i)) continue;
    Index start = kernel_start(tokens, i - 1, floor);
    if (start < floor) {
      tokens.fail(i, "expected a kernel before '<<<'; write kernel<<<grid, block>>>(arguments)");
    }
    // A launch has no value, so a `*` before it can only belong to the kernel, as hipify reads it.
    while (start > floor && tokens.is(start - 1, "*")) --start;
    const Index end = configuration_end(tokens, i + 2);
    if (end == no_token) {
      tokens.fail(i, "'<<<' has no matching '>>>('; write kernel<<<grid, block>>>(arguments)");
    }

    edits.insert_before(tokens[start].text,
                        " ::belfry::hal::executor::launcher([=](auto&&... belfry_args) { ");
    edits.replace(tokens[i].text,
                  fmt::format("(belfry_args...); }}, [=](auto belfry_probe) -> "
                              "decltype(belfry_probe({0})) {{ return belfry_probe({0}); }},",
                              on_one_line(tokens, start, i)));
    edits.blank(tokens[i + 1].text);
    edits.replace(tokens[end].text, ")");
    edits.blank(tokens[end + 1].text);
    edits.blank(tokens[end + 2].text);
    floor = i + 2;
  }
}

}  // namespace belfry::cli::driver
