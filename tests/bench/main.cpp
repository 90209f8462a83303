// Belfry's benchmarks. docs/performance.md has the commands and the figures.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <map>

#include "tests/bench/host.hpp"
#include "tests/bench/suites.hpp"

namespace belfry::bench {
namespace {

void run_job(const std::vector<std::string>& suites, bool in_process, Report& report) {
  as_pe(in_process, [&](HostRuntime& runtime) {
    require(runtime.n_pes() > 1,
            "these suites need 2 PEs or more; use `belfry run -n 2`, or give --in-process");
    Report silent = report.silenced();
    Report& own = runtime.my_pe() == 0 ? report : silent;
    for (const std::string& suite : suites) {
      if (suite == "kernels") {
        measure_kernels(own, runtime, describe_job(runtime));
      } else if (suite == "moe") {
        measure_moe(own, runtime, describe_job(runtime));
      } else if (host_reaches_heap(runtime)) {
        (suite == "host" ? measure_host : measure_streams)(own, describe_job(runtime));
      } else {
        own.begin(suite, "left out, since the host cannot reach a heap in GPU memory");
      }
    }
  });
}

int run(int argc, char** argv) {
  const std::map<std::string, void (*)(Report&)> lone_suites{
      {"posting", measure_posting}, {"consumed", measure_consumed},   {"seeds", measure_seeds},
      {"scale", measure_scale},     {"recycling", measure_recycling},
  };
  std::vector<std::string> suites{"host", "kernels", "moe"};
  std::vector<std::string> names = suites;
  names.emplace_back("streams");
  for (const auto& [name, measure] : lone_suites) names.push_back(name);

  CLI::App app(
      "Belfry's benchmarks. Start `host`, `kernels`, `moe` and `streams` as a job, and the others "
      "alone.");
  bool json = false;
  bool quick = false;
  bool in_process = false;
  unsigned shortening = 1;
  app.add_option("suites", suites, "What to measure")
      ->transform(CLI::IsMember(names, CLI::ignore_case))
      ->capture_default_str();
  app.add_flag("--json", json, "Print a JSON object for each figure");
  app.add_flag("--quick", quick, "Only check the data; the figures then mean nothing");
  app.add_option("--shorten", shortening, "Make this many times fewer rounds, for a slow network")
      ->check(CLI::Range(1, 1000000));
  app.add_flag("--in-process", in_process, "Make the job two PEs of this process");
  CLI11_PARSE(app, argc, argv);

  Report report(json ? Report::Format::json : Report::Format::table, quick, shortening);
  std::vector<std::string> in_job;
  for (const std::string& suite : suites) {
    if (const auto lone = lone_suites.find(suite); lone != lone_suites.end()) {
      lone->second(report);
    } else {
      in_job.push_back(suite);
    }
  }
  if (!in_job.empty()) run_job(in_job, in_process, report);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace belfry::bench

int main(int argc, char** argv) {
  try {
    return belfry::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "belfry_bench: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
