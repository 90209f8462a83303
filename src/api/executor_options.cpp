// HIP calls have no Settings, so the process's emulated GPUs take theirs from the environment.
#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

#include <belfry/hal/base/error.hpp>

#include "hal/base/text.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/settings/table.hpp"

namespace belfry {
namespace {

// The first HIP call asks for these, and HIP's error codes could not say what is wrong.
hal::executor::Options options_from_environment() {
  try {
    const auto rank = text::parse_count(variable_value(launch::rank_variable));
    return executor_options(Settings::from_environment(), static_cast<int>(rank.value_or(0)));
  } catch (const Error& error) {
    std::fflush(stdout);
    fmt::print(stderr, "belfry: {}\n", error.what());
    std::_Exit(2);
  }
}

/// Runs before the program's own constructors, which may call HIP.
[[gnu::constructor(101)]] void offer_executor_options() {
  hal::executor::set_process_options_source(options_from_environment);
}

}  // namespace
}  // namespace belfry
