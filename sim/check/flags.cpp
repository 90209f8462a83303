#include "sim/check/flags.hpp"

#include <algorithm>
#include <array>
#include <bit>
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
  return earlier.is_ahead_of(later) || earlier.is_complete_for(later.known);
}

bool follows_issue(const Operation& earlier, const Operation& later) {
  if (later.epoch.id == earlier.epoch.id) return later.epoch.time >= earlier.epoch.time;
  return later.known.covers({earlier.epoch.id, earlier.row_start});
}

bool is_long_put(const Access& access) {
  return access.kind == Access::Kind::transfer && access.pending && access.writes &&
         access.operation()->word_bytes == 0;
}

}  // namespace

Flags::Word* Flags::find(const Place& place) {
  if (const auto found = words_.find(place); found != words_.end()) return &found->second;
  Word* word = nullptr;
  races_->shadow().any(place, 1, [&](const Access& access) {
    Operation* put = access.kind == Access::Kind::transfer ? access.operation() : nullptr;
    if (put == nullptr || put->word_bytes == 0 || put->is_in_flags ||
        put->word_start != static_cast<std::uint8_t>(place.offset))
      return false;
    put->is_in_flags = true;
    word = &word_at(nullptr, place, put->word_bytes);
    word->open.push_back({UpdateKind::set, put->bits, 0, put});
    return true;
  });
  return word;
}

Flags::Word& Flags::word_at(Word* found, const Place& place, std::uint64_t bytes) {
  if (found == nullptr) places_.insert(place);
  Word& word = found != nullptr ? *found : words_[place];
  if (word.bytes != bytes) word.known = false;
  word.bytes = bytes;
  sizes_ |= bytes;
  return word;
}

template <class Choose>
void Flags::settle(Word& word, Choose chosen) {
  std::erase_if(word.open, [&](const Update& update) {
    if (!chosen(update)) return false;
    std::array epochs{update.operation->epoch, operations_->land(*update.operation)};
    std::ranges::sort(epochs, {}, &Epoch::id);
    word.landed.join(update.operation->known, epochs);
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
                   const OperationPointer& operation) {
  if (update.kind == UpdateKind::read) return;
  threads_->history().add({.kind = Step::Kind::send,
                           .means = Step::Means::call,
                           .site = operation->site,
                           .epoch = operation->epoch,
                           .medium = place.medium()});
  Word* found = find(place);
  if (found == nullptr && operation->word_bytes != 0) return;
  Word& word = word_at(found, place, update.bytes);
  if (word.open.size() >= (update.kind == UpdateKind::add ? most_open_adds : most_open_others)) {
    // Half at a time, so that this is seldom needed.
    const std::size_t excess = word.open.size() / 2;
    std::size_t index = 0;
    settle(word, [&](const Update& oldest) {
      if (index++ >= excess) return false;
      has_dropped_ = has_dropped_ || !oldest.operation->is_complete_for(operation->known);
      return true;
    });
  }
  operation->is_in_flags = true;
  word.open.push_back({update.kind, update.operand, update.expected, operation});
}

void Flags::store(Thread& thread, const Place& place, const Event& event, hal::Ordering ordering,
                  SiteId site) {
  const bool modifies = (event.flags & Event::modifies) != 0;
  threads_->history().add({Step::Kind::send, modifies ? Step::Means::modify : Step::Means::store,
                           ordering, site, thread.now, place.medium()});
  const Release release = thread.release();
  Word* found = find(place);
  if (found == nullptr && !ordering.releases() && thread.released(Scope::wave).empty()) return;
  Word& word = word_at(found, place, event.b);
  std::erase_if(word.open, [&](const Update& update) {
    return update.operation->is_complete_for(thread.clock);
  });
  if (!modifies) {
    word.landed = {};
    word.offers.clear();
  }
  word.value = event.c;
  word.known = (event.flags & Event::value_known) != 0;
  for (const Scope scope : ByScope<Clock>::scopes) {
    if (scope > ordering.scope) break;
    const auto passed_on = [&](Scope to) -> const Release& {
      return ordering.releases() ? release : thread.released(to);
    };
    const auto wider = static_cast<Scope>(static_cast<int>(scope) + 1);
    if (scope == ordering.scope || passed_on(scope) != passed_on(wider))
      word.offers.add(threads_->owners(), thread.now.id, scope, passed_on(scope));
  }
}

void Flags::overwrite(const Place& place, std::uint64_t bytes) {
  for (auto at = places_.lower_bound(place); at != places_.end() && *at < place + bytes;) {
    Word& word = words_.at(*at);
    // A plain store may race with these, and that is reported. They may still land after it.
    std::erase_if(word.open, [](const Update& update) {
      return update.operation->seen_as != 0 || update.operation->quieted_by != 0;
    });
    if (word.open.empty()) {
      words_.erase(*at);
      at = places_.erase(at);
    } else {
      word = {.bytes = word.bytes, .open = std::move(word.open)};
      ++at;
    }
  }
}

void Flags::observe(Thread& thread, const Sight& sight) {
  const std::uint64_t news = thread.news;
  observe_word(thread, sight);
  if ((sizes_ & ~sight.bytes) != 0 && sight.own == nullptr) observe_other_sizes(thread, sight);
  const bool orders_write = sight.own == nullptr && observe_writes(thread, sight);
  if (sight.repeats && thread.news == news) return;
  threads_->history().add({Step::Kind::receive, sight.means, sight.ordering, sight.site, thread.now,
                           sight.place.medium()});
  // An update's store stands for its load.
  if (sight.means == Step::Means::modify ||
      (!orders_write && sight.ordering.scope == Scope::system))
    return;
  Access load = Access::by(thread, sight.site, Access::Kind::flag_load, /*writes=*/false);
  load.scope = sight.ordering.scope;
  races_->access(thread, sight.place, sight.bytes, load);
}

void Flags::observe_other_sizes(Thread& thread, const Sight& sight) {
  constexpr std::uint64_t widest = 8;
  const Place& first = sight.place;
  for (auto at = places_.lower_bound({first.pe, first.space, first.offset / widest * widest});
       at != places_.end() && *at < first + sight.bytes; ++at) {
    const Word& word = words_.at(*at);
    if (*at == first || *at + word.bytes <= first) continue;
    Sight part = sight;
    part.place = *at;
    part.bytes = word.bytes;
    // If the load has only a part of the word, it proves no open update.
    part.value = *at < first ? word.value : sight.value >> 8 * (at->offset - first.offset);
    part.value &= ~std::uint64_t{0} >> (64 - 8 * word.bytes);
    observe_word(thread, part);
    if (!sight.repeats)
      threads_->history().add(
          {Step::Kind::receive, sight.means, sight.ordering, sight.site, thread.now, at->medium()});
  }
}

void Flags::observe_word(Thread& thread, const Sight& sight) {
  Word* found = find(sight.place);
  if (found == nullptr) return;
  Word& word = *found;
  settle(word,
         [&](const Update& update) { return update.operation->is_complete_for(thread.clock); });
  settle_for(word, sight);
  thread.see({word.landed}, Scope::system, sight.ordering);
  // A remote atomic comes from outside the GPU, whoever issues it.
  word.offers.each_for(
      threads_->owners(), sight.own != nullptr ? ClockId{} : thread.now.id,
      [&](const Clock& clock, Scope needed) { thread.see({clock}, needed, sight.ordering); });
  if (sight.own == nullptr) return;
  std::erase_if(word.open, [&](const Update& update) {
    return update.operation.get() == sight.own && update.kind == UpdateKind::compare_swap &&
           update.expected != sight.value;
  });
  settle(word, [&](const Update& update) { return update.operation.get() == sight.own; });
}

bool Flags::observe_writes(Thread& thread, const Sight& sight) {
  const auto is_open = [&](const Access& access) {
    if (!access.writes) return false;
    if (!access.pending)
      return std::popcount(access.action->lanes()) > 1 || !thread.knows(access.action->epoch);
    const Operation& operation = *access.operation();
    return access.kind != Access::Kind::buffer && (operation.seen_as != 0 || is_long_put(access)) &&
           !operation.is_complete_for(thread.clock);
  };
  Shadow& shadow = races_->shadow();
  if (!shadow.any(sight.place, sight.bytes, is_open)) return false;

  // A copy is the only plain write that leaves an offer, and it has noted its own step.
  const Word* word = find(sight.place);
  const bool is_copied = word != nullptr && !word->offers.empty();
  const auto note_send = [&](const Action& action, Step::Means means) {
    threads_->history().add({.kind = Step::Kind::send,
                             .means = means,
                             .site = action.site,
                             .epoch = action.epoch,
                             .medium = sight.place.medium()});
  };
  shadow.revisit(
      sight.place, sight.bytes, [&](const Place&, std::uint64_t, Shadow::Accesses& accesses) {
        Shadow::Accesses newly_seen;
        for (Access& access : accesses) {
          const bool is_plain = access.kind == Access::Kind::plain && !access.is_digest;
          if ((!access.pending && !is_plain) || !is_open(access)) continue;
          if (is_plain) {
            if (!is_copied && !thread.knows(access.action->epoch))
              note_send(*access.action, Step::Means::plain);
            continue;
          }
          // A longer put promises nothing about the order of its bytes, so only this word has
          // landed.
          if (is_long_put(access)) {
            const Operation& put = *access.operation();
            note_send(put, Step::Means::long_put);
            thread.see(put.issue(), Scope::system, sight.ordering);
            thread.see({{}, operations_->land_those_ahead(put)}, Scope::system, sight.ordering);
          }
          if (access.is_seen) continue;
          access.is_seen = true;
          newly_seen.push_back(access);
          access.is_spent = true;
        }
        // The loads that came between its issue and its landing did not see it.
        std::erase_if(accesses, [](const Access& access) { return access.is_spent; });
        accesses.insert(accesses.end(), newly_seen.begin(), newly_seen.end());
      });
  return true;
}

void Flags::settle_for(Word& word, const Sight& sight) {
  const Operation* own = sight.own;
  const std::uint64_t value = sight.value;
  const auto is_other = [&](const Update& update) { return update.operation.get() != own; };
  if (std::ranges::none_of(word.open, is_other)) return;
  // A fetched value may be out of date by the time that it is reported.
  if (own == nullptr && word.known && as_signed(word.value - value, word.bytes) == 0) return;
  if (std::ranges::all_of(word.open, [&](const Update& update) {
        return !is_other(update) ||
               (update.kind == UpdateKind::add && as_signed(update.operand, word.bytes) >= 0);
      })) {
    settle_sum(word, sight);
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
void Flags::settle_sum(Word& word, const Sight& sight) {
  const Operation* own = sight.own;
  const auto amount = [&](const Update& update) {
    return update.operation.get() == own
               ? 0
               : static_cast<long double>(as_signed(update.operand, word.bytes));
  };
  long double total = 0;
  for (const Update& update : word.open) total += amount(update);
  const auto seen = static_cast<long double>(as_signed(sight.value - word.value, word.bytes));

  std::vector<const Operation*> needed;
  long double accounted = 0;
  for (const Update& update : word.open) {
    Operation& operation = *update.operation;
    if (&operation == own) continue;
    long double without = total - amount(update);
    if (seen < total && (operation.fenced_by != 0 || operation.seen_as != 0)) {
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
      if (without_issue < seen) operation.issue().add_to(word.landed);
    }
  }
  // If the sum is all accounted for, the rest are merely early.
  for (const Update& update : word.open) {
    if (accounted < seen && seen < total) update.operation->doubted_at = sight.site;
  }
  auto next = needed.begin();
  settle(word, [&](const Update& update) {
    if (next == needed.end() || *next != update.operation.get()) return false;
    ++next;
    return true;
  });
}

std::optional<Origin> Flags::last_writer(const Place& place) {
  std::optional<Origin> writer;
  races_->shadow().any(place, 1, [&](const Access& access) {
    if (access.writes && !access.is_digest)
      writer = {threads_->owners().who(access.action->epoch), access.action->site};
    return false;
  });
  return writer;
}

}  // namespace belfry::sim::check
