#include <fmt/core.h>

#include <array>
#include <cstring>

#include <belfry/hal/base/ordering.hpp>

#include "sim/check/channel.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/testing/shared_variable.hpp"
#include "tests/cli/jobs.hpp"

namespace belfry::test::orderings_test {

TEST_CASE("each atomic and fence is recorded with its order and its scope") {
  using sim::check::Event;
  const hal::Mapping memory = hal::Mapping::create(sizeof(sim::check::Channel), /*shared=*/true);
  offer_shared(launch::checker_variable, memory.name());
  const ProcessResult result =
      run_process(tool("run -n 1 --nic sim --seed 1") + Words{CHECKED_ORDERINGS});
  unsetenv(launch::checker_variable);
  const std::uint64_t word = std::stoull(check_success(result), nullptr, 16);

  constexpr std::array orders{"relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst"};
  constexpr std::array scopes{"thread", "wave", "work_group", "device", "system"};
  std::string recorded;
  reinterpret_cast<sim::check::Channel*>(memory.data())
      ->receive([&](const Event& event, auto payload) {
        const bool is_access = event.kind == Event::Kind::load || event.kind == Event::Kind::store;
        if (is_access ? event.a != word : event.kind != Event::Kind::fence) return;
        hal::Ordering ordering;
        REQUIRE(payload.size() == sizeof ordering);
        std::memcpy(&ordering, payload.data(), sizeof ordering);
        const bool stores = event.kind == Event::Kind::store;
        recorded +=
            fmt::format("{} {} {}\n",
                        stores      ? "store"
                        : is_access ? "load"
                                    : "fence",
                        orders.at(ordering.order), scopes.at(static_cast<int>(ordering.scope)));
      });
  CHECK(recorded ==
        "store release device\n"
        "load acquire work_group\n"
        "store seq_cst system\n"
        "load acq_rel wave\nstore acq_rel wave\n"
        "load relaxed work_group\nstore relaxed work_group\n"
        "fence seq_cst device\n"
        "fence acquire wave\n"
        "store release system\nfence seq_cst work_group\n"
        "load acquire device\n"
        "store relaxed device\nfence release system\nfence acq_rel work_group\n");
}

}  // namespace belfry::test::orderings_test
