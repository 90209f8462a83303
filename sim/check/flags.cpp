#include "sim/check/flags.hpp"

#include <algorithm>
#include <utility>

namespace belfry::sim::check {
namespace {

using UpdateKind = hal::WordUpdate::Kind;

// Older updates are taken to have landed, which can only hide a race.
constexpr std::size_t most_open_adds = 128;
constexpr std::size_t most_open_others = 16;

std::int64_t as_signed(std::uint64_t value, std::uint64_t bytes) {
  const std::uint64_t spare = 64 - 8 * bytes;
  return static_cast<std::int64_t>(value << spare) >> spare;
}

bool lands_before(const Operation& earlier, const Operation& later) {
  return earlier.is_fenced_before(later) || earlier.is_complete_for(later.issue.clock);
}

bool follows_issue(const Operation& earlier, const Operation& later) {
  const Epoch& issue = earlier.issue.epoch;
  if (later.issue.epoch.id == issue.id) return later.issue.epoch.time >= issue.time;
  return later.issue.clock.covers({issue.id, earlier.row_start});
}

}  // namespace

Flags::Word& Flags::word_at(const Place& place, std::uint64_t bytes) {
  Word& word = words_[place];
  if (word.bytes != bytes) word.known = false;
  word.bytes = bytes;
  return word;
}

template <class Choose>
void Flags::settle(Word& word, Choose chosen) {
  std::erase_if(word.open, [&](const Update& update) {
    if (!chosen(update)) return false;
    update.operation->issue.add_to(word.clock);
    word.clock.learn(operations_->land(*update.operation));
    if (update.kind == UpdateKind::add) {
      word.value += update.operand;
    } else if (update.kind != UpdateKind::read) {
      word.value = update.operand;
      word.known = update.kind == UpdateKind::set;
    }
    return true;
  });
}

void Flags::update(const Place& place, const hal::WordUpdate& update,
                   const OperationPointer& operation, const Origin& origin) {
  if (update.kind == UpdateKind::read) return;
  Word& word = word_at(place, update.bytes);
  word.last_writer = origin;
  if (word.open.size() >= (update.kind == UpdateKind::add ? most_open_adds : most_open_others)) {
    // Half at a time, so that this is seldom needed.
    const std::size_t excess = word.open.size() / 2;
    std::size_t index = 0;
    settle(word, [&](const Update& oldest) {
      if (index++ >= excess) return false;
      has_dropped_ = has_dropped_ || !oldest.operation->is_complete_for(operation->issue.clock);
      return true;
    });
  }
  word.open.push_back({update.kind, update.operand, update.expected, operation});
}

void Flags::store(Thread& thread, const Place& place, const Event& event, const Origin& origin) {
  const bool releases = (event.flags & Event::releases) != 0;
  if (!releases && !thread.fenced && !words_.contains(place)) return;
  Word& word = word_at(place, event.b);
  word.last_writer = origin;
  std::erase_if(word.open, [&](const Update& update) {
    return update.operation->is_complete_for(thread.clock);
  });
  if ((event.flags & Event::modifies) == 0) word.clock = {};
  word.value = event.c;
  word.known = (event.flags & Event::value_known) != 0;
  if (releases) {
    thread.release().add_to(word.clock);
  } else if (thread.fenced) {
    thread.fenced->add_to(word.clock);
  }
}

void Flags::overwrite(const Place& place, std::uint64_t bytes) {
  auto word = words_.lower_bound(place);
  while (word != words_.end() && word->first < place + bytes) {
    // A plain store may race with these, and that is reported. They may still land after it.
    std::erase_if(word->second.open, [](const Update& update) {
      return update.operation->seen.time != 0 || update.operation->quieted_by != 0;
    });
    word->second = {.bytes = word->second.bytes,
                    .open = std::move(word->second.open),
                    .last_writer = word->second.last_writer};
    word = word->second.open.empty() ? words_.erase(word) : std::next(word);
  }
}

void Flags::observe(Thread& thread, const Place& place, std::uint64_t bytes, std::uint64_t value,
                    const Origin& origin, const Operation* own) {
  observe_part_of_put(thread, place, bytes);
  const auto found = words_.find(place);
  if (found == words_.end()) return;
  Word& word = found->second;
  settle(word,
         [&](const Update& update) { return update.operation->is_complete_for(thread.clock); });
  settle_for(word, value, origin, own);
  thread.acquire(word.clock);
  if (own == nullptr) return;
  std::erase_if(word.open, [&](const Update& update) {
    return update.operation.get() == own && update.kind == UpdateKind::compare_swap &&
           update.expected != value;
  });
  settle(word, [&](const Update& update) { return update.operation.get() == own; });
}

void Flags::settle_for(Word& word, std::uint64_t value, const Origin& origin,
                       const Operation* own) {
  const auto is_other = [&](const Update& update) { return update.operation.get() != own; };
  if (std::ranges::none_of(word.open, is_other)) return;
  // A fetched value may be out of date by the time that it is reported.
  if (own == nullptr && word.known && as_signed(word.value - value, word.bytes) == 0) return;
  if (std::ranges::all_of(word.open, [&](const Update& update) {
        return !is_other(update) ||
               (update.kind == UpdateKind::add && as_signed(update.operand, word.bytes) >= 0);
      })) {
    settle_sum(word, value, origin, own);
    return;
  }

  std::vector<OperationPointer> sources;
  bool only_stores = true;
  for (const Update& update : word.open) {
    if (!is_other(update)) continue;
    const bool stores = update.kind == UpdateKind::set || update.kind == UpdateKind::compare_swap;
    only_stores = only_stores && stores;
    if (stores && update.operand == value) sources.push_back(update.operation);
  }
  settle(word, [&](const Update& update) {
    const auto implies = [&](const OperationPointer& source) {
      return source == update.operation || lands_before(*update.operation, *source);
    };
    return is_other(update) && (!only_stores || std::ranges::any_of(sources, implies));
  });
  if (own == nullptr && (!only_stores || !sources.empty())) {
    word.value = value;
    word.known = true;
  }
}

// An add must have landed if the sum could not be what it is without it and those behind it.
void Flags::settle_sum(Word& word, std::uint64_t value, const Origin& origin,
                       const Operation* own) {
  const auto amount = [&](const Update& update) {
    return update.operation.get() == own
               ? 0
               : static_cast<long double>(as_signed(update.operand, word.bytes));
  };
  long double total = 0;
  for (const Update& update : word.open) total += amount(update);
  const auto seen = static_cast<long double>(as_signed(value - word.value, word.bytes));

  std::vector<const Operation*> needed;
  long double accounted = 0;
  for (const Update& update : word.open) {
    Operation& operation = *update.operation;
    if (&operation == own) continue;
    long double without = total - amount(update);
    if (seen < total && (operation.fenced_by != 0 || operation.seen.time != 0)) {
      for (const Update& other : word.open) {
        if (lands_before(operation, *other.operation)) without -= amount(other);
      }
    }
    if (seen < 0 || seen >= total || without < seen) {
      needed.push_back(&operation);
      accounted += amount(update);
    } else if (seen > 0 && (own == nullptr || word.open.size() <= most_open_others)) {
      // It may be on its way still, but any k adds of one thread show that the k-th was issued.
      long double without_issue = total;
      for (const Update& other : word.open) {
        if (follows_issue(operation, *other.operation)) without_issue -= amount(other);
      }
      if (without_issue < seen) operation.issue.add_to(word.clock);
    }
  }
  // If the sum is all accounted for, the rest are merely early.
  for (const Update& update : word.open) {
    if (accounted < seen && seen < total) update.operation->doubted_at = origin;
  }
  auto next = needed.begin();
  settle(word, [&](const Update& update) {
    if (next == needed.end() || *next != update.operation.get()) return false;
    ++next;
    return true;
  });
}

// A longer put promises nothing about the order of its bytes, so only this word has landed.
void Flags::observe_part_of_put(Thread& thread, const Place& place, std::uint64_t bytes) {
  shadow_->revisit(place, bytes, [&](const Place&, std::uint64_t, Shadow::Accesses& accesses) {
    for (Access& access : accesses) {
      if (access.kind != Access::Kind::transfer || !access.writes || access.value) continue;
      if (access.operation->is_complete_for(thread.clock)) continue;
      if (!access.operation->whole && access.operation->seen.time == 0) {
        auto part = std::make_shared<Operation>(*access.operation);
        part->whole = std::exchange(access.operation, part);
      }
      thread.acquire(access.operation->issue);
      thread.clock.learn(operations_->land(*access.operation));
    }
  });
}

std::optional<Origin> Flags::last_writer(const Place& place) {
  std::optional<Origin> writer;
  if (const auto found = words_.find(place); found != words_.end())
    writer = found->second.last_writer;
  shadow_->revisit(place, 1, [&](const Place&, std::uint64_t, Shadow::Accesses& accesses) {
    for (const Access& access : accesses) {
      if (access.writes) writer = access.origin;
    }
  });
  return writer;
}

}  // namespace belfry::sim::check
