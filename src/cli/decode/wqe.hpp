// Judges one WQE, and writes what it is.
#pragma once

#include <optional>
#include <string>

#include "hal/nic/soft/decoder.hpp"
#include "src/cli/decode/bytes.hpp"

namespace belfry::cli::decode {

struct Reading {
  hal::QueueType type;
  /// It is of an Ethernet queue, whose rules Belfry does not know. `type` then means nothing.
  bool ethernet = false;
  hal::Wqe wqe{};
  std::optional<hal::Defect> defect{};
  /// Which it was taken for, and why.
  std::string transport{};
};

/// With no `transport`, the likelier reading. `from_ethernet` says that an Ethernet driver printed
/// it.
Reading read_wqe(ByteSpan bytes, std::optional<hal::QueueType> transport,
                 bool from_ethernet = false);

/// A line for each field, and one for the verdict.
std::string list_wqe(ByteSpan bytes, const Reading& reading);

}  // namespace belfry::cli::decode
