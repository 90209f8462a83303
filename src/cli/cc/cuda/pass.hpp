// One of nvcc's two passes over a file, cut into pieces. Both passes come from the same files, so a
// piece of one is found in the other by where it was written.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "src/cli/cc/positions/functions.hpp"
#include "src/cli/cc/positions/syntax.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver::cuda {

using positions::Function;
using positions::Names;
using positions::Range;

/// What __host__ is defined as while CUDA source is preprocessed.
inline constexpr std::string_view host_marker = "__belfry_host__";

std::string without_host_markers(std::string text);

/// A file, a line, and how many things of the same kind came from that line before.
using Origin = std::tuple<std::string_view, std::uint32_t, int>;

/// An outermost function, or the part of a line that is outside all functions.
struct Piece {
  Index first;
  Index last;
  Origin origin;
  const Function* function;
  /// The same piece in the other pass, if that has it.
  const Piece* twin = nullptr;
};

class Pass {
 public:
  /// `marked` is preprocessed, with host markers, and must outlive this.
  Pass(std::string_view marked, const std::vector<std::string>& own_directories);
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  Index last_of(const Function& function) const { return tokens[function.body].partner; }

  std::string_view span(Index first, Index last) const {
    return {tokens[first].text.begin(), tokens[last].text.end()};
  }

  bool head_has(const Function& function, std::string_view word) const;
  bool is_device_only(const Function& function) const;
  /// Whether a kernel may call it. Its marker may be on an earlier declaration.
  bool may_run_on_device(const Function& function) const;

  /// The first token from `i` on that is not a specifier such as `inline` or `__device__`, which
  /// cannot change what a function computes.
  Index after_hints(Index i) const;
  /// The bracket that is open at token `i`, or no_token.
  Index enclosing(Index i) const;
  /// The tokens between the `{` at `brace` and the statement before it.
  Range head_of(Index brace) const;

  /// The line marker that puts what follows on the line of token `i`.
  std::string marker(Index i) const;
  /// `source`, which starts at token `first`, as text for another place.
  std::string excerpt(Index first, std::string_view source) const;
  std::string excerpt(Index first, Index last) const { return excerpt(first, span(first, last)); }

  const std::string text;
  const Tokens tokens;
  /// For each file, whether it is Belfry's.
  const std::vector<bool> own;
  std::vector<Piece> pieces;
  /// Definitions, lambdas too, each after the function that it is in.
  std::vector<std::pair<Origin, const Function*>> functions;
  std::map<Origin, const Function*> function_at;

 private:
  using Counts = std::map<std::pair<std::uint32_t, std::uint32_t>, int>;

  Origin next_origin(Index i, Counts& seen) const;
  void add_lines(Index first, Index end);

  std::string_view marked_;
  std::vector<Function> functions_;
  Names device_names_;
  Counts bodies_seen_;
  Counts lines_seen_;
};

}  // namespace belfry::cli::driver::cuda
