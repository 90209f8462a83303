#include <fmt/core.h>

#include <belfry/hal/base/error.hpp>

#include "hal/gpu/cpu/kernel.hpp"
#include "sim/model/port.hpp"
#include "sim/seeded/schedule.hpp"
#include "src/backend/nic_choice.hpp"
#include "src/cli/run/launcher.hpp"
#include "src/settings/table.hpp"
#include "tests/cli/jobs.hpp"

namespace belfry::test::settings_test {
namespace {

using namespace std::chrono_literals;

Settings with(const char* variable, const char* value) {
  setenv(variable, value, 1);
  const std::unique_ptr<const char, int (*)(const char*)> unset(variable, unsetenv);
  return Settings::from_environment();
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string refusal(const char* variable, const char* value) {
  return error_of([&] { with(variable, value); });
}

TEST_CASE("sizes are read as people type them") {
  for (const char* typed : {"2G", "2g", "2GiB", "2 gb", " 2Gi\n", "2048M", "2147483648", "+2.0G",
                            "0x80000000", "2097152 KiB"}) {
    CHECK_MESSAGE(with("BELFRY_HEAP_SIZE", typed).heap_size == std::size_t{2} << 30, typed);
  }
  CHECK(with("BELFRY_HEAP_SIZE", "1.5g").heap_size == std::size_t{3} << 29);
  CHECK(with("BELFRY_HEAP_SIZE", ".5T").heap_size == std::size_t{1} << 39);
}

TEST_CASE("times are read as people type them, and a tiny one is not never") {
  for (const char* typed : {"120", "120s", "2m", "2 MIN", "120000ms", "120.0 seconds"}) {
    CHECK_MESSAGE(with("BELFRY_TIMEOUT", typed).timeout == 2min, typed);
  }
  CHECK(with("BELFRY_TIMEOUT", "0.00001").timeout == 1ms);
  CHECK(with("BELFRY_TIMEOUT", "0").timeout == 0ms);
}

TEST_CASE("words ignore case and blanks, and an empty variable is unset") {
  CHECK(with("BELFRY_NIC", " SIM ").nic == NicKind::sim);
  CHECK(with("BELFRY_NIC", "").nic == NicKind::automatic);
  CHECK(with("BELFRY_HEAP_SIZE", "  ").heap_size == Settings{}.heap_size);
  for (const char* typed : {"yes", "ON", "1", "True"}) CHECK(with("BELFRY_STATS", typed).stats);
  for (const char* typed : {"no", "OFF", "0", "False"}) CHECK(!with("BELFRY_STATS", typed).stats);
}

TEST_CASE("each variable sets its own field") {
  CHECK(with("BELFRY_TRANSPORT", "dc").transport == Transport::dc);
  CHECK(with("BELFRY_PES_PER_NODE", "010").pes_per_node == 10);
  CHECK(with("BELFRY_SIM_LINK", "RoCE").sim_link == LinkLayer::roce);
  CHECK(with("BELFRY_WIRE", "on").wire);
  CHECK(with("BELFRY_WAVE", "32").executor.wave_size == 32);
  CHECK(with("BELFRY_RESIDENT_BLOCKS", "3").executor.resident_blocks == 3);
  CHECK(with("BELFRY_STACK_SIZE", "256k").executor.stack_size == 256 << 10);
  CHECK(with("BELFRY_LOCKSTEP", "on").executor.lockstep);
  CHECK(with("BELFRY_SCATTER_SEED", "18446744073709551615").executor.scatter_seed == UINT64_MAX);
}

TEST_CASE("limits hold exactly") {
  CHECK(with("BELFRY_HEAP_SIZE", "1M").heap_size == 1 << 20);
  CHECK(with("BELFRY_HEAP_SIZE", "1T").heap_size == std::size_t{1} << 40);
  for (const char* typed : {"1048575", "1099511627777", "0", "-1G", "nan", "inf", "1e400",
                            "16777217T", "G", "2GG", "2 G B", "1.2.3G"}) {
    CHECK(refusal("BELFRY_HEAP_SIZE", typed) ==
          fmt::format("BELFRY_HEAP_SIZE: '{}' is not accepted; give a size from 1 MiB to 1 TiB, "
                      "such as 512M or 1.5GiB",
                      typed));
  }
  CHECK(with("BELFRY_QUEUE_DEPTH", "2").queue_depth == 2);
  CHECK(with("BELFRY_QUEUE_DEPTH", "32768").queue_depth == 32768);
  for (const char* typed : {"0", "1", "1000", "65536", "4294967298"}) {
    CHECK(contains(refusal("BELFRY_QUEUE_DEPTH", typed), "a power of two from 2 to 32768"));
  }
  for (const char* typed : {"-1", "366d", "1:30", "soon"}) {
    CHECK(contains(refusal("BELFRY_TIMEOUT", typed), "not accepted"));
  }
}

TEST_CASE("other libraries' variables set the same fields, raised to what Belfry can do") {
  for (const char* name : {"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE", "ROCSHMEM_HEAP_SIZE"}) {
    CHECK(with(name, "20M").heap_size == 20 << 20);
    CHECK(with(name, "20mm").heap_size == 20 << 20);
    CHECK(with(name, "4096").heap_size == 1 << 20);
    for (const char* typed : {"much", "2T", "-1"}) {
      CHECK(contains(refusal(name, typed), fmt::format("{}: '{}' is not accepted", name, typed)));
    }
  }
  for (const char* name : {"ROCSHMEM_SQ_SIZE", "ROCSHMEM_GDA_SQ_SIZE"}) {
    CHECK(with(name, "1").queue_depth == 2);
    CHECK(with(name, "3000").queue_depth == 4096);
  }
  CHECK(with("ROCSHMEM_GDA_NUM_QPS_PER_PE_DEFAULT_CTX", "3").queues_per_peer == 4);
  CHECK(with("ROCSHMEM_GDA_NUM_QPS_PER_PE_USR_CTX", "2").created_queues_per_peer == 2);
  CHECK(with("ROCSHMEM_MAX_NUM_CONTEXTS", "7").contexts == 7);
  CHECK(with("ROCSHMEM_MAX_NUM_HOST_CONTEXTS", "8").host_contexts == 8);
  CHECK(with("ROCSHMEM_MAX_NUM_TEAMS", "9").teams == 9);
  CHECK(with("ROCSHMEM_USE_IB_HCA", "mlx5_1").device == "mlx5_1");
}

TEST_CASE("Belfry's variable wins over another library's, and SHMEM_ over SMA_") {
  setenv("SMA_SYMMETRIC_SIZE", "not even read", 1);
  CHECK(with("BELFRY_HEAP_SIZE", "3M").heap_size == 3 << 20);
  CHECK(with("SHMEM_SYMMETRIC_SIZE", "4M").heap_size == 4 << 20);
  unsetenv("SMA_SYMMETRIC_SIZE");
}

TEST_CASE("a comma in a number is named as ambiguous") {
  CHECK(contains(refusal("BELFRY_HEAP_SIZE", "1,5G"), "ambiguous"));
  CHECK(contains(refusal("BELFRY_QUEUE_DEPTH", "1,024"), "ambiguous"));
}

TEST_CASE("a misspelt variable gets a suggestion, and an unrelated one is left alone") {
  for (const char* name :
       {"BELFRY_HEAPSIZE", "BELFRY_HAEP_SIZE", "BELFRY_heap_size", "BELFRY_HEAP"}) {
    CHECK(contains(refusal(name, "2G"), "did you mean BELFRY_HEAP_SIZE?"));
  }
  for (const char* name : {"BELFRY_CC", "BELFRY_CXX", "BELFRY_ROOT", "BELFRY_DIR", "BELFRY_GPU"}) {
    CHECK(refusal(name, "x") == "no error");
  }
}

TEST_CASE("validate applies the same limits to fields that a program sets") {
  const auto verdict = [](const std::function<void(Settings&)>& change) {
    Settings settings;
    change(settings);
    return error_of([&] { settings.validate(); });
  };
  CHECK(verdict([](Settings&) {}) == "no error");
  CHECK(verdict([](Settings& s) { s.heap_size = (std::size_t{1} << 40) - 1; }) == "no error");
  CHECK(contains(verdict([](Settings& s) { s.heap_size = SIZE_MAX; }), "heap-size"));
  CHECK(contains(verdict([](Settings& s) { s.queue_depth = 3; }), "queue-depth: '3'"));
  CHECK(contains(verdict([](Settings& s) { s.pes_per_node = -1; }), "pes-per-node: '-1'"));
  CHECK(contains(verdict([](Settings& s) { s.timeout = -1ms; }), "timeout"));
  CHECK(contains(verdict([](Settings& s) { s.executor.wave_size = 48; }), "32 or 64"));
}

TEST_CASE("auto says that it simulates, and a NIC asked for by name is that NIC or an error") {
  CHECK(choose_nic({}).kind == NicKind::sim);
  CHECK(contains(choose_nic({}).reason, "simulated"));
  CHECK(choose_nic(with("BELFRY_NIC", "sim")).reason.empty());
  for (const char* nic : {"verbs", "mlx5"}) {
    CHECK(contains(error_of([&] { choose_nic(with("BELFRY_NIC", nic)); }), nic));
  }
}

TEST_CASE("the manual lists exactly the settings of the table") {
  std::string expected;
  for (const Setting& setting : settings_table()) {
    expected +=
        fmt::format("| `{}` | `{}` | {} | {} | {} |\n", setting.option(), setting.variable(),
                    setting.help, setting.value.accepted, setting.value.show(Settings{}));
  }
  for (const Setting& setting : settings_table()) {
    for (const std::string& foreign : setting.foreign_variables) {
      expected += fmt::format("| `{}` | `{}` |\n", setting.option(), foreign);
    }
  }
  std::string listed;
  std::ifstream manual(COMMAND_LINE_MANUAL);
  for (std::string line; std::getline(manual, line);) {
    if (line.starts_with("| `--")) listed += line + '\n';
  }
  CHECK(listed == expected);
}

TEST_CASE("the manual gives the limits that the code has") {
  const auto range_of = [](const char* name) {
    const std::string& accepted =
        std::ranges::find(settings_table(), name, &Setting::name)->value.accepted;
    const std::size_t start = accepted.find("from ") + 5;
    return accepted.substr(start, accepted.find(',') - start);
  };
  std::string manual;
  std::getline(std::ifstream(COMMAND_LINE_MANUAL), manual, '\0');
  const auto lists = [&](const char* what, const auto& limit) {
    CHECK_MESSAGE(contains(manual, fmt::format("\n| {} | {}", what, limit)), what);
  };
  lists("PEs of `belfry run` or `belfry check`", fmt::format("1 to {} |", cli::most_pes));
  lists("PEs on the simulated NIC", fmt::format("{} |", sim::PortState::max_ports - 1));
  lists("Symmetric heap", range_of("heap-size"));
  lists("Queue depth", range_of("queue-depth"));
  lists("Contexts", range_of("contexts"));
  lists("Teams", range_of("teams"));
  lists("Threads of the simulated NIC", range_of("sim-threads"));
  lists("Threads in a block", fmt::format("{} |", hal::executor::most_threads_in_block));
  lists("Host threads and streams under a seed", fmt::format("{},", sim::Schedule::most_tasks));
}

}  // namespace
}  // namespace belfry::test::settings_test
