#include "src/runtime/queues/send_queues.hpp"

#include <algorithm>
#include <utility>

#include <belfry/detail/ordering.hpp>
#include <belfry/detail/queue/await.hpp>

namespace belfry {

using detail::Position;

SendQueues::SendQueues(const hal::Processor& poster, std::vector<hal::QueuePair> pairs,
                       std::uint64_t first_count, bool count_doorbells)
    : poster_(poster), pairs_(std::move(pairs)) {
  const Position start(first_count, first_count);
  const std::size_t ends_each = std::size_t{2} * pairs_.at(0).depth;

  // No end word is ahead of the start, so none looks finished, and the first group finds the
  // doorbell token. Except for a real GPU, the words are written in place, so those that stay zero
  // are never touched and cost nothing.
  group_ends_ = {poster, pairs_.size() * ends_each};
  std::vector<std::uint64_t> copy(poster.is_real_gpu() ? group_ends_.size() : 0);
  std::uint64_t* group_ends = copy.empty() ? group_ends_.data() : copy.data();
  if (start.bits() != 0) std::fill_n(group_ends, group_ends_.size(), start.bits());
  for (std::size_t i = 0; i < pairs_.size(); ++i) {
    group_ends[i * ends_each + start.ticket() % ends_each] = start.doorbell_token();
  }
  group_ends_.write(0, copy);

  detail::QueueCursors at_start{};
  at_start.reserved = at_start.completed = start.bits();
  at_start.handover = detail::Handover(start, detail::Handover::unknown_block).bits();
  const std::vector<detail::QueueCursors> cursors(pairs_.size(), at_start);
  cursors_ = {poster, std::span(cursors)};

  std::vector<detail::SendQueue> queues;
  queues.reserve(pairs_.size());
  for (std::size_t i = 0; i < pairs_.size(); ++i) {
    queues.push_back(
        {{cursors_.data() + i, /*owner_locks=*/nullptr, group_ends_.data() + i * ends_each,
          /*lock_bit=*/1U << i % 32, count_doorbells, pairs_[i].nic_scope == hal::Scope::device},
         pairs_[i]});
  }
  queues_ = {poster, std::span<const detail::SendQueue>(queues)};
}

std::vector<SendQueues::Progress> SendQueues::progress() const {
  const std::vector<detail::QueueCursors> copy =
      poster_.is_real_gpu() ? cursors_.read() : std::vector<detail::QueueCursors>{};
  const detail::QueueCursors* cursors = copy.empty() ? cursors_.data() : copy.data();
  std::vector<Progress> all;
  all.reserve(size());
  for (const detail::QueueCursors& queue : std::span(cursors, size())) {
    const auto read = [](const std::uint64_t& word) {
      return hal::load_acquire<hal::Scope::system>(&word);
    };
    all.push_back(
        {Position(read(queue.reserved)), Position(read(queue.completed)), read(queue.doorbells)});
  }
  return all;
}

hal::CqeKind SendQueues::read_cqe(const hal::QueuePair& pair, std::uint32_t ticket) const {
  if (!pair.in_gpu || !poster_.is_real_gpu()) return detail::read_cqe(pair, ticket);
  return detail::kind_of(hal::load_with(poster_, &detail::cqe_of(pair, ticket).tail), pair, ticket);
}

void SendQueues::await_posted(const hal::ErrorChannel& errors) const {
  std::vector<Progress> now = progress();
  const std::vector<Progress> wanted = now;
  for (std::size_t i = 0; i < pairs_.size(); ++i) {
    const Position end = wanted[i].reserved;
    const hal::QueuePair& pair = pairs_[i];
    hal::spin_until(errors, [&] {
      const Position done = now[i].completed;
      // If `end` is more than a lap ahead, its CQE cannot be read yet. Some posters are then
      // waiting for ring space, and their polls will raise `completed`.
      if (!end.is_after(done) || (end.groups_since(done) <= pair.depth &&
                                  read_cqe(pair, end.ticket() - 1) == hal::CqeKind::success)) {
        return true;
      }
      now = progress();
      return false;
    });
  }
}

void detail::await_kernel_posts(const ContextState& context) {
  if (context.kernel_queues != nullptr) context.kernel_queues->await_posted(context.side->errors);
}

}  // namespace belfry
