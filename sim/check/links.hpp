// Says what each step of a chain does, and which of them fail to pass order on.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/check/threads.hpp"

namespace belfry::sim::check {

struct JudgedStep {
  Step step;
  std::string text;
  std::string remedy{};  ///< Empty if the step is sound.
  /// It is a store or a load that fails, by itself or with its fence. Which fence is nearest
  /// differs from one access to the next, so a fence is never the cause.
  bool is_cause = false;
};

std::string describe(const Step& step);

/// The hops' sends and receives in order, with the fences that go with them.
std::vector<JudgedStep> judge(std::span<const History::Hop> hops, const Epoch& from,
                              const Epoch& to, Threads& threads);

}  // namespace belfry::sim::check
