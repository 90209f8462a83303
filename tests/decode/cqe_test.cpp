#include <doctest/doctest.h>

#include <string>

#include <belfry/hal/base/error.hpp>

#include "tests/decode/says.hpp"

namespace belfry::cli::decode::cqe_test {
namespace {

const std::string heading = "mlx5: n7: got completion with error:\n";
const std::string last_words = "00000000 93005204 0a0003c1 0102e0d2\n";
const std::string last_bytes = "00 00 00 00 93 00 52 04 0a 00 03 c1 01 02 e0 d2";
const std::string zero_bytes = "00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00";
const std::string words = zero_words + zero_words + zero_words + last_words;

/// With `before` and `after` around each line's text.
std::string framed(std::string_view lines, const std::string& before,
                   const std::string& after = "\n") {
  std::string text;
  for (std::size_t end = 0; !lines.empty(); lines.remove_prefix(end + 1)) {
    end = lines.find('\n');
    text.append(before).append(lines.substr(0, end)).append(after);
  }
  return text;
}

std::string with_offsets(const std::string& first, const std::string& middle) {
  return "00000000: " + first + "\n00000010: " + middle + "\n00000020: " + middle +
         "\n00000030: " + last_bytes + "\n";
}

TEST_CASE("an error CQE reads the same however it was printed or pasted") {
  const std::string bytes = with_offsets(zero_bytes, zero_bytes);
  std::string wrapped = framed(bytes, "> cqe_dump: ");
  for (std::size_t at = 0; (at = wrapped.find('\n', at)) != std::string::npos; at += 6)
    wrapped.insert(at - 9, "\n>   ");
  const std::string oops =
      "RIP: 0010:post+0x15a/0x2b0\nCode: 48 89 e7 e8 00 00 00 00 48 89 e7 <0f> 0b 00\n"
      "RAX: 0000000000000000 RBX: ffff888100000000\n ffff888100000000 0000000000000000\n"
      "65536 1000 763.25 762.52\n1024 4096 8192\nChannel 00/02 : 8 9 10 11 12 13 14 15 16 17 18 "
      "19\n";
  const std::string gdb =
      "0x1000: 0x0000000000000000 0x0000000000000000\n0x1010: 0x0000000000000000 "
      "0x0000000000000000\n"
      "0x1020: 0x0000000000000000 0x0000000000000000\n0x1030: 0x0452009300000000 "
      "0xd2e00201c103000a\n";
  const std::string inputs[] = {
      words,
      last_words,
      heading + words,
      heading + last_words,
      heading + framed(words, "", "\n\n"),
      oops + heading + words + oops,
      oops + words,
      framed(heading + words, "[1,3]<stderr>:"),
      framed(heading + words, " 12: "),
      framed(heading + words, "(worker pid=4) "),
      framed(heading + words, "", " ") + "and then it hung",
      R"({"log":")" + framed(heading + words, "", "\\n") + "\"}",
      heading + zero_words + zero_words + "another process's line\n" + zero_words + last_words,
      heading + words.substr(0, words.size() - 1) + "[17.25] [n7:9:0] other.c:6 text",
      heading + zero_words + "kernel: message repeated 2 times: [ " +
          framed(zero_words, "", "]\n") + last_words,
      framed("mlx5_0:dump_cqe:275:(pid 0): dump error cqe\n" + words,
             ">> [Mon Mar  2 11:17:20 2026] "),
      framed("infiniband mlx5_0: dump_cqe:273:(pid 0): dump error cqe\n" + bytes,
             "Mar  2 11:17:20 n7 kernel: "),
      framed("dump error cqe\n" + bytes, "[ 1.5] ", " "),
      "> dump_cqe:277:(pid 0): WC error: 4,\n> Message: local protection error\n" + wrapped,
      "dump error cqe\n" + with_offsets(zero_bytes + " 00", zero_bytes + " 00"),
      "dump error cqe\n00000000: " + zero_bytes + "\n00000030: " + last_bytes,
      "app> MLX5 Error CQE: at [0x7f0000001000], len=64\n" +
          framed(with_offsets("00 73 65 65 6E" + zero_bytes.substr(14), zero_bytes), "",
                 " | ................\n"),
      gdb,
  };
  for (const std::string& input : inputs) {
    check_says(input, {"syndrome 0x04 local protection error", "status 4 IBV_WC_LOC_PROT_ERR",
                       "vendor syndrome 0x52 82: the memory key is free", "source: Leon Romanovsky",
                       "hardware syndrome 0x93", "failed opcode 0x0a send", "QP number 0x0003c1",
                       "WQE index 0x0102 258", "Likely causes", "\n1 error completion\n",
                       "!alid:", "!ambiguous"});
  }
}

TEST_CASE("the rows of several processes may be mixed") {
  check_says(
      heading + zero_words + heading + zero_words + zero_words + zero_words + zero_words +
          zero_words + last_words + "00000000 93005204 0a0003c2 0001e0d2\n",
      {"QP number 0x0003c1", "Again at line 10, QP 0x3c2, WQE index 0x1", "2 error completions"});
}

TEST_CASE("a vendor syndrome is explained only as far as its source goes") {
  check_says("00000000 11005204 0a0003c1 0102e0d2", {"0x52 82: Belfry knows no", "!source:"});
  check_says("syndrome 0x4, vendor syndrome 0x52",
             {"if the hardware syndrome is 0x93, the memory key"});
  check_says("syndrome 0x13, vendor syndrome 0x81", {"Belfry knows no"});
}

TEST_CASE("the causes suit the queue and the opcode") {
  check_says("00000000 00008a12 120003c1 0102e0d2", {"not aligned", "!A send was longer"});
  check_says("00000000 00008a12 0a0003c1 0102e0d2", {"!not aligned", "A send was longer"});
  check_says(heading + zero_words + zero_words + zero_words + "00000000 0000d701 000003c1 0102e0e0",
             {"queue receive", "longer than the receive's buffers", "!opcode", "!2 GiB"});
}

TEST_CASE("DPDK's dump of whole rings gives the CQEs that were written") {
  const std::string blank = zero_words + zero_words + zero_words;
  check_says(
      "MLX5 Error CQ: at [0x1000], len=192\n" + blank + "00000000 00000000 0a0003c1 01010000\n" +
          words + blank +
          "00000000 00000000 00000000 000000f1\nMLX5 Error RQ: at [0x2000], len=16\n00000800 "
          "0000015a 00000000 10000000\n",
      {"1 error completion, 1 successful completion\n", "16 bytes of a receive ring", "!WQE 1"});
}

TEST_CASE("the CQEs of mlx4 and mthca are read by their own layouts") {
  const std::string mlx4 =
      "0000004a 00000000 00000000 00000000 00000000 00000000 00096f02 0000005e";
  for (const std::string& input : {mlx4, "CQE contents " + mlx4}) {
    check_says(input, {"an mlx4 CQE", "not mlx5", "syndrome 0x02", "vendor syndrome 0x6f",
                       "QP number 0x00004a", "WQE index 0x0009", "!alid"});
  }
  check_says("0000004a 00000003" + mlx4.substr(17),
             {"ambiguous", "As a CQE: local QP operation error"});
  const std::string line =
      "local QP operation err (QPN 000407, WQE @ 00000a03, CQN 000085, index 3)\n";
  const std::string mthca =
      "[ 0] 00000407\n[ 4] 00000000\n[ 8] 00000000\n[ c] 00000000\n[10] 026b0000\n[14] "
      "00000000\n[18] 00000a03\n[1c] ff100000\n";
  for (const std::string& input : {mthca, line + mthca, line + framed(mthca, "", "  ")}) {
    check_says(input, {"an mthca CQE", "syndrome 0x02", "vendor syndrome 0x6b",
                       "QP number 0x000407", "\n1 error completion\n"});
  }
  check_says(
      "mlx4: local QP operation err (QPN 00004a, WQE index 90000, vendor syndrome 6f, opcode = 5e)",
      {"not mlx5", "WQE index 0x0009"});
  check_says("CQE error - vendor syndrome: 0x51 syndrome: 0x4",
             {"not mlx5", "0x51 81: Belfry knows no"});
}

TEST_CASE("a CQE that cannot be read is not guessed at") {
  check_says(zero_words + zero_words + zero_words + "00000000 04520093 c103000a d2e00201",
             {"byte order is ambiguous", "local protection error", "!success"});
  CHECK_THROWS_WITH_AS(explain(heading + zero_words + zero_words),
                       doctest::Contains("line 1 announces a dump"), Error);
  CHECK_THROWS_WITH_AS(explain("00000000 00008813", {.entry = Entry::cqe}),
                       doctest::Contains("8 bytes are no CQE"), Error);
  // In a log, a damaged row of a WQE is still an error.
  CHECK_THROWS_WITH_AS(explain(heading + words + "00000008 00010103 00000008 0000000g"),
                       doctest::Contains("line 6: '0000000g'"), Error);
}

}  // namespace
}  // namespace belfry::cli::decode::cqe_test
