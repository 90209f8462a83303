// Finds the failures that no poster is looking at: error completions, the device's events, and a
// peer that has died while nothing was sent to it.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hal/base/scheduler.hpp"
#include "hal/nic/mlx5/rings.hpp"

namespace belfry::hal::mlx5 {

struct WatchedQueues {
  QueueType type;
  Processor poster;
  std::vector<QueuePair> pairs;
  /// By pair, on RC. It is filled in before anything is posted.
  std::vector<std::atomic<int>> peers;
};

/// Each PE probes only the next one, so the cost does not grow with the job.
class Watcher {
 public:
  Watcher(const Card& card, int rank, ErrorSink sink);
  ~Watcher() { stop(); }
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  void describe(Address& address) const;
  /// The card must know its peers.
  void start();
  void stop();

  void add(const WatchedQueues& queues);
  void remove(const WatchedQueues& queues);
  void probe_peer(bool on);
  /// A poster has met an error. Waits a few seconds at most for its cause to be reported.
  void report_errors();

 private:
  struct Finding {
    std::string text;
    /// Another PE is likely to know the cause, and gets time to say it first.
    bool secondary;
  };

  /// CQs in a GPU's memory have to be copied, so a routine look takes only the next few of those.
  enum class Extent : std::uint8_t { routine, all };

  void run();
  void look(Extent extent);
  void note(Finding finding);
  void read_events();
  void read_completions(Extent extent);
  void read_completions(const WatchedQueues& queues, std::size_t index,
                        std::span<const Cqe> entries);
  void probe();
  [[nodiscard]] int next_pe() const { return (rank_ + 1) % card_->peers.size(); }

  const Card* card_;
  int rank_;
  ErrorSink sink_;
  rdma::Owned<ibv_cq> probe_completions_;
  rdma::Owned<ibv_qp> prober_;
  rdma::Owned<ibv_qp> probed_;

  std::mutex mutex_;  ///< For all from here to `due_`.
  std::vector<const WatchedQueues*> queues_;
  std::size_t next_in_gpu_ = 0;  ///< Counts the CQs in GPU memory before the next to be copied.
  /// Pinned, since the runtime copies to other memory through buffers that the program may hold.
  NicPages copy_;
  bool probing_ = false;
  bool probe_in_flight_ = false;
  std::optional<Finding> finding_;
  Scheduler::Duration due_{};

  std::atomic<bool> error_met_{false};
  std::atomic<bool> reported_{false};
  Event stopped_;
  std::unique_ptr<TaskHandle> task_;
};

}  // namespace belfry::hal::mlx5
