#include <fmt/core.h>

#include "hal/nic/soft/fault_spec.hpp"
#include "tests/seeded/support.hpp"

namespace belfry::test::faults_test {
namespace {

using namespace std::chrono_literals;
using Kind = sim::Fault::Kind;

std::string refusal_of(const char* typed) {
  try {
    Settings settings;
    settings.faults = typed;
    const HostCluster cluster(2, settings, {}, nullptr);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

std::chrono::nanoseconds virtual_time_with(const char* faults) {
  const ScratchDirectory scratch;
  Settings settings = small_settings();
  settings.seed = 1;
  settings.faults = faults;
  settings.trace = scratch.path() + "/trace";
  REQUIRE(run_exchange(2, settings).empty());
  std::uint64_t last = 0;
  replay(read_file(settings.trace), [&](const auto& record) { last = record.nanoseconds; });
  return std::chrono::nanoseconds(last);
}

}  // namespace

TEST_CASE("faults are read in the ways that people write them") {
  for (const char* typed : {"delay:50us,error:pe=1:wqe=20:syndrome=0x15",
                            "DELAY=50 us; error:retries_exceeded:PE=1:wqe=20",
                            " delay:time=0.05ms , error=21,pe=1,wqe = 0x14,"}) {
    CAPTURE(typed);
    const std::vector<sim::Fault> faults = hal::parse_faults(typed);
    REQUIRE(faults.size() == 2);
    CHECK(faults[0].kind == Kind::delay);
    CHECK(faults[0].time == 50us);
    CHECK_FALSE(faults[0].pe);
    CHECK(faults[1].kind == Kind::error);
    CHECK(faults[1].pe == 1);
    CHECK(faults[1].wqe == 20);
    CHECK(faults[1].syndrome == 0x15);
  }
}

TEST_CASE("a fault that is mistyped or could not strike is refused, with the remedy") {
  const std::pair<const char*, const char*> cases[] = {
      {"linkdown", "did you mean link-down?"},
      {"explode", "use delay, stall, error"},
      {"delay:50", "a time with its unit"},
      {"stall:2h", "1 ns to 1 hour"},
      {"kill:1", "is ambiguous"},
      {"kill:pe=2", "PEs are 0 to 1"},
      {"kill:pe=-1", "a whole number"},
      {"kill:wqe=0", "counted from 1"},
      {"kill:time=1ms", "not a parameter of kill"},
      {"error:13", "write hex as 0x13"},
      {"wrap:pe=1", "takes no"},
  };
  for (const auto& [typed, remedy] : cases) {
    const std::string refusal = refusal_of(typed);
    CHECK_MESSAGE(contains(refusal, remedy), refusal);
  }
}

TEST_CASE("each fatal fault ends the job with its own message, and its trace replays") {
  const std::pair<const char*, const char*> cases[] = {
      {"error:local-length", "PE 1: WQE"},
      {"error:local-length", "local length error (syndrome 0x01): the error was injected"},
      {"error:flushed", "(syndrome 0x05): the error was injected"},
      {"link-down", "retries exceeded (syndrome 0x15)"},
      {"link-down", " is down"},
      {"kill", "PE 1: killed by an injected fault"},
      {"revoke", "remote access error (syndrome 0x13): at PE 1, key"},
  };
  const ScratchDirectory scratch;
  for (const auto& [fault, message] : cases) {
    // The last has no seed.
    for (std::uint64_t seed = 1; seed <= 12; ++seed) {
      Settings settings = small_settings();
      if (seed != 12) settings.seed = seed;
      settings.transport = seed % 3 == 0 ? Transport::dc : Transport::rc;
      settings.faults = fmt::format("{}:pe=1:wqe={}", fault, seed);
      settings.trace = scratch.path() + "/trace";
      const std::string cause =
          run_exchange(3, settings, {.audit = true, .packets_only = seed % 2 == 1});
      INFO(settings.faults, ": ", cause);
      CHECK(contains(cause, message));
      CHECK(replay(read_file(settings.trace)).difference.value_or("") == std::string());
    }
  }
}

TEST_CASE("delays and stalls take virtual time, and change no result") {
  CHECK(virtual_time_with("") < 100ms);
  CHECK(virtual_time_with("delay:10s") > 10s);
  CHECK(virtual_time_with("stall:30min:pe=1:wqe=5") > 30min);
  Settings unseeded = small_settings();
  unseeded.faults = "delay:200us,stall:5ms";
  CHECK(run_exchange(3, unseeded).empty());
}

TEST_CASE("tiny queues fill up and counters wrap, when asked from C++") {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    Cluster cluster(3, small_settings(),
                    {.seed = seed, .faults = {{Kind::tiny_queues}, {Kind::wrap}, {Kind::delay}}});
    cluster.run(exchange);
    CHECK(cluster.marks(0).full_rings > 0);
    CHECK(cluster.marks(0).index_wraps > 0);
  }
}

}  // namespace belfry::test::faults_test
