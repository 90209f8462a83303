#include "hal/base/random.hpp"
#include "tests/cc/convergence/program.hpp"

namespace belfry::test::convergence {
namespace {

class Generator {
 public:
  Generator(std::uint64_t seed, bool operators) : random_(seed), operators_(operators) {}

  Kernel run() {
    constexpr std::uint32_t helpers = 3;
    Kernel kernel;
    for (callees_ = 0; callees_ <= helpers; ++callees_) {
      const auto form = static_cast<Function::Form>(below(operators_ ? 6 : 5));
      const bool is_kernel = callees_ == helpers;
      // Some helpers have no wave operation, and so no frame.
      quiet_ = callees_ == 0 && below(3) == 0;
      kernel.push_back({form, block({}, is_kernel ? 3 : 2)});
    }
    return kernel;
  }

 private:
  /// What a jump may leave.
  struct Around {
    std::uint32_t loops = 0;
    bool may_break = false;
    bool may_continue = false;
    std::uint32_t region = 0;
  };

  std::uint32_t below(std::uint32_t limit) {
    return static_cast<std::uint32_t>(random_.below(limit));
  }

  Expression leaf(const Around& around) {
    using Kind = Expression::Kind;
    switch (below(6)) {
      case 0: return {Kind::constant, below(100), {}};
      case 1: return {Kind::hash, 0, {}};
      case 2: return {quiet_ ? Kind::hash : Kind::active_mask, 0, {}};
      case 3:
        if (around.loops == 0) break;
        return {Kind::mix, 0, {{Kind::counter, below(around.loops), {}}, {Kind::argument, 0, {}}}};
      default: break;
    }
    return {Kind::argument, 0, {}};
  }

  Expression test(const Around& around, int depth) {
    using Kind = Expression::Kind;
    if (depth > 0 && below(3) == 0) {
      if (below(5) == 0) return {Kind::negation, 0, {test(around, depth - 1)}};
      return {below(2) == 0 ? Kind::both : Kind::either,
              0,
              {test(around, depth - 1), test(around, depth - 1)}};
    }
    Expression varied{Kind::mix, 0, {value(around, depth - 1), {Kind::argument, 0, {}}}};
    return {Kind::one_in, 2 + below(2), {below(4) == 0 ? value(around, depth - 1) : varied}};
  }

  Expression value(const Around& around, int depth) {
    using Kind = Expression::Kind;
    if (depth <= 0) return leaf(around);
    const auto operand = [&] { return value(around, depth - 1); };
    const std::uint32_t pick = below(quiet_ ? 3 : callees_ == 0 ? 6 : 12);
    switch (pick) {
      case 0: return leaf(around);
      case 1: return {Kind::mix, 0, {operand(), operand()}};
      case 2: return {Kind::choice, 0, {test(around, depth - 1), operand(), operand()}};
      case 3:
      case 4: return {Kind::ballot, 0, {test(around, depth - 1)}};
      case 5: return {Kind::first_lane, 0, {operand()}};
      case 6:
        if (callees_ < 2) break;
        return {Kind::call_by_pointer, below(callees_ - 1), {operand(), test(around, 0)}};
      case 7:
        return {
            below(2) == 0 ? Kind::fold : Kind::algorithm, below(callees_), {operand(), operand()}};
      case 8: return {Kind::mix, 0, {operand(), operand()}};
      default: break;
    }
    return {Kind::call, below(callees_), {operand()}};
  }

  Block block(const Around& around, int depth) {
    Block statements;
    for (std::uint32_t left = 1 + below(depth == 3 ? 4 : 2); left > 0; --left) {
      statements.push_back(statement(around, depth));
    }
    return statements;
  }

  Statement jump(const Around& around) {
    using Kind = Statement::Kind;
    Statement leave{.kind = Kind::leave_function, .expressions = {value(around, 1)}, .blocks = {}};
    const std::uint32_t pick = below(4);
    if (pick == 0 && around.may_continue)
      leave = {.kind = Kind::next_iteration, .expressions = {}, .blocks = {}};
    if (pick == 1 && around.may_break)
      leave = {.kind = Kind::leave_loop, .expressions = {}, .blocks = {}};
    if (pick == 2 && around.region != 0) {
      leave = {
          .kind = Kind::leave_region, .number = around.region, .expressions = {}, .blocks = {}};
    }
    Block arm = below(2) == 0 ? block(around, 0) : Block{};
    arm.push_back(leave);
    return {.kind = Kind::branch, .expressions = {test(around, 1)}, .blocks = {arm}};
  }

  Statement statement(Around around, int depth) {
    using Kind = Statement::Kind;
    Statement made;
    const std::uint32_t pick = depth <= 0 ? 0 : below(12);
    if (pick >= 9 || (pick == 1 && around.loops != 0)) return jump(around);
    if (pick <= 1) {
      made.kind = below(40) == 0 ? Kind::delay : Kind::absorb;
      made.expressions = {value(around, 1 + static_cast<int>(below(2)))};
    } else if (pick <= 3) {
      made.kind = Kind::branch;
      made.expressions = {test(around, 2)};
      made.blocks = {block(around, depth - 1)};
      if (below(3) != 0) made.blocks.push_back(block(around, depth - 1));
    } else if (pick <= 6) {
      made.kind = Kind::loop;
      made.loop = static_cast<Statement::Loop>(below(5));
      made.number = around.loops++;
      made.expressions = {{Expression::Kind::negation, 0, {test(around, 1)}}, value(around, 1)};
      around.may_break = around.may_continue = made.loop != Statement::Loop::by_goto;
      made.blocks = {block(around, depth - 1)};
    } else if (pick == 7) {
      made.kind = Kind::selection;
      made.expressions = {value(around, 1)};
      around.may_break = true;
      for (int arm = 0; arm < 3; ++arm) {
        made.blocks.push_back(block(around, depth - 1));
        if (below(3) != 0)
          made.blocks.back().push_back({.kind = Kind::leave_loop, .expressions = {}, .blocks = {}});
      }
    } else {
      made.kind = Kind::region;
      made.number = around.region = ++regions_;
      made.blocks = {block(around, depth - 1)};
    }
    return made;
  }

  hal::Random random_;
  bool operators_;
  bool quiet_ = false;
  std::uint32_t callees_ = 0;
  std::uint32_t regions_ = 0;
};

}  // namespace

Kernel generate(std::uint64_t seed, bool operators) { return Generator(seed, operators).run(); }

}  // namespace belfry::test::convergence
