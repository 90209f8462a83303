#include "src/side.hpp"

#include <algorithm>

#include <belfry/detail/transfer.hpp>

#include "src/memory/nic_addresses.hpp"

namespace belfry {

Side::Side(const Parts& parts, const RegionPlan& heap)
    : processor_(parts.processor),
      state_(processor_, 1),
      scratch_(processor_, *parts.nic, state_copy_),
      heap_(processor_, heap),
      others_(processor_, max_other_regions),
      words_(processor_, 1),
      default_queues_(1, parts.settings->queue_depth, processor_, *parts.settings, *parts.nic,
                      *parts.bootstrap) {
  const auto [rank, size] = parts.topology->placement;
  const hal::NicTraits traits = parts.nic->traits();
  detail::SideState& state = state_copy_;
  state.my_pe = rank;
  state.n_pes = size;
  state.heap = heap_.region();
  state.max_message = static_cast<std::uint32_t>(traits.max_message);
  state.big_endian_replies = traits.big_endian_replies;
  state.writes_may_overtake = traits.writes_may_overtake;
  // No shared WQE is longer than this.
  state.merges_puts = parts.settings->merge_puts &&
                      traits.max_message >= detail::max_merged_segments * hal::mlx5::segment_bytes;
  state.alarm = {parts.alarm_words, &words_.data()->alarm_claim, parts.fault_handler};
  state.observer = traits.observer;
  state.any_calls = &words_.data()->any_calls;
  state.others = others_.data();
  if (processor_.calls == nullptr && parts.topology->gpu.is_real_gpu()) {
    state.gpu = parts.topology->gpu;
  }
  state.teams = parts.teams.data();
  state.team_count = static_cast<int>(parts.teams.size());
  if (parts.settings->transport == Transport::dc) {
    const bool borrows = parts.kernels != nullptr && !parts.topology->gpu.is_real_gpu();
    if (!borrows) {
      std::vector<hal::mlx5::AddressVector> vectors(size);
      for (int pe = 0; pe < size; ++pe) vectors[pe] = parts.nic->address_vector(pe);
      vectors_ = {processor_, std::span<const hal::mlx5::AddressVector>(vectors)};
    }
    state.vectors = (borrows ? parts.kernels->vectors_ : vectors_).data();
    state.vector_segments = traits.address_segments;
  }
  if (parts.kernels != nullptr) state.kernels_default = parts.kernels->default_context();
  make_contexts(parts);
  state_.write(0, state);
}

void Side::make_contexts(const Parts& parts) {
  const Settings& settings = *parts.settings;
  const std::uint32_t pooled =
      processor_.calls == nullptr ? settings.host_contexts : settings.contexts;
  if (pooled != 0) {
    // There are many of these, and each serves a fraction of the threads.
    const std::uint32_t depth = std::max(settings.queue_depth / 8, 2U);
    state_copy_.pool =
        &pool_queues_.emplace(pooled, depth, processor_, settings, *parts.nic, *parts.bootstrap);
  }
  std::vector<detail::ContextState> contexts(pooled + 1);
  if (settings.stats) {
    operations_ = {processor_, (contexts.size() + 1) * operation_kinds};
    peers_ = {processor_, static_cast<std::size_t>(state_copy_.n_pes)};
    state_copy_.past_operations = operations_.data() + contexts.size() * operation_kinds;
  }
  for (std::uint32_t i = 0; i < contexts.size(); ++i) {
    detail::ContextState& context = contexts[i];
    context.side = state_.data();
    context.team = state_copy_.teams;
    if (settings.stats) context.operations = operations_.data() + i * operation_kinds;
    context.peers = peers_.data();
    if (i != 0 && pool_queues_ && processor_.is_real_gpu()) pool_queues_->assign(i - 1, context);
  }
  default_queues_.assign(0, contexts[0]);
  contexts[0].members = {0, 1, state_copy_.n_pes};
  if (parts.kernels != nullptr) contexts[0].kernel_queues = &parts.kernels->default_queues_.first();

  contexts_ = {processor_, std::span<const detail::ContextState>(contexts)};
  contexts_taken_ = {processor_, contexts.size() + 2};
  state_copy_.contexts = contexts_.data();
  state_copy_.context_count = pooled + 1;
  state_copy_.contexts_taken = contexts_taken_.data();
}

// In the next three a region's size is stored last, and is all that running threads may see change.

void Side::follow_heap(const RegionPlan& heap) {
  heap_.follow(heap);
  hal::store_with(processor_, &state_.data()->heap.size, heap.region.size);
}

void Side::add_region(std::size_t index, const RegionPlan& plan) {
  if (index >= other_tables_.size()) other_tables_.resize(index + 1);
  RegionTables& tables = other_tables_[index];
  tables.replace(processor_, plan);
  // The size is the first member.
  constexpr std::size_t skip = sizeof tables.region().size;
  static_assert(offsetof(detail::Region, size) == 0);
  hal::copy_with(processor_, reinterpret_cast<std::byte*>(others_.data() + index) + skip,
                 reinterpret_cast<const std::byte*>(&tables.region()) + skip,
                 sizeof(detail::Region) - skip);
  hal::store_with(processor_, &others_.data()[index].size, plan.region.size);
  hal::store_with(processor_, &state_.data()->other_count, other_tables_.size());
}

void Side::remove_region(std::size_t index) {
  hal::store_with(processor_, &others_.data()[index].size, 0);
}

void Side::expect_writes_to_gpu(hal::Nic& nic) {
  if (flush_word_ || !nic.traits().needs_flush) return;
  flush_memory_ = {processor_, 2 * hal::page_bytes};
  auto* start = static_cast<std::byte*>(flush_memory_.data());
  start += -reinterpret_cast<std::uintptr_t>(start) % hal::page_bytes;
  flush_word_ = nic.register_memory({.bytes = {start, hal::page_bytes},
                                     .address = nic_addresses::flush_word,
                                     .access = hal::Access::local(),
                                     .owner = processor_});
  const detail::NicAddress name{nic_addresses::flush_word,
                                hal::mlx5::Be32(flush_word_->local_key())};
  hal::copy_with(processor_, &state_.data()->flush_word, &name, sizeof name);
  hal::store_with(processor_, &state_.data()->flushes, 1);
}

void Side::await_posted() const {
  default_queues_.await_posted(state_copy_.alarm);
  if (pool_queues_) pool_queues_->await_posted(state_copy_.alarm);
}

Stats Side::stats() const {
  Stats stats;
  stats.peers.resize(state_copy_.n_pes);
  if (peers_.size() == 0) return stats;
  const std::vector<std::uint64_t> counts = operations_.read();
  for (std::size_t i = 0; i < counts.size(); ++i) {
    stats.operations.at(i % operation_kinds) += counts[i];
  }
  stats.peers = peers_.read();
  default_queues_.add_doorbells(stats);
  if (pool_queues_) pool_queues_->add_doorbells(stats);
  return stats;
}

bool detail::is_gpu_buffer(const SideState& side, const void* buffer) {
  return side.gpu.calls->is_gpu_memory(buffer);
}

void detail::copy_gpu_buffer(const SideState& side, void* to, const void* from, std::size_t bytes) {
  hal::copy_with(side.gpu, to, from, bytes);
}

}  // namespace belfry
