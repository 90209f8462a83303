#include <doctest/doctest.h>

#include <string>

#include <belfry/hal/base/error.hpp>

#include "tests/decode/says.hpp"

namespace belfry::cli::decode::reports_test {
namespace {

/// The message must read the same when a mail program has wrapped and quoted it.
void check_report(const std::string& message, std::initializer_list<std::string> parts) {
  std::string wrapped = message;
  wrapped.replace(wrapped.find(' ', wrapped.size() / 2), 1, "\r\n> > ");
  for (const std::string& input : {message, "> > " + wrapped}) {
    check_says(input, parts);
    CHECK_MESSAGE(explain(input).counts.errors == 1, input);
  }
}

TEST_CASE("UCX's messages give the error and the WQE") {
  check_report(
      "[n7:41:0:41] ib_mlx5_log.c:179  Remote access error on mlx5_1:1/RoCE (synd 0x13 vend 0x88 "
      "hw_synd 1/16)\n"
      "[n7:41:0:41] ib_mlx5_log.c:179  RC QP 0x2c4 wqe[19]: RDMA_READ s-- [rva 0x7f0020 rkey "
      "0x25a] "
      "[va 0x7f0010 len 64 lkey 0x15a] [rqpn 0x2c9 dlid=6 sl=0 port=1 src_path_bits=0]",
      {"from UCX's log", "syndrome 0x13", "vendor syndrome 0x88",
       "hardware syndrome 0x10 of type 1", "failed opcode 0x10", "QP number 0x0002c4",
       "WQE index 0x0013 19", "remote address 0x7f0020", "rkey 0x25a", "length 64", "lkey 0x15a",
       "peer's QP 0x2c9", "peer's LID 6"});
  check_report(
      "Local length error on mlx5_0:1/IB (synd 0x1 vend 0xd7 hw_synd 0/0)\nSRQ QP 0x31 wqe[1]: "
      "next_wqe 2",
      {"queue receive", "QP number 0x000031"});
  check_report(
      "FATAL: Error on mlx5_3:1 QP 0xe1 wqe[70]: Transport retry count exceeded (synd 0x15 vend "
      "0x81) opcode SEND",
      {"syndrome 0x15", "failed opcode 0x0a", "QP number 0x0000e1", "WQE index 0x0046"});
  check_report("Remote access (synd 0x13 vend 0x88) opcode FETCH_ADD", {"failed opcode 0x12"});
  check_report(
      "send completion with error: Work Request Flushed Error [qpn 0x1a wrid 0x11 vendor_err 0xf4]",
      {"syndrome 0x05", "vendor syndrome 0xf4", "QP number 0x00001a"});
  check_report("Send completion with error on qp 0x62: remote access error syndrome 0x88",
               {" syndrome 0x13", "vendor syndrome 0x88"});
}

TEST_CASE("UCX's second line goes with the first line of the same process") {
  check_says(
      "[n7:1:0:1] ib_mlx5_log.c:9 Remote access on mlx5_0:1/IB (synd 0x13 vend 0x88 hw_synd 0/0)\n"
      "[n7:2:0:2] ib_mlx5_log.c:9 Remote access on mlx5_0:1/IB (synd 0x13 vend 0x88 hw_synd 0/0)\n"
      "[n7:1:0:1] ib_mlx5_log.c:9 RC QP 0x11 wqe[1]: RDMA_WRITE s--\n"
      "[n7:2:0:2] ib_mlx5_log.c:9 RC QP 0x22 wqe[2]: RDMA_WRITE s--\n",
      {"QP number 0x000011", "Again at line 2, QP 0x22, WQE index 0x2", "!Skipped"});
}

TEST_CASE("NCCL's numbers are a verbs status and a vendor syndrome in decimal") {
  for (const std::string middle :
       {"with error 12, opcode 0, len 0, vendor err 129 (Recv)",
        "from peer 192.0.2.5<4100> with error 12, opcode 32611, len 7, vendor err 129 (Send)",
        "from peer 192.0.2.5<4100> with status=12 opcode=0 len=0 vendor err 129 (Recv) hca mlx5_3",
        "from peer 192.0.2.5<4100> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) "
        "vendor_err=129"}) {
    check_report("n7:5:9 [0] transport/net_ib.cc:1296 NCCL WARN NET/IB : Got completion " + middle,
                 {"from NCCL's log", "syndrome 0x15 transport retries", "vendor syndrome 0x81",
                  "!failed opcode"});
  }
  check_report("Got completion with error 4, opcode 1, len 9, vendor err 81",
               {"vendor syndrome 0x51", "ACS"});
  check_report("Got completion with error 21, opcode 1, len 9, vendor err 0",
               {"IBV_WC_GENERAL_ERR", "!retries"});
}

TEST_CASE("NVSHMEM gives a syndrome on IBGDA and DEVX, and a verbs status on verbs") {
  check_report("ibgda_poll_cq failed with error=19.", {"syndrome 0x13"});
  check_report("ibrc.cpp:962: non-zero status: 10 ibv_poll_cq failed, status: 10",
               {"syndrome 0x13"});
  check_report("Got ibdevx completion with error. hws: 0 ves: 88, syn: 13",
               {" syndrome 0x13", "vendor syndrome 0x88"});
  check_report(
      "[3] got completion with err:\n   syndrome=0x4, vendor_err_synd=0x52, hw_err_synd=0x93, "
      "hw_synd_type=0,\n"
      "   wqe_counter=0x12, s_wqe_opcode_qpn=0x8000123,\n   cqn=0x4",
      {"the memory key is free", "failed opcode 0x08", "QP number 0x000123", "WQE index 0x0012"});
}

TEST_CASE("the kernel's messages are read") {
  check_report(
      "eth2: Error cqe on cqn 0x42, ci 0x3, qn 0x101, opcode 0xd, syndrome 0x2, vendor syndrome "
      "0x68",
      {"syndrome 0x02", "vendor syndrome 0x68", "queue send", "QP number 0x000101",
       "CQ number 0x42"});
  check_report(
      "mlx5_poll_one:527:(pid 0): Responder error cqe on cqn 0x406:\nmlx5_poll_one:530:(pid 0): "
      "syndrome 0x5, vendor syndrome 0xf9",
      {"syndrome 0x05 flushed", "queue receive"});
  check_report("mlx5_0/1: QP 137 error: fatal error (0x88 0x0 0x0)",
               {"syndrome 0x13", "misnames", "QP number 0x000089"});
  check_report("ib0: failed send event (status=12, wrid=7 vend_err 81)",
               {"syndrome 0x15", "vendor syndrome 0x81"});
  check_report("iser: command failure: local protection error (4) vend_err 52",
               {"vendor syndrome 0x52"});
  check_says(
      "Error cqe on cqn 0x1b, ci 0x1, qn 0xa7, opcode 0xe, syndrome 0x4, vendor syndrome 0x32\n" +
          zero_words + zero_words + zero_words + "00000000 92003204 00fffffe 00011ee0",
      {"QP number 0x0000a7", "WQE index 0x0001", "\n1 error completion\n"});
}

TEST_CASE("the messages of other programs are read") {
  check_report(" Failed status 12: wr_id 0 syndrom 0x81",
               {"perftest", " syndrome 0x15", "vendor syndrome 0x81"});
  check_report(" Failed status-remote access error (10): wr_id 0 syndrom 0x88",
               {"perftest", " syndrome 0x13"});
  check_report(
      "Unexpected CQE error syndrome 0x04 CQN = 8 SQN = 300 wqe_counter = 17 wq_ci = 3 cq_ci = 1",
      {"DPDK", "syndrome 0x04", "QP number 0x00012c", "WQE index 0x0011"});
  check_report(
      "error polling LP CQ with status RETRY EXCEEDED ERROR status number 12 for wr_id 5 opcode 0  "
      "vendor error 129 qp_idx 1",
      {"Open MPI", "syndrome 0x15", "vendor syndrome 0x81"});
  check_report(
      "WQE 7 of QP 0x101 to PE 1 failed with remote access error (syndrome 0x13, vendor's 0x88)",
      {"Belfry's log", "WQE index 0x0007", "vendor syndrome 0x88"});
  check_report("got bad completion with status: 0xd, vendor syndrome: 0x87",
               {" syndrome 0x16", "vendor syndrome 0x87"});
  check_report("fi_cq_readerr: err: 5, prov_err: remote access error (10)", {"syndrome 0x13"});
  check_says("IBV_WC_RNR_RETRY_EXC_ERR", {"syndrome 0x16"});
  check_says("wc status 4 vendor_err 81", {"81 ambiguous: it may be decimal or hex", "!source:"});
}

TEST_CASE("reports of one completion are joined, and those of different ones are not") {
  const std::string cqe =
      zero_words + zero_words + zero_words + "00000000 00008813 08000101 000700d2\n";
  check_says(cqe + "failed with status remote access error (10)",
             {"from an mlx5 CQE and a program's log", "\n1 error completion\n"});
  check_says(cqe + "Send completion with error on qp 0x102: remote access error syndrome 0x88",
             {"2 error completions"});
  check_says(cqe + "failed with status WR flushed (5)", {"2 error completions"});
  std::string flood;
  for (int i = 0; i < 20; ++i) flood += "syndrome 0x5, vendor syndrome 0xf9\n";
  check_says(flood, {"Again at line 9\n And 11 more", "20 error completions"});
}

TEST_CASE("other statuses and syndromes are not taken for a completion's") {
  for (const char* text :
       {"non-zero status: 7 progress_send failed", "ibgda_poll_cq failed with error=-62.",
        "gcc: fatal error (1)", "wc status 0 vendor_err 0",
        "CQE ERR: status 0x10 vendor syndrome 0x88", "# IBV_WC_LOC_PROT_ERR"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(explain(text), Error);
  }
  CHECK_THROWS_WITH_AS(
      explain(
          "CREATE_QP(0x500) op_mod(0x0) failed, status bad parameter(0x3), syndrome (0x12ab34)"),
      doctest::Contains("firmware command"), Error);
}

}  // namespace
}  // namespace belfry::cli::decode::reports_test
