// The receiving half of the NIC model. What state it needs is the port's and the receiver's.
#pragma once

#include <optional>

#include "sim/model/packet.hpp"
#include "sim/model/port.hpp"

namespace belfry::sim {

/// Checks a request against `port` and carries it out. `payload` holds the bytes of a write or
/// send, or takes a read's. Gives nothing, having done nothing, if the memory is private to another
/// process.
std::optional<Response> respond(Port& port, const Request& request, const Window& payload);

}  // namespace belfry::sim
