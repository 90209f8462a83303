// What a PE's part of the start-up self-test found, and how the job is told.
#pragma once

#include <cstdint>

#include <belfry/detail/kernel_trial.hpp>

#include "hal/nic/soft/decoder.hpp"
#include "src/bootstrap/bootstrap.hpp"

namespace belfry {

/// PEs exchange it as bytes.
struct TrialFinding {
  detail::TrialOutcome outcome = detail::TrialOutcome::passed;
  hal::Syndrome syndrome = hal::Syndrome::none;
  detail::TrialStep step = detail::TrialStep::write;
  detail::AtomicOp op = detail::AtomicOp::add;
  std::uint8_t width = 0;
  std::uint8_t distance = 1;  ///< How many ranks ahead the target is.
  bool in_kernel = false;
};

/// Collective. If any PE has found a failure, all throw the same Error, with cause and remedy.
void require_all_passed(Bootstrap& bootstrap, const TrialFinding& mine);

}  // namespace belfry
