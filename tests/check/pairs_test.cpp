// Each file under programs/ has one bug, and a twin without it. Its `check:` line gives the options
// and the class, and `// here` marks the lines that the report must name. In a file with several
// bugs of one kind, `// each` marks the one line of each. `// breaks` marks where the report's
// chain must break.
#include <set>
#include <sstream>

#include <nlohmann/json.hpp>

#include "tests/cli/jobs.hpp"

namespace belfry::test::pairs_test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

struct Pair {
  fs::path path;
  std::string name;
  Words options;
  Words classes;
  std::set<int> lines;
  std::set<int> bugs;
  std::set<int> breaks;
  /// Part of how each finding describes the memory.
  std::string memory;
  std::string remedy;  ///< The same for its remedy.
};

std::vector<Pair> pairs_in(const char* folder) {
  std::vector<Pair> pairs;
  for (const fs::path& path :
       std::set<fs::path>(fs::directory_iterator(fs::path(PROGRAMS) / folder), {})) {
    if (path.stem() == "pair") continue;
    Pair& pair = pairs.emplace_back(path, fs::path(folder) / path.stem());
    std::ifstream in(path);
    int number = 1;
    for (std::string line; std::getline(in, line); ++number) {
      constexpr std::string_view lead = "// check: ";
      if (line.ends_with("// here")) pair.lines.insert(number);
      if (line.ends_with("// each")) pair.bugs.insert(number);
      if (line.ends_with("// breaks")) pair.breaks.insert(number);
      if (line.starts_with("// memory: ")) pair.memory = line.substr(line.find(':') + 2);
      if (line.starts_with("// remedy: ")) pair.remedy = line.substr(line.find(':') + 2);
      if (!line.starts_with(lead)) continue;
      const std::size_t arrow = line.find(" => ");
      pair.options = split(line.substr(lead.size(), arrow - lead.size()), ' ');
      pair.classes = split(line.substr(arrow + 4), '|');
    }
  }
  return pairs;
}

json findings_of(const Pair& pair, const char* seeds, const Words& arguments) {
  const ProcessResult result =
      run_process(tool("check --json --jobs 1 --timeout 60 --seeds") + Words{seeds} + pair.options +
                  Words{PAIRS, pair.name} + arguments);
  INFO(result.err);
  REQUIRE(result.status < 2);
  const json whole = json::parse(result.out);
  json findings = whole.at("findings");
  if (findings.empty()) CHECK(whole.at("dropped_history").empty());
  CHECK(result.status == (findings.empty() ? 0 : 1));
  return findings;
}

bool is_expected(const json& finding, const Pair& pair) {
  std::set<int> lines;
  for (const json& site : finding.at("sites")) {
    if (fs::absolute(site.at("file").get<std::string>() + "/.").lexically_normal() ==
        pair.path / "")
      lines.insert(site.at("line").get<int>());
  }
  const std::string kind = finding.at("class");
  // A hang also names those that wait for the stuck thread.
  const bool named =
      kind.ends_with("hang") ? std::ranges::includes(lines, pair.lines) : lines == pair.lines;
  const bool described = contains(finding.at("memory").dump(), pair.memory) &&
                         contains(finding.at("remedy").dump(), pair.remedy);
  std::set<int> breaks;
  for (const json& link : finding.at("chain")) {
    if (link.at("breaks")) breaks.insert(link.at("line").get<int>());
  }
  return named && described && (pair.breaks.empty() || breaks == pair.breaks) &&
         std::ranges::count(pair.classes, kind) != 0;
}

bool are_expected(const json& findings, Pair pair) {
  const auto expected = [&](const json& one) { return is_expected(one, pair); };
  if (pair.bugs.empty()) return !findings.empty() && std::ranges::all_of(findings, expected);
  return findings.size() == pair.bugs.size() && std::ranges::all_of(pair.bugs, [&](int line) {
           pair.lines = {line};
           return std::ranges::any_of(findings, expected);
         });
}

void check_pairs(const char* folder) {
  const std::vector<Pair> pairs = pairs_in(folder);
  REQUIRE(pairs.size() >= 30);
  const bool many = std::getenv("MANY_SEEDS") != nullptr;
  const char* only = std::getenv("PAIR");
  int at_once = 0;
  for (const Pair& pair : pairs) {
    if (only != nullptr && !contains(pair.name, only)) continue;
    CAPTURE(pair.name);
    json found = findings_of(pair, "1", {});
    at_once += found.empty() ? 0 : 1;
    // A bug that few schedules show gets the tool's default number of seeds, and so does its twin.
    const char* seeds = many ? "50" : found.empty() ? "20" : "8";
    if (found.empty()) found = findings_of(pair, seeds, {});
    CHECK_MESSAGE(are_expected(found, pair), found.dump());
    const json in_twin = findings_of(pair, seeds, {"fixed"});
    CHECK_MESSAGE(in_twin.empty(), in_twin.dump());
  }
  MESSAGE(at_once, " of ", pairs.size(), " bugs were found by the first seed");
}

}  // namespace

TEST_CASE("each host program's bug is found at its lines, and its twin is clean") {
  check_pairs("host");
}

// The program reads its arguments hundreds of times, and they lie just above the stack.
TEST_CASE("a checked run's schedule does not depend on where the stack begins") {
  const ScratchDirectory scratch;
  std::set<std::string> traces;
  for (std::size_t padding = 0; padding < 4096; padding += 256) {
    run_process(Words{"env", "PADDING=" + std::string(padding, 'x')} +
                    tool("check -n 3 --seed 4 --trace trace") +
                    Words{PAIRS, "host/wait_any_index_ignored", "fixed"},
                {.directory = scratch.path()});
    const std::string trace = read_file(scratch.path() + "/trace");
    REQUIRE(!trace.empty());
    traces.insert(trace);
  }
  CHECK(traces.size() == 1);
}

TEST_CASE("each kernel's bug is found at its lines, and its twin is clean") {
  check_pairs("kernel");
}

}  // namespace belfry::test::pairs_test
