// The two ways of making the card's send queues.
#pragma once

#include <memory>

#include "hal/nic/mlx5/capabilities.hpp"
#include "hal/nic/mlx5/doorbell_registers.hpp"
#include "hal/nic/mlx5/peers.hpp"
#include "hal/nic/nic.hpp"

namespace belfry::hal::mlx5 {

/// What queues are made from. It outlives them.
struct Card {
  Card(const rdma::Path& path, bool dc)
      : port(path), capabilities(query_capabilities(port, dc)), peers(port) {
    if (dc) target = std::make_unique<DcTarget>(port);
  }

  rdma::Port port;
  Capabilities capabilities;
  Peers peers;
  std::unique_ptr<DcTarget> target;  ///< Null on RC.
};

/// The most that firmware lets one WQE move.
constexpr unsigned log_max_message = 30;

// Both leave each pair's doorbell as the host sees it.

/// libmlx5 makes RC queues, in host memory.
std::unique_ptr<QueueSet> make_verbs_queues(const Card& card, const QueueRequest& request);

/// Firmware commands make the queues, which takes DEVX.
std::unique_ptr<QueueSet> make_devx_queues(const Card& card, DoorbellRegisters& registers,
                                           const QueueRequest& request);

}  // namespace belfry::hal::mlx5
