// Which accesses are volatile, as far as declarations and casts show. Code that leans on a wave's
// lockstep uses volatile to keep the compiler from reordering it.
#pragma once

#include <cstdint>

#include "src/cli/cc/positions/syntax.hpp"

namespace belfry::cli::driver {

class Volatiles {
 public:
  enum class Use : std::uint8_t {
    none,
    /// Of one word for all lanes, as a flag has.
    word,
    /// Of an array's element, as when lanes exchange data.
    element,
  };

  explicit Volatiles(const Tokens& tokens) : tokens_(&tokens) {}

  /// Adds the variables, members, functions and type aliases that `range` declares volatile.
  void learn(Range range);
  [[nodiscard]] Use use_in(Range range) const;
  /// For a scope inside this one, which must outlive it.
  [[nodiscard]] Volatiles local() const;

 private:
  [[nodiscard]] bool is_qualifier(Index i) const;
  [[nodiscard]] bool is_variable(Index i) const;
  void learn_declarators(Index qualifier, Index end);

  const Tokens* tokens_;
  const Volatiles* outer_ = nullptr;
  Names variables_;
  Names types_;
};

}  // namespace belfry::cli::driver
