#include <nlohmann/json.hpp>

#include "tests/cli/jobs.hpp"

namespace belfry::test::command_test {
namespace {

constexpr const char* source = R"(#include <shmem.h>
#include <stdio.h>
long data, flag;
int main(void) {
  shmem_init();
  puts("the program's own output");
  if (shmem_my_pe() == 0) {
    shmem_long_p(&data, 4, 1);
    shmem_long_p(&flag, 1, 1);
  } else {
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
    flag = data;
    shmem_long_p(&data, 5, 1);
  }
  shmem_finalize();
}
)";

/// A folder with that program, built with --check as "a b" and without it as "plain".
class Built {
 public:
  Built() {
    scratch_.write("it's.c", source);
    check_success(run(tool("cc --check -O2 it's.c -o") + Words{"a b"}));
    check_success(run(tool("cc -g it's.c -o plain")));
  }

  [[nodiscard]] ProcessResult run(const Words& command) const {
    return run_process(command, {.directory = scratch_.path()});
  }

  [[nodiscard]] ProcessResult suppressing(const std::string& rules) const {
    scratch_.write("rules", rules);
    return run(tool("check -n 2 --seeds 1 --suppress rules") + Words{"./a b"});
  }

 private:
  ScratchDirectory scratch_;
};

const Built& built() {
  static const Built once;
  return once;
}

/// Its argument picks a case. Nearly all of it is in a header that has the name of one of Belfry's.
constexpr const char* cases = R"(#include <shmem.h>
#include <stdio.h>
long data, busy = 1;
volatile int stop; sem_t never;
static void run(char which) {
  const int me = shmem_my_pe();
  long sum = 0;
  if (which == 'b') shmem_long_p(&data, 1, 99);
  if (which == 'r' && me == 0) shmem_long_p(&data, 1, 1);
  if (which == 'r' && me == 1) sum = data;
  if (which == 'f' && me == 0) for (int i = 0; i < 20000 && !stop; ++i) sum += i;
  if (which == 'f' && me == 0) shmem_long_atomic_set(&busy, 0, 1);
  if (which == 'f' && me == 1) while (*(volatile long*)&busy) {}
  if (which == 'c') while (!stop) ++sum;
  if (which == 's' && me == 0) while (!stop) {}
  if (which == 't' && me == 0) while (shmem_long_test(&busy, SHMEM_CMP_EQ, 1)) {}
  if (which == 't' && me == 0) shmem_long_p(&data, 1, 1);
  if (which == 't' && me == 1) sum = data, shmem_long_atomic_set(&busy, 0, 0);
  if (which == 'i' && me == 0) for (long n; scanf("%ld", &n) == 1;) sum += n;
  if (which == 'i' && me == 0 && sum != 7 * 40000) shmem_global_exit(3);
  if (which == 'a') for (int i = 0; i < 200; ++i) shmem_long_atomic_inc(&data, 0);
  if (which == 'a') shmem_barrier_all(), sum = data;
  if (which == 'e' && me == 2) shmem_long_wait_until(&busy, SHMEM_CMP_EQ, 1), sem_wait(&never);
  printf("%ld\n", sum);
}
)";

/// Runs `script` in a folder where "cases" and "partly" are built. It has `belfry check` as "$@".
ProcessResult run_cases(const std::string& script) {
  static const ScratchDirectory scratch;
  const auto run = [&](const Words& command) {
    return run_process(command, {.directory = scratch.path()});
  };
  if (!std::filesystem::exists(scratch.path() + "/cases")) {
    scratch.write("util/shmem.h", cases);
    scratch.write("main.c", R"(#include <semaphore.h>
#include "util/shmem.h"
int main(int c, char** v) { shmem_init(); run(v[c - 1][0]); shmem_finalize(); })");
    scratch.write("other.c", "int other;");
    for (const char* words : {"cc --check -O1 -c main.c", "cc -c other.c",
                              "cc --check main.o -o cases", "cc --check main.o other.o -o partly"})
      check_success(run(tool(words)));
  }
  return run(shell(script, tool("check")));
}

nlohmann::json json_of(const std::string& arguments, int status) {
  const ProcessResult result = run_cases("\"$@\" --json --seeds 2 " + arguments);
  INFO(result.err, result.out);
  CHECK(result.status == status);
  return nlohmann::json::parse(result.out);
}

}  // namespace

TEST_CASE("a kernel that traps or is not launched is a finding at its line") {
  const ScratchDirectory scratch;
  scratch.write("k.hip", R"(#include <hip/hip_runtime.h>
#include <shmem.h>
__global__ void traps() { __trap(); }
int main() {
  shmem_init();
  traps<<<1, 2048>>>();
  traps<<<1, 1>>>();
  (void)hipDeviceSynchronize();
  shmem_finalize();
})");
  const ProcessOptions there{.directory = scratch.path()};
  check_success(run_process(tool("cc --check k.hip -o k"), there));
  const ProcessResult result = run_process(tool("check -n 1 --seeds 1 ./k"), there);
  INFO(result.err);
  CHECK(result.status == 1);
  CHECK(contains(result.err, "k.hip:6: error: a kernel was not launched: hipErrorInvalidConf"));
  CHECK(contains(result.err, "k.hip:3: error: a kernel trapped [failure]"));
}

TEST_CASE("every program that a wrapper starts is checked by itself") {
  CHECK(json_of("-n 2 sh -c './cases t; ./cases t'", 0).at("instrumented") == true);
  CHECK(json_of("-n 2 sh -c './cases -; ./cases r'", 1).at("findings").at(0).at("class") == "race");
}

TEST_CASE("a header with the name of one of Belfry's is still the program's") {
  const nlohmann::json sites = json_of("-n 2 ./cases r", 1).at("findings").at(0).at("sites");
  CHECK(sites.at(0).at("file") == "util/shmem.h");
  CHECK(sites.at(0).at("line").get<int>() + sites.at(1).at("line").get<int>() == 9 + 10);
}

TEST_CASE("a search that a suppressed finding cut short is not clean") {
  check_failure(
      run_cases("echo 'bad-target *' >rules; \"$@\" -n 2 --seeds 2 --suppress rules ./cases b"), 2,
      {"a suppressed finding cut 2 schedules short"});
  CHECK(json_of("-n 2 --suppress rules ./cases b", 2).at("cut_short") == 2);
}

TEST_CASE("code built without --check and forgotten history are named") {
  const nlohmann::json whole = json_of("-n 2 ./cases -", 0);
  CHECK(whole.at("unchecked_code").empty());
  CHECK(whole.at("dropped_history").empty());
  const nlohmann::json part = json_of("-n 2 ./partly a", 0);
  CHECK(part.at("instrumented") == false);
  CHECK(part.at("unchecked_code") == Words{"other.c"});
  CHECK(part.at("dropped_history") == Words{"accesses", "updates"});
  check_failure(run_cases("\"$@\" -n 2 --seeds 1 ./partly a"), 0,
                {"without --check: other.c", "accesses and updates were forgotten"});
}

TEST_CASE("a loop that counts may pass the spin limit, but not for ever") {
  CHECK(json_of("-n 2 --spin-limit 1000 ./cases f", 0).at("findings").empty());
  for (const char* arguments : {"-n 1 --spin-limit 1000 ./cases c", "-n 1 ./cases s"})
    CHECK(json_of(arguments, 1).at("findings").at(0).at("class") == "probable-hang");
}

TEST_CASE("a test that fails has seen the update that made it fail") {
  CHECK(json_of("-n 2 ./cases t", 0).at("findings").empty());
}

TEST_CASE("every schedule gets all of a pipe, or the rest of a file, though they run at once") {
  for (const char* script :
       {R"(yes 7 | head -n 40000 | "$@" -n 2 --seeds 3 --jobs 2 ./cases i)",
        R"(yes 7 | head -n 40001 >in; { read -r _; "$@" -n 2 --seeds 3 --jobs 2 ./cases i; } <in)"})
    check_failure(run_cases(script), 0, {"no findings in 3 schedules"});
}

TEST_CASE("seeds run side by side, and are reported in their own order") {
  // Seed 1 goes on only once seed 2 has run, and each has a finding of its own.
  const ProcessResult result =
      run_cases(R"(rm -f second; "$@" -n 2 --seeds 2 --jobs 2 --timeout 60 sh -c '
      if [ $BELFRY_SEED = 2 ]; then ./cases r; touch second; exit; fi
      until [ -e second ]; do sleep 0.01; done; ./cases b')");
  INFO(result.err);
  CHECK(contains(result.err, "2 findings in 2 schedules"));
  CHECK(result.err.find("[bad-target]") < result.err.find("[race]"));
}

TEST_CASE("the number of jobs does not change the results") {
  for (const std::string arguments : {"-n 2 ./cases r", "-n 1 --spin-limit 1000 ./cases s"}) {
    const ProcessResult alone = run_cases("\"$@\" --json --seeds 4 --jobs 1 " + arguments);
    CHECK(alone.status == 1);
    CHECK(run_cases("\"$@\" --json --seeds 4 -j3 " + arguments).out == alone.out);
  }
}

TEST_CASE("no job outlives a search that is killed or fails") {
  // Each job holds the pipe to `cat`, which ends once all have gone.
  const std::string search = R"(rm -f up?; { "$@" -n 1 --jobs 2 sh -c 'touch up$BELFRY_SEED
      until [ -e up1 ] && [ -e up2 ]; do sleep 0.01; done; )";
  CHECK(run_cases(search + R"(touch up0; sleep 1000' 3>&1 &
      until [ -e up0 ]; do sleep 0.01; done; kill -KILL $!; } | cat)")
            .status == 0);
  check_failure(run_cases(search + R"([ $BELFRY_SEED = 1 ] || sleep 1000' 3>&1; } | cat)"), 0,
                {"does not use Belfry"});
}

TEST_CASE("SARIF replaces only SARIF, and a failure to write it is an error") {
  const std::string check = R"("$@" -n 2 --seeds 1 --sarif )";
  const ProcessResult twice =
      run_cases(check + "out.sarif ./cases -; " + check + "out.sarif ./cases r; cat out.sarif");
  const nlohmann::json log = nlohmann::json::parse(twice.out);
  CHECK(log.at("/runs/0/results/0/ruleId"_json_pointer) == "race");
  check_failure(run_cases(R"(echo '{"runs": 1}' >own.json; )" + check + "own.json ./cases r"), 2,
                {"will not overwrite 'own.json'"});
  CHECK(run_cases("cat own.json").out == "{\"runs\": 1}\n");
  for (const char* file : {"no/folder.sarif", "util", "/dev/full"})
    check_failure(run_cases(check + file + " ./cases -"), 2, {"cannot write the SARIF file"});
}

TEST_CASE("results that cannot be written are an error, and a closed standard error is not") {
  for (const std::string sink : {">/dev/full", ">&-"}) {
    check_failure(run_cases("\"$@\" -n 1 --seeds 1 --json ./cases - " + sink), 2,
                  {"cannot write the results"});
  }
  CHECK(run_cases("\"$@\" -n 1 --seeds 1 ./cases - 2>&-").status == 0);
}

TEST_CASE("a limit on the size of files is named, with its remedy") {
  check_failure(run_cases("ulimit -f 100000; \"$1\" run -n 2 --nic sim ./cases -"), 1,
                {"raise `ulimit -f`"});
}

TEST_CASE("a hang names the PEs that share a wait, and one that is in no call") {
  const nlohmann::json sites = json_of("-n 3 ./cases e", 1).at("findings").at(0).at("sites");
  CHECK(contains(sites.at(0).at("what").dump(), "on PEs 0, 1"));
  CHECK(sites.at(1).at("pe") == 2);
  CHECK(sites.at(1).at("line") == 23);
}

TEST_CASE("a report names the class, both lines, the variable, the remedy and how to repeat it") {
  const ProcessResult result =
      built().run(tool("check -n 2 --seeds 3 --transport dc") + Words{"./a b"});
  INFO(result.err);
  CHECK(result.status == 1);
  CHECK(result.out.empty());
  for (const char* part :
       {"it's.c:12: error: ", "[missing-order]\nit's.c:8: note: PE 0 puts to it on PE 1",
        "it's.c:12: note: PE 1 reads it", "bytes 0 to 7 of the 8 bytes of `data`",
        "remedy: call fence", "repeat: belfry check -n 2 --seed 1 --transport=dc './a b'\n",
        "also at: it's.c:13", "belfry: 1 finding in 3 schedules\n"}) {
    CHECK_MESSAGE(contains(result.err, part), part);
  }
}

TEST_CASE("JSON is all that goes to standard output, and its command repeats the finding") {
  const ProcessResult result = built().run(tool("check -n 2 --json --seeds 2") + Words{"./a b"});
  const nlohmann::json first = nlohmann::json::parse(result.out).at("findings").at(0);
  CHECK(first.at("sites").at(0).at("file") == "it's.c");
  Words repeat = first.at("repeat");
  repeat.erase(repeat.begin(), repeat.begin() + 2);
  const nlohmann::json again =
      nlohmann::json::parse(built().run(tool("check --json") + repeat).out);
  CHECK(again.at("schedules") == 1);
  CHECK(again.at("findings").at(0) == first);
}

TEST_CASE("without --check the calls are still checked, and the summary says what was not") {
  const ProcessResult result = built().run(tool("check -n 2 --seeds 1 ./plain"));
  INFO(result.err);
  CHECK(result.status == 1);
  CHECK(contains(result.err, "it's.c:13: error"));
  CHECK_FALSE(contains(result.err, "it's.c:12"));
  CHECK(contains(result.err, "only its API calls were checked"));
}

TEST_CASE("a clean result counts its schedules and claims no proof") {
  check_failure(run_process(tool("check -n 4 --seeds 3") + Words{CHECKED_RING}), 0,
                {"no findings in 3 schedules", "not a proof"});
}

TEST_CASE("a program built with --check also just runs") {
  CHECK(contains(check_success(run_process(job(2, {"--nic", "sim", CHECKED_RING}))), "passed"));
}

TEST_CASE("findings are suppressed by site, however the file was saved") {
  for (const char* rules :
       {"it's.c:8", "\xef\xbb\xbf# known\r\n\r\nMissing_Order  ./it's.c:12:\r\n*.c : 13 # too\r\n",
        "it's.c", "# known\rit's.c:8\r"}) {
    check_failure(built().suppressing(rules), 0, {"no findings", "besides 1 suppressed"});
  }
  const ProcessResult other = built().suppressing("hang it's.c:8\ns.c:8\n");
  CHECK(other.status == 1);
  CHECK(contains(other.err, "'s.c:8' matched nothing"));
  check_failure(built().suppressing("\nmissing-ordr it's.c"), 2,
                {"rules:2", "did you mean missing-order?"});
  check_failure(built().suppressing("it's.c:eight"), 2, {"rules:1", "[CLASS] FILE[:LINE]"});
}

TEST_CASE("what cannot be checked gives status 2 and the reason") {
  check_failure(run_process(tool("check -n 2 /no/such/program")), 2, {"cannot run"});
  check_failure(run_process(tool("check true")), 2, {"usage: belfry check"});
  check_failure(run_process(tool("check -n 2 true")), 2, {"does not use Belfry"});
  check_failure(run_process(tool("check -n 2 --seeds 0 true")), 2, {"--seeds", "from 1"});
  check_failure(run_process(tool("check -n 2 --jobs 0 true")), 2, {"--jobs", "from 1"});
  check_failure(run_process(tool("check -n 2 --nic verbs true")), 2, {"simulated NIC"});
  check_failure(run_process(tool("check -n 2 --suppress /no/such/file true")), 2, {"cannot read"});
}

TEST_CASE("a failed job is a finding even if the checker's parent ignores SIGCHLD") {
  const Words command = tool("check -n 1 --seeds 1") + Words{PAIRS, "no/such/pair"};
  CHECK(run_process(Words{"env", "--ignore-signal=CHLD"} + command).status == 1);
}

TEST_CASE("--check is refused with another sanitizer, or for a real GPU") {
  for (const auto& [option, reason] :
       {std::pair{"-fsanitize=address", "cannot be combined"}, {"--gpu=cuda", "CPU executor"}}) {
    const ProcessResult result = built().run(tool("cc --check it's.c") + Words{option});
    CHECK(result.status != 0);
    CHECK(contains(result.err, reason));
  }
}

}  // namespace belfry::test::command_test
