#include "src/runtime/queues/context_queues.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include <belfry/detail/context_pool.hpp>
#include <belfry/hal/gpu/executor.hpp>

#include "src/runtime/queues/queue_numbers.hpp"

namespace belfry {
namespace {

std::uint32_t runs_each(bool dc, std::uint32_t pes) {
  constexpr std::uint32_t most_initiators = 4;
  return dc ? std::min(most_initiators, std::bit_floor(pes)) : pes;
}

}  // namespace

// A software NIC is quicker with a real GPU's rings in host memory. On the CPU executor, rings in
// GPU memory cost nothing, and let the audit check the fences that a cluster will run with.
bool has_rings_in_gpu(const hal::Processor& poster, const Settings& settings) {
  if (poster.calls == nullptr) return false;
  if (settings.ring_memory == RingMemory::automatic) return !poster.is_real_gpu();
  return settings.ring_memory == RingMemory::gpu;
}

ContextQueues::ContextQueues(Shape shape, const hal::Processor& poster, const Settings& settings,
                             hal::Nic& nic, Bootstrap& bootstrap)
    : poster_(poster),
      dc_(settings.transport == Transport::dc),
      counts_doorbells_(settings.stats),
      first_count_(nic.traits().first_count),
      run_(shape.run),
      each_(run_ * runs_each(dc_, bootstrap.placement().size)),
      contexts_in_batch_(poster.is_real_gpu() ? shape.contexts : 1),
      pairs_(nic.create_queues({.type = dc_ ? hal::QueueType::dci : hal::QueueType::rc,
                                .count = shape.contexts * each_,
                                .depth = shape.depth,
                                .poster = poster,
                                .in_gpu = has_rings_in_gpu(poster, settings)})),
      batches_(shape.contexts / contexts_in_batch_) {
  if (dc_) return;
  // The NIC's queue pairs are in rows, each with one to every PE. A context has `run_` rows.
  const std::uint32_t pes = each_ / run_;
  std::vector<std::uint32_t> mine(std::size_t{shape.contexts} * each_);
  for (std::uint32_t i = 0; i < mine.size(); ++i) mine[i] = pairs_->number(i);
  const std::vector<std::uint32_t> theirs = exchange_queue_numbers(bootstrap, mine);
  for (std::uint32_t i = 0; i < mine.size(); ++i) {
    pairs_->connect(i, static_cast<int>(i % pes), theirs[i]);
  }
}

void ContextQueues::assign(std::uint32_t context, detail::ContextState& state) {
  const std::scoped_lock lock(assigning_);
  if (state.queues != nullptr) return;
  Batch& batch = batches_.at(context / contexts_in_batch_);
  const std::uint32_t place = context % contexts_in_batch_;
  if (!batch.queues) {
    std::vector<hal::QueuePair> pairs(std::size_t{contexts_in_batch_} * each_);
    for (std::uint32_t index = (context - place) * each_; hal::QueuePair & pair : pairs) {
      // The NIC's order is [queue][PE], and a context's is [PE][queue].
      const std::uint32_t within = index % each_;
      pair = pairs_->pair(index++ - within + within % run_ * (each_ / run_) + within / run_);
    }
    batch.queues =
        std::make_unique<SendQueues>(poster_, std::move(pairs), first_count_, counts_doorbells_);
    batch.ready = true;
  }
  state.queues = batch.queues->data() + std::size_t{place} * each_;
  state.queue_mask = dc_ ? each_ / run_ - 1 : ~0U;
  state.queue_run = run_;
  state.queue_count = each_;
}

void ContextQueues::await_posted(const hal::ErrorChannel& errors) const {
  for (const Batch& batch : batches_) {
    if (batch.ready) batch.queues->await_posted(errors);
  }
}

void ContextQueues::add_doorbells(Stats& stats) const {
  for (const Batch& batch : batches_) {
    if (!batch.ready) continue;
    const std::vector<SendQueues::Progress> queues = batch.queues->progress();
    for (std::size_t i = 0; i < queues.size(); ++i) {
      stats.peers[i % each_ / run_].doorbells += queues[i].doorbells;
    }
  }
}

void detail::give_queues(const ContextPool& pool, std::uint32_t index, ContextState& context) {
  const hal::executor::NoPreemption allocating;
  pool.queues->assign(index, context);
}

}  // namespace belfry
