// Programs with kernels, run as real processes by `belfry run`.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/process.hpp"

namespace belfry::test::jobs_test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words job(int pes, const Words& rest) {
  Words command{BELFRY_TOOL, "run", "-n", std::to_string(pes), "--nic", "sim"};
  command.insert(command.end(), rest.begin(), rest.end());
  return command;
}

Words lines_of(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::ptrdiff_t lines_with(const std::string& text, const std::string& part) {
  return std::ranges::count_if(
      lines_of(text), [&](const std::string& line) { return line.find(part) != line.npos; });
}

TEST_CASE("the ring example passes on 1, 2 and 4 PEs over RC and DC") {
  for (const int pes : {1, 2, 4}) {
    for (const std::string transport : {"rc", "dc"}) {
      const ProcessResult result = run_process(job(pes, {"--transport", transport, RING}));
      INFO(pes, " PEs over ", transport, ": ", result.out, result.err);
      CHECK(result.status == 0);
      CHECK(result.err.empty());
      CHECK(result.out.starts_with(fmt::format("ring of {} PEs: 0 of", pes)));
      CHECK(result.out.ends_with(": passed\n"));
    }
  }
}

TEST_CASE("--wire shows the WQEs, doorbells and CQEs of the ring example") {
  for (const std::string transport : {"rc", "dc"}) {
    const ProcessResult result = run_process(job(2, {"--transport", transport, "--wire", RING}));
    INFO(result.err);
    CHECK(result.status == 0);
    // Each PE writes its message once, and adds once to a signal and three times to the total.
    CHECK(lines_with(result.err, "write 1024 B") == 2);
    CHECK(lines_with(result.err, "fetch-add") == 8);
    const std::ptrdiff_t doorbells = lines_with(result.err, " doorbell ");
    const std::ptrdiff_t completions = lines_with(result.err, " CQE ");
    // The NIC polls a real GPU's doorbell, and may see several rings as one.
    CHECK(doorbells >= 2);
    CHECK(completions >= 6);
    CHECK(completions >= doorbells);
    CHECK(lines_with(result.err, " WQE ") >= completions);
  }
}

TEST_CASE("the conformance suite passes as a job of 3 processes") {
  for (const Words& options : {Words{"--transport", "rc", CONFORMANCE},
                               Words{"--transport", "dc", "--pes-per-node", "2", CONFORMANCE}}) {
    const ProcessResult result = run_process(job(3, options));
    INFO(result.out, result.err);
    CHECK(result.status == 0);
    CHECK(lines_with(result.out, "Status: SUCCESS") == 3);
    CHECK(lines_with(result.out, " 0 passed") == 0);
  }
}

TEST_CASE("a mistake that 4 PEs make at once gives one message and a failing status") {
  for (const std::string where : {"host", "kernel"}) {
    for (const std::string mistake : {"bad-pe", "not-symmetric"}) {
      const ProcessResult result = run_process(job(4, {MISBEHAVING_PE, mistake, where}));
      INFO(mistake, " in ", where, ": ", result.err);
      CHECK(result.status == 1);
      CHECK(result.err.starts_with("belfry: PE "));
      CHECK(lines_of(result.err).size() == 1);
      CHECK(lines_with(result.err, mistake == "bad-pe" ? "there is no PE 4; use 0 to 3"
                                                       : "is not symmetric") == 1);
      CHECK(lines_with(result.err, " thread ") == (where == "kernel" ? 1 : 0));
    }
  }
}

TEST_CASE("a PE that finalizes while its kernel runs waits for it") {
  const ProcessResult result = run_process(job(2, {MISBEHAVING_PE, "leave", "kernel"}));
  INFO(result.err);
  CHECK(result.status == 0);
  CHECK(lines_with(result.out, "counted to 5000") == 2);
}

/// Runs 3 PEs until all wait in kernels, and checks that nothing of them remains at the end.
ProcessResult end_waiting_job(const std::string& what, int signal_for_launcher = 0) {
  const std::set<std::string> files = shared_memory_files();
  Process launcher(job(3, {MISBEHAVING_PE, what, "kernel"}));
  const Words processes = lines_of(launcher.await_lines(3));
  if (signal_for_launcher != 0) REQUIRE(kill(launcher.id(), signal_for_launcher) == 0);
  const ProcessResult result = launcher.wait();
  for (const std::string& process : processes) CHECK_FALSE(fs::exists("/proc/" + process));
  CHECK(std::ranges::includes(files, shared_memory_files()));
  return result;
}

TEST_CASE("a PE that crashes while the others wait in kernels is named, and nothing remains") {
  const ProcessResult result = end_waiting_job("crash");
  INFO(result.err);
  CHECK(result.status == 128 + SIGSEGV);
  CHECK(lines_of(result.err).size() == 1);
  CHECK(lines_with(result.err, "PE 2") == 1);
}

TEST_CASE("SIGINT ends PEs that wait in kernels, and nothing remains") {
  CHECK(end_waiting_job("wait", SIGINT).status == 128 + SIGINT);
}

}  // namespace
}  // namespace belfry::test::jobs_test
