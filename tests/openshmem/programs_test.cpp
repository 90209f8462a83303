#include "tests/cli/jobs.hpp"

namespace belfry::test::programs_test {
namespace {

ProcessResult run(int pes, std::string_view options, const Words& program,
                  const Words& environment = {}) {
  return run_process(job(pes, split("--nic sim --timeout 60", ' ') + split(options, ' ') + program),
                     {.environment = environment});
}

void check_passes(int pes, std::string_view options, const char* program) {
  INFO(pes, " PEs with ", options);
  CHECK(sorted_lines(check_success(run(pes, options, {program}))) == Words(pes, "passed"));
}

TEST_CASE("every family of calls works from C11, by NIC, by stores and by both") {
  check_passes(1, "", SHMEM_C);
  check_passes(2, "--transport rc", SHMEM_C);
  check_passes(3, "--pes-per-node 3", SHMEM_C);
  check_passes(3, "--seed 1", SHMEM_C);
  check_passes(4, "--transport dc --pes-per-node 2", SHMEM_C);
}

TEST_CASE("every family of calls works from C++") { check_passes(3, "--transport dc", SHMEM_CXX); }

TEST_CASE("a profiler replaces any function, and sees only the program's own calls") {
  check_passes(2, "", SHMEM_PROFILER);
}

TEST_CASE("a program that begins with start_pes is finalized at its exit") {
  check_passes(3, "", SHMEM_LEGACY);
}

TEST_CASE(
    "the header serves C89 and C99, extern \"C\", and a program with macros of common names") {
  const ScratchDirectory directory;
  const std::string macros = "#define size 1\n#define uint 2\n#define put 3\n#define max 4\n";
  const std::string call = "void call(size_t* word) { shmem_put(word, word, size, 0); }\n";
  directory.write("macros.c", macros + "#include <pshmem.h>\n#include <iso646.h>\n" + call);
  directory.write("macros.cpp", macros + "extern \"C\" {\n#include <shmemx.h>\n}\n" + call);
  for (const Words& input : {Words{"-std=c89", LEGACY_SOURCE}, Words{"-std=c99", LEGACY_SOURCE},
                             Words{"-std=c11", "macros.c"}, Words{"-std=c++17", "macros.cpp"}}) {
    check_success(run_process(tool("cc -Wall -Wextra -pedantic -Werror -fsyntax-only") + input,
                              {.directory = directory.path()}));
  }
}

TEST_CASE("a PE that fails or calls global exit ends the job with its status, while others wait") {
  // Its neighbour first reaches for its memory just as it exits, and must not take the blame.
  for (int i = 0; i < 10; ++i) check_failure(run(3, "", {SHMEM_LEGACY, "return"}), 5, {"PE 2"});
  const ProcessResult exited = run(3, "", {SHMEM_LEGACY, "global-exit"});
  CHECK(exited.status == 7);
  CHECK(exited.err.empty());
}

TEST_CASE("a mistake in a call gets one message") {
  for (const auto& [mistake, text] : {std::pair{"invalid-context", "SHMEM_CTX_INVALID"},
                                      {"bad-stride", "logPE_stride is -1"},
                                      {"bad-comparison", "9 is not a comparison"},
                                      {"private-target", "is not symmetric"}}) {
    check_failure(run(2, "", {SHMEM_LEGACY, mistake}), 1, {"PE 1", text});
  }
}

TEST_CASE("OpenSHMEM's variables act under both prefixes") {
  for (const std::string prefix : {"SHMEM_", "SMA_"}) {
    const auto said = [&](const char* assignment) {
      const ProcessResult result = run(2, "", {SHMEM_LEGACY}, {prefix + assignment});
      CHECK(result.status == 0);
      return result.err;
    };
    CHECK(sorted_lines(said("VERSION=0")).size() == 1);
    CHECK(contains(said("VERSION=1"), "OpenSHMEM 1.6"));
    CHECK(contains(said("INFO=1"), "SHMEM_SYMMETRIC_SIZE"));
    CHECK(contains(said("DEBUG=1"), "PE 1 of 2 is process"));
    CHECK(contains(said("SYMMETRIC_SIZE=1m"), "no room for 2097152 bytes"));
    CHECK(said("SYMMETRIC_SIZE=3.1M").empty());
  }
}

}  // namespace
}  // namespace belfry::test::programs_test
