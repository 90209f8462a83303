#include "src/testing/shared_variable.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include <belfry/hal/base/error.hpp>

#include "hal/base/text.hpp"
#include "src/settings/table.hpp"

namespace belfry {

void offer_shared(const char* variable, hal::SharedName name) {
  setenv(variable, fmt::format("{}:{}", name.process, name.descriptor).c_str(), 1);
}

bool is_within_reach(const char* variable) {
  std::string name(variable_value(variable));
  const std::size_t colon = name.find(':');
  return colon != std::string::npos &&
         access(("/proc/" + name.replace(colon, 1, "/fd/")).c_str(), R_OK | W_OK) == 0;
}

std::optional<hal::Mapping> take_shared(const char* variable, std::size_t bytes) {
  const std::string name(variable_value(variable));
  if (name.empty()) return std::nullopt;
  unsetenv(variable);
  const std::size_t colon = name.find(':');
  const auto process = text::parse_count(name.substr(0, colon));
  const auto descriptor = text::parse_count(name.substr(colon + 1));
  if (!process || !descriptor) {
    throw Error(
        fmt::format("{} is '{}', which Belfry did not set; leave it as it is", variable, name));
  }
  return hal::Mapping::attach({static_cast<pid_t>(*process), static_cast<int>(*descriptor)}, 0,
                              bytes);
}

}  // namespace belfry
