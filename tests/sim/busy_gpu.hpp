// Stands in for a real GPU's runtime. It runs the NIC's kernels on the host, when a test lets it.
#pragma once

#include <cstring>
#include <functional>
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
    none,
    /// A kernel starts, but asks for its permit only once the host has withdrawn it.
    too_late,
  };

  BusyGpu() { current = this; }
  ~BusyGpu() { current = nullptr; }
  BusyGpu(const BusyGpu&) = delete;
  BusyGpu& operator=(const BusyGpu&) = delete;

  static hal::Processor processor() {
    static const hal::SideCalls side{.open = [](int) -> void* { return current; },
                                     .scatter = launch<hal::ScatterTask>,
                                     .copy = launch<hal::CopyTask>,
                                     .await = [](void*) { current->run_queued(); },
                                     .close = [](void*) noexcept { current->run_queued(); },
                                     .copy_each =
                                         [](int, void* const* to, const void* const* from,
                                            const std::size_t* bytes, std::size_t count) {
                                           while (count-- > 0)
                                             copy(0, to[count], from[count], bytes[count]);
                                         }};
    static const hal::GpuCalls calls = [] {
      hal::GpuCalls made = hal::emulated_gpu_calls();
      made.emulated = false;
      made.copy = copy;
      made.side = &side;
      return made;
    }();
    return {&calls};
  }

  void run_queued() {
    for (const auto& kernel : std::exchange(queued_, {})) kernel();
  }

  Room room = Room::plenty;
  int launches = 0;
  /// The destination and the length of each copy that the runtime has made.
  std::vector<std::pair<void*, std::size_t>> copies;
  /// Called before each copy, and before each kernel that has its permit.
  std::function<void()> before_writing = [] {};

 private:
  static inline BusyGpu* current = nullptr;

  static void copy(int /*device*/, void* to, const void* from, std::size_t bytes) {
    current->before_writing();
    current->copies.emplace_back(to, bytes);
    std::memcpy(to, from, bytes);
  }

  /// Blocks have one thread each here, and the last runs first.
  template <class Task>
  static void launch(int /*device*/, void* /*stream*/, const hal::Permit& permit,
                     const Task& task) {
    ++current->launches;
    current->queued_.emplace_back([permit, task, late = current->room == Room::too_late] {
      if (late) permit.board->wanted = 0;
      constexpr std::uint32_t blocks = 3;
      for (std::uint32_t block = blocks; block-- > 0;) {
        if (!hal::is_permitted(permit)) continue;
        current->before_writing();
        hal::do_share(task, block, blocks);
      }
    });
    if (current->room == Room::plenty) current->run_queued();
    if (current->room == Room::too_late) permit.board->progress = hal::Permit::entered;
  }

  sim::ManualScheduler scheduler_;
  sim::ManualScheduler::InUse in_use_{scheduler_};
  std::vector<std::function<void()>> queued_;
};

}  // namespace belfry::test
