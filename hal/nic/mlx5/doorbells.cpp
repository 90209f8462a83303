#include "hal/nic/mlx5/doorbells.hpp"

#include <algorithm>
#include <bit>

#include <belfry/hal/nic/barriers.hpp>

namespace belfry::hal::mlx5 {

bool DoorbellPages::map(std::span<QueuePair> pairs, std::vector<Hold>& holds) {
  if (gpu_.calls->map_doorbell == nullptr) return true;  // Its kernels are the host's code.
  std::vector<Hold> taken;
  std::vector<std::uint64_t*> doorbells;
  for (const QueuePair& pair : pairs) {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(pair.doorbell) % page_bytes();
    std::byte* page = reinterpret_cast<std::byte*>(pair.doorbell) - offset;
    Hold hold = pages_[page].lock();
    if (!hold) {
      void* mapped = gpu_.calls->map_doorbell(gpu_.device, page, page_bytes());
      if (mapped == nullptr) return false;
      hold = Hold(mapped, [page, unpin = gpu_.calls->unpin](void*) { unpin(page); });
      pages_[page] = hold;
    }
    doorbells.push_back(
        reinterpret_cast<std::uint64_t*>(static_cast<std::byte*>(hold.get()) + offset));
    taken.push_back(std::move(hold));
  }
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i].doorbell = doorbells[i];
  holds = std::move(taken);
  return true;
}

void DoorbellRelay::add(std::span<QueuePair> pairs) {
  Board board{Mapping::pinned(gpu_, round_up(pairs.size() * sizeof(std::uint64_t), page_bytes())),
              {pairs.begin(), pairs.end()}};
  auto* word = reinterpret_cast<std::uint64_t*>(board.words.data());
  for (QueuePair& pair : pairs) {
    pair.doorbell = word++;
    pair.nic_scope = Scope::system;
    pair.shares_doorbell = false;
  }
  stop();
  boards_.push_back(std::move(board));
  start();
}

void DoorbellRelay::remove(std::span<const QueuePair> pairs) {
  const bool was_running = running_;
  stop();
  std::erase_if(boards_, [&](const Board& board) {
    return static_cast<void*>(board.words.data()) == pairs.front().doorbell;
  });
  if (was_running && !boards_.empty()) start();
}

void DoorbellRelay::start() {
  running_ = true;
  task_ = scheduler().spawn("belfry-doorbell", {.scheduler = current_task().scheduler}, [this] {
    for (std::uint32_t idle = 0; running_;) {
      idle = pass_on() ? 0 : std::max(idle, idle + 1);
      scheduler().pause(idle);
    }
  });
}

void DoorbellRelay::stop() {
  running_ = false;
  task_.reset();
}

bool DoorbellRelay::pass_on() {
  bool any = false;
  for (const Board& board : boards_) {
    auto* word = reinterpret_cast<std::uint64_t*>(board.words.data());
    for (const QueuePair& pair : board.pairs) {
      // A doorbell holds its QP's number, so it is never 0, and a later one covers all before it.
      if (__atomic_load_n(word, __ATOMIC_RELAXED) != 0) {
        // Pairs with the poster's fence between its record and its doorbell.
        write_doorbell(pair, std::bit_cast<Be64>(__atomic_exchange_n(word, 0, __ATOMIC_ACQUIRE)));
        any = true;
      }
      ++word;
    }
  }
  return any;
}

}  // namespace belfry::hal::mlx5
