// Whatever a file holds, `belfry replay` refuses it or replays it, and its timeline is JSON.
#include <sstream>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <belfry/hal/base/error.hpp>

#include "sim/trace/replay.hpp"
#include "src/cli/replay/timeline.hpp"
#include "tests/fuzz/target.hpp"

namespace {

using namespace belfry::sim::trace;

void append(std::string& file, std::span<const std::byte> bytes) {
  file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

/// Mutation alone would never get past the checksums. So an input that does not start as a trace
/// does is a row of record bodies, each behind one byte of length, and is framed here.
std::string file_of(std::span<const std::byte> input) {
  std::string file;
  if (!input.empty() && input.front() == file_header().front()) {
    append(file, input);
    return file;
  }
  append(file, file_header());
  while (!input.empty()) {
    const std::size_t length = std::min(static_cast<std::size_t>(input.front()), input.size() - 1);
    if (const std::optional<Record> record = decode(input.subspan(1, length))) {
      append(file, frame(*record));
    }
    input = input.subspan(1 + length);
  }
  return file;
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::istringstream in(file_of(std::as_bytes(std::span(data, size))));
  std::ostringstream out;
  belfry::cli::Timeline timeline(out);
  try {
    Reader reader(in);
    const Verdict verdict = replay(reader, [&](const Record& record) { timeline.add(record); });
    belfry::fuzz::require(verdict.unfinished <= verdict.pes, "no PE ends twice");
  } catch (const belfry::Error& error) {
    belfry::fuzz::require(*error.what() != '\0', "a refusal gives its reason");
    return 0;
  }
  timeline.finish();
  belfry::fuzz::require(nlohmann::json::accept(out.str()), "the timeline is JSON");
  return 0;
}
