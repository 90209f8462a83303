// What the rewriting of one function's statements and expressions shares.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <belfry/hal/gpu/frame.hpp>

#include "src/cli/cc/positions/followed.hpp"

namespace belfry::cli::driver::positions {

using hal::executor::Step;

struct Body {
  /// Text that goes before a token. Texts for one token keep the order in which they were added.
  struct Insertion {
    Index before;
    std::string text;
  };

  const Unit& unit;
  const Tokens& tokens;
  const Names& variables;
  const Volatiles& volatiles;
  /// For each token of the file, how many of the tokens before it may cause an event.
  const std::vector<Index>& events_before;
  Operators operators{tokens, variables};
  std::vector<Insertion> insertions{};
  Step places = 0;
  /// How many loops and arms are around the place that is being rewritten.
  Step depth = 0;
  int recursion = 0;
  /// How many more tokens may be read. Each level of nesting reads its tokens again.
  Index allowance = 0;

  [[nodiscard]] Index events(Range range) const {
    return range.empty() ? 0 : events_before[range.end] - events_before[range.first];
  }

  std::size_t insert(Index before, std::string text) {
    insertions.push_back({before, std::move(text)});
    return insertions.size() - 1;
  }

  /// A place that comes after all those given so far. `where` is for an error.
  Step new_place(Index where) {
    if (++places == hal::executor::steps::places) {
      tokens.fail(where, "this function is too long for the CPU executor; split it");
    }
    return hal::executor::steps::at(places, depth);
  }
};

/// Refuses text that nests so deeply that the rewriter would run out of stack, or take quadratic
/// time.
class Nested {
 public:
  Nested(Body& body, Range text) : body_(body) {
    constexpr int deepest = 2000;
    body_.allowance -= text.end - text.first;
    if (++body_.recursion > deepest || body_.allowance < 0) {
      body_.tokens.fail(
          text.first,
          "this code nests too deeply for the CPU executor; move part of it into a function");
    }
  }
  ~Nested() { --body_.recursion; }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;

 private:
  Body& body_;
};

}  // namespace belfry::cli::driver::positions
