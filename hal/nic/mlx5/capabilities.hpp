#pragma once

#include "hal/nic/rdma/port.hpp"

namespace belfry::hal::mlx5 {

struct Capabilities {
  /// The kernel passes firmware commands on. The rest keep these values without it.
  bool devx = false;
  bool compact_address = false;
  /// The card has a real-time clock, and a queue pair must then name its time stamps' format.
  bool real_time_stamps = false;
  bool big_endian_replies = false;
  /// The physical ports of a bond, among which a queue pair can choose.
  unsigned bonded_ports = 1;
};

/// Throws Error if the card is known to lack something that the transport needs.
Capabilities query_capabilities(const rdma::Port& port, bool dc);

}  // namespace belfry::hal::mlx5
