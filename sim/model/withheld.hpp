// Some GPUs let a running kernel see a NIC's writes to their memory out of order, until the NIC has
// read that memory. This plays such a GPU for the CPU executor: it holds about half of the writes
// back, until a DUMP, the start of a kernel or a copy, or a time that is long for a kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "hal/base/random.hpp"
#include "hal/base/scheduler.hpp"
#include "hal/gpu/cpu/machine.hpp"

namespace belfry::sim {

class Withheld final : public hal::executor::WithheldWrites {
 public:
  using Duration = hal::Scheduler::Duration;

  /// `work` is notified when land_due() has something new to wait for.
  Withheld(hal::Random random, hal::Event& work) : random_(random), work_(&work) {}

  /// The NIC writes `bytes` to `to`.
  void write(std::byte* to, std::span<const std::byte> bytes);
  /// The NIC is about to read these bytes, and must see its own writes.
  void will_read(std::span<const std::byte> bytes) override;
  void land_all() override;
  /// Lands the writes whose time has come. Gives how long it is until the next one's.
  Duration land_due();
  /// Forgets the writes to memory that is going away.
  void drop(std::span<const std::byte> bytes);

  /// How many writes it has ever held back.
  [[nodiscard]] std::uint64_t count();

 private:
  struct Write {
    std::byte* to;
    std::vector<std::byte> bytes;
    Duration due;

    [[nodiscard]] bool overlaps(std::span<const std::byte> other) const {
      return to < other.data() + other.size() && other.data() < to + bytes.size();
    }
  };

  /// Lands those that overlap the bytes, and so that each byte keeps its order, all before them.
  void land_through(std::span<const std::byte> bytes);
  void land_oldest();

  std::mutex mutex_;
  hal::Random random_;
  hal::Event* work_;
  std::deque<Write> writes_;
  std::uint64_t count_ = 0;
};

}  // namespace belfry::sim
