// The three large examples, at small sizes. Each compares itself with a serial result.
#include "tests/vnic/under_vnic.hpp"

namespace belfry::test::programs_test {
namespace {

Words example(const std::string& name, std::string_view options) {
  return Words{PROGRAMS "/" + name} + split(options, ' ');
}

/// Sizes that divide by nothing, with enough rounds to use each buffer again.
std::vector<Words> small_examples(const std::string& prefix = "example_") {
  return {example(prefix + "moe", "--tokens 5 --hidden 41 --top 3 --rounds 5 --blocks 2"),
          example(prefix + "jacobi", "--width 13 --height 11 --iterations 5 --check-every 3"),
          example(prefix + "hash_table", "--slots 29 --operations 70 --rounds 3")};
}

/// Gives standard output.
std::string check_passes(const Words& command) {
  const ProcessResult result = run_process(command, {.limit = std::chrono::minutes{10}});
  std::string typed;
  for (const std::string& word : command) typed += word + ' ';
  INFO(typed, "\n", result.out, result.err);
  CHECK(result.status == 0);
  CHECK(result.out.ends_with("\n0 differences from the serial result: passed\n"));
  return result.out;
}

std::string check_passes(int pes, std::string_view settings, const Words& program) {
  return check_passes(job(pes, split(settings, ' ') + program));
}

void check_refused(int pes, const Words& command, const std::string& reason) {
  const ProcessResult result = run_process(job(pes, Words{"--nic", "sim"} + command));
  INFO(result.err);
  CHECK(result.status == 2);
  CHECK(result.err.starts_with("PE 0: " + reason));
  CHECK(std::ranges::count(result.err, '\n') == 1);
}

TEST_CASE("the examples agree with their serial results on one PE, and on odd and even numbers") {
  for (const Words& program : small_examples()) {
    check_passes(1, "--nic sim", program);
    check_passes(3, "--nic sim --wave 32 --heap-memory gpu", program);
    check_passes(4, "--nic sim --pes-per-node 2 --lockstep", program);
    check_passes(6, "--nic sim --transport dc", program);
  }
}

TEST_CASE("the examples pass on the mlx5 NIC under adaptive routing, with everything in the GPU" *
          doctest::test_suite("mlx5")) {
  for (const Words& program : small_examples()) {
    for (const std::string transport : {"rc", "dc"}) {
      const Words settings =
          split("--nic mlx5 --pes-per-node 1 --heap-memory gpu --transport " + transport, ' ');
      check_passes(under_vnic("--adaptive-routing", job(3, settings + program)));
    }
  }
}

TEST_CASE("the mixture of experts skews its load, at the full width of a token") {
  const std::string out = check_passes(
      8, "--nic sim",
      example("example_moe", "--tokens 8 --hidden 7168 --top 8 --experts 32 --rounds 3"));
  const auto number_after = [&](const std::string& label) {
    return std::stoi(out.substr(out.find(label) + label.size()));
  };
  CHECK(number_after("peak ") > 2 * number_after("mean load "));
}

TEST_CASE("the Jacobi solver stops when it has converged, even with one cell and one block a PE") {
  const std::string out = check_passes(
      9, "--nic sim",
      example("example_jacobi", "--width 3 --height 3 --blocks 1 --check-every 4 --digits 1"));
  CHECK(contains(out, "on 3 x 3 PEs: 3 x 3 cells, converged after"));
}

TEST_CASE("the hash table works with as many keys as slots, and says when it is full") {
  check_passes(3, "--nic sim", example("example_hash_table", "--slots 3 --operations 40"));
  check_refused(3, example("example_hash_table", "--slots 3 --keys 100"), "the table is full");
}

TEST_CASE("the examples refuse sizes that cannot work, in one line") {
  check_refused(2, example("example_moe", "--token 4"), "there is no option '--token'");
  check_refused(2, example("example_moe", "--tokens"), "--tokens needs a value");
  check_refused(2, example("example_moe", "--tokens=4k"), "--tokens takes a whole number from 1");
  check_refused(2, example("example_moe", "--rounds 0"), "--rounds takes a whole number from 1");
  check_refused(2, example("example_moe", "--top 9"), "--top is more than the job's 8 experts");
  check_refused(4, example("example_jacobi", "--columns 3"), "--columns must divide the 4 PEs");
  check_refused(4, example("example_jacobi", "--height 1"), "each PE needs a cell");
}

TEST_CASE("the examples pass under seeds and faults" * doctest::test_suite("executor")) {
  for (const Words& program : small_examples()) {
    check_passes(5, "--seed 1", program);
    check_passes(4, "--seed 2 --wave 32 --fault tiny-queues,delay", program);
  }
}

TEST_CASE("the checker finds nothing in the examples" * doctest::test_suite("checked")) {
  for (const Words& program : small_examples("checked_")) {
    for (const char* settings : {"-n 4 --seeds 2", "-n 3 --seeds 2 --wave 32 --pes-per-node 2"}) {
      const ProcessResult result = run_process(tool("check -j1") + split(settings, ' ') + program);
      INFO(program[0], " with ", settings, "\n", result.err);
      CHECK(result.status == 0);
      CHECK(contains(result.err, "no findings in 2 schedules"));
    }
  }
}

TEST_CASE("the examples pass on a verbs device" * doctest::test_suite("verbs")) {
  for (const Words& program : small_examples()) {
    check_passes(4, "--nic verbs --pes-per-node 1", program);
  }
}

}  // namespace
}  // namespace belfry::test::programs_test
