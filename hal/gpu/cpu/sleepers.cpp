#include "hal/gpu/cpu/sleepers.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "hal/gpu/cpu/kernel.hpp"

namespace belfry::hal::executor {
namespace {

constexpr std::uint64_t never = UINT64_MAX;

template <class Word>
std::uint64_t peek_as(const void* word) {
  return __atomic_load_n(static_cast<const Word*>(word), __ATOMIC_RELAXED);
}

std::uint64_t peek(const Watch& watch) {
  switch (watch.bytes) {
    case 1: return peek_as<std::uint8_t>(watch.word);
    case 2: return peek_as<std::uint16_t>(watch.word);
    case 4: return peek_as<std::uint32_t>(watch.word);
    default: return peek_as<std::uint64_t>(watch.word);
  }
}

bool has_reached(std::uint64_t count, std::uint64_t least) {
  return static_cast<std::int64_t>(count - least) >= 0;
}

bool has_fired(const Watch& watch) {
  switch (watch.kind) {
    case Watch::Kind::change: return peek(watch) != watch.value;
    case Watch::Kind::count: return has_reached(peek(watch), watch.value);
    default: return watch.kind == Watch::Kind::over;
  }
}

/// Whether most of a wave's tries would succeed.
bool has_room(const Watch& vacancy) {
  constexpr std::uint64_t widest_try = 64;
  const std::span taken(static_cast<const std::uint32_t*>(vacancy.word), vacancy.value + 1);
  const std::uint64_t next = peek_as<std::uint32_t>(&taken.back());
  const std::uint64_t tries = std::min(widest_try, vacancy.value);
  std::uint64_t failures = 0;
  for (std::uint64_t i = next; i < next + tries; ++i) {
    failures += peek_as<std::uint32_t>(&taken[i & (vacancy.value - 1)]) != 0 ? 1 : 0;
  }
  return failures <= tries / 8;
}

bool on_same_word(const Watch& a, const Watch& b) {
  return a.word == b.word && a.kind == b.kind && a.bytes == b.bytes;
}

std::vector<Nap>& naps_of(const Wave& wave) {
  return wave.block->naps[&wave - wave.block->waves.data()];
}

/// Adds `watch`, unless a recent one on the same word can stand for both.
void add_watch(std::vector<Watch>& watches, const Watch& watch) {
  constexpr std::size_t recent = 8;
  for (Watch& known : std::span(watches).last(std::min(recent, watches.size()))) {
    if (!on_same_word(known, watch)) continue;
    if (watch.kind == Watch::Kind::count && has_reached(known.value, watch.value)) known = watch;
    if (watch.kind == Watch::Kind::count || known.value == watch.value) return;
  }
  watches.push_back(watch);
}

}  // namespace

std::uint64_t Sleepers::draw_due(Random& random) const {
  constexpr std::size_t lanes_for_each_round = 4;
  return round_ + random.below(static_cast<unsigned>(timed_lanes_ / lanes_for_each_round) + 1);
}

void Sleepers::begin_nap(const Lane& lane, const Watch& watch, Random& random) {
  // If all who compete for something woke when it was free, nearly all would poll in vain.
  const bool timed = watch.kind == Watch::Kind::anything || watch.kind == Watch::Kind::vacancy;
  if (timed) ++timed_lanes_;
  if (has_fired(watch)) return;
  std::vector<Nap>& naps = naps_of(*lane.wave);
  for (Nap& nap : naps) {
    if (on_same_word(nap.watch, watch) && nap.watch.value == watch.value &&
        nap.watch.peers == watch.peers) {
      nap.lanes |= lane.bit;
      return;
    }
  }
  naps.push_back({watch, lane.bit, timed ? draw_due(random) : never});
}

void Sleepers::hold_back(Wave& wave, Random& random) {
  // Other lanes may keep everything busy for ever, so now and then a lane tries all the same.
  constexpr unsigned odds_of_trying = 64;
  for (Nap& nap : naps_of(wave)) {
    if (nap.watch.kind == Watch::Kind::vacancy && nap.due <= round_ && !has_room(nap.watch) &&
        !random.one_in(odds_of_trying)) {
      nap.due = draw_due(random) + 1;
    }
  }
  const auto end_naps = [&](auto ends) {
    std::erase_if(naps_of(wave), [&](const Nap& nap) {
      if (!ends(nap)) return false;
      if (nap.due != never) timed_lanes_ -= std::popcount(nap.lanes);
      return true;
    });
  };
  end_naps([&](const Nap& nap) { return nap.due <= round_ || has_fired(nap.watch); });
  const LaneMask held = napping(wave);
  end_naps([&](const Nap& nap) { return (nap.lanes & held) == 0; });
  wave.ready &= ~held;
  wave.deferred |= held;
  wave.paused |= held;
}

void Sleepers::end_round(std::size_t turns, bool worked) {
  ++round_;
  turns_since_look_ += turns;
  empty_rounds_ = worked ? 0 : empty_rounds_ + (turns == 0 ? 1 : 0);
}

LaneMask Sleepers::napping(const Wave& wave) {
  LaneMask all = 0;
  for (const Nap& nap : naps_of(wave)) all |= nap.lanes;
  LaneMask lanes = 0;
  for (const Nap& nap : naps_of(wave)) lanes |= (nap.watch.peers & ~all) == 0 ? nap.lanes : 0;
  return lanes;
}

void Sleepers::add(std::unique_ptr<Block> block) {
  Sleeper& sleeper = sleepers_.emplace_back(Sleeper{std::move(block), {}, never});
  for (const std::vector<Nap>& naps : sleeper.block->naps) {
    for (const Nap& nap : naps) {
      sleeper.due = std::min(sleeper.due, nap.due);
      if (nap.due == never && nap.watch.word != nullptr) add_watch(sleeper.watches, nap.watch);
    }
  }
  watches_ += sleeper.watches.size();
}

std::uint64_t Sleepers::wake_due(Blocks& awake) {
  turns_since_look_ = 0;
  std::uint64_t next_due = never;
  for (Sleeper& sleeper : sleepers_) {
    if (sleeper.due <= round_ || std::ranges::any_of(sleeper.watches, has_fired)) {
      watches_ -= sleeper.watches.size();
      awake.push_back(std::move(sleeper.block));
    } else {
      next_due = std::min(next_due, sleeper.due);
    }
  }
  std::erase_if(sleepers_, [](const Sleeper& sleeper) { return !sleeper.block; });
  return next_due;
}

void Sleepers::wake_some(Blocks& awake) {
  constexpr std::size_t looks_in_turn = 8;
  if (!awake.empty() && turns_since_look_ * looks_in_turn < sleepers_.size() + watches_) return;
  const std::uint64_t next_due = wake_due(awake);
  if (!awake.empty() || next_due == never) return;
  // Soon another task will probably have woken a block. If none does, time must not crawl.
  round_ = std::min(next_due, round_ + empty_rounds_);
  if (round_ == next_due) wake_due(awake);
}

void Sleepers::wake_all(Blocks& awake) {
  for (Sleeper& sleeper : sleepers_) awake.push_back(std::move(sleeper.block));
  sleepers_.clear();
  watches_ = 0;
  timed_lanes_ = 0;
  for (const std::unique_ptr<Block>& block : awake) {
    for (std::vector<Nap>& naps : block->naps) naps.clear();
  }
}

}  // namespace belfry::hal::executor
