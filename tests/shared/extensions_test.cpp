// A Python script that drives kernels through two extensions, each loaded by itself.
#include <doctest/doctest.h>

#include <set>

#include "tests/cc/sandbox.hpp"

namespace belfry::test::extensions_test {
namespace {

constexpr const char* script = R"(import ctypes, sys
starter: ctypes.CDLL = ctypes.CDLL(sys.argv[1])
me: int = starter.start()
kernels: ctypes.CDLL = ctypes.CDLL(sys.argv[2])
starter.allocate.restype = ctypes.POINTER(ctypes.c_int)
words = starter.allocate(12)
assert kernels.launch(words, 1 - me, sys.argv[3] == "fenced") == 0
starter.meet()
if me == 0:
    print("received", words[2], "of", words[3], "in order", words[4:12])
starter.stop()
)";

Outcome drive(Sandbox::Words command, const char* mode, const Sandbox::Words& variables = {}) {
  const Sandbox box;
  box.write("job.py", script);
  command.insert(command.end(), {PYTHON, "-S", "job.py", STARTER, KERNELS, mode});
  return box.run(command, variables);
}

TEST_CASE("two extensions share one PE") {
  const Outcome outcome = drive({BELFRY_TOOL, "run", "-n", "2", "--nic", "sim"}, "fenced");
  CHECK_MESSAGE(outcome.status == 0, outcome.output);
  CHECK_MESSAGE(outcome.output.starts_with("received 42 of 16 in order"), outcome.output);
}

// glibc spares about 1.6 KiB for all the libraries that dlopen() loads, and PyTorch's take some.
TEST_CASE("an extension loads after another library has taken most static thread-local storage") {
  const Sandbox box;
  box.write("other.c",
            "__attribute__((tls_model(\"initial-exec\"))) __thread char words[1024];\n"
            "char* address(void) { return words; }\n");
  box.must_run({"gcc", "-fPIC", "-shared", "other.c", "-o", "other.so"});
  const Outcome outcome = box.run(
      {PYTHON, "-S", "-c", "import ctypes, sys\nfor name in sys.argv[1:]: ctypes.CDLL(name)",
       "./other.so", STARTER});
  CHECK_MESSAGE(outcome.status == 0, outcome.output);
}

TEST_CASE("a seed fixes a script's run, and other seeds give other orders") {
  std::set<std::string> outputs;
  for (const char* seed : {"1", "2", "3", "4"}) {
    const Sandbox::Words command{BELFRY_TOOL, "run", "-n", "2", "--seed", seed};
    const Outcome outcome = drive(command, "fenced");
    INFO(outcome.output);
    CHECK(outcome.status == 0);
    CHECK(outcome.says("received 42 of 16"));
    CHECK(!outcome.says("does not fix this run"));
    CHECK(drive(command, "fenced").output == outcome.output);
    outputs.insert(outcome.output);
  }
  CHECK(outputs.size() > 1);
}

TEST_CASE("the checker names a race in an extension by its lines, and passes the corrected one") {
  const Sandbox::Words command{BELFRY_TOOL, "check", "-n", "2", "--seeds", "3"};
  const Outcome racy = drive(command, "unfenced");
  INFO(racy.output);
  CHECK(racy.status == 1);
  CHECK(racy.says("shared/kernels.hip:13"));
  CHECK(racy.says("shared/kernels.hip:17"));

  const Outcome corrected = drive(command, "fenced");
  INFO(corrected.output);
  CHECK(corrected.status == 0);
  CHECK(corrected.says("no findings in 3 schedules"));
  CHECK(!corrected.says("--check"));
}

TEST_CASE("a seed that could not see the C library's calls is refused, with a remedy that works") {
  const Sandbox box;
  const Sandbox::Words command{
      PYTHON, "-Sc", "import ctypes; s = ctypes.CDLL('" STARTER "'); s.start(); s.stop()"};
  const Outcome refused = box.run(command, {"BELFRY_SEED=1"});
  CHECK(refused.status == 1);
  CHECK_MESSAGE(refused.says("libbelfry_libc_shim.so in LD_PRELOAD"), refused.output);
  std::filesystem::create_symlink(PRELOADED_SHIM, box.path("shim.so"));
  const Outcome remedied = box.run(command, {"BELFRY_SEED=1", "LD_PRELOAD=./shim.so"});
  CHECK_MESSAGE(remedied.status == 0, remedied.output);
}

}  // namespace
}  // namespace belfry::test::extensions_test
