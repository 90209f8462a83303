// Finds errors in a CQ without knowing how far its posters have got.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "hal/soft_nic/decoder.hpp"

namespace belfry::hal::mlx5 {

struct FailedWqe {
  std::uint16_t index;
  Syndrome syndrome;
  std::uint8_t vendor_syndrome;
};

/// The completion that stopped a queue, or one that was flushed if there is no other. Nothing if
/// the queue runs, which takes a few loads to tell. While the NIC writes, an error may be missed
/// once.
std::optional<FailedWqe> first_error(std::span<const Cqe> completions);

}  // namespace belfry::hal::mlx5
