// The TCP connections of a job that spans hosts. They form a binomial tree with PE 0 at its root,
// so a PE has at most log2(PEs) + 1 of them, and each subtree is a run of consecutive ranks.
#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <span>
#include <vector>

#include "src/bootstrap/sockets.hpp"

namespace belfry::launch {

inline int parent_of(int rank) { return rank & (rank - 1); }

/// In ascending order.
std::vector<int> children_of(int rank, int size);

struct TreeLinks {
  Descriptor parent;
  /// In the order of children_of().
  std::vector<Descriptor> children;
};

/// How a PE's children find it. Addresses that it does not use have no family.
struct Card {
  std::array<SocketAddress, 16> addresses;
  Secrets secrets;
};

/// Collective. Takes the caller's card and gives its parent's, or PE 0 its own. Throws Error.
using CardExchange = std::function<Card(const Card& mine)>;

/// Collective. A parent listens on `addresses` until its children have come, and admits only those
/// who know the secret on its card. `limit` may be 0 for none. Throws Error.
TreeLinks connect_tree(Placement placement, const CardExchange& exchange,
                       std::span<const SocketAddress> addresses, std::chrono::milliseconds limit);

}  // namespace belfry::launch
