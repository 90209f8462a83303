// SARIF 2.1.0, with the properties that GitHub's code scanning asks for.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include "src/cli/check/formats.hpp"
#include "src/cli/results_file.hpp"

namespace belfry::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using sim::check::Finding;
using sim::check::Location;
using sim::check::StackFrame;

constexpr const char* root_name = "%SRCROOT%";

constexpr ResultsFile::Format sarif_format{
    "SARIF file", [](std::istream& file) {
      const json log = json::parse(file, nullptr, /*allow_exceptions=*/false);
      return log.contains("version") && log.contains("runs") && log.at("runs").is_array() &&
             std::ranges::all_of(log.at("runs"),
                                 [](const json& run) { return run.contains("tool"); });
    }};

const char* meaning_of(Finding::Class kind) {
  using enum Finding::Class;
  switch (kind) {
    case buffer_in_use: return "The buffer of a non-blocking operation is used before a quiet";
    case missing_order: return "Nothing completes or fences an operation before its bytes are used";
    case weak_signal: return "A wait can be met without the put whose data is then read";
    case race: return "Nothing orders two accesses to the same bytes";
    case memory_order:
      return "A fence or an atomic is too weak or too narrow to order two accesses";
    case atomicity: return "A remote atomic races with an access that is not atomic against it";
    case mismatch: return "PEs disagree about an allocation or a collective";
    case bad_target: return "An address, a PE, a team or a context is not valid";
    case group_misuse: return "A group's call is not made by the whole group, or by it alone";
    case hang: return "Every thread waits, or locks form a cycle";
    case probable_hang: return "A loop has spun for long while nothing else happened";
    case failure: break;
  }
  return "The job or a kernel failed";
}

/// Braces would be taken for placeholders.
json message(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  return {{"text", escaped}};
}

json rules() {
  json all = json::array();
  for (const char* name : Finding::class_names) {
    const std::string meaning = meaning_of(static_cast<Finding::Class>(all.size()));
    all.push_back(
        {{"id", name},
         {"shortDescription", message(meaning)},
         {"fullDescription", message(meaning + '.')},
         {"help", message(meaning + ". Each result gives a remedy, and a command that repeats it. "
                                    "Belfry's manual explains the classes in checker.md.")},
         {"defaultConfiguration", {{"level", "error"}}},
         {"properties", {{"tags", {"correctness", "concurrency"}}}}});
  }
  return all;
}

std::string uri_path(const fs::path& path) {
  std::string uri;
  for (const char c : path.string()) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain =
        std::isalnum(byte) != 0 || std::string_view("-._~/").find(c) != std::string_view::npos;
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

/// The top of the git checkout that holds the current folder, or else that folder.
fs::path source_root() {
  std::error_code ignored;
  for (fs::path folder = fs::current_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (fs::exists(folder / ".git", ignored)) return folder;
  }
  return fs::current_path();
}

/// Without blanks. Empty if the file cannot be read.
std::string text_at(const StackFrame& frame) {
  std::error_code ignored;
  if (!fs::is_regular_file(frame.file, ignored)) return {};
  std::ifstream file(frame.file);
  std::string line;
  for (int number = 0; number < frame.line; ++number) {
    if (!std::getline(file, line)) return {};
  }
  std::erase_if(line, [](unsigned char c) { return std::isspace(c) != 0; });
  return line;
}

class SarifLog {
 public:
  explicit SarifLog(const CheckResults& results) : results_(&results) {}

  json whole() {
    json all = json::array();
    for (const FindingGroup& report : results_->reports) all.push_back(result(report));
    json run;
    run["tool"]["driver"] = {
        {"name", "belfry check"}, {"version", BELFRY_VERSION}, {"rules", rules()}};
    run["originalUriBaseIds"][root_name]["uri"] = "file://" + uri_path(root_ / "");
    run["invocations"].push_back(invocation());
    run["results"] = std::move(all);
    return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
            {"version", "2.1.0"},
            {"runs", json::array({run})}};
  }

 private:
  [[nodiscard]] json invocation() const {
    const Coverage& coverage = results_->coverage;
    const bool has_findings = !results_->reports.empty();
    json notifications = json::array();
    for (const auto& [field, text] : coverage.gaps(has_findings)) {
      notifications.push_back(
          {{"descriptor", {{"id", field}}}, {"level", "warning"}, {"message", message(text)}});
    }
    return {
        {"executionSuccessful", has_findings || coverage.cut_short == 0},
        {"toolExecutionNotifications", notifications},
        {"properties", {{"schedules", coverage.schedules}, {"suppressed", results_->suppressed}}}};
  }

  [[nodiscard]] json artifact(const std::string& file) const {
    // The compiler may have been given the checkout by the name of a link.
    std::error_code ignored;
    const fs::path path = fs::absolute(file).lexically_normal();
    for (const fs::path& name : {path, fs::weakly_canonical(path, ignored)}) {
      const fs::path relative = name.lexically_relative(root_);
      if (!relative.empty() && *relative.begin() != "..")
        return {{"uri", uri_path(relative)}, {"uriBaseId", root_name}};
    }
    return {{"uri", "file://" + uri_path(path)}};
  }

  /// A frame with no line is put at the start of the program, since a viewer needs some file.
  [[nodiscard]] json location(const StackFrame& frame, std::string_view text) const {
    json place;
    place["physicalLocation"] = {
        {"artifactLocation",
         artifact(frame.file.empty() ? results_->request.job.command.front() : frame.file)},
        {"region", {{"startLine", std::max(frame.line, 1)}}}};
    if (!frame.function.empty()) {
      place["logicalLocations"].push_back(
          {{"fullyQualifiedName", frame.function}, {"kind", "function"}});
    }
    if (!text.empty()) place["message"] = message(text);
    return place;
  }

  [[nodiscard]] json stack(const Finding::Part& part) const {
    json frames = json::array();
    for (const StackFrame& frame : part.location.stack)
      frames.emplace_back()["location"] = location(frame, frame.function);
    return {{"message", message(sentence_of(part))}, {"frames", frames}};
  }

  /// The chain is one flow, though it passes from thread to thread: its order is the point.
  [[nodiscard]] json code_flow(const Finding& finding) const {
    json flow;
    for (const auto& [part, breaks] : finding.chain) {
      const std::string text = sentence_of(part) + (breaks ? "; the order breaks here" : "");
      flow["locations"].push_back({{"location", location(part.location, text)},
                                   {"importance", breaks ? "essential" : "important"}});
    }
    return {{"threadFlows", json::array({flow})}};
  }

  /// It outlasts edits elsewhere in a file, a move of the checkout, and a change of seed.
  std::string fingerprint(const Finding& finding) {
    std::set<std::string> sites;
    const auto add = [&](const StackFrame& frame) {
      const std::string text = text_at(frame);
      sites.insert(fmt::format("{} {} {}", fs::path(frame.file).filename().string(), frame.function,
                               text.empty() ? std::to_string(frame.line) : text));
    };
    std::ranges::for_each(finding.cause, add);
    for (const Finding::Part& part : finding.parts) {
      if (!finding.cause.empty()) break;
      std::ranges::for_each(part.location.stack, add);
      if (finding.kind >= Finding::Class::hang) break;
    }
    sites.insert(finding.class_name());
    std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
    for (const std::string& site : sites) {
      for (const char c : site + '\n')
        hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    }
    return fmt::format("{:016x}:{}", hash, ++fingerprints_[hash]);
  }

  /// Adds the site and its callers to `related`, and gives links to them. GitHub shows no stacks,
  /// and a related location only where a message links to it.
  std::string links_to(const Location& site, std::string_view text, json& related) const {
    std::string links;
    for (std::size_t i = 0; i < std::max<std::size_t>(site.stack.size(), 1); ++i) {
      const StackFrame& frame = i == 0 ? site : site.stack[i];
      related.push_back(location(frame, i == 0 ? text : "a caller"));
      related.back()["id"] = related.size();
      links += i == 0 ? "[" : " from [";
      for (const char c : frame.text()) {
        if (c == '[' || c == ']' || c == '\\') links += '\\';
        links += c;
      }
      links += fmt::format("]({})", related.size());
    }
    return links;
  }

  json result(const FindingGroup& report) {
    const Finding& finding = report.first.finding;
    json related = json::array();
    json stacks = json::array();
    std::vector<std::vector<StackFrame>> named;
    std::string text = finding.summary + '.';
    for (const Finding::Part& part : finding.parts) {
      const std::string sentence = sentence_of(part);
      text += fmt::format("\nAt {}, {}.", links_to(part.location, sentence, related), sentence);
      named.push_back(part.location.stack);
      json calls = stack(part);
      if (std::ranges::count(stacks, calls) == 0) stacks.push_back(std::move(calls));
    }
    if (!finding.memory.empty()) text += fmt::format("\nMemory: {}.", finding.memory);
    for (const Location& cause : finding.cause)
      text += fmt::format("\nCause: {}.", links_to(cause, "the cause", related));
    constexpr std::size_t most_related = 100;  // GitHub shows no more.
    for (const SeededFinding& member : report.further) {
      for (const Finding::Part& part : member.finding.parts) {
        if (related.size() >= most_related || std::ranges::count(named, part.location.stack) != 0)
          continue;
        named.push_back(part.location.stack);
        text += fmt::format("\nAlso at {}.", links_to(part.location, sentence_of(part), related));
      }
    }
    if (!finding.remedy.empty()) text += fmt::format("\nRemedy: {}.", finding.remedy);
    text += "\nRepeat: " + repeat_line(results_->request, report.first.seed);

    const Location* headline = report.headline();
    json entry{{"ruleId", finding.class_name()},
               {"ruleIndex", static_cast<int>(finding.kind)},
               {"level", "error"},
               {"message", message(text)},
               {"relatedLocations", related},
               {"stacks", stacks}};
    entry["locations"].push_back(location(headline != nullptr ? *headline : Location{}, {}));
    entry["partialFingerprints"]["belfrySites/v1"] = fingerprint(finding);
    if (!finding.chain.empty()) entry["codeFlows"].push_back(code_flow(finding));
    return entry;
  }

  const CheckResults* results_;
  fs::path root_ = source_root();
  /// How many reports have had each hash.
  std::map<std::uint64_t, int> fingerprints_;
};

}  // namespace

void require_sarif_writable(const std::string& path) {
  ResultsFile::require_writable(path, sarif_format);
}

void write_sarif(const CheckResults& results, const std::string& path) {
  const json log = SarifLog(results).whole();
  ResultsFile file(path, sarif_format);
  file.out() << log.dump(2, ' ', false, json::error_handler_t::replace) << '\n';
  file.commit();
}

}  // namespace belfry::cli
