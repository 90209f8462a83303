// Finds errors in a CQ without knowing how far its posters have got.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <belfry/hal/nic/queue_pair.hpp>

#include "hal/gpu/device_memory.hpp"
#include "hal/nic/soft/decoder.hpp"

namespace belfry::hal::mlx5 {

struct FailedWqe {
  std::uint16_t index;
  Syndrome syndrome;
  std::uint8_t vendor_syndrome;
};

/// The error CQE that stopped a queue, or a flush CQE if the CQ holds no other error. For a healthy
/// queue it gives nothing, after a few loads. A call may miss an error that the NIC is just
/// writing.
std::optional<FailedWqe> first_error(std::span<const Cqe> completions);

}  // namespace belfry::hal::mlx5

namespace belfry::hal {

/// The syndrome of the first error in a queue whose posters run on `poster`, or Syndrome::none.
Syndrome first_syndrome(const QueuePair& pair, const Processor& poster);

}  // namespace belfry::hal
