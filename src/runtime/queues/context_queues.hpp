#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include <belfry/detail/state.hpp>
#include <belfry/settings.hpp>

#include "hal/nic/nic.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/runtime/queues/send_queues.hpp"

namespace belfry {

/// On the mlx5 NIC, `settings.ring_memory` must already be resolved from `auto` to `host` or `gpu`.
bool has_rings_in_gpu(const hal::Processor& poster, const Settings& settings);

/// The queues of some contexts of one side. On RC a context has one run of queues to each PE. On DC
/// it has up to four runs, which serve all PEs.
class ContextQueues {
 public:
  struct Shape {
    std::uint32_t contexts;  ///< At least 1.
    std::uint32_t run;       ///< A power of two.
    std::uint32_t depth;
  };

  /// Collective. Only the depth may differ between PEs.
  ContextQueues(Shape shape, const hal::Processor& poster, const Settings& settings, hal::Nic& nic,
                Bootstrap& bootstrap);

  /// Gives the queues of one of the contexts to `state`, unless it has some. The first call for a
  /// context sets its queues up. A real GPU's kernels cannot ask for that, so there the very first
  /// call sets up every context's queues. Thread-safe.
  void assign(std::uint32_t context, detail::ContextState& state);
  /// The queues of context 0, which must have been assigned.
  [[nodiscard]] const SendQueues& first() const { return *batches_.front().queues; }
  void await_posted(const hal::ErrorChannel& errors) const;
  void add_doorbells(Stats& stats) const;

 private:
  /// The queues of the contexts that are set up together.
  struct Batch {
    std::unique_ptr<SendQueues> queues;
    std::atomic<bool> ready{false};  ///< Tells other threads that `queues` is set.
  };

  hal::Processor poster_;
  bool dc_;
  bool counts_doorbells_;
  std::uint64_t first_count_;
  std::uint32_t run_;
  std::uint32_t each_;  ///< The queues of one context.
  std::uint32_t contexts_in_batch_;
  std::unique_ptr<hal::QueueSet> pairs_;
  std::vector<Batch> batches_;
  std::mutex assigning_;
};

}  // namespace belfry
