#include "src/cli/decode/explain.hpp"

#include <doctest/doctest.h>

#include <string>

#include "tests/decode/says.hpp"

namespace belfry::cli::decode {
namespace {

const std::string remote = "00007f00 20000000 0000025a 00000000\n";
const std::string data = "00000008 0000015a 00000000 10000000\n";
const std::string compact = "a1a2a3a4 a5a6a7a8 00000103 03000001\n";

std::string control(const std::string& first, const std::string& segments) {
  return first + " 000101" + segments + " 00000008 00000000\n";
}

const std::string write = control("00000008", "03") + remote + data;

TEST_CASE("each field is given with its offset, value and meaning") {
  check_says("00123409 0a0b0c03 7700054a cafef00d\n" + remote + data,
             {"control 0 opmod 0x00 none",
              " 1 WQE index 0x1234 4660:", " 3 opcode 0x09 RDMA write with immediate",
              " 4 QP number 0x0a0b0c", " 7 size (DS) 0x03", " 8 signature 0x77",
              " 9 DCI stream 0x0005", " 11 flags 0x4a signalled, fence, solicited",
              " 12 immediate 0xcafef00d goes to", "remote address 16 address 0x00007f0020000000",
              " 24 rkey 0x0000025a", "data 32 byte count 0x00000008 8:", " 36 lkey 0x0000015a",
              " 40 address 0x0000000010000000 where the data comes from",
              "Valid: write 8 B, immediate 0xcafef00d", "1 valid, 0 invalid"});
  check_says(control("00000008", "03") + remote + "80000009 01020304 05060708 09ffffff",
             {"inline data 32 byte count 0x80000009 9:", " 36 payload 0x0102030405060708",
              " 44 payload 0x09 bytes 8 to 8", " 45 padding 0xffffff", "Valid: write 9 B inline"});
}

TEST_CASE("the operands of each atomic are named") {
  const std::string operands = "00000001 00000002 00000003 00000004\n";
  const std::string narrow = "00000004 0000015a 00000000 10000000\n";
  check_says(
      control("00000012", "04") + remote + operands + data,
      {"atomic 32 addend 0x0000000100000002", " 40 padding", "Valid: fetch-add 0x100000002"});
  check_says(
      control("00000011", "04") + remote + operands + data,
      {"32 swap 0x0000000100000002", "40 compare 0x0000000300000004", "Valid: compare-swap"});
  check_says(control("08000015", "04") + remote + operands + narrow,
             {"32 addend 0x00000001 1:", "36 field boundary 0x00000002", "Valid: masked add"});
  check_says(
      control("08000014", "04") + remote + operands + narrow,
      {"40 swap mask 0x00000003", "44 compare mask 0x00000004", "Valid: masked compare-swap"});
  check_says(control("09000014", "05") + remote + operands + operands + data,
             {"48 swap mask 0x0000000100000002", "data 64 byte count", "1 valid"});
}

TEST_CASE("the transport is inferred, with the reason, unless it is chosen") {
  const std::string dc = control("00000010", "04") + compact + remote + data;
  check_says(write, {"taken for RC, as bytes 28-31"});
  check_says(dc, {"taken for DC, as bytes 28-31", "with --transport rc it is valid",
                  "address vector 16 DC key 0xa1a2a3a4a5a6a7a8", " 25 DCT number 0x000103",
                  " 30 LID 0x0001", "Valid: read 8 B", "DCT 0x103 (compact AV)"});
  check_says(dc, {": RC\n", "Valid: read 32520 B"}, {.transport = hal::QueueType::rc});
  check_says(control("00000008", "06") + "a1a2a3a4 a5a6a7a8 80000103 0000c000\n" +
                 "00000000 02be1f00 00010040 00300000\n00000000 00000000 0000ffff c6120001\n" +
                 remote + data,
             {"taken for DC, as only that makes it valid", " 36 MAC 0x02be1f000001",
              " 43 hop limit 0x40", "source GID index 3", "::ffff:198.18.0.1", "(full AV)"});
  check_says(control("00000000", "01"), {"the same on RC and DC", "Valid: nop"});
  check_says(control("00000023", "02") + data, {"the same on RC and DC", "Valid: dump 8 B"});
  check_says(control("0000000a", "02") + data, {"taken for RC", "Valid: send 8 B"});
}

TEST_CASE("what is invalid is named") {
  const std::pair<std::string, std::string> cases[] = {
      {control("00000077", "01"), "opcode 0x77 is not supported"},
      {control("00000008", "00"), "its size is 0 segments"},
      {zero_words + zero_words + zero_words + zero_words + zero_words, "its size is 0 segments"},
      {control("00000008", "03") + remote, "its size is 3 segments, but only 32 bytes follow"},
      {"00000008 00010103", "it has only 8 bytes"},
      {control("00000008", "01"), "1 segments are too few"},
      {control("01000008", "03") + remote + data, "opcode 0x08 takes no opmod"},
      // As DC, these bytes would be a valid write of nothing.
      {control("00000008", "03") + remote + "00000000 0000015a 00000000 10000000",
       "a data segment counts 0 bytes"},
      {control("00000010", "03") + remote + "80000004 01020304 00000000 00000000", "inline data"},
      {control("00000012", "04") + "00000000 20000004 0000025a 00000000\n" + zero_words + data,
       "the atomic's address 0x20000004 is not aligned"},
  };
  for (const auto& [hex, reason] : cases) check_says(hex, {"Invalid: " + reason, "0 valid, 1 inv"});
}

TEST_CASE("WQEs are found with padding between them or without") {
  const std::string second = control("00000108", "03") + remote + data;
  const std::string elsewhere = "00000008 00077703 00000008 00000000\n" + remote + data;
  check_says(write + zero_words + second,
             {"padding: zeros", "WQE 2 at line 5, byte 0x40", "2 valid, 0"});
  check_says(write + "00000008 00001203 00000000 10000000\n" + second,
             {"padding: 0000000800001203", "2 valid, 0"});
  check_says(write + second, {"WQE 2 at line 4, byte 0x30", "2 valid, 0"});
  check_says(write + elsewhere, {"WQE 2 at line 4", "2 valid, 0"});
  check_says(write + "\n00000077 00077701 00000008 00000000", {"1 valid, 1 invalid"});
  check_says(write + zero_words + zero_words + zero_words + zero_words + zero_words,
             {"64 bytes of zeros", "1 valid, 0"});
  check_says(write + write, {"its index would have to be 0x0001", "2 valid, 0"});
}

TEST_CASE("an error CQE is told from a WQE") {
  const std::string cqe =
      zero_words + zero_words + zero_words + "00000000 00008813 08000101 000700d2\n";
  check_says(cqe + write,
             {"line 1: remote access error", "WQE 1 at line 5", "1 valid, 0", "!that failed"});
  check_says(cqe + control("00000708", "03") + remote + data, {"this is the WQE that failed"});
  check_says("dump error cqe\n" + cqe + control("00000008", "03") + remote,
             {"1 error completion", "0 valid, 1 invalid"});
  // This WQE's first row would pass for a CQE's last.
  check_says("dump error cqe\n" + cqe + "00000009 00010102 00000008 000000e1\n" + remote,
             {"1 error completion\n", "Valid: write 0 B"});
}

TEST_CASE("what could be a WQE or a CQE is called ambiguous, until the user chooses") {
  const std::string both = control("00000008", "04") + remote +
                           "8000001c 00000000 00000000 00000000\n" +
                           "00000000 00008813 08000101 000700d2\n";
  check_says(both, {"ambiguous; choose with --as", "As a WQE: write 28 B inline",
                    "As a CQE: remote access error, RDMA write, QP 0x101", "!Valid"});
  check_says(both, {"Valid: write 28 B", "!ambiguous"}, {.entry = Entry::wqe});
  check_says(both, {"syndrome 0x13", "!ambiguous"}, {.entry = Entry::cqe});
  check_says("dump wqe at 0x1000\n" + both, {"Valid: write 28 B", "!ambiguous"});
  CHECK(explain(both).counts.suspect == 0);

  const std::string success =
      zero_words + zero_words + zero_words + "00000001 22334455 10000101 00070001";
  check_says(success, {"As a WQE: its size is 0", "As a CQE: success, RDMA read", "!Invalid"});
  check_says(success, {"Completion at line 1: success", "WQE index 0x0007"}, {.entry = Entry::cqe});
  check_says("the CQE:\n" + success, {"1 successful completion"});
  CHECK(explain(success).counts.suspect == 1);
  check_says("00000000 0000f905 00000101 000700e2", {"ambiguous", "As a CQE: flushed"});
}

TEST_CASE("a WQE of an Ethernet queue is not held to the rules of RC or DC") {
  const std::string send = control("0000000a", "04") + "00000000 c0000000 00000000 00120102\n" +
                           "03040506 0708090a 0b0c0800 45000054\n" + data;
  check_says(send, {"taken for Ethernet", "L3 yes, L4 yes",
                    "28 header size 0x0012 18:", "30 header 0x0102030405060708",
                    "data 48 byte count", "1 WQE not checked", "!valid"});
  check_says(send, {"Invalid: a data segment counts 0"}, {.transport = hal::QueueType::rc});
  check_says("WQE DUMP: WQ size 1024 WQ cur size 0,\nWQE index 0x0, len: 64\n" +
                 control("0000000e", "03") + "00000000 c00005a8 00000000 00000000\n" + data,
             {"an Ethernet driver printed it", "MSS 0x05a8 1448", "!Invalid"});
}

TEST_CASE("words that are valid only when reversed are called ambiguous") {
  const std::string reversed = "00000000 01010100 08000000 00000000";
  check_says(reversed, {"0 valid, 1 invalid", "byte order is ambiguous", "--order little"});
  check_says(reversed, {"Valid: nop"}, {.order = Order::little});
  check_says("0000000 " + reversed, {"taken as little-endian", "Valid: nop"});
  check_says("0000000 " + control("00000000", "01"), {"1 invalid", "use --order big"});
}

}  // namespace
}  // namespace belfry::cli::decode
