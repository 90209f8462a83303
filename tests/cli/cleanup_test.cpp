// However a job ends, nothing of it remains. Every process of a job holds its standard output, so
// Process::wait() returning is itself proof that none is still running.
#include <fcntl.h>

#include <csignal>
#include <set>

#include "tests/cli/jobs.hpp"

namespace belfry::test::cleanup_test {
namespace {

namespace fs = std::filesystem;

class Terminal {
 public:
  Terminal() : keyboard_(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) {
    REQUIRE(unlockpt(keyboard_.get()) == 0);
  }

  [[nodiscard]] std::string path() const { return ptsname(keyboard_.get()); }

  void type(std::string_view keys) const {
    REQUIRE(std::cmp_equal(write(keyboard_.get(), keys.data(), keys.size()), keys.size()));
  }

 private:
  hal::Descriptor keyboard_;
};

/// Three PEs under shells, each beside a daemon in a session of its own.
class RunningJob {
 public:
  explicit RunningJob(const std::string& steps)
      : launcher_(job(3, shell(R"(setsid sleep 1000 & echo $!; "$@"; exit $?)",
                               pe("join gather=0 " + steps))),
                  {.environment = {"TMPDIR=" + scratch_.path()},
                   .directory = scratch_.path(),
                   .terminal = terminal_.path()}),
        processes_(split(launcher_.await_lines(6), '\n')) {}

  [[nodiscard]] pid_t launcher() const { return launcher_.id(); }
  [[nodiscard]] pid_t last_pe() const { return std::stoi(processes_.back()); }
  [[nodiscard]] const Terminal& terminal() const { return terminal_; }

  ProcessResult finish() {
    const ProcessResult result = launcher_.wait();
    for (const std::string& process : processes_) CHECK_FALSE(fs::exists("/proc/" + process));
    CHECK(fs::is_empty(scratch_.path()));
    CHECK(std::ranges::includes(shared_memory_, shared_memory_files()));
    return result;
  }

 private:
  std::set<std::string> shared_memory_ = shared_memory_files();
  ScratchDirectory scratch_;
  Terminal terminal_;
  Process launcher_;
  Words processes_;
};

pid_t parent_of(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  std::string word;
  while (status >> word && word != "PPid:") continue;
  pid_t parent = 0;
  status >> parent;
  REQUIRE(parent > 1);
  return parent;
}

TEST_CASE("a crashed PE leaves nothing behind, though the others ignore SIGTERM") {
  RunningJob running("ignore=15 pid hang");
  kill(running.last_pe(), SIGKILL);
  const ProcessResult result = running.finish();
  CHECK(result.status == 137);
  CHECK(contains(result.err, "SIGKILL"));
}

TEST_CASE("Ctrl-C leaves nothing behind") {
  RunningJob running("pid hang");
  running.terminal().type("\x03");
  check_failure(running.finish(), 130, {"stopped by SIGINT"});
}

TEST_CASE("SIGTERM and SIGHUP leave nothing behind") {
  for (const int signal : {SIGTERM, SIGHUP}) {
    RunningJob running("pid hang");
    kill(running.launcher(), signal);
    check_failure(running.finish(), 128 + signal, {"stopped by SIG"});
  }
}

TEST_CASE("SIGKILL of the launcher leaves nothing behind") {
  RunningJob running("ignore=15 pid hang");
  kill(running.launcher(), SIGKILL);
  CHECK(running.finish().status == 137);
}

TEST_CASE("SIGKILL of the supervisor leaves nothing behind") {
  RunningJob running("ignore=15 pid hang");
  kill(parent_of(parent_of(running.last_pe())), SIGKILL);
  const ProcessResult result = running.finish();
  CHECK(result.status == 137);
  CHECK(contains(result.err, "supervisor was killed by SIGKILL"));
}

TEST_CASE("a PE under a wrapper dies even if both of the launcher's processes are killed at once") {
  Process launcher(job(1, shell(R"("$@"; exit $?)", pe("join pid hang"))));
  const pid_t supervisor = parent_of(parent_of(std::stoi(launcher.await_lines(1))));
  for (const int signal : {SIGSTOP, SIGKILL}) {
    kill(supervisor, signal);
    kill(launcher.id(), signal);
  }
  CHECK(launcher.wait().status == 137);
}

TEST_CASE("a job that succeeds takes its background processes with it") {
  RunningJob running("pid leave");
  check_success(running.finish());
}

TEST_CASE("under nohup a hangup does not end the job") {
  const Terminal terminal;
  Process launcher(shell(R"(trap '' HUP; exec "$@")", job(1, shell("echo up; read line"))),
                   {.terminal = terminal.path()});
  launcher.await_lines(1);
  kill(-launcher.id(), SIGHUP);
  terminal.type("\n");
  check_success(launcher.wait());
}

TEST_CASE("only PE 0 reads standard input, from a file or a terminal") {
  const Words readers = job(2, shell("read line; echo $BELFRY_RANK:$line"));
  CHECK(sorted_lines(run_process(readers, {.input = "a\nb\n"}).out) == Words{"0:a", "1:"});
  const Terminal terminal;
  Process launcher(readers, {.terminal = terminal.path()});
  terminal.type("typed\n");
  CHECK(sorted_lines(launcher.wait().out) == Words{"0:typed", "1:"});
}

}  // namespace
}  // namespace belfry::test::cleanup_test
