// Runs a job in the test's own process under many seeds, and reports the first that fails.
//
//   const belfry::SeedSearch search = belfry::search_seeds(4, 1000, [](belfry::Runtime& runtime) {
//     ...
//     return result == expected;
//   });
//   CHECK(search);                    // doctest
//   EXPECT_TRUE(search) << search;    // GoogleTest
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <type_traits>

#include <belfry/cluster.hpp>

namespace belfry {

struct SeedSearch {
  std::uint64_t seeds_run = 0;
  std::optional<std::uint64_t> failing_seed;
  /// What ended the job under that seed.
  std::string cause;

  /// Whether every seed passed.
  explicit operator bool() const { return !failing_seed; }
};

/// One line, which says how to repeat a failure.
std::ostream& operator<<(std::ostream& out, const SeedSearch& search);

namespace detail {

SeedSearch search_seeds(std::uint64_t seeds, Settings settings,
                        const std::function<void(const Settings&)>& run);
[[noreturn]] void reject_result(int pe);

}  // namespace detail

inline namespace BELFRY_PLATFORM {

/// Runs `body(Runtime&)` on each PE of a Cluster, for `seeds` seeds from `settings.seed` or 1 on.
/// If BELFRY_SEED is set it runs only that one. A seed fails if a body throws or returns false, or
/// if the job fails or hangs. Throws Error for arguments that no seed could run with.
template <class Body>
SeedSearch search_seeds(int n_pes, std::uint64_t seeds, Body body, const Settings& settings = {},
                        const sim::Options& options = Cluster::strict()) {
  Settings first = settings;
  sim::Options unseeded = options;
  if (options.seed) first.seed = options.seed;
  unseeded.seed.reset();
  const Cluster checks_arguments(n_pes, first, unseeded);
  return detail::search_seeds(seeds, first, [&](const Settings& seeded) {
    Cluster(n_pes, seeded, unseeded).run([&](Runtime& runtime) {
      if constexpr (std::is_void_v<decltype(body(runtime))>) {
        body(runtime);
      } else if (!body(runtime)) {
        detail::reject_result(runtime.my_pe());
      }
    });
  });
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry
