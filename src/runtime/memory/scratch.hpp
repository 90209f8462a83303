#pragma once

#include <cstdint>
#include <memory>

#include <belfry/detail/state.hpp>

#include "hal/gpu/device_memory.hpp"
#include "hal/nic/nic.hpp"

namespace belfry {

/// One side's reply buffers and staging buffers. They are all made at start-up, because a kernel
/// cannot allocate and registering memory is slow.
class Scratch {
 public:
  /// Fills in the pools and the sink of `state`.
  Scratch(const hal::Processor& processor, hal::Nic& nic, detail::SideState& state);

 private:
  hal::Mapping memory_;
  std::unique_ptr<hal::Registration> registration_;
  hal::DeviceArray<std::uint32_t> replies_taken_;
  hal::DeviceArray<std::uint32_t> staging_taken_;
};

}  // namespace belfry
