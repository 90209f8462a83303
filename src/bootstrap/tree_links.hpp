// The TCP connections of a job that spans hosts. They form a binomial tree with PE 0 at its root,
// so a PE has at most log2(PEs) + 1 of them, and each subtree is a run of consecutive ranks.
#pragma once

#include <netinet/in.h>

#include <chrono>
#include <span>
#include <vector>

#include <belfry/rendezvous.hpp>

#include "src/bootstrap/protocol.hpp"

namespace belfry::launch {

/// An IPv4 or IPv6 address and port.
union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;
};

/// Those of this host's running interfaces, but for loopback and link-local IPv6.
std::vector<SocketAddress> host_addresses();

inline int parent_of(int rank) { return rank & (rank - 1); }

/// In ascending order.
std::vector<int> children_of(int rank, int size);

struct TreeLinks {
  Descriptor parent;
  /// In the order of children_of().
  std::vector<Descriptor> children;
};

/// Collective. A parent listens on `addresses` until its children have come, and admits only those
/// who know a secret that went through the rendezvous. `limit` may be 0 for none. Throws Error.
TreeLinks connect_tree(const Rendezvous& rendezvous, std::span<const SocketAddress> addresses,
                       std::chrono::milliseconds limit);

}  // namespace belfry::launch
