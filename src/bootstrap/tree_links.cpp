#include "src/bootstrap/tree_links.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>

#include <belfry/hal/base/error.hpp>

namespace belfry::launch {
namespace {

std::vector<Descriptor> listen_on(std::span<const SocketAddress> addresses, Card& card) {
  std::vector<Descriptor> listeners;
  for (SocketAddress address : addresses) {
    if (listeners.size() == card.addresses.size()) break;
    Descriptor socket = tcp_socket(address.any.sa_family);
    socklen_t size = size_of(address);
    // An address can be listed before it can be used.
    if (bind(socket.get(), &address.any, size) != 0) continue;
    checked(listen(socket.get(), SOMAXCONN), "listen for the other PEs");
    checked(getsockname(socket.get(), &address.any, &size), "listen for the other PEs");
    card.addresses.at(listeners.size()) = address;
    listeners.push_back(std::move(socket));
  }
  if (listeners.empty()) {
    throw Error(
        "the job spans hosts or containers, but this one has no IP address; give it one, "
        "or correct BELFRY_BOOTSTRAP_INTERFACE");
  }
  return listeners;
}

std::vector<Descriptor> admit(const std::vector<int>& ranks,
                              const std::vector<Descriptor>& listeners, const Card& card,
                              Placement placement, const Deadline& deadline) {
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
      if (!caller.proves(card.secrets.password)) continue;
      Descriptor socket = std::move(caller.socket);
      const auto rank = std::ranges::find(ranks, caller.hello.placement.rank);
      if (rank != ranks.end()) children[rank - ranks.begin()] = as_link(std::move(socket));
    }
    std::erase_if(callers, [](const Caller& caller) { return !caller.socket; });
    for (const Descriptor& listener : listeners) {
      Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!socket && (errno == EMFILE || errno == ENFILE)) checked(-1, "admit another PE");
      greet(std::move(socket), {card.secrets.greeting, placement}, callers);
    }
  }
}

/// Tries all the ways at once, so that nobody has to say which network joins the hosts.
Descriptor call_parent(const std::vector<SocketAddress>& ways, const Secrets& secrets,
                       Placement placement, const Deadline& deadline) {
  std::vector<Caller> calls;
  for (const SocketAddress& way : ways) {
    if (Descriptor socket = start_call(way)) calls.push_back({std::move(socket)});
  }
  while (!calls.empty() && deadline.await(calls)) {
    for (Caller& call : calls) {
      if (!call.proves(secrets.greeting)) continue;
      Descriptor link = as_link(std::move(call.socket));
      if (say(link, {secrets.password, placement})) return link;
    }
    std::erase_if(calls, [](const Caller& call) { return !call.socket; });
  }
  throw Error(fmt::format(
      "cannot reach PE {} at {}; let the job's hosts reach each other by TCP on any port",
      parent_of(placement.rank), hosts_text(ways)));
}

}  // namespace

std::vector<int> children_of(int rank, int size) {
  std::vector<int> children;
  for (int step = 1; (rank & step) == 0 && step < size - rank; step *= 2) {
    children.push_back(rank + step);
  }
  return children;
}

TreeLinks connect_tree(Placement placement, const CardExchange& exchange,
                       std::span<const SocketAddress> addresses, std::chrono::milliseconds limit) {
  const std::vector<int> children = children_of(placement.rank, placement.size);
  Card mine{{}, Secrets::make()};
  std::vector<Descriptor> listeners;
  if (!children.empty()) listeners = listen_on(addresses, mine);
  const Card parent = exchange(mine);
  // A child that cannot connect knows more than its parent does, so it gives up first.
  TreeLinks links{.parent = {},
                  .children = admit(children, listeners, mine, placement, Deadline(2 * limit))};
  listeners.clear();
  if (placement.rank != 0) {
    links.parent = call_parent(ways_to(parent.addresses, addresses), parent.secrets, placement,
                               Deadline(limit));
  }
  return links;
}

}  // namespace belfry::launch
