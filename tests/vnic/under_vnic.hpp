// Shorthand for tests that run whole jobs on a device.
#pragma once

#include "tests/cli/jobs.hpp"

namespace belfry::test {

/// `device` is the options of `belfry vnic`, separated by spaces.
inline Words under_vnic(const std::string& device, const Words& command) {
  return tool("vnic") + split(device, ' ') + Words{"--"} + command;
}

inline std::ptrdiff_t lines_with(const std::string& text, const std::string& part) {
  return std::ranges::count_if(split(text, '\n'),
                               [&](const std::string& line) { return contains(line, part); });
}

/// Every one of the job's PEs ran some cases of the conformance suite, and all of them passed.
inline void check_conforms(const ProcessResult& result, int pes) {
  INFO(result.out, result.err);
  CHECK(result.status == 0);
  CHECK(lines_with(result.out, "Status: SUCCESS") == pes);
  CHECK(lines_with(result.out, " 0 passed") == 0);
}

}  // namespace belfry::test
