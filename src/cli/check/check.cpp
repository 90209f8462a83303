// Takes the seeds' results in order, so that the report does not depend on how many run at once.
#include "src/cli/check/check.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include <belfry/hal/base/error.hpp>

#include "hal/base/descriptor.hpp"
#include "hal/base/scheduler.hpp"
#include "sim/mpi/session.hpp"
#include "src/cli/check/report.hpp"
#include "src/cli/check/search.hpp"
#include "src/cli/check/unchecked_code.hpp"
#include "src/testing/checking.hpp"

namespace belfry::cli {
namespace {

using namespace std::chrono_literals;
using sim::check::Finding;

/// Belfry's own last line, if it printed one.
std::string cause_in(const std::string& output) {
  constexpr std::string_view prefix = "belfry: ";
  const std::size_t start = output.rfind(prefix);
  return start == std::string::npos
             ? output
             : output.substr(start + prefix.size(),
                             output.find('\n', start) - start - prefix.size());
}

void require_checked(const SeedResult& result, const std::string& program) {
  if (result.last_output.find(uncheckable_gpu) != std::string::npos)
    throw Error(std::string(uncheckable_gpu));
  if (result.last_output.find(sim::mpi::unmodelled_call) != std::string::npos)
    throw Error(cause_in(result.last_output));
  if (result.totals.pes != 0) return;
  throw Error(result.status != 0
                  ? cause_in(result.last_output)
                  : fmt::format("'{}' does not use Belfry's PEs; build it with `belfry cc --check`",
                                program));
}

void add_coverage(const SeedResult& result, Coverage& coverage) {
  ++coverage.schedules;
  coverage.sees_accesses &= result.totals.instrumented == result.totals.pes;
  coverage.dropped_accesses |= result.totals.dropped_accesses;
  coverage.dropped_updates |= result.totals.dropped_updates;
  if (result.totals.explain_an_end || result.status != 0) ++coverage.cut_short;
}

/// Gives whether further seeds are worth trying.
bool add_findings(const SeedResult& result, Report& report) {
  bool spins = false;
  for (const Finding& finding : result.findings) {
    // Each further seed would spin for as long.
    if (report.add(finding, result.seed) && finding.kind == Finding::Class::probable_hang)
      spins = true;
  }
  const bool newly_fails = result.status != 0 && !result.totals.explain_an_end &&
                           report.add({Finding::Class::failure,
                                       fmt::format("the job ended with status {}: {}",
                                                   result.status, cause_in(result.last_output))},
                                      result.seed);
  report.print_news();
  if (newly_fails)
    fmt::print(stderr, "belfry: the end of that job's output:\n{}\n\n", result.last_output);
  return !spins;
}

Coverage search_seeds(const CheckRequest& request, Report& report) {
  constexpr auto interval = 5s;
  auto next_progress = hal::scheduler().now() + interval;
  Coverage coverage;
  std::set<std::string> modules;
  SeedSearch search(request);
  for (bool goes_on = true; goes_on && coverage.schedules < request.seeds;) {
    SeedResult result = search.next([&](std::uint64_t calls) {
      if (hal::scheduler().now() < next_progress) return;
      next_progress = hal::scheduler().now() + interval;
      fmt::print(stderr, "belfry: schedule {} of {}, after {} calls; findings so far: {}\n",
                 coverage.schedules + 1, request.seeds, calls, report.size());
    });
    require_checked(result, request.job.command.front());
    add_coverage(result, coverage);
    goes_on = add_findings(result, report);
    modules.merge(result.modules);
  }
  coverage.unchecked_code = unchecked_code(modules);
  return coverage;
}

}  // namespace

int check(const CheckRequest& request) {
  std::signal(SIGCHLD, SIG_DFL);  // While it is ignored, a job's status is lost.
  if (request.json) hal::checked(fcntl(STDOUT_FILENO, F_GETFD), "write the results");
  open_standard_streams();
  Report report(request);
  const Coverage coverage = search_seeds(request, report);
  report.finish(coverage);
  if (report.size() != 0) return 1;
  return coverage.cut_short == 0 ? 0 : 2;
}

}  // namespace belfry::cli
