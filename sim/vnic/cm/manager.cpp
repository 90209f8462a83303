#include "sim/vnic/cm/manager.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vector>

#include "sim/vnic/cm/path.hpp"

namespace belfry::sim::vnic::cm {
namespace {

using State = Identifier::State;
using MessageKind = Message::Kind;

/// How long a peer has to answer a disconnection, and how long the time-wait lasts.
constexpr std::chrono::seconds linger{1};

/// The private data that each of InfiniBand's messages has room for. The receiver gets it all.
std::uint8_t room_in(MessageKind kind, const Identifier& id) {
  // A request between IP addresses starts with them.
  const int taken = id.source.family() == AF_IB ? 0 : 36;
  if (kind == MessageKind::request)
    return static_cast<std::uint8_t>((id.is_datagram() ? 216 : 92) - taken);
  if (id.is_datagram()) return 136;
  return kind == MessageKind::reply ? 196 : 148;
}

void require_state(const Identifier& id, std::initializer_list<State> states, const char* action) {
  if (std::ranges::count(states, id.state) == 0)
    refuse(EINVAL, "identifier {} is in no state to {}", id.number, action);
}

/// `parameters` has software's private data, of which only its length counts.
Message message_of(const Identifier& id, MessageKind kind,
                   const rdma_ucm_conn_param& parameters = {}) {
  Message message{.kind = kind,
                  .qp_type = id.qp_type,
                  .type_of_service = id.type_of_service,
                  .from = id.device->lid(),
                  .psn = first_psn(id),
                  .source = id.source,
                  .destination = id.destination,
                  .parameters = parameters};
  const std::uint8_t room = room_in(kind, id);
  require_at_most("the length of the private data", parameters.private_data_len, room);
  std::ranges::fill(std::span(message.parameters.private_data).subspan(parameters.private_data_len),
                    0);
  message.parameters.private_data_len = room;
  message.parameters.qp_num &= 0xffffff;
  return message;
}

/// A peer that has gone shows when its socket is next read.
void send_to_peer(const Identifier& id, const Message& message) {
  if (id.socket && (id.device->is_up() || message.kind == MessageKind::lost))
    send(id.socket.get(), &message, sizeof message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

rdma_ucm_event_resp event_of(const Identifier& id, Event type, int status, const Message* cause) {
  rdma_ucm_event_resp event{};
  event.uid = id.uid;
  event.id = id.number;
  event.event = static_cast<std::uint32_t>(type);
  event.status = status;
  if (cause == nullptr) return event;
  event.ece = cause->options;
  const rdma_ucm_conn_param& theirs = cause->parameters;
  if (!id.is_datagram()) {
    // Software gets them as they are for this end.
    event.param.conn = theirs;
    event.param.conn.responder_resources = theirs.initiator_depth;
    event.param.conn.initiator_depth = theirs.responder_resources;
    return event;
  }
  std::ranges::copy(theirs.private_data, event.param.ud.private_data);
  event.param.ud.private_data_len = theirs.private_data_len;
  if (cause->kind == MessageKind::reply) {
    event.param.ud.qp_num = theirs.qp_num;
    event.param.ud.qkey = theirs.qkey != 0 ? theirs.qkey : datagram_qkey;
    event.param.ud.ah_attr = address_of_peer(id);
  }
  return event;
}

void report(Identifier& id, State next, Event type, int status = 0,
            const Message* cause = nullptr) {
  id.state = next;
  id.deadline =
      next == State::timewait ? std::optional(hal::scheduler().now() + linger) : std::nullopt;
  if (id.uid == 0) return;
  id.queue->entries.push_back({id.number, event_of(id, type, status, cause)});
  id.queue->update_descriptor();
}

void report_rejection(Identifier& id, std::uint32_t reason, const Message* cause) {
  // The statuses of a service resolution: unsupported, and rejected.
  if (id.is_datagram()) {
    report(id, State::closed, Event::unreachable, reason == no_such_service ? 1 : 2, cause);
  } else {
    report(id, State::closed, Event::rejected, static_cast<int>(reason), cause);
  }
}

/// Null `message`: the peer has destroyed its identifier, or died.
void take_from_peer(Identifier& id, const Message* message) {
  const auto is = [&](MessageKind kind) { return message != nullptr && message->kind == kind; };
  const bool is_rejected = message == nullptr || is(MessageKind::reject);
  switch (id.state) {
    case State::connecting:
      if (is(MessageKind::lost)) report(id, State::closed, Event::unreachable, -ETIMEDOUT);
      if (is(MessageKind::reply)) {
        id.heard = *message;
        id.peer = message->from;
        report(id, id.is_datagram() ? State::closed : State::answered,
               id.is_datagram() ? Event::established : Event::connect_response, 0, message);
      }
      [[fallthrough]];
    case State::answered:
    case State::requested:
    case State::accepting:
      if (is_rejected)
        report_rejection(id, message != nullptr ? message->reason : by_consumer, message);
      if (id.state == State::accepting && is(MessageKind::ready)) Manager::notify(id);
      if (id.state == State::closed || !is(MessageKind::disconnect)) break;
      [[fallthrough]];
    case State::established:
      if (message == nullptr || is(MessageKind::disconnect))
        report(id, State::told_to_disconnect, Event::disconnected);
      break;
    case State::disconnecting:
      // Both ends may have begun at once.
      if (is(MessageKind::disconnect)) send_to_peer(id, message_of(id, MessageKind::disconnected));
      if (!is(MessageKind::ready)) report(id, State::timewait, Event::disconnected);
      break;
    default: break;
  }
}

bool serves(const Identifier& listener, const Message& request) {
  const Address& own = listener.source;
  if (request.qp_type != listener.qp_type) return false;
  if (!own.is_wildcard()) return own.gid() == request.destination.gid();
  return own.family() == request.destination.family() ||
         (own.family() == AF_INET6 && request.destination.family() == AF_INET &&
          !listener.only_own_family);
}

}  // namespace

Manager::Manager(const std::string& folder, Devices devices)
    : ports_(folder),
      devices_(std::move(devices)),
      poller_(hal::checked(epoll_create1(EPOLL_CLOEXEC), "start the connection manager")) {}

void Manager::close(const EventQueue& queue) {
  const auto is_of_queue = [&](const auto& entry) { return entry.second.queue == &queue; };
  for (auto left = identifiers_.begin();
       (left = std::ranges::find_if(identifiers_, is_of_queue)) != identifiers_.end();)
    destroy(left->second);
  queues_.remove_if([&](const EventQueue& other) { return &other == &queue; });
}

Identifier& Manager::create(EventQueue& queue, std::uint64_t uid, std::uint16_t space,
                            std::uint8_t qp_type) {
  if (space == RDMA_PS_TCP) {
    qp_type = IBV_QPT_RC;
  } else if (space == RDMA_PS_UDP || space == RDMA_PS_IPOIB) {
    qp_type = IBV_QPT_UD;
  } else if (space != RDMA_PS_IB) {
    refuse(EINVAL, "there is no port space {:#x}", space);
  }
  const std::uint32_t number = next_number_++;
  Identifier& id = identifiers_[number];
  id.number = number;
  id.uid = uid;
  id.queue = &queue;
  id.space = space;
  id.qp_type = qp_type;
  return id;
}

Identifier& Manager::find(const EventQueue* queue, std::uint32_t number) {
  const auto found = identifiers_.find(number);
  // Software may name a passive end only once it has read the request.
  if (found == identifiers_.end() || found->second.listener != 0)
    refuse(ENOENT, "no identifier has number {}", number);
  if (queue != nullptr && found->second.queue != queue)
    refuse(EINVAL, "identifier {} is of another event channel", number);
  return found->second;
}

void Manager::destroy(Identifier& id) {
  const std::uint32_t number = id.number;
  std::erase_if(id.queue->entries,
                [&](const EventQueue::Entry& entry) { return entry.owner == number; });
  id.queue->update_descriptor();
  const auto goes = [&](const auto& entry) {
    return entry.first == number || entry.second.listener == number;
  };
  for (auto& entry : identifiers_) {
    if (goes(entry)) hang_up(entry.second);
  }
  std::erase_if(identifiers_, goes);
}

void Manager::migrate(Identifier& id, EventQueue& to) {
  EventQueue& from = *std::exchange(id.queue, &to);
  if (&from == &to) return;
  std::erase_if(from.entries, [&](const EventQueue::Entry& entry) {
    if (entry.owner == id.number) to.entries.push_back(entry);
    return entry.owner == id.number;
  });
  from.update_descriptor();
  to.update_descriptor();
}

rdma_ucm_event_resp Manager::take_event(EventQueue& queue) {
  if (queue.entries.empty()) throw Refused(EAGAIN, "");
  const auto [owner, event] = queue.entries.front();
  queue.entries.pop_front();
  queue.update_descriptor();
  ++identifiers_.at(owner).events_reported;
  if (event.id != owner) {
    Identifier& passive = identifiers_.at(event.id);
    passive.queue = &queue;
    passive.listener = 0;
  }
  return event;
}

void Manager::bind(Identifier& id, const Address& address) {
  if (address.family() == 0) refuse(EAFNOSUPPORT, "the address is not of IPv4, IPv6 or InfiniBand");
  require_state(id, {State::idle}, "be bound");
  Device* device = devices_.with_lid(address.lid());
  if (device == nullptr && !address.is_wildcard()) {
    if (!address.is_of_host())
      refuse(EADDRNOTAVAIL, "the address is neither the host's nor a port's of this process");
    device = &devices_.first();
  }
  id.port.emplace(ports_.bind(id.space, address.port(), id.reuses_address));
  id.source = address.with_port(id.space, id.port->port());
  id.device = device;
  id.state = State::bound;
}

void Manager::listen(Identifier& id) {
  if (id.state == State::idle) bind(id, Address::wildcard(AF_INET));
  require_state(id, {State::bound}, "listen");
  id.socket = id.port->listen((id.device != nullptr ? *id.device : devices_.first()).lid());
  id.state = State::listening;
  watch(id);
}

void Manager::resolve_address(Identifier& id, const Address& source, const Address& destination) {
  if (destination.family() == 0 ||
      (source.family() != 0 && source.family() != destination.family()))
    refuse(EINVAL, "the two addresses must be of one family");
  if (id.state == State::idle)
    bind(id, source.family() != 0 ? source : Address::wildcard(destination.family()));
  require_state(id, {State::bound}, "resolve an address");
  if (id.source.family() != destination.family())
    refuse(EINVAL, "the identifier is bound in another family");
  Device& device = id.device != nullptr ? *id.device : devices_.first();
  if (destination.family() == AF_IB && device.options().roce)
    refuse(ENODEV, "a RoCE port resolves no InfiniBand addresses; use IP addresses");
  const Lid named = destination.lid();
  if (!device.is_up() || (named == 0 && !destination.is_wildcard() && !destination.is_of_host())) {
    device.explain(device.is_up()
                       ? "rdma_cm reaches only the host's addresses and the ports' own"
                       : "rdma_cm cannot resolve an address through a port that is down");
    report(id, State::bound, Event::address_error, -ENODEV);
    return;
  }
  id.device = &device;
  id.destination = destination;
  // Every process has the host's addresses, so the port number says which is meant.
  id.peer =
      named != 0 ? named : ports_.listener(id.space, destination.port()).value_or(device.lid());
  if (id.source.is_wildcard()) {
    const Gid own =
        destination.family() == AF_IB ? link_local_gid(device.lid()) : gid_of(device.lid());
    id.source = (named != 0 ? Address::of(destination.family(), own) : destination)
                    .with_port(id.space, id.source.port());
  }
  report(id, State::resolved, Event::address_resolved);
}

void Manager::resolve_route(Identifier& id) {
  require_state(id, {State::resolved}, "resolve a route");
  report(id, State::routed, Event::route_resolved);
}

void Manager::connect(Identifier& id, const rdma_ucm_conn_param& parameters,
                      const rdma_ucm_ece& options) {
  require_state(id, {State::routed}, "connect");
  if (parameters.valid == 0) refuse(EINVAL, "a connection needs parameters");
  Message request = message_of(id, MessageKind::request, parameters);
  request.options = options;
  id.socket = ports_.call(id.space, id.destination.port());
  id.offered = request;
  id.state = State::connecting;
  if (!id.device->is_up()) {
    report(id, State::closed, Event::unreachable, -ETIMEDOUT);
  } else if (!id.socket) {
    id.device->explain(
        fmt::format("nobody on the fabric listens on port {}", id.destination.port()));
    report_rejection(id, no_such_service, nullptr);
  } else {
    send_to_peer(id, request);
    watch(id);
  }
}

void Manager::accept(Identifier& id, const rdma_ucm_accept& command) {
  if (command.conn_param.valid == 0) {
    require_state(id, {State::answered}, "establish its connection");
    send_to_peer(id, message_of(id, MessageKind::ready));
    id.state = State::established;
    return;
  }
  require_state(id, {State::requested}, "accept");
  id.offered = message_of(id, MessageKind::reply, command.conn_param);
  id.offered->options = command.ece;
  id.uid = command.uid;
  id.state = id.is_datagram() ? State::closed : State::accepting;
  send_to_peer(id, *id.offered);
}

void Manager::reject(Identifier& id, const rdma_ucm_reject& command) {
  require_state(id, {State::requested, State::answered, State::accepting}, "reject");
  rdma_ucm_conn_param parameters{};
  std::ranges::copy(command.private_data, parameters.private_data);
  parameters.private_data_len = command.private_data_len;
  Message rejection = message_of(id, MessageKind::reject, parameters);
  rejection.reason = command.reason != 0 ? command.reason : by_consumer;
  send_to_peer(id, rejection);
  id.state = State::closed;
}

void Manager::notify(Identifier& id) {
  if (id.state == State::established)
    refuse(EISCONN, "identifier {} is connected already", id.number);
  require_state(id, {State::accepting}, "be told that it is connected");
  report(id, State::established, Event::established);
}

void Manager::disconnect(Identifier& id) {
  if (id.is_datagram() || id.state < State::connecting)
    refuse(EINVAL, "identifier {} has no connection", id.number);
  if (id.state != State::established && id.state != State::told_to_disconnect) return;
  const bool begins = id.state == State::established;
  send_to_peer(id, message_of(id, begins ? MessageKind::disconnect : MessageKind::disconnected));
  id.state = begins ? State::disconnecting : State::timewait;
  id.deadline = hal::scheduler().now() + linger;
}

void Manager::watch(const Identifier& id) const {
  epoll_event wanted{.events = EPOLLIN, .data = {.u32 = id.number}};
  hal::checked(epoll_ctl(poller_.get(), EPOLL_CTL_ADD, id.socket.get(), &wanted),
               "watch a connection");
}

// Closing would do neither while a forked child has the descriptor.
void Manager::hang_up(Identifier& id) const {
  if (!id.socket) return;
  epoll_ctl(poller_.get(), EPOLL_CTL_DEL, id.socket.get(), nullptr);
  shutdown(id.socket.get(), SHUT_RDWR);
  id.socket = {};
}

void Manager::take_callers(const Identifier& listener) {
  while (hal::Descriptor caller{
      accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    Identifier& id = create(*listener.queue, 0, listener.space, listener.qp_type);
    id.queue = nullptr;  // It is its listener's, until software has read the request.
    id.state = State::incoming;
    id.listener = listener.number;
    id.socket = std::move(caller);
    watch(id);
  }
}

void Manager::take_request(Identifier& id, const Message& request) {
  const Identifier& listener = identifiers_.at(id.listener);
  const Lid named = request.destination.lid();
  Device* const addressed = devices_.with_lid(named);
  id.device = addressed != nullptr         ? addressed
              : listener.device != nullptr ? listener.device
                                           : &devices_.first();
  if (!id.device->is_up() || !serves(listener, request) || (named != 0 && addressed == nullptr)) {
    Message refusal = message_of(id, id.device->is_up() ? MessageKind::reject : MessageKind::lost);
    refusal.reason = no_such_service;
    send_to_peer(id, refusal);
    return;
  }
  id.source = request.destination;
  id.destination = request.source;
  id.peer = request.from;
  id.type_of_service = request.type_of_service;
  id.ack_timeout = listener.ack_timeout;
  id.heard = request;
  id.state = State::requested;
  rdma_ucm_event_resp event = event_of(id, Event::connect_request, 0, &request);
  event.uid = listener.uid;
  listener.queue->entries.push_back({listener.number, event});
  listener.queue->update_descriptor();
}

void Manager::take_messages(Identifier& id) {
  for (Message message{MessageKind::lost}; id.socket;) {
    const ssize_t bytes = recv(id.socket.get(), &message, sizeof message, MSG_DONTWAIT);
    if (bytes < 0 && errno == EAGAIN) return;
    // A peer that left messages unread has reset the connection, but its own last ones follow.
    if (bytes < 0 && errno == ECONNRESET) continue;
    const bool has_gone = bytes != sizeof message;
    if (id.state == State::incoming) {
      if (!has_gone) take_request(id, message);
      if (id.state == State::requested) continue;
      hang_up(id);
      identifiers_.erase(identifiers_.find(id.number));
      return;
    }
    if (has_gone) hang_up(id);
    if (has_gone || id.device->is_up()) take_from_peer(id, has_gone ? nullptr : &message);
  }
}

hal::Scheduler::Duration Manager::step() {
  for (epoll_event ready{}; epoll_wait(poller_.get(), &ready, 1, 0) == 1;) {
    Identifier& id = identifiers_.at(std::uint32_t{ready.data.u32});
    if (id.state != State::listening) {
      take_messages(id);
      continue;
    }
    const std::uint32_t before = next_number_;
    take_callers(id);
    if (next_number_ == before) break;  // The process is out of descriptors.
  }
  const auto now = hal::scheduler().now();
  auto idle_for = hal::Scheduler::forever;
  for (auto& [number, id] : identifiers_) {
    if (id.deadline && *id.deadline <= now) {
      if (id.state == State::disconnecting) {
        report(id, State::timewait, Event::disconnected, -ETIMEDOUT);
      } else {
        report(id, State::closed, Event::timewait_exit);
      }
    }
    if (id.deadline) idle_for = std::min(idle_for, *id.deadline - now);
  }
  return idle_for;
}

}  // namespace belfry::sim::vnic::cm
