#include <algorithm>
#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include "tests/seeded/support.hpp"

namespace belfry::test::trace_test {
namespace {

using sim::trace::Field;
using sim::trace::Kind;
using sim::trace::Record;

std::string trace_of(std::uint64_t seed) {
  const ScratchDirectory scratch;
  Settings settings = small_settings();
  settings.seed = seed;
  settings.trace = scratch.path() + "/trace";
  REQUIRE(run_exchange(2, settings).empty());
  return read_file(settings.trace);
}

const std::string& sample() {
  static const std::string trace = trace_of(7);
  return trace;
}

ProcessResult run_replay(const std::string& bytes, const Words& more = {}) {
  const ScratchDirectory scratch;
  scratch.write("a trace", bytes);
  return run_process(tool("replay") + Words{scratch.path() + "/a trace"} + more);
}

using Edit = std::function<bool(Record&, std::vector<std::byte>&)>;

/// The trace, with valid checksums, after `edit` has had its way with records until it gave true.
/// It drops one by making it a job's.
std::string edited(const Edit& edit, const std::string& trace = sample()) {
  std::istringstream in(trace);
  sim::trace::Reader reader(in);
  std::vector<std::byte> out = sim::trace::file_header();
  bool done = false;
  while (std::optional<Record> record = reader.next()) {
    std::vector<std::byte> data(record->data.begin(), record->data.end());
    done = done || edit(*record, data);
    record->data = data;
    if (record->kind == Kind::job && reader.number() != 1) continue;
    const std::vector<std::byte> framed = frame(*record);
    out.insert(out.end(), framed.begin(), framed.end());
  }
  REQUIRE(done);
  return {reinterpret_cast<const char*>(out.data()), out.size()};
}

/// Some edits matter only in some orders, so it tries a few seeds until one differs.
void check_differs(const Edit& edit, const char* how) {
  ProcessResult result = run_replay(edited(edit));
  for (std::uint64_t seed = 1; result.status == 0 && seed <= 20; ++seed) {
    result = run_replay(edited(edit, trace_of(seed)));
  }
  INFO(result.out, result.err);
  CHECK(result.status == 1);
  CHECK(contains(result.out, "first difference: record "));
  CHECK(contains(result.out, how));
}

Edit without_first(Kind kind) {
  return [=](Record& record, auto&) {
    if (record.kind != kind) return false;
    record.kind = Kind::job;
    return true;
  };
}

}  // namespace

TEST_CASE("a trace replays with no difference") {
  const std::string out = check_success(run_replay(sample()));
  CHECK(out.ends_with("of 2 PEs, from seed 7\nno difference\n"));
  CHECK(replay(sample()).bytes > 2 * 3 * 320);
}

TEST_CASE("stored traces of format 1 replay whole") {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(STORED_TRACES)) {
    CHECK(check_success(run_replay(read_file(file.path()))).ends_with("\nno difference\n"));
    ++count;
  }
  CHECK(count > 0);
}

TEST_CASE("a replay names the first way in which the model differs") {
  const auto flip = [](Kind kind, std::size_t byte, std::size_t least_bytes) {
    return Edit([=](Record& record, std::vector<std::byte>& data) {
      if (record.kind != kind || data.size() < least_bytes) return false;
      data.at(byte) ^= std::byte{8};
      return true;
    });
  };
  check_differs(flip(Kind::completion, 61, 64), "its byte 61 is");
  check_differs(flip(Kind::wqe, 23, 48), "its remote address is");
  check_differs(flip(Kind::wqe, 6, 48), "the model refuses its WQE: it names QP");
  check_differs(flip(Kind::packet, 0, 8), "its byte 0 is");
  check_differs(without_first(Kind::doorbell), "no doorbell has been rung for it");
  check_differs(without_first(Kind::packet), "has not been sent in full");
  check_differs(without_first(Kind::wqe), "its WQE is not in flight");
  const auto in_queue_order = [](Record& job, auto&) {
    job.values.at(3) = 1;
    return job[Field::queue_order] == 1;
  };
  check_differs(in_queue_order, "it has overtaken a WQE that it must stay behind");
}

TEST_CASE("a trace that is cut anywhere replays up to the cut, and says so") {
  std::uint64_t wqes = 0;
  for (std::size_t length = 1; length < sample().size(); length += length < 100 ? 1 : 97) {
    const sim::trace::Verdict verdict = replay(sample().substr(0, length));
    REQUIRE_FALSE(verdict.difference);
    REQUIRE((verdict.unfinished > 0 || verdict.pes == 0));
    REQUIRE(verdict.wqes >= std::exchange(wqes, verdict.wqes));
  }
  CHECK(wqes > 0);
  const std::string inside = check_success(run_replay(sample().substr(0, sample().size() - 1)));
  CHECK(contains(inside, "is cut off in record"));
  CHECK(inside.ends_with("no difference up to the cut\n"));
  CHECK(contains(check_success(run_replay(edited(without_first(Kind::end)))),
                 "before the end of 1 PE"));
}

TEST_CASE("a trace with any byte damaged is refused") {
  for (std::size_t at = 0; at < sample().size(); at += at < 100 ? 1 : 89) {
    std::string damaged = sample();
    damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
    CAPTURE(at);
    REQUIRE_THROWS_AS(replay(damaged), Error);
  }
}

TEST_CASE("what is not a trace is refused, with the reason") {
  std::string newer = sample();
  newer.at(12) = 2;
  std::string converted = sample();
  std::erase(converted, '\r');
  check_failure(run_replay(""), 2, {"it is empty"});
  check_failure(run_replay("{\"traceEvents\":[]}"), 2, {"not a Belfry trace", "--trace"});
  check_failure(run_replay(newer), 2, {"format version 2"});
  check_failure(run_replay(converted), 2, {"line ends"});
  check_failure(run_replay(sample() + "trailing rubbish"), 2, {"corrupt: record"});
  check_failure(run_replay(edited(without_first(Kind::queues_created))), 2,
                {"corrupt", "not exist"});
  check_failure(run_process(tool("replay /no/such/file")), 2, {"No such file"});
  check_failure(run_process(tool("replay /")), 2, {"Is a directory"});
  check_failure(run_process(tool("replay")), 2, {"give one trace"});
}

TEST_CASE(
    "a timeline has a track for each PE and queue, and an arrow from each post to its delivery") {
  const ScratchDirectory scratch;
  const std::string path = scratch.path() + "/out.json";
  check_success(run_replay(sample(), {"--timeline", path}));
  const nlohmann::json events = nlohmann::json::parse(read_file(path)).at("traceEvents");
  std::set<std::string> tracks;
  std::map<std::pair<int, double>, std::string> slices;
  std::map<int, nlohmann::json> starts;
  std::size_t arrows = 0;
  for (const nlohmann::json& event : events) {
    const std::string phase = event.at("ph");
    if (phase == "M") {
      tracks.insert(event.at("args").at("name"));
      continue;
    }
    const std::pair<int, double> place{event.at("tid"), event.at("ts")};
    if (phase == "X") {
      CHECK(slices.emplace(place, event.at("name")).second);
    } else if (phase == "s") {
      CHECK(slices.at(place) == "doorbell");
      starts[event.at("id")] = event;
    } else {
      const nlohmann::json& start = starts.at(event.at("id"));
      CHECK(start.at("ts").get<double>() < place.second);
      CHECK(
          slices.at(place).ends_with(" from PE " + std::to_string(start.at("pid").get<int>() - 1)));
      ++arrows;
    }
  }
  std::size_t packets = 0;
  replay(sample(), [&](const Record& record) { packets += record.kind == Kind::packet ? 1 : 0; });
  CHECK(arrows == packets);
  for (const char* track : {"PE 0", "PE 1", "received", "QP 0x103"}) CHECK(tracks.contains(track));
}

TEST_CASE("neither a trace nor a timeline destroys another file") {
  const ScratchDirectory scratch;
  const std::string path = scratch.path() + "/precious";
  scratch.write("precious", "text");
  Settings settings = small_settings();
  settings.trace = path;
  CHECK(contains(run_exchange(2, settings), "exists and is not a trace"));
  check_failure(run_replay("foreign", {"--timeline", path}), 2, {"not a Belfry trace"});
  check_failure(run_process(tool("replay") + Words{path, "--timeline", path}), 2, {"overwrite"});
  check_failure(run_replay(sample(), {"--timeline", path}), 2, {"not a timeline"});
  for (int i = 0; i < 2; ++i) check_success(run_replay(sample(), {"--timeline", path + ".json"}));
  CHECK(read_file(path) == "text");
  CHECK_FALSE(std::filesystem::exists(path + ".part"));
  settings.trace = scratch.path() + "/no/folder";
  CHECK(contains(run_exchange(2, settings), "cannot write the trace"));
}

}  // namespace belfry::test::trace_test
