// Waiting for other PEs to change words of this one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/detail/target.hpp>
#include <belfry/detail/transfer.hpp>
#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/bits.hpp>
#include <belfry/hal/base/checker_hooks.hpp>
#include <belfry/hal/base/error_channel.hpp>

namespace belfry {

/// How a word must compare with a value, the word being on the left.
enum class Cmp : std::uint8_t { eq, ne, gt, ge, lt, le };

/// What the `any` forms give when no word qualifies.
constexpr std::size_t no_index = ~std::size_t{0};

/// A condition on each of several words.
template <class T>
struct Conditions {
  const T* words;
  std::size_t count;
  Cmp cmp;
  T value;
  /// If not null, word i is compared with `values[i]` instead of `value`.
  const T* values = nullptr;
  /// If not null, word i is left out where `excluded[i]` is not 0.
  const int* excluded = nullptr;
};

namespace detail {
inline namespace BELFRY_PLATFORM {

template <class T>
BELFRY_INLINE bool holds(T seen, Cmp cmp, T value) {
  switch (cmp) {
    case Cmp::eq: return seen == value;
    case Cmp::ne: return seen != value;
    case Cmp::gt: return seen > value;
    case Cmp::ge: return seen >= value;
    case Cmp::lt: return seen < value;
    case Cmp::le: break;
  }
  return seen <= value;
}

/// Whether a host thread's word is in GPU memory: the heap, or a symmetric buffer.
BELFRY_INLINE bool is_out_of_reach(const SideState& side, const void* word, std::size_t bytes) {
  if (!side.heap.opaque && side.gpu.calls == nullptr) return false;
  const Place place = locate(side, word, bytes);
  return place.region != nullptr && place.region->opaque;
}

/// Pairs with the NIC's write of the word or a peer's release, so that the data ordered ahead of
/// the word can be read.
template <class T>
BELFRY_INLINE T observe(const SideState& side, const T* word) {
  using Word = hal::Unsigned<sizeof(T)>;
  static_assert(sizeof(Word) == sizeof(T), "waits take words of 1, 2, 4 or 8 bytes");
  if (!hal::in_kernel() && is_out_of_reach(side, word, sizeof(T))) {
    Word copy = 0;
    transfer<Direction::get, Thread>(side.contexts[0], word, &copy, sizeof copy, side.my_pe,
                                     Blocking::yes);
    return hal::bit_cast<T>(copy);
  }
  return hal::bit_cast<T>(hal::load_acquire<Scope::system>(reinterpret_cast<const Word*>(word)));
}

/// Whether the word, as observe() gave it, meets its condition.
template <class T>
BELFRY_INLINE bool meets(const T* word, T seen, Cmp cmp, T value) {
  const bool met = holds(seen, cmp, value);
  hal::tell_checker([&](auto& checker) {
    using Word = hal::Unsigned<sizeof(T)>;
    checker.look({word, sizeof(T), std::is_signed_v<T>, static_cast<std::uint8_t>(cmp), met,
                  hal::bit_cast<Word>(value), hal::bit_cast<Word>(seen)});
  });
  return met;
}

/// Nobody could ever change a word that is not symmetric, so a wait on it would never end.
template <class T>
BELFRY_INLINE void require_waitable(const SideState& side, const T* words, std::size_t count) {
  if (count == 0) return;
  resolve(side, words, bytes_of<T>(side, count), side.my_pe);
  require_aligned(side, words, sizeof(T));
}

template <class T>
BELFRY_HD T wait_for(const SideState& side, const T* word, Cmp cmp, T value) {
  using Word = hal::Unsigned<sizeof(T)>;
  T seen{};
  const auto watch = [&] {
    return hal::Watch::change(reinterpret_cast<const Word*>(word), hal::bit_cast<Word>(seen));
  };
  hal::spin_until(side.errors, watch, [&] {
    seen = observe(side, word);
    return meets(word, seen, cmp, value);
  });
  flush_received(side);
  return seen;
}

/// One look at each word that is not left out.
struct Survey {
  std::size_t included = 0;
  std::size_t met = 0;
  std::size_t first_met = no_index;
};

/// Looks from word `start` round to the one before it. If `indices` is not null, it receives those
/// of the words that meet their condition.
template <class T>
BELFRY_HD Survey survey(const SideState& side, const Conditions<T>& wanted, std::size_t* indices,
                        std::size_t start = 0) {
  Survey result;
  for (std::size_t step = 0; step < wanted.count; ++step) {
    const std::size_t i = step < wanted.count - start ? start + step : start + step - wanted.count;
    if (wanted.excluded != nullptr && wanted.excluded[i] != 0) continue;
    ++result.included;
    const T value = wanted.values != nullptr ? wanted.values[i] : wanted.value;
    if (!meets(wanted.words + i, observe(side, wanted.words + i), wanted.cmp, value)) continue;
    if (result.met == 0) result.first_met = i;
    if (indices != nullptr) indices[result.met] = i;
    ++result.met;
  }
  if (result.met != 0) flush_received(side);
  return result;
}

/// Surveys until a word meets its condition, unless all are left out.
template <class T>
BELFRY_HD Survey wait_for_some(const SideState& side, const Conditions<T>& wanted,
                               std::size_t* indices, std::size_t start = 0) {
  Survey result;
  hal::spin_until(side.errors, [&] {
    result = survey(side, wanted, indices, start);
    return result.met != 0 || result.included == 0;
  });
  return result;
}

/// Each word must meet its condition at some time, not all at once.
template <class T>
BELFRY_HD void wait_for_all(const SideState& side, const Conditions<T>& wanted) {
  for (std::size_t i = 0; i < wanted.count; ++i) {
    if (wanted.excluded != nullptr && wanted.excluded[i] != 0) continue;
    wait_for(side, wanted.words + i, wanted.cmp,
             wanted.values != nullptr ? wanted.values[i] : wanted.value);
  }
}

/// Passes on the outcome of a test. Programs loop on tests, so one that fails lets others run and
/// looks at the error word, as a wait would.
BELFRY_INLINE bool polled(const SideState& side, bool succeeded) {
  if (!succeeded) hal::keep_waiting(side.errors, hal::attempt_of_unknown_wait);
  return succeeded;
}

/// Where an `any` call starts looking. It moves on with every call, so that a word that goes on
/// meeting its condition cannot hide the others for ever.
BELFRY_INLINE std::size_t next_start(const SideState& side, std::size_t count) {
  if (count == 0) return 0;
  // Scrambled, or calls that alternate between two sets would each see only half of the starts.
  const std::uint64_t turn = hal::fetch_add<Scope::device>(side.any_calls, 1);
  return (turn * 0x9e3779b97f4a7c15 >> 32) % count;
}

}  // namespace BELFRY_PLATFORM
}  // namespace detail
}  // namespace belfry
