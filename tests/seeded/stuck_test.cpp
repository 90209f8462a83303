// How the lanes of a stuck job are shown: at a timeout, at a seeded hang, and in gdb.
#include <fmt/core.h>

#include "hal/gpu/cpu/survey.hpp"
#include "tests/seeded/support.hpp"

namespace belfry::test::stuck_test {
namespace {

namespace executor = hal::executor;

/// "stuck_pe.hip:N", for the line that has `comment`.
std::string place(std::string_view comment) {
  const std::string source = read_file(STUCK_SOURCE);
  const std::string before = source.substr(0, source.find(comment));
  return fmt::format("stuck_pe.hip:{}", std::ranges::count(before, '\n') + 1);
}

/// Some consecutive lines of `text` have these parts, one each.
void check_lines(const std::string& text, const Words& parts) {
  const Words lines = split(text, '\n');
  CHECK_MESSAGE(!std::ranges::search(lines, parts, contains).empty(), parts.front(), " in ", text);
}

[[maybe_unused]] void check_waiters(const std::string& text) {
  check_lines(text, {"12 threads (blocks 0-3; threads 0-2) polling in rocshmem_long_wait_until",
                     place("In await_flag"), place("Calls await_flag")});
  check_lines(text, {"      await_flag at ", "      stuck at "});
  check_lines(text, {"(blocks 0-3; threads 3-69) waiting at a block barrier in __syncthreads",
                     place("The barrier")});
}

}  // namespace

// Only x86-64 has the unwinder for fibers, and ThreadSanitizer holds signals back.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)

TEST_CASE("a seeded hang lists the lanes of every PE, with their call stacks") {
  const ProcessResult result = run_process(job(3, {"--seed", "1", STUCK_PE, "waits"}));
  CHECK(result.status == 1);
  check_lines(result.err, {"belfry: the job hangs under seed 1",
                           "belfry: the lanes of PEs 0-2:", "a kernel of 4 blocks of 70 threads:"});
  check_waiters(result.err);
}

TEST_CASE("a timeout lists the lanes too, and the one that is spinning") {
  const ProcessResult result =
      run_process(job(2, {"--nic", "sim", "--timeout", "1", STUCK_PE, "spins"}));
  CHECK(result.status == 124);
  CHECK(result.err.starts_with("belfry: timed out after 1 s"));
  check_lines(result.err, {"belfry: the lanes of PE 1:", "a kernel",
                           "1 thread (block 3; thread 69) running or spinning",
                           place("In misbehave"), place("Calls misbehave")});
  CHECK(contains(result.err, "belfry: the lanes of PE 0:"));
  check_waiters(result.err);
}

TEST_CASE("with no launcher and no debug information, a lane in a system call has its functions") {
  const ScratchDirectory scratch;
  const std::string program = scratch.path() + "/bare";
  check_success(run_process({"objcopy", "--strip-debug", STUCK_PE, program}));
  const ProcessResult result =
      run_process({program, "blocks"}, {.environment = {"BELFRY_TIMEOUT=1", "BELFRY_NIC=sim"}});
  CHECK(result.status == 124);
  CHECK(contains(result.err, "1 thread (block 3; thread 69) running or spinning"));
  check_lines(result.err, {"sleep", "misbehave in bare", "stuck in bare"});
}

TEST_CASE("a PE that cannot list its lanes is named, and the job still ends") {
  const ProcessResult result =
      run_process(job(2, {"--nic", "sim", "--timeout", "1", STUCK_PE, "stops"}));
  CHECK(result.status == 124);
  CHECK(contains(result.err, "belfry: the lanes of PE 0:"));
  CHECK(contains(result.err, "belfry: PE 1 gave no list of lanes in time"));
}

#ifndef __SANITIZE_ADDRESS__  // Its core files are terabytes long.
TEST_CASE("gdb lists lanes and shows one's stack and variables, in a process and in its core") {
  const ScratchDirectory scratch;
  const std::string core = scratch.path() + "/core";
  const auto debug = [](const Words& commands) {
    Words words{"gdb", "-nx", "-batch", "-x", GDB_SCRIPT};
    for (const std::string& command : commands) words = words + Words{"-ex", command};
    const ProcessResult result =
        run_process(words + Words{STUCK_PE},
                    {.environment = {"BELFRY_NIC=sim", "BELFRY_HEAP_SIZE=1M", "BELFRY_CONTEXTS=0",
                                     "BELFRY_HOST_CONTEXTS=0", "MALLOC_ARENA_MAX=1"}});
    return result.out + result.err;
  };
  const Words look{"belfry lanes",     "belfry lane 3 69", "belfry lane 2 1", "up",
                   "print token + 10", "belfry lane 0 70", "belfry lane x"};
  const std::string live = debug(Words{"run traps"} + look + Words{"gcore " + core});
  for (const std::string& text : {live, debug(Words{"core-file " + core} + look)}) {
    CAPTURE(text);
    check_waiters(text);
    CHECK(contains(text, "1 thread (block 3; thread 69) running or spinning"));
    CHECK(contains(text, "Thread 1 of block 2 is"));
    CHECK(contains(text, "$1 = 2011"));
    CHECK(contains(text, "The kernel has 4 blocks of 70 threads."));
    CHECK(contains(text, "Usage: belfry lane BLOCK THREAD"));
  }
}
#endif
#endif

TEST_CASE("a list of lanes is bounded, and counts those that it leaves out") {
  executor::KernelSurvey kernel{.blocks_in_grid = 9000,
                                .threads_in_block = 1,
                                .blocks_started = 8000,
                                .stopped = true,
                                .groups = {}};
  for (std::uint64_t i = 0; i < 400; ++i) {
    executor::LaneGroup& group = kernel.groups.emplace_back();
    group.lanes = 10;
    group.stack = {{"/no such/file", i}};
    group.threads.add(0, 0);
    for (std::uint64_t block = 0; block < 20; block += 2) {
      group.blocks.add((20 * i) + block, (20 * i) + block);
    }
  }
  const std::string sent = executor::encode({kernel}, 8192);
  CHECK(sent.size() <= 8192);
  const std::string text = executor::describe({executor::decode_survey(sent)}).at(0);
  check_lines(text, {"of 9000 blocks of 1 thread, with 1000 blocks not yet started:",
                     "10 threads (blocks 0, 2, 4, 6, 8, 10, ...; thread 0)", "in file+0x0"});
  CHECK(split(text, '\n').size() == 1 + (12 * 2) + 1);
  CHECK(text.ends_with("and 3880 threads elsewhere\n"));
}

}  // namespace belfry::test::stuck_test
