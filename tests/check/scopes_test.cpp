#include "tests/check/scopes.hpp"

#include <fmt/core.h>

#include <array>
#include <future>

#include "sim/check/channel.hpp"
#include "sim/check/jobs.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/testing/shared_variable.hpp"
#include "tests/cli/jobs.hpp"

namespace belfry::test::scopes {
namespace {

using sim::check::Event;
using sim::check::Finding;

Scope scope_between(Apart apart) {
  switch (apart) {
    case Apart::lanes: return Scope::wave;
    case Apart::waves: return Scope::work_group;
    case Apart::blocks:
    case Apart::streams: return Scope::device;
    default: return Scope::system;
  }
}

bool is_sound(const Case& how) {
  const int order = how.varied.order;
  const bool strong_enough = order == __ATOMIC_SEQ_CST || order == __ATOMIC_ACQ_REL ||
                             order == (how.varies_sender ? __ATOMIC_RELEASE : __ATOMIC_ACQUIRE);
  return strong_enough && how.varied.scope >= scope_between(how.apart);
}

/// The findings of each of the program's jobs. The tool would merge those of the same lines.
std::vector<std::vector<Finding>> findings_by_job() {
  const hal::Mapping memory = hal::Mapping::create(sizeof(sim::check::Channel), /*shared=*/true);
  auto& channel = *reinterpret_cast<sim::check::Channel*>(memory.data());
  offer_shared(launch::checker_variable, memory.name());
  auto program = std::async(std::launch::async, [] {
    return run_process(tool("run -n 1 --nic sim --seed 1 --timeout 100") + Words{CHECKED_SCOPES});
  });
  sim::check::DebugInfo debug_info({});
  sim::check::Sources sources(debug_info);
  std::map<std::uint16_t, sim::check::Analysis> open;
  std::vector<std::vector<Finding>> all;
  const auto take = [&](const Event& event, auto payload) {
    if (event.job == 0) return;
    sim::check::Analysis& analysis = open.try_emplace(event.job, sources).first->second;
    if (event.kind != Event::Kind::job_end) {
      analysis.take(event, payload);
      return;
    }
    all.push_back(analysis.findings().all());
    open.erase(event.job);
  };
  for (bool ended = false; !ended;) {
    ended = program.wait_for(std::chrono::milliseconds{1}) == std::future_status::ready;
    while (channel.receive(take)) {
    }
  }
  unsetenv(launch::checker_variable);
  check_success(program.get());
  return all;
}

}  // namespace

TEST_CASE("a flag orders data only with a release and an acquire whose scopes hold both threads") {
  const std::vector<Case> cases = every_case();
  const std::vector<std::vector<Finding>> all = findings_by_job();
  REQUIRE(all.size() == cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Case& how = cases[i];
    INFO(fmt::format("apart {}, the {} has form {}, order {} and scope {}",
                     static_cast<int>(how.apart), how.varies_sender ? "sender" : "receiver",
                     static_cast<int>(how.varied.form), how.varied.order,
                     sim::check::name_of(how.varied.scope)));
    CHECK(all[i].empty() == is_sound(how));
    const std::string needed =
        fmt::format("{} scope", sim::check::name_of(scope_between(how.apart)));
    bool has_chain = false;
    for (const Finding& finding : all[i]) {
      INFO(finding.remedy);
      CHECK(finding.kind == Finding::Class::memory_order);
      CHECK(contains(finding.remedy, needed));
      has_chain = has_chain || std::ranges::count_if(finding.chain, &Finding::Link::breaks) == 1;
    }
    CHECK(has_chain != is_sound(how));
  }
  MESSAGE(cases.size(), " cases");
}

}  // namespace belfry::test::scopes
