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

}  // namespace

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
        "belfry: 2 findings in 3 schedules\n"}) {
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
        "it's.c"}) {
    check_failure(built().suppressing(rules), 0, {"no findings", "besides 2 suppressed"});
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
