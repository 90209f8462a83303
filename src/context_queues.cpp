#include "src/context_queues.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "src/queue_numbers.hpp"

namespace belfry {
namespace {

std::uint32_t queues_each(bool dc, std::uint32_t pes) {
  constexpr std::uint32_t most_initiators = 4;
  return dc ? std::min(most_initiators, std::bit_floor(pes)) : pes;
}

std::vector<hal::QueuePair> pairs_of(const hal::QueueSet& set, std::uint32_t count) {
  std::vector<hal::QueuePair> pairs(count);
  for (std::uint32_t i = 0; i < count; ++i) pairs[i] = set.pair(i);
  return pairs;
}

}  // namespace

ContextQueues::ContextQueues(std::uint32_t contexts, std::uint32_t depth,
                             const hal::Processor& poster, const Settings& settings, hal::Nic& nic,
                             Bootstrap& bootstrap)
    : dc_(settings.transport == Transport::dc),
      each_(queues_each(dc_, bootstrap.placement().size)),
      pairs_(nic.create_queues({.type = dc_ ? hal::QueueType::dci : hal::QueueType::rc,
                                .count = contexts * each_,
                                .depth = depth,
                                .poster = poster})),
      queues_(poster, pairs_of(*pairs_, contexts * each_), nic.traits().first_count,
              settings.stats) {
  if (dc_) return;
  std::vector<std::uint32_t> mine(queues_.size());
  for (std::uint32_t i = 0; i < mine.size(); ++i) mine[i] = pairs_->pair(i).number;
  const std::vector<std::uint32_t> theirs = exchange_queue_numbers(bootstrap, mine);
  for (std::uint32_t i = 0; i < mine.size(); ++i) {
    pairs_->connect(i, static_cast<int>(i % each_), theirs[i]);
  }
}

void ContextQueues::assign(std::uint32_t context, detail::ContextState& state) const {
  state.queues = queues_.data() + std::size_t{context} * each_;
  state.queue_mask = dc_ ? each_ - 1 : ~0U;
  state.queue_count = each_;
}

void ContextQueues::add_doorbells(Stats& stats) const {
  const std::vector<SendQueues::Progress> queues = queues_.progress();
  for (std::size_t i = 0; i < queues.size(); ++i) {
    stats.peers[i % each_].doorbells += queues[i].doorbells;
  }
}

}  // namespace belfry
