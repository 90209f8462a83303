// What becomes of findings: groups, suppressions and the forms of a report.
#include <nlohmann/json.hpp>

#include <belfry/hal/base/error.hpp>

#include "src/cli/check/formats.hpp"
#include "src/cli/check/report.hpp"
#include "tests/cli/jobs.hpp"

namespace belfry::test::reports_test {
namespace {

using nlohmann::json;
using sim::check::Finding;
using sim::check::Location;

/// From frames such as "load:5 kernel:16".
Location site(std::string_view frames, const std::string& file = "k.hip") {
  Location location;
  for (const std::string& frame : split(frames, ' ')) {
    const std::size_t colon = frame.rfind(':');
    location.stack.push_back({file, std::stoi(frame.substr(colon + 1)), frame.substr(0, colon)});
  }
  static_cast<sim::check::StackFrame&>(location) = location.stack.front();
  return location;
}

Finding race(std::string_view one, std::string_view other, const std::string& variable = "data") {
  return {Finding::Class::race,
          "they race",
          {{site(one), {0, 1}, "writes it"}, {site(other), {1, 1}, "reads it"}},
          "on PE 1, bytes 0 to 7 of the 64 bytes of `" + variable + '`'};
}

Finding caused(Finding finding, std::string_view cause) {
  finding.cause = {site(cause)};
  finding.chain = {{{site("send:2 k:10"), {0, 1}, "fences"}, true},
                   {{site("k:12"), {1, 1}, "waits"}, false}};
  return finding;
}

cli::FindingGroups grouped(const std::vector<Finding>& findings) {
  cli::FindingGroups groups;
  for (std::uint64_t seed = 0; const Finding& finding : findings) groups.add(finding, ++seed);
  return groups;
}

std::size_t reports(const std::vector<Finding>& findings) { return grouped(findings).all().size(); }

cli::CheckRequest request() {
  cli::CheckRequest made;
  made.job.pes = 2;
  made.job.command = {"./k"};
  return made;
}

bool hides(const std::string& rules, const Finding& finding) {
  const ScratchDirectory scratch;
  scratch.write("rules", rules);
  return cli::Suppressions(scratch.path() + "/rules").hides(finding);
}

json sarif_of(const Finding& finding, const cli::Coverage& coverage = {}) {
  const ScratchDirectory scratch;
  const std::string path = scratch.path() + "/out.sarif";
  cli::write_sarif({request(), grouped({finding}).all(), 0, coverage}, path);
  return json::parse(std::ifstream(path)).at("runs").at(0);
}

}  // namespace

TEST_CASE("the accesses of a helper that one line calls are one report") {
  CHECK(reports({race("k:3", "load:5 k:16"), race("k:3", "load:6 k:16")}) == 1);
  CHECK(reports({race("k:3", "ld:1 load:5 k:16"), race("k:3", "ld:1 load:6 k:16")}) == 1);
  CHECK(reports({race("store:1 k:9", "load:5 k:16"), race("store:2 k:9", "load:6 k:16")}) == 1);
}

TEST_CASE("a function's own mistake is one report, whoever calls it") {
  CHECK(reports({race("f:1 main:8", "f:2 main:8"), race("f:1 main:8", "f:2 main:9")}) == 1);
  CHECK(reports({race("f:1 main:8", "g:4 f:2 main:8"), race("g:4 f:2 main:9", "f:1 main:9")}) == 1);
}

TEST_CASE("the paths through a recursion are one report") {
  CHECK(reports({race("k:3", "walk:1 walk:2 k:9"), race("k:3", "walk:1 walk:3 walk:2 k:9", "b")}) ==
        1);
}

TEST_CASE("a shared helper or a shared caller does not hide a second mistake") {
  CHECK(reports({race("k:3", "load:5 k:16"), race("k:3", "load:5 k:26")}) == 2);
  CHECK(reports({race("put:1 k:3", "put:1 k:3"), race("put:1 k:4", "put:1 k:4")}) == 2);
  CHECK(reports({race("f:1 main:8", "f:2 main:8"), race("f:1 main:8", "f:3 main:8")}) == 2);
  CHECK(reports({race("f:1 main:8", "g:5 main:9"), race("f:2 main:8", "g:6 main:9", "other")}) ==
        2);
}

TEST_CASE("findings with one cause are one report, which shows the chain") {
  const Finding narrow = caused(race("k:1", "k:20"), "send:2 k:10");
  const cli::FindingGroups groups =
      grouped({narrow, caused(race("k:3", "load:5 k:21"), "send:2 k:10"), narrow});
  REQUIRE(groups.all().size() == 1);
  CHECK(groups.all()[0].further.size() == 1);
  CHECK(contains(cli::text_of(groups.all()[0], request()), R"(
  order:
    k.hip:2: PE 0 fences  <-- the order breaks here
        in send, called from k.hip:10
    k.hip:12: PE 1 waits
  cause: k.hip:2 from k.hip:10
  also at: k.hip:3
  also at: k.hip:5 from k.hip:21
)"));
  Finding other_class = caused(race("k:5", "k:25"), "send:2 k:10");
  other_class.kind = Finding::Class::memory_order;
  CHECK(reports({narrow, other_class}) == 1);
}

TEST_CASE("each cause is named in one report") {
  const Finding first = caused(race("k:1", "k:20"), "send:2 k:10");
  Finding second = caused(race("k:3", "k:21"), "send:2 k:11");
  CHECK(reports({first, second}) == 2);
  second.cause.push_back(first.cause.front());
  const cli::FindingGroups groups = grouped({first, second});
  CHECK(groups.all().at(1).first.finding.cause.size() == 1);
  CHECK(reports({second, first}) == 1);
  // The same sites may lack order in two ways.
  CHECK(contains(cli::text_of(grouped({first, caused(first, "k:4")}).all().at(0), request()),
                 "cause: k.hip:4"));
}

TEST_CASE("a barrier's mistake is one report, whichever of its lines and callers show it") {
  const auto through_barrier = [](Finding finding, std::string_view load) {
    finding.cause = {site(load)};
    finding.chain = {
        {{site("barrier:3" + std::string(load.substr(load.find(' ')))), {0, 1}, "fences"}},
        {{site(load), {1, 1}, "loads"}, true}};
    return finding;
  };
  CHECK(reports({through_barrier(race("k:3", "k:20"), "barrier:1 k:9"),
                 through_barrier(race("j:30", "j:40"), "barrier:2 j:35")}) == 1);
}

TEST_CASE("a suppressed finding does not hide the rest of its group") {
  const ScratchDirectory scratch;
  scratch.write("rules", "k.hip:20");
  cli::CheckRequest suppressing = request();
  suppressing.suppressions = scratch.path() + "/rules";
  cli::Report report(suppressing);
  CHECK_FALSE(report.add(caused(race("k:1", "k:20"), "k:2"), 1));
  CHECK(report.add(caused(race("k:1", "k:21"), "k:2"), 1));
}

TEST_CASE("a suppression names a site's own line or function, or any caller") {
  Finding finding = race("k:3", "ns::load:5 step:9 k:16");
  finding.kind = Finding::Class::memory_order;
  for (const char* rule :
       {"k.hip:5", "race k.hip", "memory-order function:load", "function:ns::lo*",
        "Function: ns::load()", "caller:step", "race: caller:k.hip:16:", "caller:./k.hip:9",
        "caller:load", "race\u00a0k.hip:3"})
    CHECK_MESSAGE(hides(rule, finding), rule);
  for (const char* rule : {"k.hip:16", "load", "function:step", "function:oad", "caller:k.hip:17",
                           "hang caller:step", "caller:16"})
    CHECK_MESSAGE(!hides(rule, finding), rule);
  CHECK_FALSE(hides("memory-order *", race("k:1", "k:2")));
  for (const char* rule : {"fun:load", "function:load:5", "caller:k.hip:five"})
    CHECK_THROWS_AS(hides(rule, finding), Error);
}

TEST_CASE("SARIF has escaped relative paths, the stacks, the chain and what was not checked") {
  Finding finding = caused(race("k:3", "k:4"), "k:2");
  finding.parts[1].location = site("load:5 k:16", "a b/#é.hip");
  cli::Coverage coverage;
  coverage.unchecked_code = {"other.c"};
  const json run = sarif_of(finding, coverage);
  const json& result = run.at("results").at(0);
  const auto at = [](const json& object, const char* path) {
    return object.at(json::json_pointer(path));
  };
  CHECK(at(run, "/tool/driver/rules").at(result.at("ruleIndex").get<int>()).at("id") == "race");
  const std::string uri = at(result, "/locations/0/physicalLocation/artifactLocation/uri");
  CHECK(uri.ends_with("a%20b/%23%C3%A9.hip"));
  CHECK_FALSE(contains(uri, ":"));
  CHECK(at(result, "/relatedLocations/0/physicalLocation/region/startLine") == 3);
  CHECK(contains(at(result, "/message/text").get<std::string>(), ".hip:5](2) from [a b/"));
  CHECK(at(result, "/stacks/1/frames/1/location/physicalLocation/region/startLine") == 16);
  CHECK(at(result, "/codeFlows/0/threadFlows/0/locations/0/importance") == "essential");
  CHECK(contains(at(run, "/invocations/0/toolExecutionNotifications").dump(), "other.c"));
}

TEST_CASE("a fingerprint outlasts lines that are added above its sites") {
  const ScratchDirectory scratch;
  const auto fingerprint = [&](const char* text, const char* frames) {
    scratch.write("k.hip", text);
    Finding finding = race("k:1", "k:1");
    for (Finding::Part& part : finding.parts)
      part.location = site(frames, scratch.path() + "/k.hip");
    return sarif_of(finding).at("results").at(0).at("partialFingerprints").dump();
  };
  const std::string before = fingerprint("x = 1;\ny = 1;\n", "k:1");
  CHECK(fingerprint("\n\n  x = 1;\ny = 1;\n", "k:3") == before);
  CHECK(fingerprint("x = 1;\ny = 1;\n", "k:2") != before);
}

}  // namespace belfry::test::reports_test
