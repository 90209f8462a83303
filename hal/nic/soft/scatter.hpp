// Gathers a software NIC's small writes to a real GPU's memory, since a copy for each would take
// microseconds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "hal/gpu/side_launches.hpp"
#include "hal/nic/soft/dma.hpp"

namespace belfry::hal {

class Scatter {
 public:
  /// With `in_order`, a kernel that sees one write sees all earlier ones. Either way the last write
  /// to a byte stays. The rest is as for SideLaunches.
  Scatter(const Processor& gpu, bool in_order);

  [[nodiscard]] const Processor& gpu() const { return launches_.gpu(); }

  /// Hold this for each call. Callers may share a scatter, and land() then lands all their writes.
  [[nodiscard]] std::mutex& mutex() { return mutex_; }
  /// The write lands at any time up to the return of land().
  void add(std::byte* to, std::span<const std::byte> bytes);
  /// Returns once kernels can see every write. It needs no room on the GPU.
  void land();

 private:
  /// The entry that takes the next write to a word.
  std::uint32_t entry_for(std::uint64_t* word);
  [[nodiscard]] std::vector<GpuWrite> runs_of(std::uint32_t count) const;
  void copy_runs(std::uint32_t count);
  [[nodiscard]] bool is_one_run(std::uint32_t count) const;

  SideLaunches launches_;
  bool in_order_;
  std::mutex mutex_;
  Mapping memory_;
  ScatterList* list_;
  std::uint32_t count_ = 0;
  /// A hash table of the entries. A slot is free unless its entry is in use and names the slot.
  std::vector<std::uint16_t> entry_in_slot_;
  std::vector<std::uint16_t> slot_of_entry_;
};

}  // namespace belfry::hal
