// Stands in for a real GPU's runtime. It runs the NIC's kernels on the host, when a test lets it.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include <belfry/hal/gpu/gpu_calls.hpp>
#include <belfry/hal/gpu/side_work.hpp>

#include "sim/model/manual_scheduler.hpp"

namespace belfry::test {

/// Only one may live at a time. While it does, NICs run only on the caller's thread.
class BusyGpu {
 public:
  enum class Room : std::uint8_t {
    plenty,
    /// A kernel starts only once the host has withdrawn it.
    none,
    /// A kernel starts, but asks for its permit only once the host has withdrawn it.
    too_late,
    /// The launch does not return until there is another kind of room.
    locked,
  };

  BusyGpu() {
    current = this;
    set(Room::plenty);
    set_copies_slow(false);
  }
  ~BusyGpu() { current = nullptr; }
  BusyGpu(const BusyGpu&) = delete;
  BusyGpu& operator=(const BusyGpu&) = delete;

  static hal::Processor processor() {
    static const hal::GpuCalls calls = [] {
      hal::GpuCalls made = hal::emulated_gpu_calls();
      made.emulated = false;
      made.copy = copy;
      made.side = &side();
      return made;
    }();
    return {&calls};
  }

  void set(Room room) {
    room_ = room;
    // No outcome depends on how soon the launching thread runs.
    side().patience_us = room == Room::none || room == Room::locked ? 0 : UINT32_MAX;
  }

  /// Slow copies take longer than a kernel in another context waits for its turn.
  static void set_copies_slow(bool slow) { side().turn_us = slow ? 0 : UINT32_MAX; }

  std::atomic<int> launches{0};
  std::atomic<int> ended_launches{0};
  /// The destination and the length of each copy that the runtime has made.
  std::vector<std::pair<void*, std::size_t>> copies;
  /// Called before each copy, and before each kernel that has its permit.
  std::function<void()> before_writing = [] {};

 private:
  static inline BusyGpu* current = nullptr;

  static hal::SideCalls& side() {
    static hal::SideCalls calls{.open = [](int) -> void* { return current; },
                                .scatter = launch<hal::ScatterTask>,
                                .copy = launch<hal::CopyTask>,
                                .update = launch<hal::UpdateTask>,
                                .await = [](void*) {},
                                .close = [](void*) noexcept {}};
    return calls;
  }

  static void copy(int /*device*/, void* to, const void* from, std::size_t bytes) {
    current->before_writing();
    current->copies.emplace_back(to, bytes);
    std::memcpy(to, from, bytes);
  }

  /// Blocks have one thread each here, and the last runs first.
  template <class Task>
  static void launch(int /*device*/, void* /*stream*/, const hal::Permit& permit,
                     const Task& task) {
    if (permit.board == nullptr) {
      hal::do_share(task, 0, 1);
      return;
    }
    ++current->launches;
    while (current->room_ == Room::locked) std::this_thread::yield();
    if (current->room_ == Room::too_late) permit.board->wanted = 0;
    while (current->room_ == Room::none &&
           hal::load<hal::Scope::system>(&permit.board->wanted) != 0)
      std::this_thread::yield();
    constexpr std::uint32_t blocks = 3;
    for (std::uint32_t block = blocks; block-- > 0;) {
      if (!hal::is_permitted(permit)) continue;
      current->before_writing();
      hal::do_share(task, block, blocks);
    }
    ++current->ended_launches;
  }

  sim::ManualScheduler scheduler_;
  sim::ManualScheduler::InUse in_use_{scheduler_};
  std::atomic<Room> room_{};
};

}  // namespace belfry::test
