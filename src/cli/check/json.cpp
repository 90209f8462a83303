#include <cstdio>

#include <nlohmann/json.hpp>

#include "hal/base/descriptor.hpp"
#include "src/cli/check/formats.hpp"

namespace belfry::cli {
namespace {

using nlohmann::json;
using sim::check::Finding;

json json_of(const sim::check::StackFrame& frame) {
  return {{"file", frame.file}, {"line", frame.line}, {"function", frame.function}};
}

json json_of(const sim::check::Location& location) {
  json site = json_of(static_cast<const sim::check::StackFrame&>(location));
  site["call"] = location.callee;
  json& stack = site["stack"] = json::array();
  for (const sim::check::StackFrame& frame : location.stack) stack.push_back(json_of(frame));
  return site;
}

json json_of(const Finding::Part& part) {
  json site = json_of(part.location);
  site["pe"] = part.who.pe;
  site["block"] = part.who.block ? json(*part.who.block) : json();
  site["thread"] = part.who.thread;
  site["what"] = part.what;
  return site;
}

json json_of(const Finding::Link& link) {
  json site = json_of(link.part);
  site["breaks"] = link.breaks;
  return site;
}

json json_of(const SeededFinding& member, const CheckRequest& request) {
  const auto list = [](const auto& items) {
    json all = json::array();
    for (const auto& item : items) all.push_back(json_of(item));
    return all;
  };
  const auto& [finding, seed] = member;
  return {{"class", finding.class_name()},
          {"summary", finding.summary},
          {"sites", list(finding.parts)},
          {"memory", finding.memory},
          {"chain", list(finding.chain)},
          {"cause", list(finding.cause)},
          {"remedy", finding.remedy},
          {"seed", seed},
          {"repeat", repeat_words(request, seed)}};
}

}  // namespace

void print_json(const CheckResults& results) {
  json findings = json::array();
  for (const FindingGroup& report : results.reports) {
    json& further = findings.emplace_back(json_of(report.first, results.request))["further"];
    further = json::array();
    for (const SeededFinding& member : report.further)
      further.push_back(json_of(member, results.request));
  }
  const Coverage& coverage = results.coverage;
  const json whole{{"schedules", coverage.schedules},
                   {"cut_short", coverage.cut_short},
                   {"instrumented", coverage.sees_accesses && coverage.unchecked_code.empty()},
                   {"unchecked_code", coverage.unchecked_code},
                   {"dropped_history", coverage.dropped_history()},
                   {"suppressed", results.suppressed},
                   {"findings", findings}};
  const std::string text = whole.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
  hal::checked(std::fputs(text.c_str(), stdout), "write the results");
  hal::checked(std::fflush(stdout), "write the results");
}

}  // namespace belfry::cli
