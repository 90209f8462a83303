#pragma once

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>

#include <belfry/cluster.hpp>

#include "sim/trace/replay.hpp"
#include "tests/cli/jobs.hpp"

namespace belfry::test {

/// `./dev seeds` asks for the long count.
inline std::uint64_t seed_count(std::uint64_t quick, std::uint64_t thorough) {
  return std::getenv("MANY_SEEDS") != nullptr ? thorough : quick;
}

inline sim::trace::Verdict replay(const std::string& trace,
                                  const std::function<void(const sim::trace::Record&)>& each = {}) {
  std::istringstream in(trace);
  sim::trace::Reader reader(in);
  return sim::trace::replay(reader, each);
}

/// Jobs that start quickly.
inline Settings small_settings() {
  Settings settings;
  settings.contexts = settings.host_contexts = settings.teams = 1;
  settings.queue_depth = 16;
  settings.timeout = std::chrono::seconds{60};
  return settings;
}

/// On every PE, kernels and the host each put, get and add to the next, and then check the results.
/// Throws Error if one is wrong.
void exchange(Runtime& runtime);

/// Runs exchange(), and gives the cause of the job's failure or an empty text.
std::string run_exchange(int n_pes, const Settings& settings,
                         const sim::Options& options = Cluster::strict());

}  // namespace belfry::test
