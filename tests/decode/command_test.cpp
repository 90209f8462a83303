#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "tests/support/process.hpp"

namespace belfry::test::command_test {
namespace {

const std::string samples = PROJECT_ROOT "/tests/fuzz/seeds/hex";

ProcessResult decode(std::vector<std::string> arguments, const std::string& input = "") {
  arguments.insert(arguments.begin(), {BELFRY_TOOL, "decode"});
  return run_process(arguments, {.input = input});
}

TEST_CASE("each tool's dump is read from a file") {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(samples)) {
    const ProcessResult result = decode({entry.path()});
    CHECK_MESSAGE(result.status == 0, entry.path(), result.out, result.err);
    ++files;
  }
  CHECK(files >= 7);
}

TEST_CASE("the status tells valid from invalid from unreadable") {
  CHECK(decode({}, "00000000 00010101 00000008 00000000").status == 0);
  const ProcessResult invalid = decode({"-"}, "00000077 00010101 00000008 00000000");
  CHECK(invalid.status == 1);
  CHECK(invalid.out.find("Invalid: opcode 0x77") != std::string::npos);
  const std::pair<ProcessResult, std::string> refusals[] = {
      {decode({}, "00 01\n02 0g"), "standard input: line 2: '0g' is not hex"},
      {decode({}, ""), "there is no hex"},
      {decode({}, "hello"), "line 1 is not hex"},
      {decode({samples + "/missing"}), "No such file"},
      {decode({samples}), "Is a directory"},
      {decode({"/dev/zero"}), "over 32 MiB"},
      {decode({"a", "b"}), "give one file"},
      {decode({"--as", "ring"}), "wqe, cqe or auto"},
      {decode({"--transport", "ud"}), "rc, dc or auto"}};
  for (const auto& [result, part] : refusals) {
    CHECK(result.status == 2);
    CHECK(result.out.empty());
    CHECK_MESSAGE(result.err.find(part) != std::string::npos, result.err);
  }
}

TEST_CASE("an error completion is ordinary input, and --as settles what is ambiguous") {
  const std::string row = "00000000 0000f905 00000101 000700e2";
  CHECK(decode({}, row).status == 1);
  const ProcessResult chosen = decode({"--as", "cqe"}, row);
  CHECK(chosen.status == 0);
  CHECK(chosen.out.starts_with("Error completion at line 1: flushed"));
  CHECK(chosen.err.empty());
}

TEST_CASE("options may come before or after the file") {
  CHECK(decode({"--transport=RC", samples + "/libmlx5"}).status == 1);
  CHECK(decode({samples + "/gdb", "--order", "big"}).status == 1);
}

TEST_CASE("the manual's examples are what the command prints") {
  std::ostringstream manual;
  manual << std::ifstream(PROJECT_ROOT "/docs/decode.md").rdbuf();
  const std::string hex =
      "00000108 00010103 00000008 00000000 00000000 20000000 0000025a 00000000 "
      "00000100 0000015a 00000000 10000000";
  const ProcessResult result = decode({}, hex);
  CHECK(result.status == 0);
  CHECK(manual.str().find(hex + " | belfry decode\n" + result.out) != std::string::npos);

  std::ostringstream log;
  log << std::ifstream(samples + "/libmlx5_cqe").rdbuf();
  CHECK(manual.str().find(log.str() + "$ belfry decode job.log\n" + decode({}, log.str()).out) !=
        std::string::npos);
}

}  // namespace
}  // namespace belfry::test::command_test
