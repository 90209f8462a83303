// What a software NIC's kernels do on an NVIDIA GPU: many small writes, a copy within the GPU, or
// an atomic.
//
// The program's kernels may be waiting for such a kernel's work, and yet leave it no room. A call
// of the program's may hold up its launch too. So the host can withdraw a launch that has not
// started, and do the work another way.
//
//   wanted     written by the host
//   progress   set to `queued` by the host before a launch, and after that written by the kernel
//
// A GPU may lack atomics on host memory. So each side stores its own word and then loads the
// other's, and at least one of them sees the other's store.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/copy.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/nic/atomic_update.hpp>
#include <belfry/hal/nic/barriers.hpp>

namespace belfry::hal {

/// Tells the blocks of one launch whether its work is still wanted.
struct Permit {
  enum Progress : std::uint32_t { queued, entered, declined };

  /// In pinned memory.
  struct Board {
    alignas(64) std::uint32_t wanted;
    alignas(64) std::uint32_t progress;
  };
  /// In GPU memory. The first block to arrive asks the host for all the others.
  struct Gate {
    std::uint64_t arrived;  ///< A ticket.
    std::uint64_t answer;   ///< The same, plus 1 if the work is wanted.
  };

  Board* board;  ///< Null for a launch that is never withdrawn.
  Gate* gate;
  std::uint64_t ticket;  ///< An even number that no earlier launch had.
};

/// In pinned memory. Each entry is a write to one aligned word.
struct ScatterList {
  static constexpr std::uint32_t capacity = 4096;
  static constexpr std::uint32_t word_bytes = sizeof(std::uint64_t);
  static constexpr std::uint8_t whole = 0xff;

  std::uint64_t* words[capacity];
  std::uint64_t values[capacity];
  std::uint8_t masks[capacity];  ///< A bit for each byte that is to be written.
};

struct ScatterTask {
  const ScatterList* list;
  std::uint32_t count;
  /// Each write must be visible before the next. Otherwise no two entries name the same word.
  bool in_order;
};

struct CopyTask {
  std::byte* to;
  const std::byte* from;
  std::size_t bytes;
};

struct UpdateTask {
  void* word;
  AtomicUpdate update;
  std::uint64_t* old;  ///< In pinned memory.
};

inline namespace BELFRY_PLATFORM {

/// One thread of each block calls this first. If it gives false, the block must end at once.
BELFRY_INLINE bool is_permitted(const Permit& permit) {
  if (permit.board == nullptr) return true;
  if (exchange<Scope::device>(&permit.gate->arrived, permit.ticket) == permit.ticket) {
    std::uint64_t answer = 0;
    do answer = load<Scope::device>(&permit.gate->answer);
    while (answer < permit.ticket);
    return answer != permit.ticket;
  }
  store<Scope::system>(&permit.board->progress, Permit::entered);
  complete_stores();  // Pairs with the order of the host's accesses in SideLaunches::offer().
  const bool wanted = load<Scope::system>(&permit.board->wanted) != 0;
  store<Scope::device>(&permit.gate->answer, permit.ticket + (wanted ? 1 : 0));
  if (!wanted) store<Scope::system>(&permit.board->progress, Permit::declined);
  return wanted;
}

// These two move the bytes in `mask` with the widest aligned accesses, so that no value is torn.

template <std::uint32_t Bytes>
BELFRY_INLINE std::uint64_t load_masked(const std::byte* place, std::uint32_t mask) {
  constexpr std::uint32_t all = (1U << Bytes) - 1;
  if ((mask & all) == all && reinterpret_cast<std::uintptr_t>(place) % Bytes == 0) {
    return load<Scope::system>(reinterpret_cast<const Unsigned<Bytes>*>(place));
  }
  constexpr std::uint32_t half = Bytes / 2;
  if constexpr (half == 0) {
    return 0;
  } else {
    return load_masked<half>(place, mask) | load_masked<half>(place + half, mask >> half)
                                                << 8 * half;
  }
}

template <std::uint32_t Bytes>
BELFRY_INLINE void store_masked(void* place, std::uint64_t value, std::uint32_t mask) {
  constexpr std::uint32_t all = (1U << Bytes) - 1;
  if ((mask & all) == all) {
    store<Scope::system>(static_cast<Unsigned<Bytes>*>(place), static_cast<Unsigned<Bytes>>(value));
  } else if constexpr (Bytes > 1) {
    constexpr std::uint32_t half = Bytes / 2;
    store_masked<half>(place, value, mask);
    store_masked<half>(static_cast<std::byte*>(place) + half, value >> 8 * half, mask >> half);
  }
}

/// Does one thread's share of the writes.
BELFRY_INLINE void do_share(const ScatterTask& task, std::uint32_t thread, std::uint32_t threads) {
  if (task.in_order && thread != 0) return;
  const std::uint32_t step = task.in_order ? 1 : threads;
  // The loads of this many entries cross the bus together.
  constexpr std::uint32_t together = 4;
  for (std::uint32_t first = thread; first < task.count; first += together * step) {
    std::uint64_t* words[together]{};
    std::uint64_t values[together]{};
    std::uint32_t masks[together]{};
    for (std::uint32_t i = 0; i < together; ++i) {
      const std::uint32_t entry = first + i * step;
      if (entry >= task.count) continue;
      words[i] = task.list->words[entry];
      values[i] = task.list->values[entry];
      masks[i] = task.list->masks[entry];
    }
    for (std::uint32_t i = 0; i < together; ++i) {
      if (masks[i] == 0) continue;
      // Pairs with the acquire of a kernel of this GPU that waits for this word.
      if (task.in_order) release<Scope::device>();
      store_masked<ScatterList::word_bytes>(words[i], values[i], masks[i]);
    }
  }
}

/// Copies one thread's share of the destination's words that lie from byte `first` up to `last`.
BELFRY_INLINE void copy_by_words(const CopyTask& task, std::size_t first, std::size_t last,
                                 std::uint32_t thread, std::uint32_t threads) {
  constexpr std::size_t word = ScatterList::word_bytes;
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(task.to + first) % word;
  const std::size_t end = lead + last - first;
  for (std::size_t at = thread * word; at < end; at += threads * word) {
    const std::uint32_t mask =
        (0xffU << (at == 0 ? lead : 0)) & ((1U << smaller(end - at, word)) - 1);
    store_masked<word>(task.to + first + at - lead,
                       load_masked<word>(task.from + first + at - lead, mask), mask);
  }
}

/// Does one thread's share of the copy.
BELFRY_INLINE void do_share(const CopyTask& task, std::uint32_t thread, std::uint32_t threads) {
  // copy() tears no word if both ends are whole units of this size.
  constexpr std::size_t unit = sizeof(mlx5::Segment);
  const std::size_t gap = -reinterpret_cast<std::uintptr_t>(task.to) % unit;
  const bool in_step = (reinterpret_cast<std::uintptr_t>(task.from) + gap) % unit == 0;
  const std::size_t head = in_step ? smaller(gap, task.bytes) : task.bytes;
  const std::size_t body = (task.bytes - head) / unit * unit;
  copy_by_words(task, 0, head, thread, threads);
  copy(task.to + head, task.from + head, body, thread, threads);
  copy_by_words(task, head + body, task.bytes, thread, threads);
}

template <class Word>
BELFRY_INLINE Word update_word(Word* word, const AtomicUpdate& update) {
  Word old = load<Scope::system>(word);
  for (Word seen = ~old; seen != old;) {
    seen = old;
    old = compare_swap<Scope::system>(word, seen, static_cast<Word>(update.applied_to(seen)));
  }
  return old;
}

BELFRY_INLINE void do_share(const UpdateTask& task, std::uint32_t thread,
                            std::uint32_t /*threads*/) {
  if (thread != 0) return;
  *task.old = task.update.bytes == sizeof(std::uint32_t)
                  ? update_word(static_cast<std::uint32_t*>(task.word), task.update)
                  : update_word(static_cast<std::uint64_t*>(task.word), task.update);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
