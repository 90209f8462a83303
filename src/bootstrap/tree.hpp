#pragma once

#include <memory>
#include <span>

#include <belfry/rendezvous.hpp>

#include "src/bootstrap/bootstrap.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/tree_links.hpp"

namespace belfry::launch {

/// Joins the processes of a rendezvous, on whatever hosts they are. `addresses` are this host's. If
/// they cannot all be connected, the job ends.
std::unique_ptr<Bootstrap> join_tree(const Rendezvous& rendezvous,
                                     std::span<const SocketAddress> addresses,
                                     const Settings& settings);
/// The same for processes that have another way to swap their cards.
std::unique_ptr<Bootstrap> join_tree(Placement placement, const CardExchange& exchange,
                                     std::span<const SocketAddress> addresses,
                                     const Settings& settings, Abort abort);

}  // namespace belfry::launch
