// Random kernels with control flow around wave operations. Every value is 32 bits, and no
// expression has a side effect, so the order in which C++ evaluates operands changes nothing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace belfry::test::convergence {

struct Expression {
  enum class Kind : std::uint8_t {
    constant,
    argument,  ///< The function's. A kernel's is the thread's index.
    hash,      ///< The function's running result.
    counter,   ///< Of the loop at depth `number`.
    mix,
    one_in,  ///< 1 for about one operand in `number`, and otherwise 0.
    negation,
    both,
    either,
    choice,
    ballot,
    active_mask,
    first_lane,
    call,             ///< Of function `number`.
    call_by_pointer,  ///< Of function `number` or the next, as the second operand chooses.
    fold,             ///< Calls function `number` for each operand, until one gives an even value.
    algorithm,        ///< std::any_of over the second operand's few calls of function `number`.
  };
  Kind kind = Kind::constant;
  std::uint32_t number = 0;
  std::vector<Expression> operands;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind : std::uint8_t {
    absorb,  ///< Mixes the expression into the hash.
    branch,
    loop,
    selection,  ///< A switch. A block that does not break falls through.
    region,     ///< A block with a label at its end.
    delay,      ///< Long enough for the lane to be pre-empted.
    leave_loop,
    next_iteration,
    leave_region,
    leave_function,
  };
  enum class Loop : std::uint8_t { counted, test_first, test_last, ranged, by_goto };

  Kind kind = Kind::absorb;
  Loop loop = Loop::counted;
  /// A label's, or a loop's depth.
  std::uint32_t number = 0;
  /// A loop has a test, and a value that is absorbed after each iteration of a counted one.
  std::vector<Expression> expressions;
  std::vector<Block> blocks;
};

struct Function {
  enum class Form : std::uint8_t { plain, inlined, templated, lambda, other_file, member_operator };
  Form form = Form::plain;
  Block body;
};

/// A function calls only earlier ones. The last is the kernel.
using Kernel = std::vector<Function>;

constexpr std::uint32_t most_iterations = 3;
constexpr unsigned threads = 100;

/// With `operators`, wave operations are also inside overloaded operators.
Kernel generate(std::uint64_t seed, bool operators);

struct Sources {
  std::string main;
  std::string other;
};

/// A program that runs each kernel, and prints a line with every thread's hash.
Sources print(const std::vector<Kernel>& kernels);

/// That line, as a machine with one program counter and a stack of masks works it out.
std::string interpret(const Kernel& kernel, unsigned wave_size);

}  // namespace belfry::test::convergence
