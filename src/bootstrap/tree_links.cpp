#include "src/bootstrap/tree_links.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "hal/base/scheduler.hpp"
#include "src/bootstrap/protocol.hpp"

namespace belfry::launch {
namespace {

using std::chrono::milliseconds;
using Secret = std::array<std::byte, 16>;

/// How a PE's children find it. Addresses that it does not use have no family.
struct Card {
  std::array<SocketAddress, 16> addresses;
  /// The parent speaks first, so a child that reaches a stranger's port says nothing to it.
  Secret greeting;
  Secret password;
};

struct Hello {
  Secret secret;
  int rank;
};

/// A connection whose other end has yet to say who it is.
struct Caller {
  Descriptor socket;
  Hello hello{};
  std::size_t received = 0;

  /// Takes what has come, and says whether the hello is whole and right. Hangs up if it cannot be.
  bool proves(const Secret& secret) {
    const auto rest = std::as_writable_bytes(std::span(&hello, 1)).subspan(received);
    const ssize_t count = recv(socket.get(), rest.data(), rest.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    if (count > 0) received += count;
    if (count > 0 && received < sizeof hello) return false;
    if (count <= 0 || hello.secret != secret) socket = {};
    return static_cast<bool>(socket);
  }
};

class Deadline {
 public:
  explicit Deadline(milliseconds limit) : limit_(limit) {}

  /// Waits for something to read. False once the time is up.
  [[nodiscard]] bool await(const std::vector<Caller>& callers,
                           const std::vector<Descriptor>& listeners = {}) const {
    std::vector<pollfd> watched;
    watched.reserve(callers.size() + listeners.size());
    for (const Caller& caller : callers) watched.push_back({caller.socket.get(), POLLIN, 0});
    for (const Descriptor& listener : listeners) watched.push_back({listener.get(), POLLIN, 0});
    const auto left = std::chrono::ceil<milliseconds>(start_ + limit_ - hal::scheduler().now());
    const bool endless = limit_.count() == 0;
    if (!endless && left.count() <= 0) return false;
    poll(watched.data(), watched.size(),
         endless ? -1 : static_cast<int>(std::min<std::int64_t>(left.count(), INT_MAX)));
    return true;
  }

 private:
  milliseconds limit_;
  hal::Scheduler::Duration start_ = hal::scheduler().now();
};

socklen_t size_of(const SocketAddress& address) {
  return address.any.sa_family == AF_INET ? sizeof address.v4 : sizeof address.v6;
}

std::string host_text(const SocketAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const bool v4 = address.any.sa_family == AF_INET;
  inet_ntop(address.any.sa_family,
            v4 ? static_cast<const void*>(&address.v4.sin_addr) : &address.v6.sin6_addr,
            text.data(), text.size());
  return text.data();
}

/// Empty if this host lacks the address's family.
Descriptor socket_for(const SocketAddress& address) {
  const int made = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (made < 0 && errno == EAFNOSUPPORT) return {};
  return Descriptor(checked(made, "make a TCP socket"));
}

/// Makes it block, and fail within 8 s if the other host stops answering.
Descriptor as_link(Descriptor socket) {
  const char* action = "set up a TCP connection";
  const auto set = [&](int level, int option, int value) {
    checked(setsockopt(socket.get(), level, option, &value, sizeof value), action);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 2);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 1);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 7000);
  checked(fcntl(socket.get(), F_SETFL, 0), action);
  return socket;
}

bool say(const Descriptor& socket, const Hello& hello) {
  return send_all(socket.get(), std::as_bytes(std::span(&hello, 1)));
}

std::vector<Descriptor> listen_on(std::span<const SocketAddress> addresses, Card& card) {
  std::vector<Descriptor> listeners;
  for (SocketAddress address : addresses) {
    if (listeners.size() == card.addresses.size()) break;
    Descriptor socket = socket_for(address);
    socklen_t size = size_of(address);
    // An address can be listed before it can be used.
    if (bind(socket.get(), &address.any, size) != 0) continue;
    checked(listen(socket.get(), SOMAXCONN), "listen for the other PEs");
    checked(getsockname(socket.get(), &address.any, &size), "listen for the other PEs");
    card.addresses.at(listeners.size()) = address;
    listeners.push_back(std::move(socket));
  }
  if (listeners.empty()) {
    throw Error("the job spans hosts or containers, but this one has no IP address; give it one");
  }
  return listeners;
}

std::vector<Descriptor> admit(const std::vector<int>& ranks,
                              const std::vector<Descriptor>& listeners, const Card& card,
                              int own_rank, const Deadline& deadline) {
  constexpr std::size_t most_callers = 512;
  std::vector<Descriptor> children(ranks.size());
  std::vector<Caller> callers;
  for (;;) {
    const auto missing = std::ranges::find(children, -1, &Descriptor::get);
    if (missing == children.end()) return children;
    if (!deadline.await(callers, listeners)) {
      throw Error(
          fmt::format("PE {} did not connect in time; let the job's hosts reach each other "
                      "by TCP on any port, or raise BELFRY_JOIN_TIMEOUT",
                      ranks[missing - children.begin()]));
    }
    for (Caller& caller : callers) {
      if (!caller.proves(card.password)) continue;
      Descriptor socket = std::move(caller.socket);
      const auto rank = std::ranges::find(ranks, caller.hello.rank);
      if (rank != ranks.end()) children[rank - ranks.begin()] = as_link(std::move(socket));
    }
    std::erase_if(callers, [](const Caller& caller) { return !caller.socket; });
    for (const Descriptor& listener : listeners) {
      Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!socket && (errno == EMFILE || errno == ENFILE)) checked(-1, "admit another PE");
      if (!socket || !say(socket, {card.greeting, own_rank})) continue;
      if (callers.size() == most_callers) callers.erase(callers.begin());
      callers.push_back({std::move(socket)});
    }
  }
}

/// An address that both hosts have, such as a container bridge's, would lead back to this one. If
/// they have no others, they are the same host.
std::vector<SocketAddress> ways_to(const Card& card, std::span<const SocketAddress> own) {
  std::vector<SocketAddress> all;
  std::vector<SocketAddress> foreign;
  for (const SocketAddress& address : card.addresses) {
    if (address.any.sa_family == AF_UNSPEC) break;
    all.push_back(address);
    if (std::ranges::count(own, host_text(address), host_text) == 0) foreign.push_back(address);
  }
  return foreign.empty() ? all : foreign;
}

/// Tries all the ways at once, so that nobody has to say which network joins the hosts.
Descriptor call_parent(const std::vector<SocketAddress>& ways, const Card& card, int own_rank,
                       const Deadline& deadline) {
  std::vector<Caller> calls;
  std::string tried;
  for (const SocketAddress& way : ways) {
    tried += (tried.empty() ? "" : ", ") + host_text(way);
    Descriptor socket = socket_for(way);
    if (connect(socket.get(), &way.any, size_of(way)) == 0 || errno == EINPROGRESS) {
      calls.push_back({std::move(socket)});
    }
  }
  while (!calls.empty() && deadline.await(calls)) {
    for (Caller& call : calls) {
      if (!call.proves(card.greeting)) continue;
      Descriptor link = as_link(std::move(call.socket));
      if (say(link, {card.password, own_rank})) return link;
    }
    std::erase_if(calls, [](const Caller& call) { return !call.socket; });
  }
  throw Error(fmt::format(
      "cannot reach PE {} at {}; let the job's hosts reach each other by TCP on any port",
      parent_of(own_rank), tried));
}

}  // namespace

std::vector<SocketAddress> host_addresses() {
  ifaddrs* first = nullptr;
  checked(getifaddrs(&first), "list this host's addresses");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<SocketAddress> addresses;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
      if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != family) continue;
      if ((each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING) continue;
      SocketAddress address{};
      std::memcpy(&address, each->ifa_addr,
                  family == AF_INET ? sizeof address.v4 : sizeof address.v6);
      if (family == AF_INET || address.v6.sin6_scope_id == 0) addresses.push_back(address);
    }
  }
  return addresses;
}

std::vector<int> children_of(int rank, int size) {
  std::vector<int> children;
  for (int step = 1; (rank & step) == 0 && step < size - rank; step *= 2) {
    children.push_back(rank + step);
  }
  return children;
}

TreeLinks connect_tree(const Rendezvous& rendezvous, std::span<const SocketAddress> addresses,
                       milliseconds limit) {
  const int rank = rendezvous.rank;
  const std::vector<int> children = children_of(rank, rendezvous.size);
  Card mine{};
  for (Secret* secret : {&mine.greeting, &mine.password}) {
    checked(getentropy(secret->data(), secret->size()), "make a secret");
  }
  std::vector<Descriptor> listeners;
  if (!children.empty()) listeners = listen_on(addresses, mine);
  std::vector<Card> cards(rendezvous.size);
  if (!rendezvous.allgather(rendezvous.state, &mine, cards.data(), sizeof mine)) {
    throw Error("the rendezvous's allgather failed");
  }
  // A child that cannot connect knows more than its parent does, so it gives up first.
  TreeLinks links{.parent = {},
                  .children = admit(children, listeners, mine, rank, Deadline(2 * limit))};
  listeners.clear();
  if (rank != 0) {
    const Card& parent = cards[parent_of(rank)];
    links.parent = call_parent(ways_to(parent, addresses), parent, rank, Deadline(limit));
  }
  return links;
}

}  // namespace belfry::launch
