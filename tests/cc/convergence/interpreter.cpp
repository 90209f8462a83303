// The reference. A wave runs each statement once, for a mask of lanes, as AMD's hardware does. It
// knows nothing of positions.
#include <fmt/format.h>

#include <array>
#include <bit>
#include <map>
#include <utility>

#include "tests/cc/convergence/program.hpp"

namespace belfry::test::convergence {
namespace {

using Mask = std::uint64_t;
using Values = std::array<std::uint32_t, 64>;

template <class Visit>
void for_lanes(Mask mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

template <class Compute>
Values each(Mask mask, Compute compute) {
  Values values{};
  for_lanes(mask, [&](int lane) { values[lane] = compute(lane); });
  return values;
}

template <class Test>
Mask those(Mask mask, Test test) {
  Mask chosen = 0;
  for_lanes(mask,
            [&](int lane) { chosen |= static_cast<Mask>(static_cast<bool>(test(lane))) << lane; });
  return chosen;
}

Values truth(Mask mask) {
  return each(mask, [](int) { return 1U; });
}

/// One call of a function by some lanes.
class Call {
 public:
  static Values run(const Kernel& kernel, std::size_t function, Mask mask, const Values& argument) {
    Call call(kernel, argument);
    call.block(kernel[function].body, mask);
    return call.hash_;
  }

 private:
  Call(const Kernel& kernel, const Values& argument) : kernel_(kernel), argument_(argument) {
    hash_.fill(1);
  }

  Mask holds(const Expression& test, Mask mask) {
    const Values values = value(test, mask);
    return those(mask, [&](int lane) { return values[lane]; });
  }

  static Values merge(Mask mask, Mask first, const Values& a, const Values& b) {
    return each(mask, [&](int lane) { return (first >> lane & 1U) != 0 ? a[lane] : b[lane]; });
  }

  Values value(const Expression& e, Mask mask) {
    using Kind = Expression::Kind;
    if (mask == 0) return {};
    const auto same = [&](std::uint64_t word) {
      return each(mask, [&](int) { return static_cast<std::uint32_t>(word % 4294967291U); });
    };
    switch (e.kind) {
      case Kind::constant: return same(e.number);
      case Kind::argument: return argument_;
      case Kind::hash: return hash_;
      case Kind::counter: return same(counters_[e.number]);
      case Kind::active_mask: return same(mask);
      case Kind::ballot: return same(holds(e.operands[0], mask));
      case Kind::negation: return truth(mask & ~holds(e.operands[0], mask));
      case Kind::both: return truth(holds(e.operands[1], holds(e.operands[0], mask)));
      case Kind::either: {
        const Mask first = holds(e.operands[0], mask);
        return truth(first | holds(e.operands[1], mask & ~first));
      }
      case Kind::choice: {
        const Mask yes = holds(e.operands[0], mask);
        return merge(mask, yes, value(e.operands[1], yes), value(e.operands[2], mask & ~yes));
      }
      default: return operation(e, mask, value(e.operands[0], mask));
    }
  }

  /// Of an expression that evaluates all its operands. `a` is the first.
  Values operation(const Expression& e, Mask mask, const Values& a) {
    using Kind = Expression::Kind;
    const Values b = e.operands.size() > 1 ? value(e.operands[1], mask) : Values{};
    const auto odd = [&](Mask lanes, const Values& argument) {
      const Values results = run(kernel_, e.number, lanes, argument);
      return those(lanes, [&](int lane) { return results[lane] & 1U; });
    };
    switch (e.kind) {
      case Kind::mix: return each(mask, [&](int lane) { return (a[lane] * 7) + b[lane]; });
      case Kind::one_in:
        return truth(
            those(mask, [&](int lane) { return (a[lane] * 2654435761U >> 13U) % e.number == 0; }));
      case Kind::first_lane: return each(mask, [&](int) { return a[std::countr_zero(mask)]; });
      case Kind::call: return run(kernel_, e.number, mask, a);
      case Kind::call_by_pointer: {
        const Mask first = those(mask, [&](int lane) { return b[lane]; });
        return merge(mask, first, run(kernel_, e.number, first, a),
                     run(kernel_, e.number + 1, mask & ~first, a));
      }
      case Kind::fold: return truth(odd(odd(mask, a), b));
      default: break;
    }
    Mask found = 0;
    for (std::uint32_t round = 0; round < most_iterations; ++round) {
      const Mask lanes = those(mask & ~found, [&](int lane) { return round < b[lane] % 4; });
      const Values results =
          run(kernel_, e.number, lanes, each(lanes, [&](int lane) { return a[lane] + round; }));
      found |= those(lanes, [&](int lane) { return results[lane] % 3 == 0; });
    }
    return truth(found);
  }

  void absorb(const Expression& e, Mask mask) {
    const Values values = value(e, mask);
    for_lanes(mask, [&](int lane) { hash_[lane] = (hash_[lane] * 31) + values[lane]; });
  }

  // These give the lanes that go on to the next statement.

  Mask block(const Block& statements, Mask mask) {
    for (const Statement& each_statement : statements) {
      if (mask != 0) mask = statement(each_statement, mask);
    }
    return mask;
  }

  Mask loop(const Statement& s, Mask mask) {
    using Loop = Statement::Loop;
    const Mask outer_broke = std::exchange(broke_, 0);
    const Mask outer_continued = std::exchange(continued_, 0);
    Mask done = 0;
    for (std::uint32_t round = 0; round < most_iterations; ++round) {
      counters_[s.number] = round;
      const bool tests_first = s.loop == Loop::counted || s.loop == Loop::test_first;
      if (s.loop != Loop::ranged && (tests_first || round != 0)) {
        const Mask staying = holds(s.expressions[0], mask);
        done |= mask & ~staying;
        mask = staying;
      }
      mask = block(s.blocks[0], mask);
      mask |= std::exchange(continued_, 0);
      if (s.loop == Loop::counted) absorb(s.expressions[1], mask);
    }
    continued_ = outer_continued;
    return done | mask | std::exchange(broke_, outer_broke);
  }

  Mask selection(const Statement& s, Mask mask) {
    const Values values = value(s.expressions[0], mask);
    const auto choosing = [&](std::size_t arm) {
      return those(mask, [&](int lane) { return (values[lane] + argument_[lane]) % 4 == arm; });
    };
    const Mask outer_broke = std::exchange(broke_, 0);
    Mask falling = 0;
    for (std::size_t arm = 0; arm < s.blocks.size(); ++arm)
      falling = block(s.blocks[arm], falling | choosing(arm));
    return falling | choosing(s.blocks.size()) | std::exchange(broke_, outer_broke);
  }

  Mask statement(const Statement& s, Mask mask) {
    using Kind = Statement::Kind;
    switch (s.kind) {
      case Kind::absorb: absorb(s.expressions[0], mask); return mask;
      case Kind::branch: {
        const Mask yes = holds(s.expressions[0], mask);
        const Mask after_yes = block(s.blocks[0], yes);
        return after_yes | (s.blocks.size() > 1 ? block(s.blocks[1], mask & ~yes) : mask & ~yes);
      }
      case Kind::loop: return loop(s, mask);
      case Kind::selection: return selection(s, mask);
      case Kind::region:
        mask = block(s.blocks[0], mask);
        return mask | std::exchange(jumped_[s.number], 0);
      case Kind::delay:
        for_lanes(mask, [&](int lane) {
          for (std::uint32_t n = argument_[lane] % 16 == 3 ? 9000 : 0; n != 0; --n)
            hash_[lane] = (hash_[lane] * 5) + n;
        });
        return mask;
      case Kind::leave_loop: broke_ |= mask; break;
      case Kind::next_iteration: continued_ |= mask; break;
      case Kind::leave_region: jumped_[s.number] |= mask; break;
      case Kind::leave_function: absorb(s.expressions[0], mask); break;
    }
    return 0;
  }

  const Kernel& kernel_;
  const Values argument_;
  Values hash_{};
  std::map<std::uint32_t, std::uint32_t> counters_;
  Mask broke_ = 0;
  Mask continued_ = 0;
  std::map<std::uint32_t, Mask> jumped_;
};

}  // namespace

std::string interpret(const Kernel& kernel, unsigned wave_size) {
  std::string line;
  for (unsigned first = 0; first < threads; first += wave_size) {
    const Mask mask = ~Mask{0} >> (64 - std::min(wave_size, threads - first));
    const Values hashes = Call::run(kernel, kernel.size() - 1, mask,
                                    each(mask, [&](int lane) { return first + lane; }));
    for_lanes(mask, [&](int lane) { line += fmt::format("{:x} ", hashes[lane]); });
  }
  return line;
}

}  // namespace belfry::test::convergence
