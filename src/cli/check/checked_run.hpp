// One seed's job, in a launcher of its own.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "hal/base/descriptor.hpp"
#include "hal/base/mapping.hpp"
#include "sim/check/channel.hpp"
#include "src/cli/check/check.hpp"
#include "src/cli/check/repeated_input.hpp"

namespace belfry::cli {

/// The job ends with this object, and with the thread that made it. What it prints is kept.
class CheckedRun {
 public:
  CheckedRun(const CheckRequest& request, std::uint64_t seed, RepeatedInput& input);
  ~CheckedRun();
  CheckedRun(const CheckedRun&) = delete;
  CheckedRun& operator=(const CheckedRun&) = delete;

  /// Hands on some of the job's events, or waits a moment for them. Gives the job's status once it
  /// has ended and all have been handed on.
  std::optional<int> follow(const sim::check::Channel::Handler& take);
  /// Asks the job to end.
  void stop();
  [[nodiscard]] std::string last_output() const;

 private:
  [[nodiscard]] sim::check::Channel& channel() const {
    return *reinterpret_cast<sim::check::Channel*>(memory_.data());
  }
  [[noreturn]] void become_launcher(const Job& job, std::uint64_t seed,
                                    hal::SharedName channel) const;

  RepeatedInput::Feed input_;
  hal::Mapping memory_;
  hal::Descriptor output_;
  pid_t launcher_ = 0;
  bool stopped_ = false;
};

}  // namespace belfry::cli
