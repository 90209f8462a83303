#include "src/cli/decode/hex.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <string>

#include <belfry/hal/base/error.hpp>

namespace belfry::cli::decode {
namespace {

/// Each dump's digits with a '/' between dumps, or the refusal.
std::string read(std::string_view text, std::optional<Order> order = std::nullopt) {
  try {
    std::string digits;
    for (const Dump& dump : read_hex(lines_of(text), order).dumps) {
      if (!digits.empty()) digits += '/';
      for (const std::byte b : dump.bytes) digits += fmt::format("{:02x}", std::to_integer<int>(b));
    }
    return digits;
  } catch (const Error& error) {
    return error.what();
  }
}

constexpr const char* row = "00000108000a0b034142434400000000";

TEST_CASE("every way of writing a row gives the same bytes") {
  for (const std::string text : {
           "00000108 000a0b03 41424344 00000000",
           "00000108000A0B034142434400000000\n",
           "00 00 01 08 00 0a 0b 03  41 42 43 44 00 00 00 00",
           "00000108\r\n000a0b03\r\n\r\n41424344\r\n00000000\r\n",
           "00000108\r000a0b03\r41424344\r00000000",
           "\ufeff00000108\u00a0000a0b03\t41424344 00000000",
           "0x00000108, 0X000A0B03,0x41424344, 0x00000000,",
           "0x00000108000a0b03 0x4142434400000000",
           "0x00000108 0x000a0b03 0x4142434400000000",
           "const uint32_t wqe[4] = {\n  0x108, 0xa0b03u, /* data */ 0x41424344, 0 // end\n};",
           "$1 = {0x0, 0x0, 0x1, 0x8, 0x0, 0xa, 0xb, 0x3, 0x41, 0x42, 0x43, 0x44, 0x0, 0, 0, 0}",
           "108 a0b03 41424344 0",
           "['0x00000108', '0x000a0b03', '0x41424344', '0x00000000']",
           R"("\x00\x00\x01\x08\x00\x0a\x0b\x03\x41\x42\x43\x44\x00\x00\x00\x00")",
           "00:00:01:08:00:0a:0b:03:41:42:43:44:00:00:00:00",
           "```\n# a write\nctrl: 00000108 000a0b03 41424344 00000000 # control\n```",
           "00000000: 0000 0108 000a 0b03 4142 4344 0000 0000  ........ABCD....",
           "00000000: 0000 0108 000a 0b03 4142 4344 0000 0000 ........ABCD....",
           "00000000: 0000 0108 000a 0b03 4142 4344 0000 0000  ........edited..",
           "00000000  00 00 01 08 00 0a 0b 03  41 42 43 44 00 00 00 00  |........ABCD....|",
           "0000   00 00 01 08 00 0a 0b 03 41 42 43 44 00 00 00 00   ........ABCD....",
           "0000000 0000 0801 0a00 030b 4241 4443 0000 0000\n0000010\n",
           "0000000 08010000 030b0a00 44434241 00000000\n0000020\n",
           "000000 00 00 01 08 00 0a 0b 03 41 42 43 44 00 00 00 00  >........ABCD....<\n000010",
           "(gdb) x/4wx p\n0x7ffff7a00040:\t0x08010000\t0x030b0a00\t0x44434241\t0x00000000\n(gdb)",
           "0x404040 <f(int, int)::ring+64>:\t0x030b0a0008010000\t0x0000000044434241",
           "<4>[ 12.500000] 00000000: 00 00 01 08 00 0a 0b 03 41 42 43 44 00 00 00 00",
           "[Fri Dec 25 10:00:00 2026] wqe: ffff8881000a0000: 00000108 000a0b03 41424344 00000000",
           "Dec 25 10:00:00 node7 kernel: 00000000: 00000108 000a0b03 41424344 00000000",
           "2026-12-25T10:00:00,123456+00:00 00000108 000a0b03 41424344 00000000",
           "> > [ 1.0] mlx5_core 0000:17:00.0 eth2: 00000108 000a0b03 41424344 00000000",
           "mlx5: n7: dump wqe at 0x7f0012345000\nmlx5: n7: 00000108 000a0b03 41424344 00000000",
           "[1,0]<stderr>:00000108 000a0b03 41424344 00000000",
           "(worker pid=77) 00 00 01 08 00 0a 0b 03 41 42 43 44 00 00 00 00",
           "(worker pid=77) INFO 00000108 000a0b03 41424344 00000000",
           "\x1b[32m[ 1.5] \x1b[0m00000108 000a0b03 41424344 00000000",
           "00000108 000a0b03 41424344 00000000[17.25] [n1:7:0] other.c:3 text",
           ">>00000000: 00 00 01 08 00 0a 0b 03 41\n>>   42 43 44 00\n>>   00 00 00",
           "Dec 25 10:00:00 node7 kernel: 00000000:\n00000108 000a0b03\n41424344 00000000",
           "# 11111111 22222222 33333333 44444444\n00000108 000a0b03 41424344 00000000",
       }) {
    CAPTURE(text);
    CHECK(read(text) == row);
  }
}

TEST_CASE("the order can be chosen, and does not touch single bytes") {
  CHECK(read("08010000 030b0a00 44434241 00000000", Order::little) == row);
  CHECK(read("0x10: 0x00000108 0x000a0b03 0x41424344 0x00000000", Order::big) == row);
  CHECK(read("01 02 03 04", Order::little) == "01020304");
  CHECK_FALSE(read_hex(lines_of("01 02 03 04")).order);
}

TEST_CASE("the column of characters is never read, whatever it spells") {
  CHECK(read("00000000: 3132 3334  1234") == "31323334");
  CHECK(read("00000000: 3030303030303030 3131313131313131  0000000011111111") ==
        "30303030303030303131313131313131");
  CHECK(read("00000000: 2f2a 2a2f 3132 3334  /**/1234") == "2f2a2a2f31323334");
  CHECK(read("000000 20 30 30 30 30 3a 20 31  > 0000: 1<") == "20303030303a2031");
  const std::string heading = "61206572726f72206371652068657265";
  CHECK(read("00000000  61 20 65 72 72 6f 72 20  63 71 65 20 68 65 72 65  |a error cqe here|\n"
             "00000010  61 20 65 72 72 6f 72 20  63 71 65 20 68 65 72 65  |a error cqe here|\n"
             "00000020") == heading + heading);
  CHECK(read("00000000: 6120 6572 726f 7220 6371 6520 6865 7265  a error cqe here\n"
             "00000010: 6120 6572 726f 7220 6371 6520 6865 7265  a error cqe here") ==
        heading + heading);
  CHECK(read("00000000: 3030 5b31 635d 2031 3030 3030 3030 300a  00[1c] 10000000.") ==
        "30305b31635d2031303030303030300a");
  CHECK(read("33333333  33333333  33333333  33333333") == std::string(32, '3'));
}

TEST_CASE("a star stands for as many rows as the next offset says, in hex or in octal") {
  const std::string first(32, '1');
  const std::string second(32, '2');
  const std::string whole = first + second + second + second;
  CHECK(read("00000000: " + first + "\n00000010: " + second + "\n*\n00000030: " + second) == whole);
  CHECK(read("0000000 " + first + "\n0000020 " + second + "\n*\n0000100\n") == whole);
  CHECK(read("0000000 " + first + "\n0000010 " + second + "\n*\n0000040\n") == whole);
}

TEST_CASE("a heading or a fresh offset starts a dump, and other text does not") {
  CHECK(read("0102 0304\ndump wqe at 0x1000\n0506 0708") == "01020304/05060708");
  CHECK(read("0000: 01 02\n0000: 03 04") == "0102/0304");
  CHECK(read("0000: 01 02\nlink is up\n0002: 03 04") == "01020304");
  CHECK(read_hex(lines_of("first\n01 02\nlen: 64\n")).skipped == std::vector<std::size_t>{1, 3});
}

TEST_CASE("hex that cannot be read is refused with its line and a remedy") {
  const std::string zeros(32, '0');
  const std::pair<std::string, std::string> cases[] = {
      {"00 01\n00000008 0001O103", "line 2: '0001O103' is not hex; correct it"},
      {"00000008 00010103 00000008 00000000 0001O103", "line 1: '0001O103' is not hex"},
      {"0000: 00 zz 00", "line 1: 'zz' is not hex"},
      {"00000008\n0001010g\n", "line 2: '0001010g' is not hex"},
      {"00000008 0001103", "line 1: '0001103' has 7 digits"},
      {"00000008 2000000", "line 1: '2000000' has 7 digits"},
      {"0x00000008 0x08 0x101", "line 1: '101' has 3 digits"},
      {"0x8 0x101", "line 1: '8' has 1 digits"},
      {"0000000 000000 004000 000400 001401", "`od -tx1`"},
      {"0000: 00 01\n0004: 00 01", "line 2: offset 0004 does not follow from the 2 bytes"},
      {"*", "line 1: '*' repeats a row"},
      {"0000: 00 01\n*\n", "line 2: no offset after '*'"},
      {"0000000 " + zeros + "\n*\n0000100", "line 3: the offset after '*' may be octal or hex"},
      {"0000: " + zeros + "\n*\nfffffff0: 00 00", "line 2: this makes over 4 MiB"},
      {"0x10: 0x0102\n0102 0304", "line 2: its words seem to have another byte order"},
      {"a: 00000008 00010103 b: 00000008 00000000", "line 1: it has a label between numbers"},
      {std::string("\0\0\0\x08", 4), "`xxd FILE | belfry decode`"},
      {"\xff\xfe", "iconv"},
  };
  for (const auto& [text, part] : cases) {
    const std::string refusal = read(text);
    CHECK_MESSAGE(refusal.find(part) != std::string::npos, refusal);
  }
}

}  // namespace
}  // namespace belfry::cli::decode
