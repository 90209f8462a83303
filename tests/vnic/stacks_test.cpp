// The distribution's RDMA stacks, unmodified, on the fabric that the test itself is on.
#include "tests/vnic/both_ends.hpp"
#include "tests/vnic/rig.hpp"

namespace belfry::test::stacks_test {
namespace {

TEST_SUITE_BEGIN("stacks");

TEST_CASE("UCX's transports carry active messages") {
  for (const std::string transport : {"rc_mlx5", "dc_mlx5", "rc_verbs", "ud_mlx5", "ud_verbs"}) {
    const std::string said = check_both_ends(
        split("ucx_perftest -t am_lat -n 8 -w 1 -f -d mlx5_0:1 -x " + transport, ' '));
    CHECK_MESSAGE(!contains(said, "ERROR"), said);
  }
}

#ifdef MPIRUN
TEST_CASE("MPI and OpenSHMEM move the right values over UCX") {
  for (const std::string transport : {"rc_x", "dc_x"}) {
    CAPTURE(transport);
    const ProcessResult result =
        run_process(Words{MPIRUN} +
                        split("--allow-run-as-root --oversubscribe --bind-to none -n 2 --mca "
                              "oob_tcp_if_include lo "
                              "--mca btl self --mca pml ucx --mca osc ucx --mca spml ucx",
                              ' ') +
                        Words{VALUES_PROGRAM},
                    {.environment = {"UCX_NET_DEVICES=mlx5_0:1", "UCX_TLS=self," + transport,
                                     "BELFRY_VNIC_WIRE=on"},
                     .limit = std::chrono::seconds{60}});
    REQUIRE_MESSAGE(result.status == 0, result.out);
    CHECK(sorted_lines(result.out) == Words{"0: all right", "1: all right"});
    for (const char* operation : {"read 100000 B", "fetch-add", "masked add"})
      CHECK_MESSAGE(contains(result.err, operation), operation);
    CHECK(contains(result.err, "DCT") == (transport == "dc_x"));
  }
}
#endif

TEST_CASE("the programs of UD, UC, XRC, rdma_cm and libfabric succeed") {
  const bool roce = Host().roce;
  check_both_ends(split(roce ? "ibv_ud_pingpong -n 8 -c -g 3" : "ibv_ud_pingpong -n 8 -c", ' '));
  check_both_ends(split(roce ? "ibv_uc_pingpong -n 8 -c -g 3" : "ibv_uc_pingpong -n 8 -c", ' '));
  check_both_ends(split("ib_send_bw -c XRC -F -n 8", ' '));
  CHECK(contains(check_both_ends(split("rping -C 3 -V -v -a 127.0.0.1", ' '),
                                 {.server_only = {"-s"}, .client_only = {"-c"}}),
                 "rdma-ping-2"));
  // perftest's client does not wait for its server to listen for their second connection.
  check_both_ends(split("ib_write_bw -R -F -n 8", ' '), {.retries = 5});
  check_both_ends(split("fi_pingpong -p verbs -e msg -I 4 -S 4096 -c", ' '), {.port_option = "-P"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace belfry::test::stacks_test
