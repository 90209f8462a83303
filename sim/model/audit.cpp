#include "sim/model/audit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <iterator>
#include <utility>

#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/task.hpp>
#include <belfry/hal/gpu/executor.hpp>

#include "hal/base/scheduler.hpp"

namespace belfry::sim {
namespace {

using hal::AtomicKind;
using hal::QueueWord;
using hal::Scope;

/// Taken several times for each word that is posted, and held briefly, so it is no mutex. A lane
/// that was pre-empted with it would deadlock the next lane of its thread.
class Lock {
 public:
  explicit Lock(std::atomic_flag& held) : held_(&held) {
    for (std::uint32_t attempt = 0; held.test_and_set(std::memory_order_acquire); ++attempt) {
      hal::scheduler().pause(attempt);
    }
  }
  ~Lock() { held_->clear(std::memory_order_release); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  hal::executor::NoPreemption stay_;
  std::atomic_flag* held_;
};

std::uintptr_t number(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

Audit::EpochBits bit_of(std::uint64_t epoch) {
  return {epoch / 64, std::uint64_t{1} << epoch % 64};
}

bool knows(const Audit::Epochs& epochs, std::uint64_t epoch) {
  const auto [block, bit] = bit_of(epoch);
  const auto found = std::ranges::lower_bound(epochs, block, {}, &Audit::EpochBits::block);
  return found != epochs.end() && found->block == block && (found->bits & bit) != 0;
}

template <class Word>
std::uint64_t apply_as(const hal::AtomicAccess& access) {
  return hal::apply_on_host(access.kind, static_cast<Word*>(access.word),
                            static_cast<Word>(access.operand), static_cast<Word>(access.expected));
}

std::uint64_t apply(const hal::AtomicAccess& access) {
  switch (access.bytes) {
    case 1: return apply_as<std::uint8_t>(access);
    case 2: return apply_as<std::uint16_t>(access);
    case 4: return apply_as<std::uint32_t>(access);
    default: return apply_as<std::uint64_t>(access);
  }
}

/// Tells the caller's block from all others. 0 for a host thread.
std::uint64_t block_key() {
  namespace executor = hal::executor;
  if (!executor::in_kernel()) return 0;
  return (std::uint64_t{executor::launch_number()} << 32) + executor::block_in_grid();
}

std::uint64_t meeting_key(std::uint64_t mask) {
  namespace executor = hal::executor;
  constexpr std::uint64_t mixer = 0x9e3779b97f4a7c15;
  const std::uint64_t wave = mask == hal::AuditHooks::whole_block
                                 ? 0
                                 : executor::thread_in_block() / executor::wave_size();
  return (((block_key() << 8 | wave) + 1) * mixer) ^ mask;
}

}  // namespace

Audit::Writer Audit::caller() {
  if (!hal::executor::in_kernel()) return {};
  return {hal::executor::block_in_grid(), hal::executor::thread_in_block()};
}

std::string Audit::describe(const Writer& writer) {
  if (writer.thread < 0) return "a host thread";
  return fmt::format("block {} thread {}", writer.block, writer.thread);
}

Audit::Actor& Audit::actor() {
  // A task may outlive one audit and meet another, so ids are unique in the process.
  static std::atomic<std::uint64_t> last_id{0};
  hal::Task& task = hal::current_task();
  if (task.id == 0) task.id = ++last_id;
  if (actors_.size() + words_.size() + meetings_.size() > sweep_at_) sweep();
  if (last_actor_.first != task.id) last_actor_ = {task.id, &actors_[task.id]};
  return *last_actor_.second;
}

std::uint64_t Audit::live_bits(std::uint64_t block) const {
  const auto found = live_.find(block);
  return found != live_.end() ? found->second.bits : 0;
}

void Audit::forget_spent(Epochs& epochs) const {
  auto kept = epochs.begin();
  for (const auto [block, bits] : epochs) {
    if (const std::uint64_t left = bits & live_bits(block); left != 0) *kept++ = {block, left};
  }
  epochs.erase(kept, epochs.end());
}

void Audit::learn(Epochs& into, const Epochs& from) const {
  bool grown = false;
  auto at = into.begin();
  for (const EpochBits& some : from) {
    while (at != into.end() && at->block < some.block) ++at;
    if (at != into.end() && at->block == some.block) {
      at->bits |= some.bits;
    } else if ((some.bits & live_bits(some.block)) != 0) {
      at = into.insert(at, some);
      grown = true;
    }
  }
  if (grown && into.size() > 1) forget_spent(into);
}

/// Drops the records of lanes that have ended, and of words, once they hold nothing that matters.
void Audit::sweep() {
  const auto spent = [&](const auto&... sets) {
    const auto is_live = [&](EpochBits some) { return (some.bits & live_bits(some.block)) != 0; };
    return (std::ranges::none_of(sets, is_live) && ...);
  };
  last_actor_ = {};
  std::erase_if(actors_, [&](const auto& entry) {
    return spent(entry.second.known, entry.second.loaded, entry.second.loaded_block,
                 entry.second.loaded_system);
  });
  std::erase_if(words_, [&](const auto& entry) {
    return spent(entry.second.between_posters, entry.second.to_nic, entry.second.from_nic,
                 entry.second.in_block);
  });
  std::erase_if(meetings_, [&](const auto& entry) {
    return entry.second.arrived == 0 && entry.second.yet_to_depart == 0;
  });
  sweep_at_ = 2 * (actors_.size() + words_.size() + meetings_.size()) + 4096;
}

std::uint64_t Audit::perform(const hal::AtomicAccess& access) {
  const Lock lock(held_);
  const std::uint64_t old = apply(access);
  Actor& self = actor();
  Carried& word = words_[number(access.word)];
  const bool system = access.scope == Scope::system;
  const bool beyond_block = access.scope != Scope::block;
  const std::uint64_t block = block_key();
  const bool same_block = block != 0 && word.block == block;

  if (access.kind == AtomicKind::store) {
    word = {};  // A plain store ends what earlier writes were carrying. An update continues it.
  } else {
    const bool acquires = access.order == hal::Order::acquire;
    if (beyond_block) learn(acquires ? self.known : self.loaded, word.between_posters);
    if (same_block) learn(acquires ? self.known : self.loaded_block, word.in_block);
    if (system) learn(acquires ? self.known : self.loaded_system, word.from_nic);
  }
  const bool failed = access.kind == AtomicKind::compare_swap && old != access.expected;
  if (access.kind != AtomicKind::load && !failed) {
    if (beyond_block) learn(word.between_posters, self.released);
    if (std::exchange(word.block, block) != block) word.in_block.clear();
    if (block != 0) {
      learn(word.in_block, self.released_block.empty() ? self.released : self.released_block);
    }
    if (system) learn(word.to_nic, self.released_system);
  }
  return old;
}

void Audit::fence(Scope scope, hal::FenceKind kind) {
  const Lock lock(held_);
  Actor& self = actor();
  if (kind != hal::FenceKind::release) {
    learn(self.known, std::exchange(self.loaded_block, {}));
    if (scope != Scope::block) learn(self.known, std::exchange(self.loaded, {}));
    if (scope == Scope::system) learn(self.known, std::exchange(self.loaded_system, {}));
  }
  if (kind == hal::FenceKind::acquire) return;
  self.open_epoch = 0;
  self.released_block = scope == Scope::block ? self.known : Epochs{};
  if (scope == Scope::block) return;
  if (scope == Scope::system) {
    self.released_system = self.known;
    for (const auto [block, bits] : self.known) {
      if (const auto live = live_.find(block); live != live_.end()) {
        live->second.released_system |= bits;
      }
    }
  }
  self.released = self.known;
}

void Audit::arrive(std::uint64_t mask) {
  const Lock lock(held_);
  Actor& self = actor();
  Meeting& meeting = meetings_[meeting_key(mask)];
  learn(meeting.arriving, self.known);
  ++meeting.arrived;
  self.open_epoch = 0;
}

void Audit::depart(std::uint64_t mask) {
  const Lock lock(held_);
  Actor& self = actor();
  Meeting& meeting = meetings_[meeting_key(mask)];
  if (meeting.yet_to_depart == 0) {
    meeting.departing = std::exchange(meeting.arriving, {});
    meeting.yet_to_depart = std::exchange(meeting.arrived, 0);
  }
  learn(self.known, meeting.departing);
  --meeting.yet_to_depart;
}

Audit::Writes::iterator Audit::first_overlap(std::uintptr_t start) {
  const auto ends_after_start = [&](Writes::iterator write) {
    return write == writes_.end() || write->first + write->second.bytes > start;
  };
  if (finger_ != writes_.end() && finger_->first <= start) {
    if (!ends_after_start(finger_)) ++finger_;
    if (ends_after_start(finger_)) return finger_;
  }
  finger_ = writes_.upper_bound(start);
  if (finger_ != writes_.begin() && ends_after_start(std::prev(finger_))) --finger_;
  return finger_;
}

Audit::Writes::iterator Audit::erase(Writes::iterator write) {
  const std::uint64_t epoch = write->second.epoch;
  const auto [block, bit] = bit_of(epoch);
  Live& live = live_.at(block);
  if (--live.writes[epoch % 64] == 0) live.bits &= ~bit;
  if (live.bits == 0) live_.erase(block);
  return finger_ = writes_.erase(write);
}

void Audit::erase_range(const void* address, std::size_t bytes) {
  auto write = first_overlap(number(address));
  while (write != writes_.end() && write->first < number(address) + bytes) write = erase(write);
}

void Audit::record(Writes::iterator first, const void* address, const Write& write) {
  const auto [block, bit] = bit_of(write.epoch);
  Live& live = live_[block];
  live.bits |= bit;
  ++live.writes[write.epoch % 64];
  while (first != writes_.end() && first->first < number(address) + write.bytes) {
    first = erase(first);
  }
  finger_ = writes_.emplace_hint(first, number(address), write);
}

void Audit::will_write(const void* address, std::size_t bytes, QueueWord what) {
  std::string mistake;
  {
    const Lock lock(held_);
    Actor& self = actor();
    const auto last = first_overlap(number(address));
    if (last != writes_.end() && last->first == number(address)) {
      const bool rings = what == QueueWord::dbrec || what == QueueWord::doorbell;
      if (what == QueueWord::wqe) {
        mistake = fmt::format("{} overwrote a WQEBB of {} that the NIC had not finished with",
                              describe(caller()), describe(last->second.writer));
      } else if (rings && !knows(self.known, last->second.epoch)) {
        mistake = fmt::format("{} wrote a {} with nothing to order it after the write by {}",
                              describe(caller()),
                              what == QueueWord::dbrec ? "doorbell record" : "doorbell",
                              describe(last->second.writer));
      }
    }
    const EpochBits open = bit_of(self.open_epoch);
    const bool opens = self.open_epoch == 0 || (live_bits(open.block) & open.bits) == 0;
    if (opens) self.open_epoch = ++last_epoch_;
    record(last, address, {bytes, self.open_epoch, what, caller()});
    if (opens) learn(self.known, {bit_of(self.open_epoch)});
  }
  if (!mistake.empty()) report_(mistake);
}

void Audit::will_ring(const void* /*doorbell*/, std::uint64_t lanes) {
  if (std::has_single_bit(lanes) || lanes >> hal::executor::lane_id() != 1) return;
  report_(fmt::format(
      "{} and {} more lanes of its wave rang one doorbell register at once, and a card would hear "
      "only one of them",
      describe(caller()), std::popcount(lanes) - 1));
}

void Audit::will_read(const void* address, std::size_t bytes) {
  bool ordered = true;
  {
    const Lock lock(held_);
    const Actor& self = actor();
    auto write = first_overlap(number(address));
    ordered = write != writes_.end() && write->first <= number(address);
    while (write != writes_.end() && write->first < number(address) + bytes) {
      ordered = ordered && knows(self.known, write->second.epoch);
      // A reply buffer has one reader. A part of a CQE may have many.
      write = write->second.bytes <= bytes ? erase(write) : std::next(write);
    }
  }
  if (!ordered) {
    report_(fmt::format("{} read the NIC's answer without having acquired its completion",
                        describe(caller())));
  }
}

Audit::Epochs Audit::published_by(const void* word, Scope nic_scope) {
  const Lock lock(held_);
  const auto found = words_.find(number(word));
  if (found == words_.end()) return {};
  return nic_scope == Scope::device ? found->second.between_posters : found->second.to_nic;
}

std::optional<std::string> Audit::unpublished(const void* address, std::size_t bytes,
                                              const Epochs& known) {
  const Lock lock(held_);
  auto write = first_overlap(number(address));
  for (; write != writes_.end() && write->first < number(address) + bytes; ++write) {
    const Write& made = write->second;
    const auto [block, bit] = bit_of(made.epoch);
    if ((made.what && !knows(known, made.epoch)) ||
        (made.what == QueueWord::payload && (live_.at(block).released_system & bit) == 0)) {
      return describe(made.writer);
    }
  }
  return std::nullopt;
}

bool Audit::is_written(const void* address) {
  const Lock lock(held_);
  const auto write = first_overlap(number(address));
  return write != writes_.end() && write->first == number(address);
}

void Audit::release(const void* address, std::size_t bytes) {
  const Lock lock(held_);
  erase_range(address, bytes);
}

void Audit::nic_writes(const void* address, std::size_t bytes) {
  const Lock lock(held_);
  record(first_overlap(number(address)), address, {bytes, ++last_epoch_, std::nullopt, {}});
  learn(nic_written_, {bit_of(last_epoch_)});
}

void Audit::nic_releases(const void* word) {
  const Lock lock(held_);
  forget_spent(nic_written_);
  Carried& carried = words_[number(word)] = {};
  carried.from_nic = nic_written_;
}

}  // namespace belfry::sim
