// The connection manager's refusals and endings. Stock programs test the rest.
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>

#include <string>

#include "tests/vnic/rig.hpp"

namespace belfry::test::rdma_cm_test {
namespace {

/// An identifier with a channel of its own.
struct End {
  End() { REQUIRE(rdma_create_id(channel, &id, nullptr, RDMA_PS_TCP) == 0); }
  ~End() {
    rdma_destroy_id(id);
    rdma_destroy_event_channel(channel);
  }
  End(const End&) = delete;
  End& operator=(const End&) = delete;

  /// The event is a copy, and `data` gets its private data.
  rdma_cm_event next(rdma_cm_event_type expected) {
    rdma_cm_event* event = nullptr;
    REQUIRE(rdma_get_cm_event(channel, &event) == 0);
    const rdma_cm_event copy = *event;
    data.assign(static_cast<const char*>(copy.param.conn.private_data),
                copy.param.conn.private_data_len);
    rdma_ack_cm_event(event);
    REQUIRE(copy.event == expected);
    return copy;
  }

  int bind(const char* host, std::uint16_t port) const {
    sockaddr_in address{AF_INET, htons(port), {inet_addr(host)}, {}};
    return rdma_bind_addr(id, reinterpret_cast<sockaddr*>(&address)) == 0 ? 0 : errno;
  }

  void resolve(const char* host, std::uint16_t port) const {
    sockaddr_in address{AF_INET, htons(port), {inet_addr(host)}, {}};
    REQUIRE(rdma_resolve_addr(id, nullptr, reinterpret_cast<sockaddr*>(&address), 100) == 0);
  }

  void connect(std::uint16_t port) {
    resolve("127.0.0.1", port);
    next(RDMA_CM_EVENT_ADDR_RESOLVED);
    REQUIRE(rdma_resolve_route(id, 100) == 0);
    next(RDMA_CM_EVENT_ROUTE_RESOLVED);
    rdma_conn_param parameters{"hello", 6, 1, 2, 0, 7, 7, 0, 0x123};
    REQUIRE(rdma_connect(id, &parameters) == 0);
  }

  rdma_event_channel* channel = rdma_create_event_channel();
  rdma_cm_id* id = nullptr;
  std::string data;
};

TEST_CASE("rdma_cm reaches only this host, and only where somebody listens") {
  End stray;
  CHECK(stray.bind("192.0.2.1", 0) == EADDRNOTAVAIL);
  stray.resolve("192.0.2.1", 7000);
  stray.next(RDMA_CM_EVENT_ADDR_ERROR);
  End unheard;
  unheard.connect(7000);
  CHECK(unheard.next(RDMA_CM_EVENT_REJECTED).status == 8);
}

TEST_CASE("a request is rejected or accepted, and a peer that goes is disconnected") {
  End server;
  REQUIRE(server.bind("0.0.0.0", 7001) == 0);
  CHECK(End().bind("0.0.0.0", 7001) == EADDRINUSE);
  REQUIRE(rdma_listen(server.id, 1) == 0);
  End client;
  client.connect(7001);
  const rdma_cm_event request = server.next(RDMA_CM_EVENT_CONNECT_REQUEST);
  CHECK(server.data == std::string("hello") + std::string(51, '\0'));
  CHECK((request.param.conn.responder_resources == 2 && request.param.conn.qp_num == 0x123));
  SUBCASE("rejected") {
    CHECK(rdma_reject(request.id, std::string(149, 'x').data(), 149) == -1);
    REQUIRE(rdma_reject(request.id, "no", 3) == 0);
    rdma_destroy_id(request.id);
    CHECK(client.next(RDMA_CM_EVENT_REJECTED).status == 28);
    CHECK(client.data.starts_with("no"));
  }
  SUBCASE("accepted") {
    rdma_conn_param parameters{nullptr, 0, 1, 1, 0, 0, 7, 0, 0x456};
    REQUIRE(rdma_accept(request.id, &parameters) == 0);
    CHECK(client.next(RDMA_CM_EVENT_CONNECT_RESPONSE).param.conn.qp_num == 0x456);
    REQUIRE(rdma_establish(client.id) == 0);
    server.next(RDMA_CM_EVENT_ESTABLISHED);
    rdma_destroy_id(request.id);
    client.next(RDMA_CM_EVENT_DISCONNECTED);
  }
}

}  // namespace
}  // namespace belfry::test::rdma_cm_test
