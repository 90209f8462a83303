// Which accesses are volatile, as far as declarations and casts show. Code that leans on a wave's
// lockstep uses volatile to keep the compiler from reordering it.
#pragma once

#include <cstdint>
#include <string>

#include "src/cli/cc/positions/functions.hpp"
#include "src/cli/cc/positions/syntax.hpp"

namespace belfry::cli::driver::positions {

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
  /// These and the function's own. This object must outlive the result.
  [[nodiscard]] Volatiles within(const Function& function) const;
  /// Adds the parameters of a template that may turn out to point to volatile elements.
  void learn_deduced(const Function& function);

  [[nodiscard]] Use use_in(Range range) const;
  /// A constant expression for whether that use is really volatile.
  [[nodiscard]] std::string condition_of(Range range) const;

 private:
  [[nodiscard]] bool is_qualifier(Index i) const;
  [[nodiscard]] bool is_subscripted(Index i) const;
  [[nodiscard]] bool is_variable(Index i) const;
  [[nodiscard]] bool is_deduced(Index i) const;
  [[nodiscard]] bool is_declared_at(Index i) const;
  void learn_declarators(Index qualifier, Index end);
  void learn_auto(Index keyword, Index end);

  const Tokens* tokens_;
  const Volatiles* outer_ = nullptr;
  Names variables_;
  /// Declared `auto`, so they are volatile pointers if they are pointers at all.
  Names pointers_;
  Names deduced_;
  /// Declared here, and so hiding the outer scope's.
  Names declared_;
  Names types_;
  /// The function is a volatile member, so whatever it assigns to may be volatile.
  bool of_volatile_object_ = false;
};

}  // namespace belfry::cli::driver::positions
