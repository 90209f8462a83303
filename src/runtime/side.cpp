#include "src/runtime/side.hpp"

#include <algorithm>
#include <bit>

#include <belfry/detail/transfer.hpp>

#include "src/runtime/memory/nic_addresses.hpp"

namespace belfry {
namespace {

/// How many sets of queues a side's `contexts` contexts share. An RC set has a queue pair to each
/// peer, which cannot be made without that peer and so has to be made at start-up.
std::uint32_t queue_sets_for(std::uint32_t contexts, const hal::Processor& poster,
                             const Settings& settings, const hal::NicTraits& nic) {
  const int few = poster.calls != nullptr ? 8 : 2;
  const bool costly = nic.costly_queues && settings.transport == Transport::rc;
  return std::min<std::uint32_t>(
      contexts, settings.context_queues.value_or(costly ? few : static_cast<int>(contexts)));
}

/// Host threads have one queue to each peer, whatever the setting.
std::uint32_t run_for(const Side::Parts& parts, std::uint32_t Settings::* setting) {
  return parts.processor.calls != nullptr ? parts.settings->*setting : 1;
}

}  // namespace

Side::Side(const Parts& parts, const RegionPlan& heap)
    : processor_(parts.processor),
      state_(processor_, 1),
      scratch_(processor_, *parts.nic, state_copy_),
      heap_(processor_, heap),
      others_(processor_, max_other_regions),
      words_(processor_, 1),
      default_queues_({1, run_for(parts, &Settings::queues_per_peer), parts.settings->queue_depth},
                      processor_, *parts.settings, *parts.nic, *parts.bootstrap) {
  const auto [rank, size] = parts.topology->placement;
  const hal::NicTraits traits = parts.nic->traits();
  detail::SideState& state = state_copy_;
  state.my_pe = rank;
  state.n_pes = size;
  state.heap = heap_.region();
  state.max_message = static_cast<std::uint32_t>(traits.max_message);
  state.big_endian_replies = traits.big_endian_replies;
  // The order of one queue says nothing of what another wave sends through the next.
  state.queue_order = parts.settings->queue_order &&
                      run_for(parts, &Settings::queues_per_peer) == 1 &&
                      run_for(parts, &Settings::created_queues_per_peer) == 1;
  state.merges_puts = parts.settings->merge_puts && traits.max_message >= detail::max_merged_bytes;
  state.errors = {parts.error_words, &words_.data()->error_claim, parts.error_handler};
  state.audit_hooks = traits.audit_hooks;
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
      std::vector<hal::AddressVector> vectors(size);
      for (int pe = 0; pe < size; ++pe) vectors[pe] = parts.nic->address_vector(pe);
      vectors_ = {processor_, std::span<const hal::AddressVector>(vectors)};
    }
    state.vectors = (borrows ? parts.kernels->vectors_ : vectors_).data();
    state.vector_segments = traits.address_segments;
  }
  if (parts.kernels != nullptr) state.kernels_default = parts.kernels->default_context();
  make_contexts(parts);
  state_.write(0, state);
  unchecked_state_.emplace(state_.data(), sizeof state);
  unchecked_contexts_.emplace(state.contexts, contexts_.size() * sizeof *state.contexts);
}

void Side::make_contexts(const Parts& parts) {
  const Settings& settings = *parts.settings;
  const std::uint32_t pooled =
      processor_.calls == nullptr ? settings.host_contexts : settings.contexts;
  const std::uint32_t sets = queue_sets_for(pooled, processor_, settings, parts.nic->traits());
  if (pooled != 0) {
    // Each context serves a fraction of the threads.
    const std::uint32_t eighths = std::min(std::bit_floor(pooled / sets), 8U);
    const std::uint32_t depth = std::max(settings.queue_depth * eighths / 8, 2U);
    pool_queues_.emplace(
        ContextQueues::Shape{sets, run_for(parts, &Settings::created_queues_per_peer), depth},
        processor_, settings, *parts.nic, *parts.bootstrap);
  }
  const std::uint32_t owned = processor_.calls == nullptr ? 0 : settings.owned_contexts;
  if (owned != 0) {
    owned_queues_.emplace(ContextQueues::Shape{owned, 1, std::max(settings.queue_depth / 8, 2U)},
                          processor_, settings, *parts.nic, *parts.bootstrap);
  }
  const std::uint32_t first_owned = 1 + 2 * pooled;
  std::vector<detail::ContextState> contexts(first_owned + owned);
  if (settings.stats) {
    operations_ = {processor_, (contexts.size() + 1) * operation_kinds};
    peers_ = {processor_, static_cast<std::size_t>(state_copy_.n_pes)};
    state_copy_.past_operations = operations_.data() + contexts.size() * operation_kinds;
  }
  for (std::uint32_t i = 0; i < contexts.size(); ++i) {
    detail::ContextState& context = contexts[i];
    context.side = state_.data();
    context.serial = i;
    context.team = state_copy_.teams;
    if (settings.stats) context.operations = operations_.data() + i * operation_kinds;
    context.peers = peers_.data();
    context.heap_copies = state_copy_.heap.copies;
    context.short_path_user = detail::ContextHead::no_block;
    context.has_owner = i >= first_owned;
    if (context.has_owner) {
      if (processor_.is_real_gpu()) owned_queues_->assign(i - first_owned, context);
      continue;
    }
    if (state_copy_.has_short_path()) context.short_path_user = detail::ContextHead::any_block;
    // Otherwise a context's queues are its own, and are set up when it is first created.
    if (i != 0 && pool_queues_ && (processor_.is_real_gpu() || sets < pooled)) {
      pool_queues_->assign((i - 1) % pooled % sets, context);
    }
    if (i == 0 || i > pooled) {
      context.members = {0, 1, state_copy_.n_pes};
      context.my_rank = state_copy_.my_pe;
    }
  }
  default_queues_.assign(0, contexts[0]);
  if (parts.kernels != nullptr) contexts[0].kernel_queues = &parts.kernels->default_queues_.first();

  contexts_ = {processor_, std::span<const detail::ContextState>(contexts)};
  // Each pool has two more words than contexts.
  contexts_taken_ = {processor_, std::size_t{pooled} + 2 + owned + 2};
  state_copy_.contexts = contexts_.data();
  state_copy_.shareable = {contexts_.data() + 1, pooled, contexts_taken_.data(),
                           pool_queues_ ? &*pool_queues_ : nullptr};
  state_copy_.owned = {contexts_.data() + first_owned, owned, contexts_taken_.data() + pooled + 2,
                       owned_queues_ ? &*owned_queues_ : nullptr};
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
  flush_memory_ = {processor_, /*in_gpu=*/true, hal::page_bytes()};
  flush_word_ = nic.register_memory({.bytes = flush_memory_.bytes(),
                                     .address = nic_addresses::flush_word,
                                     .access = hal::Access::local(),
                                     .owner = processor_});
  const detail::NicAddress name{nic_addresses::flush_word, hal::Mkey(flush_word_->lkey())};
  hal::copy_with(processor_, &state_.data()->flush_word, &name, sizeof name);
  hal::store_with(processor_, &state_.data()->flushes, 1);
}

bool Side::overlaps_heap(std::span<const std::byte> bytes) const {
  const std::uint64_t start = detail::address_of(bytes.data());
  const std::uint64_t heap = detail::address_of(heap_.region().base);
  return start - heap < heap_.region().size || heap - start < bytes.size();
}

void Side::await_posted() const {
  default_queues_.await_posted(state_copy_.errors);
  if (pool_queues_) pool_queues_->await_posted(state_copy_.errors);
  if (owned_queues_) owned_queues_->await_posted(state_copy_.errors);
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
  if (owned_queues_) owned_queues_->add_doorbells(stats);
  return stats;
}

bool detail::is_gpu_buffer(const SideState& side, const void* buffer) {
  return side.gpu.calls->is_gpu_memory(buffer);
}

void detail::copy_gpu_buffer(const SideState& side, void* to, const void* from, std::size_t bytes) {
  hal::copy_with(side.gpu, to, from, bytes);
}

}  // namespace belfry
