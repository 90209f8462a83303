#include "sim/check/hangs.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <vector>

namespace belfry::sim::check {
namespace {

std::string show(const hal::Look& look, std::uint64_t value) {
  const int spare = 64 - 8 * look.bytes;
  return look.is_signed ? std::to_string(static_cast<std::int64_t>(value << spare) >> spare)
                        : std::to_string(value);
}

}  // namespace

void Hangs::note(const Thread& thread, const Origin& origin, std::function<std::string()> what,
                 bool follows) {
  thread.is_stuck = true;
  stuck_[&thread] = {origin, std::move(what), follows};
}

std::string Hangs::describe_word(const Place& place, std::uint64_t bytes) {
  const std::optional<Origin> writer = flags_->last_writer(place);
  return fmt::format("It is, {}; {}", memory_->describe(place, bytes),
                     writer ? fmt::format("{} last wrote it at {}", writer->who.text(),
                                          findings_->place_of(*writer))
                            : "nobody has written it");
}

void Hangs::note_wait(const Thread& thread, const Origin& origin, const hal::Look& look) {
  note(thread, origin, [this, look, pe = origin.who.pe] {
    constexpr std::array comparisons{"==", "!=", ">", ">=", "<", "<="};
    return fmt::format(
        "waits for a word to be {} {}, and it is {}. {}", comparisons.at(look.comparison),
        show(look, look.wanted), show(look, look.seen),
        describe_word(memory_->place_of(pe, reinterpret_cast<std::uintptr_t>(look.word)),
                      look.bytes));
  });
}

void Hangs::note_spin(const Thread& thread, const Origin& origin, const Event& load) {
  if (thread.is_stuck) return;  // A failed test has said more.
  note(thread, origin, [this, load] {
    const Place own = memory_->place_of(load.pe, load.a);
    const Place place = load.b >> 32 != 0 ? own.on(static_cast<int>(load.b >> 32) - 1) : own;
    // A get gives neither its length nor its value.
    const auto bytes = static_cast<std::uint32_t>(load.b);
    return fmt::format("keeps reading a word{}. {}",
                       bytes != 0 ? fmt::format(" that is {}", load.c) : "",
                       describe_word(place, std::max(bytes, 1U)));
  });
}

void Hangs::report(Cause cause) {
  struct Group {
    const Thread* thread;
    const Stuck* first;
    std::size_t count;
    std::set<std::uint32_t> pes;
  };
  std::vector<Group> all;
  all.reserve(stuck_.size());
  for (const auto& [thread, stuck] : stuck_)
    all.push_back({thread, &stuck, 1, {stuck.origin.who.pe}});
  std::ranges::sort(all, {}, [](const Group& one) {
    const Who& who = one.first->origin.who;
    return std::tuple(one.first->follows, who.pe, who.block, who.thread);
  });
  std::vector<Group> groups;
  for (const Group& one : all) {
    const auto same = std::ranges::find(groups, one.first->origin.site, [](const Group& group) {
      return group.first->origin.site;
    });
    if (same == groups.end()) {
      groups.push_back(one);
    } else {
      ++same->count;
      same->pes.insert(one.first->origin.who.pe);
    }
  }

  Finding finding{.kind = Finding::Class::hang,
                  .summary = "every thread waits, and no operation is in flight",
                  .remedy =
                      "make sure that what the first wait needs is sent; a wait for equality can "
                      "be stepped over"};
  if (cause == Cause::lock_cycle) {
    finding.summary = "each of these threads holds a lock that the next one waits for";
    finding.remedy = "take the locks in the same order everywhere";
  } else if (cause == Cause::spin) {
    finding.kind = Finding::Class::probable_hang;
    finding.summary =
        "a thread has spun for long, and meanwhile nobody has written anything or made a call";
    finding.remedy =
        "make sure that the word is written, or raise --spin-limit if the loop ends by itself";
  }
  for (const Group& group : groups) {
    const std::string pes =
        group.pes.size() == 1 ? "" : fmt::format(", on PEs {}", fmt::join(group.pes, ", "));
    const std::string others =
        group.count == 1 ? "" : fmt::format("(the first of {} here{}) ", group.count, pes);
    finding.parts.push_back(findings_->part(group.first->origin, others + group.first->what()));
    if (std::string held = Threads::explain_residency(*group.thread); !held.empty())
      finding.remedy = std::move(held);
  }
  for (const auto& [pe, origin] : latest_) {
    const auto has_pe = [&seen = origin](const Group& group) {
      return group.pes.contains(seen.who.pe);
    };
    if (cause == Cause::lock_cycle || std::ranges::any_of(groups, has_pe)) continue;
    finding.parts.push_back(findings_->part(
        origin,
        "was last seen here, and waits in no call of Belfry's. It has ended, is blocked elsewhere, "
        "or is in a loop whose load the compiler took out"));
  }
  findings_->add(std::move(finding));
}

}  // namespace belfry::sim::check
