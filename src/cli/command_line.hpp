// The options of the commands that take settings. Each option given is checked and then exported as
// its BELFRY_* variable, which is how it reaches the PEs. Bad input throws Error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <belfry/settings.hpp>

#include "src/cli/check/check.hpp"
#include "src/cli/decode/decode.hpp"
#include "src/cli/replay/replay.hpp"
#include "src/cli/run/launcher.hpp"

namespace belfry::cli {

// All are empty if help was asked for, and has been printed.
std::optional<Job> parse_run(const std::vector<std::string>& arguments);
std::optional<CheckRequest> parse_check(const std::vector<std::string>& arguments);
std::optional<Settings> parse_info(const std::vector<std::string>& arguments);
std::optional<decode::Request> parse_decode(const std::vector<std::string>& arguments);
std::optional<ReplayRequest> parse_replay(const std::vector<std::string>& arguments);
/// Gives the command to run.
std::optional<std::vector<std::string>> parse_vnic(const std::vector<std::string>& arguments);

}  // namespace belfry::cli
