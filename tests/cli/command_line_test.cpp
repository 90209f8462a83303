#include "tests/cli/jobs.hpp"

namespace belfry::test::command_line_test {
namespace {

void check_refused(std::string_view words, const Words& parts, const Words& environment = {}) {
  const ProcessResult result = run_process(tool(words), {.environment = environment});
  check_failure(result, 2, parts);
  CHECK(result.out.empty());
}

TEST_CASE("no command or an unknown one gives the usage on standard error") {
  for (const char* words : {"", "rnu", "--frobnicate"}) {
    const ProcessResult result = run_process(tool(words));
    CHECK(result.status == 2);
    CHECK(result.out.empty());
    CHECK(contains(result.err, "usage: belfry COMMAND"));
  }
  CHECK(contains(run_process(tool("rnu")).err, "did you mean 'run'?"));
}

TEST_CASE("help lists the options with their defaults") {
  for (const char* words : {"run --help", "run -h", "help run", "info --help"}) {
    const std::string help = check_success(run_process(tool(words)));
    CHECK(contains(help, "--heap-size SIZE"));
    CHECK(contains(help, "[1 GiB]"));
  }
}

TEST_CASE("the number of PEs may be spelt as for mpirun") {
  for (const std::string count :
       {"-n 2", "-np 2", "--np 2", "-n2", "-n=2", "-n 9 -n 2", "-n 2 --"}) {
    CHECK(check_success(run_process(tool("run " + count + " echo hi"))) == "hi\nhi\n");
  }
}

TEST_CASE("everything after the program is the program's, untouched") {
  const Words arguments{"-n", "3", "--help", "--", "--nic=x", "", "a b", "$HOME", "[x,y]", "info"};
  CHECK(check_success(run_process(job(1, Words{"printf", "<%s>"} + arguments))) ==
        "<-n><3><--help><--><--nic=x><><a b><$HOME><[x,y]><info>");
}

TEST_CASE("options reach the PEs and override variables, even bad ones") {
  CHECK(check_success(run_process(job(2, Words{"--wave", " 32"} + pe("wave")),
                                  {.environment = {"BELFRY_WAVE=33"}})) == "32\n32\n");
}

TEST_CASE("a switch takes a value or none, and never takes the program") {
  for (const std::string option : {"--stats=off", "--stats off"}) {
    CHECK(run_process(tool("run -n 1 " + option + " printenv BELFRY_STATS")).out == "off\n");
  }
  CHECK(run_process(tool("run -n 1 --stats printenv BELFRY_STATS")).out == "true\n");
  check_success(run_process(tool("run -n 1 --stats true")));
}

TEST_CASE("each PE is told its rank, and CUDA loads eagerly unless the user chose") {
  const Words show = job(
      2,
      shell("echo $BELFRY_RANK $BELFRY_NUM_PES $OMPI_COMM_WORLD_LOCAL_RANK $CUDA_MODULE_LOADING"));
  CHECK(sorted_lines(run_process(show, {.environment = {"CUDA_MODULE_LOADING"}}).out) ==
        Words{"0 2 0 EAGER", "1 2 1 EAGER"});
  CHECK(sorted_lines(run_process(show, {.environment = {"CUDA_MODULE_LOADING=LAZY"}}).out) ==
        Words{"0 2 0 LAZY", "1 2 1 LAZY"});
}

TEST_CASE("a mistake gives one message, and no PE starts") {
  check_refused("run echo", {"number of PEs"});
  check_refused("run -n 4", {"give a program"});
  check_refused("run -n", {"-n needs a value"});
  for (const std::string count : {"0", "-1", "1025", "2.5", "four", "99999999999999999999"}) {
    check_refused("run -n " + count + " echo", {"'" + count + "'", "1 to 1024"});
  }
  check_refused("run -n 4 --heap-size 1,5G echo", {"--heap-size", "'1,5G'", "ambiguous"});
  check_refused("run -n 4 --heap-size --stats echo", {"--heap-size needs a value"});
  check_refused("run -n 4 --stats=maybe echo", {"--stats", "'maybe'", "on or off"});
  check_refused("run -n 4 --heapsize 1G echo", {"did you mean --heap-size?"});
  check_refused("run -n 4 -nic sim echo", {"did you mean --nic?"});
  check_refused("run -n 4 --zebra echo", {"--zebra is not an option", "--help"});
  check_refused("run -n 4 --nic mlx5 echo", {"mlx5", "--nic sim"});
  check_refused("run -n 4 echo", {"BELFRY_WAVE", "'48'", "32 or 64"}, {"BELFRY_WAVE=48"});
  check_refused("run -n 4 echo", {"did you mean BELFRY_TRANSPORT?"}, {"BELFRY_TRANSPROT=dc"});
  check_refused("info extra", {"'extra'"});
}

TEST_CASE(
    "the virtual device's variables are read as people type them, and misspelt ones refused") {
  check_refused("vnic true", {"did you mean BELFRY_VNIC_LINK?"}, {"BELFRY_VNIC_LNIK=roce"});
  check_refused("vnic true", {"BELFRY_VNIC_PORT", "'sideways'"}, {"BELFRY_VNIC_PORT=sideways"});
#ifdef HAS_VNIC
  const Words typed{"BELFRY_VNIC_LINK= RoCE", "BELFRY_VNIC_MEMLOCK=2 mb", "BELFRY_VNIC_EXPLAIN=N"};
  CHECK(check_success(run_process(
            tool("vnic printenv BELFRY_VNIC_LINK BELFRY_VNIC_MEMLOCK BELFRY_VNIC_EXPLAIN"),
            {.environment = typed})) == "roce\n2097152\noff\n");
#endif
}

TEST_CASE("one past each limit is refused before a PE starts, by option and by variable") {
  check_refused("run -n 2 --heap-size 1025G echo", {"--heap-size", "1 MiB to 1 TiB"});
  check_refused("run -n 2 echo", {"BELFRY_HEAP_SIZE", "1 TiB"}, {"BELFRY_HEAP_SIZE=2 tb"});
  check_refused("run -n 2 --queue-depth 65536 echo", {"--queue-depth", "2 to 32768"});
  check_refused("run -n 2 --contexts 16385 echo", {"--contexts", "0 to 16384"});
  check_refused("run -n 2 --teams 4097 echo", {"--teams", "0 to 4096"});
  check_refused("check -n 1025 echo", {"'1025'", "1 to 1024"});
}

TEST_CASE("a program that only uses the executor reports a bad variable") {
  check_failure(run_process(pe("wave"), {.environment = {"BELFRY_WAVE=48"}}), 2, {"BELFRY_WAVE"});
}

TEST_CASE("more PEs than the descriptor limit allows are refused, and the most it allows run") {
  const std::string limited = R"(ulimit -n 64; exec "$@")";
  check_failure(run_process(shell(limited, job(17, {"echo"}))), 2, {"ulimit", "at most 16 PEs"});
  check_success(run_process(shell(limited, job(16, pe("join gather=1 leave")))));
}

TEST_CASE("a program that cannot be run gives one message and the shell's status") {
  const ScratchDirectory scratch;
  scratch.write("built", "#!/bin/sh\n", true);
  scratch.write("plain", "#!/bin/sh\n");
  scratch.write("orphan", "#!/no/such/interpreter\n", true);
  scratch.write("noise", "\x01\x02\x03", true);
  scratch.write("ring.hip", "");
  const auto attempt = [&](const std::string& program) {
    return run_process(job(4, {program}),
                       {.environment = {"PATH=/usr/bin:/bin"}, .directory = scratch.path()});
  };
  check_failure(attempt("absent"), 127, {"'absent'", "not in PATH"});
  check_failure(attempt(""), 127, {"''"});
  check_failure(attempt("./absent"), 127, {"'./absent'", "No such file"});
  check_failure(attempt("built"), 127, {"did you mean ./built?"});
  check_failure(attempt("./orphan"), 127, {"interpreter"});
  check_failure(attempt("./plain"), 126, {"chmod +x"});
  check_failure(attempt("./noise"), 126, {"#! line"});
  check_failure(attempt("./ring.hip"), 126, {"belfry cc"});
  check_failure(attempt("/"), 126, {"directory"});
  check_success(attempt("./built"));
}

}  // namespace
}  // namespace belfry::test::command_line_test
