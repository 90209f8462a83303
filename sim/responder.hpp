// The receiving half of the NIC model. It keeps no state of its own.
#pragma once

#include <optional>

#include "sim/packet.hpp"
#include "sim/port.hpp"

namespace belfry::sim {

/// Checks a request against `port` and carries it out. `payload` holds a write's bytes or takes a
/// read's. Gives nothing, having done nothing, if the memory is private to another process.
std::optional<Response> respond(Port& port, const Request& request, const Window& payload);

}  // namespace belfry::sim
