#include "src/cli/replay/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <optional>
#include <system_error>

#include <belfry/hal/base/error.hpp>

#include "hal/base/descriptor.hpp"
#include "sim/trace/replay.hpp"
#include "src/cli/replay/timeline.hpp"
#include "src/cli/results_file.hpp"

namespace belfry::cli {
namespace {

namespace fs = std::filesystem;
using sim::trace::Reader;
using sim::trace::Verdict;

constexpr ResultsFile::Format timeline_format{"timeline", [](std::istream& file) {
                                                std::string start(Timeline::opening.size(), '\0');
                                                file.read(start.data(), std::ssize(start));
                                                return start == Timeline::opening;
                                              }};

/// A halt's text comes from the file, and must not drive the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

void report(const Verdict& verdict, const Reader& reader) {
  const char* nics = verdict.of_devices ? "ports" : "PEs";
  fmt::print("replayed {} doorbells, {} WQEs, {} bytes and {} CQEs of {} {}{}\n", verdict.doorbells,
             verdict.wqes, verdict.bytes, verdict.cqes, verdict.pes, nics,
             verdict.seed ? fmt::format(", from seed {}", *verdict.seed) : "");
  if (verdict.difference) {
    fmt::print("first difference: {}\n", printable(*verdict.difference));
    return;
  }
  if (!verdict.first_error.empty())
    fmt::print("the run failed: {}\n", printable(verdict.first_error));
  if (reader.is_cut() || (verdict.pes == 0 && !verdict.of_devices)) {
    fmt::print("the trace is cut off in record {}, at byte {}\n", reader.number(), reader.offset());
  } else if (verdict.unfinished != 0) {
    fmt::print(
        "the trace is cut off before the end of {} {}; the job was stopped, or the file "
        "shortened\n",
        verdict.unfinished, nics);
  } else {
    fmt::print("no difference\n");
    return;
  }
  fmt::print("no difference up to the cut\n");
}

}  // namespace

int replay(const ReplayRequest& request) {
  std::ifstream in(request.trace, std::ios::binary);
  if (!in)
    throw Error(
        fmt::format("cannot read '{}': {}", request.trace, std::generic_category().message(errno)));
  std::optional<ResultsFile> file;
  std::optional<Timeline> timeline;
  std::optional<Reader> reader;
  Verdict verdict;
  const auto naming_the_trace = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      throw Error(fmt::format("cannot replay '{}': {}", request.trace, error.what()));
    }
  };
  if (std::error_code ignored; fs::equivalent(request.trace, request.timeline, ignored)) {
    throw Error("the timeline would overwrite the trace; name another file, such as OUT.json");
  }
  naming_the_trace([&] { reader.emplace(in); });
  if (!request.timeline.empty())
    timeline.emplace(file.emplace(request.timeline, timeline_format).out());
  naming_the_trace([&] {
    verdict = sim::trace::replay(*reader, [&](const sim::trace::Record& record) {
      if (timeline) timeline->add(record);
    });
  });
  if (timeline) {
    timeline->finish();
    file->commit();
  }
  report(verdict, *reader);
  hal::checked(std::fflush(stdout), "write the results");
  return verdict.difference ? 1 : 0;
}

}  // namespace belfry::cli
