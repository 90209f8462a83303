// A software NIC's copies within a real GPU. The runtime's own are kernels, which would wait for
// ever behind a kernel that fills the GPU and waits for the NIC.
#pragma once

#include <cstddef>
#include <mutex>
#include <vector>

#include "hal/gpu/side_launches.hpp"

namespace belfry::hal {

class GpuCopier {
 public:
  /// As for SideLaunches.
  explicit GpuCopier(const Processor& gpu) : launches_(gpu) {}

  [[nodiscard]] const Processor& gpu() const { return launches_.gpu(); }
  /// Returns once kernels can see the bytes. It needs no room on the GPU. Any task may call it.
  void copy(std::byte* to, const std::byte* from, std::size_t bytes);

 private:
  std::mutex mutex_;
  SideLaunches launches_;
  std::vector<std::byte> on_host_;
};

}  // namespace belfry::hal
