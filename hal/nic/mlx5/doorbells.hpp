// Two ways for kernels to ring the card's doorbells.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include <belfry/hal/nic/queue_pair.hpp>

#include "hal/base/mapping.hpp"
#include "hal/base/scheduler.hpp"

namespace belfry::hal::mlx5 {

/// The card's doorbell pages as a GPU sees them. Queues share pages, and a GPU maps each only once.
class DoorbellPages {
 public:
  explicit DoorbellPages(const Processor& gpu) : gpu_(gpu) {}

  /// Keeps a page mapped. It must be destroyed before the queues that use the page.
  using Hold = std::shared_ptr<void>;

  /// Gives the pairs doorbells that kernels can store to. If the GPU refuses any, it changes none
  /// and gives false.
  bool map(std::span<QueuePair> pairs, std::vector<Hold>& holds);

 private:
  Processor gpu_;
  std::map<std::byte*, std::weak_ptr<void>> pages_;
};

/// Kernels store their doorbells to host memory, and a host task passes them on to the card.
class DoorbellRelay {
 public:
  explicit DoorbellRelay(const Processor& gpu) : gpu_(gpu) {}
  ~DoorbellRelay() { stop(); }
  DoorbellRelay(const DoorbellRelay&) = delete;
  DoorbellRelay& operator=(const DoorbellRelay&) = delete;

  /// Gives the pairs doorbells in host memory.
  void add(std::span<QueuePair> pairs);
  /// Takes the pairs that add() was given, once nobody posts to them.
  void remove(std::span<const QueuePair> pairs);
  void stop();

 private:
  struct Board {
    Mapping words;  ///< One for each pair: 0, or a doorbell that has yet to be passed on.
    std::vector<QueuePair> pairs;
  };

  void start();
  bool pass_on();

  Processor gpu_;
  std::vector<Board> boards_;  ///< Changed only while the task is stopped.
  std::atomic<bool> running_{false};
  std::unique_ptr<TaskHandle> task_;
};

}  // namespace belfry::hal::mlx5
