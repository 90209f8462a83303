// The call stacks of lanes, found by the compiler's unwinder, which needs no frame pointers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "hal/base/symbols.hpp"
#include "hal/gpu/cpu/fiber.hpp"

namespace belfry::hal::executor {

/// Taking one allocates nothing, so a signal handler may.
struct Backtrace {
  struct Call {
    std::uintptr_t code;  ///< Within the instruction that the frame has come to.
    std::uintptr_t stack_pointer;
  };
  std::array<Call, 64> calls;  ///< The innermost first.
  std::size_t depth = 0;

  /// The caller's own stack, or in a signal handler that of the code which was interrupted.
  void take();
  /// The stack of a fiber that is not running. Empty where Boost switches the fibers.
  void take(const Fiber& fiber);

  [[nodiscard]] std::vector<CodePlace> places() const;
};

/// Gives each distinct call stack a number. Most lanes share theirs, and are not unwound.
class CallStacks {
 public:
  std::size_t number_of(const Fiber& suspended);
  std::size_t add(const Backtrace& trace);
  [[nodiscard]] const std::vector<CodePlace>& places(std::size_t number) const {
    return places_[number];
  }

 private:
  struct ReturnAddress {
    std::uintptr_t offset;  ///< From the fiber's context.
    std::uintptr_t value;
  };
  struct Known {
    std::size_t number;
    std::vector<ReturnAddress> returns;
  };

  std::multimap<std::uintptr_t, Known> by_bytes_used_;
  std::vector<std::vector<CodePlace>> places_;
};

}  // namespace belfry::hal::executor
