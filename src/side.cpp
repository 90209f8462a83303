#include "src/side.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "src/gather.hpp"

namespace belfry {
namespace {

struct ScratchPlan {
  std::uint64_t nic_address;
  std::uint32_t replies;
  std::uint32_t staging_buffers;
  std::uint32_t staging_bytes;
};

// Kernels have many threads that each move little; the host has few that move a lot.
constexpr ScratchPlan host_scratch{std::uint64_t{2} << 44, 64, 16, 128 << 10};
constexpr ScratchPlan kernel_scratch{std::uint64_t{3} << 44, 4096, 256, 4 << 10};
constexpr std::uint32_t reply_bytes = 16;

/// DC's queues do not grow with the job.
constexpr std::uint32_t most_initiators = 4;

}  // namespace

Side::Side(const Parts& parts)
    : parts_(parts),
      local_keys_(parts.processor, parts.heap->max_chunks()),
      remote_keys_(parts.processor, parts.heap->max_chunks() * parts.topology->placement.size),
      copies_(parts.processor, parts.heap->copies()),
      words_(parts.processor, 1),
      state_(parts.processor, 1),
      world_(parts.processor, 1),
      context_(parts.processor, 1) {
  const auto [rank, size] = parts.topology->placement;
  const hal::NicTraits traits = parts.nic->traits();
  state_copy_.my_pe = rank;
  state_copy_.n_pes = size;
  state_copy_.max_message = static_cast<std::uint32_t>(traits.max_message);
  state_copy_.big_endian_replies = traits.big_endian_replies;
  state_copy_.alarm = {parts.alarm_words, &words_.data()->alarm_claim, parts.fault_handler};
  state_copy_.observer = traits.observer;
  state_copy_.any_calls = &words_.data()->any_calls;
  if (parts.settings->transport == Transport::dc) {
    std::vector<hal::mlx5::AddressVector> vectors(size);
    for (int pe = 0; pe < size; ++pe) vectors[pe] = parts.nic->address_vector(pe);
    vectors_ = {parts.processor, std::span<const hal::mlx5::AddressVector>(vectors)};
    state_copy_.vectors = vectors_.data();
    state_copy_.vector_segments = traits.address_segments;
  }
  make_scratch();
  state_copy_.heap = parts.heap->region();
  state_copy_.heap.local_keys = local_keys_.data();
  state_copy_.heap.remote_keys = remote_keys_.data();
  state_copy_.heap.copies = copies_.data();
  state_.write(0, state_copy_);
  follow_heap();

  world_.write(0, {.members = {0, 1, size},
                   .my_rank = rank,
                   .arrivals = parts.arrivals,
                   .barriers = &words_.data()->world_barriers});
  make_queues();
}

void Side::make_scratch() {
  const ScratchPlan& plan = parts_.processor.calls == nullptr ? host_scratch : kernel_scratch;
  const std::size_t replies_at = std::size_t{plan.staging_buffers} * plan.staging_bytes;
  const std::size_t sink_at = replies_at + std::size_t{plan.replies} * reply_bytes;
  scratch_ = hal::Mapping::create(hal::round_up(sink_at + reply_bytes, hal::page_bytes), false);
  scratch_.pin(parts_.processor, 0, scratch_.size());
  scratch_key_ = parts_.nic->register_memory({.bytes = {scratch_.data(), scratch_.size()},
                                              .address = plan.nic_address,
                                              .access = hal::Access::local(),
                                              .observed = true});
  const auto name = [&](std::size_t offset) {
    return detail::NicAddress{plan.nic_address + offset,
                              hal::mlx5::Be32(scratch_key_->local_key())};
  };
  staging_taken_ = {parts_.processor, plan.staging_buffers + 1};
  replies_taken_ = {parts_.processor, plan.replies + 1};
  state_copy_.staging = {scratch_.data(), name(0), plan.staging_bytes, plan.staging_buffers,
                         staging_taken_.data()};
  state_copy_.replies = {scratch_.data() + replies_at, name(replies_at), reply_bytes, plan.replies,
                         replies_taken_.data()};
  state_copy_.sink = name(sink_at);
}

void Side::make_queues() {
  const Settings& settings = *parts_.settings;
  const int size = parts_.topology->placement.size;
  const bool dc = settings.transport == Transport::dc;
  const auto pes = static_cast<std::uint32_t>(size);
  const std::uint32_t count = dc ? std::min(most_initiators, std::bit_floor(pes)) : pes;
  pairs_ = parts_.nic->create_queues({.type = dc ? hal::QueueType::dci : hal::QueueType::rc,
                                      .count = count,
                                      .depth = settings.queue_depth,
                                      .poster = parts_.processor});
  std::vector<hal::QueuePair> pairs(count);
  for (std::uint32_t i = 0; i < count; ++i) pairs[i] = pairs_->pair(i);
  queues_.emplace(parts_.processor, std::move(pairs), parts_.nic->traits().first_count,
                  settings.stats);
  if (settings.stats) {
    operations_ = {parts_.processor, operation_kinds};
    peers_ = {parts_.processor, pes};
  }
  context_.write(0, {.side = state_.data(),
                     .team = world_.data(),
                     .members = {0, 1, size},
                     .queues = queues_->data(),
                     .queue_mask = dc ? count - 1 : ~0U,
                     .queue_count = count,
                     .operations = operations_.data(),
                     .peers = peers_.data(),
                     .kernel_queues =
                         parts_.kernels == nullptr ? nullptr : &parts_.kernels->default_queues()});
}

void Side::connect(Bootstrap& bootstrap) {
  if (parts_.settings->transport == Transport::dc) return;
  const auto [rank, size] = parts_.topology->placement;
  std::vector<std::uint32_t> mine(size);
  for (int pe = 0; pe < size; ++pe) mine[pe] = pairs_->pair(pe).number;
  const std::vector<std::uint32_t> all = gather_each<std::uint32_t>(bootstrap, mine);
  for (int pe = 0; pe < size; ++pe) pairs_->connect(pe, pe, all[mine.size() * pe + rank]);
}

void Side::follow_heap() {
  const SymmetricHeap& heap = *parts_.heap;
  const std::size_t known_keys = known_chunks_ * parts_.topology->placement.size;
  local_keys_.write(known_chunks_, heap.local_keys().subspan(known_chunks_));
  remote_keys_.write(known_keys, heap.remote_keys().subspan(known_keys));
  known_chunks_ = heap.local_keys().size();

  // Only this word changes, and last, since other threads may be using the older chunks.
  state_copy_.heap.size = heap.region().size;
  hal::store_with(parts_.processor, &state_.data()->heap.size, state_copy_.heap.size);
}

Stats Side::stats() const {
  Stats stats;
  stats.peers.resize(parts_.topology->placement.size);
  if (!parts_.settings->stats) return stats;
  std::ranges::copy(operations_.read(), stats.operations.begin());
  stats.peers = peers_.read();
  const std::vector<SendQueues::Progress> queues = queues_->progress();
  for (std::size_t i = 0; i < queues.size(); ++i) stats.peers[i].doorbells = queues[i].doorbells;
  return stats;
}

}  // namespace belfry
