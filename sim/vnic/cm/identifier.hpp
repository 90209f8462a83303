// An rdma_cm_id as the kernel keeps it, and the messages that two of them exchange in place of
// InfiniBand's management datagrams.
#pragma once

#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "hal/base/descriptor.hpp"
#include "sim/vnic/cm/address.hpp"
#include "sim/vnic/cm/port_space.hpp"
#include "sim/vnic/device.hpp"

namespace belfry::sim::vnic::cm {

/// librdmacm's numbers. Its header cannot be included with the kernel's.
enum class Event : std::uint8_t {
  address_resolved = 0,
  address_error = 1,
  route_resolved = 2,
  connect_request = 4,
  connect_response = 5,
  unreachable = 7,
  rejected = 8,
  established = 9,
  disconnected = 10,
  timewait_exit = 15,
};

/// The Q_Key of queue pairs in the UDP port space.
constexpr std::uint32_t datagram_qkey = 0x01234567;

/// Why a request was rejected, by InfiniBand's numbers.
constexpr std::uint32_t no_such_service = 8;
constexpr std::uint32_t by_consumer = 28;

struct Message {
  /// `lost` stands for the time-out of a request that met a port that is down.
  enum class Kind : std::uint8_t { request, reply, ready, reject, lost, disconnect, disconnected };

  Kind kind;
  std::uint8_t qp_type = 0;
  std::uint8_t type_of_service = 0;
  Lid from = 0;
  std::uint32_t psn = 0;
  std::uint32_t reason = 0;
  Address source{};
  Address destination{};
  rdma_ucm_conn_param parameters{};
  rdma_ucm_ece options{};
};

/// What software has opened /dev/infiniband/rdma_cm for.
struct EventQueue {
  struct Entry {
    std::uint32_t owner;  ///< The identifier that it counts for. A request's is the listener.
    rdma_ucm_event_resp event;
  };

  /// Makes the descriptor readable if there are entries, and not otherwise.
  void update_descriptor() const {
    descriptor.clear();
    if (!entries.empty()) std::ignore = descriptor.send(std::array<std::uint64_t, 1>{});
  }

  Channel descriptor;
  std::deque<Entry> entries;
};

struct Identifier {
  enum class State : std::uint8_t {
    idle,
    bound,
    listening,
    resolved,
    routed,
    // The active end.
    connecting,
    answered,
    // The passive end.
    incoming,
    requested,
    accepting,
    // Either.
    established,
    disconnecting,
    told_to_disconnect,
    timewait,
    closed,
  };

  [[nodiscard]] bool is_datagram() const { return qp_type == IBV_QPT_UD; }

  std::uint32_t number = 0;
  /// Software's name for it. That of a passive end is 0 until it accepts, and it gets no events.
  std::uint64_t uid = 0;
  EventQueue* queue = nullptr;
  std::uint32_t events_reported = 0;
  std::uint16_t space = 0;
  std::uint8_t qp_type = IBV_QPT_RC;
  State state = State::idle;

  bool reuses_address = false;
  bool only_own_family = false;
  std::uint8_t type_of_service = 0;
  std::optional<std::uint8_t> ack_timeout{};

  Address source{};
  Address destination{};
  std::optional<PortSpaces::Claim> port{};
  /// Null while it is bound to no address of a device.
  Device* device = nullptr;
  Lid peer = 0;
  /// A listener's, or the connection to the peer.
  hal::Descriptor socket{};
  std::uint32_t listener = 0;  ///< Of a passive end.
  /// When a wait for the peer's answer to a disconnection, or the time-wait, ends.
  std::optional<hal::Scheduler::Duration> deadline{};

  /// What each end has sent in its request or reply.
  std::optional<Message> offered{};
  std::optional<Message> heard{};
};

}  // namespace belfry::sim::vnic::cm
