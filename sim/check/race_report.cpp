#include "sim/check/race_report.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sim/check/links.hpp"

namespace belfry::sim::check {
namespace {

using Class = Finding::Class;
using AccessKind = Access::Kind;

constexpr const char* overtakes =
    ", while the operation is neither complete nor fenced ahead of this";
constexpr const char* advice_on_polling =
    "if the read polls a flag, use wait_until, test, or a volatile or atomic load; otherwise ";

std::string describe(const Access& access, const Place& place) {
  const auto with_flag = [&](const char* verb, const char* means) {
    return access.scope == Scope::system
               ? fmt::format("{} it with {}", verb, means)
               : fmt::format("{} it with an atomic of {} scope", verb, name_of(access.scope));
  };
  switch (access.kind) {
    case AccessKind::plain: return access.writes ? "writes it" : "reads it";
    case AccessKind::flag_load: return with_flag("reads", "a wait, or a volatile or atomic load");
    case AccessKind::flag_store: return with_flag("writes", "a volatile or atomic store");
    case AccessKind::flag_update: return with_flag("updates", "an atomic of its processor");
    case AccessKind::transfer:
      return fmt::format("{} it on PE {}", access.writes ? "puts to" : "gets from", place.pe);
    case AccessKind::buffer:
      return fmt::format("gives it as the {} of a {}operation",
                         access.writes ? "destination" : "source",
                         access.pending ? "non-blocking " : "remote ");
    case AccessKind::collective:
      return fmt::format("gives it as the {} of a collective",
                         access.writes ? "destination" : "source");
    case AccessKind::release: return "frees it";
    case AccessKind::atomic: break;
  }
  constexpr std::array types{"unsigned", "signed", "floating-point"};
  return fmt::format("{} it on PE {} with {}an atomic of {} {} bytes{}",
                     access.writes ? "updates" : "reads", place.pe,
                     access.writes ? "a signal or " : "", access.atomicity.bytes,
                     types.at(static_cast<std::size_t>(access.atomicity.type)),
                     access.atomicity.shared_domain ? ", in the shared team's domain" : "");
}

void classify(Finding& finding, Class kind, std::string summary, std::string remedy) {
  finding.kind = kind;
  finding.summary = std::move(summary);
  finding.remedy = std::move(remedy);
}

bool is_plain_read(const Access& access) {
  return access.kind == AccessKind::plain && !access.writes;
}

}  // namespace

bool may_set_flag(const Access& access) {
  return access.writes && (access.is_flag() || access.kind == AccessKind::atomic ||
                           (access.kind == AccessKind::transfer && !access.is_digest &&
                            access.operation()->word_bytes != 0));
}

Finding::Part RaceReport::part(const Epoch& epoch, SiteId site, std::string what) const {
  return findings_->part({threads_->owners().who(epoch), site}, std::move(what));
}

bool RaceReport::is_one_statement(const Race& race) const {
  const SiteId first = race.earlier.action->site;
  const SiteId second = race.later.action->site;
  Sources& sources = findings_->sources();
  return first == second ||
         static_cast<const StackFrame&>(sources.locate(first)) == sources.locate(second);
}

void RaceReport::add(const Race& race) {
  const Scope apart = threads_->owners().between(race.epoch.id, race.later.action->epoch.id);
  const auto [entry, is_new] =
      reported_.try_emplace(std::minmax(race.earlier.action->site, race.later.action->site),
                            Reported{apart, findings_->all().size()});
  Reported& reported = entry->second;
  if (is_new) {
    findings_->add(finding_for(race));
  } else if (apart > reported.apart) {
    reported.apart = apart;
    Finding wider = finding_for(race);
    if (wider.kind == findings_->all()[reported.number].kind)
      findings_->replace(reported.number, std::move(wider));
  }
}

Finding RaceReport::finding_for(const Race& race) const {
  const Access& earlier = race.earlier;
  const Access& later = race.later;
  Finding finding{Class::race,
                  "two accesses to the same bytes are not ordered",
                  {part(race.epoch, earlier.action->site, describe(earlier, race.place)),
                   part(later.action->epoch, later.action->site, describe(later, race.place))},
                  memory_->describe(race.place, race.bytes)};
  const Operation* pending = earlier.pending ? earlier.operation() : nullptr;
  const Hops hops = threads_->history().chain(race.epoch, later.action->epoch).value_or(Hops{});
  const bool first_atomic = earlier.kind == AccessKind::atomic;
  const bool second_atomic = later.kind == AccessKind::atomic;
  // A plain access to a word that was waited on is a flag that is cleared, not a rival update.
  const bool clears = (earlier.kind == AccessKind::plain && later.signals) ||
                      (later.kind == AccessKind::plain && earlier.signals);
  const bool polls = earlier.kind == AccessKind::flag_load || later.kind == AccessKind::flag_load;

  if ((polls || (earlier.is_flag() && later.is_flag())) &&
      std::min(earlier.scope, later.scope) < Scope::system) {
    blame_scopes(finding, race);
  } else if (!race.issued_before && blame_chain(finding, race, hops)) {
    // The chain says it all.
  } else if (earlier.kind == AccessKind::buffer && pending != nullptr) {
    classify(
        finding, Class::buffer_in_use,
        "a buffer is used while a non-blocking operation still has it",
        "call quiet on that operation's context before the second access; a fence is not enough");
    finding.cause = {finding.parts.front().location};
  } else if (pending != nullptr && pending->doubted_at != 0 && !first_atomic) {
    classify(finding, Class::weak_signal,
             "a wait can be met without the put that it is taken to prove",
             "give each chunk a signal of its own, wait for all of them, or put a fence between "
             "the puts");
    finding.cause = {findings_->sources().locate(pending->doubted_at)};
    finding.memory += fmt::format("; the wait at {} can be met by other updates of its word",
                                  finding.cause.front().text());
  } else if (first_atomic && second_atomic) {
    classify(finding, Class::atomicity,
             "two atomics on one location are not atomic against each other",
             "use one type for it, through contexts of one team, or complete the first before the "
             "second");
  } else if ((first_atomic || second_atomic) && !clears) {
    const bool reads = is_plain_read(earlier) || is_plain_read(later);
    classify(finding, Class::atomicity,
             "an atomic is mixed with an access that is not one of the library's atomics",
             fmt::format("{}use the library's atomics for both, or order them with a barrier",
                         reads ? advice_on_polling : ""));
    finding.cause = {(first_atomic ? finding.parts.back() : finding.parts.front()).location};
  } else if (race.issued_before) {
    blame_operation(finding, race, hops);
  } else {
    blame_accesses(finding, race);
  }
  if (!hops.empty() && hops.front().send.means == Step::Means::long_put &&
      hops.front().send.site == earlier.action->site && !finding.chain.empty()) {
    finding.remedy =
        "a put's bytes land in any order: poll each word that is read, or put with a signal and "
        "wait for the signal";
  }
  return finding;
}

void RaceReport::blame_scopes(Finding& finding, const Race& race) const {
  const Scope needed = race.earlier.is_flag() && race.later.is_flag()
                           ? threads_->owners().between(race.epoch.id, race.later.action->epoch.id)
                           : Scope::system;
  if (race.earlier.scope < needed) finding.cause.push_back(finding.parts.front().location);
  if (race.later.scope < needed &&
      (finding.cause.empty() || finding.cause.front().stack != finding.parts.back().location.stack))
    finding.cause.push_back(finding.parts.back().location);
  classify(finding, Class::memory_order, "an atomic's scope leaves out another that uses its word",
           fmt::format("give {} {} scope", finding.cause.size() == 1 ? "the atomic" : "both",
                       name_of(needed)));
}

RaceReport::Hops::const_iterator RaceReport::first_to_leave(const Hops& hops,
                                                            const Epoch& issue) const {
  const Owners& owners = threads_->owners();
  return std::ranges::find_if(hops, [&](const History::Hop& hop) {
    return owners.pe_of(hop.receive.epoch.id) != owners.pe_of(issue.id);
  });
}

bool RaceReport::blame_chain(Finding& finding, const Race& race, const Hops& hops) const {
  // No order would mend a race with the flag's own write.
  if (!hops.empty() && hops.front().send.medium == race.place.medium() &&
      may_set_flag(race.earlier))
    return false;
  std::vector<Finding::Link> chain;
  std::vector<std::string> remedies;
  bool is_plain = false;
  std::vector<JudgedStep> steps = judge(hops, race.epoch, race.later.action->epoch, *threads_);
  if (std::ranges::none_of(steps, &JudgedStep::is_cause)) return false;
  // An operation that nothing has completed would race even once the flags were mended.
  const Operation* open = race.earlier.pending ? race.earlier.operation() : nullptr;
  if (const auto leaves = first_to_leave(hops, race.epoch);
      open != nullptr && open->seen_as == 0 && open->quieted_by == 0 && leaves != hops.end()) {
    JudgedStep& send = *std::ranges::find_if(steps, [&](const JudgedStep& judged) {
      return judged.step.kind == Step::Kind::send && judged.step.epoch == leaves->send.epoch;
    });
    send.text += overtakes;
    send.remedy += fmt::format("{}call fence or quiet between the operation and the flag",
                               send.remedy.empty() ? "" : "; and ");
    send.is_cause = true;
  }
  for (const JudgedStep& judged : steps) {
    const bool breaks = !judged.remedy.empty();
    if (!breaks && !judged.is_cause && judged.step.site == 0) continue;
    chain.push_back({part(judged.step.epoch, judged.step.site, judged.text), breaks});
    if (judged.is_cause) finding.cause.push_back(chain.back().part.location);
    if (!breaks) continue;
    if (std::ranges::count(remedies, judged.remedy) == 0) remedies.push_back(judged.remedy);
    is_plain = is_plain || judged.step.means == Step::Means::plain;
  }
  finding.chain = std::move(chain);
  finding.remedy = fmt::format("{}", fmt::join(remedies, "; and "));
  if (!is_plain) {
    finding.kind = Class::memory_order;
    finding.summary = "the flag between two accesses has too weak an order or too narrow a scope";
  }
  return true;
}

void RaceReport::blame_operation(Finding& finding, const Race& race, const Hops& hops) const {
  const Operation& first = *race.earlier.operation();
  const Operation* second =
      race.later.kind != AccessKind::buffer ? race.later.operation() : nullptr;
  const Owners& owners = threads_->owners();
  const std::uint32_t issuer = owners.pe_of(first.epoch.id);
  const bool fence_will_do = second != nullptr && second->can_be_fenced && first.can_be_fenced &&
                             second->context == first.context;
  classify(finding, Class::missing_order,
           "an operation may still be under way when its bytes are used",
           fence_will_do ? "call fence on their context between the two"
           : issuer == owners.pe_of(race.later.action->epoch.id)
               ? "call quiet on the operation's context before the second access"
               : "call fence on the operation's own context before the flag that follows it, or "
                 "quiet before a sync; a barrier completes only the default context");

  const auto leaves = first_to_leave(hops, first.epoch);
  if (leaves != hops.end() && leaves->send.means == Step::Means::message && !fence_will_do)
    finding.remedy = "call quiet on the operation's context before the MPI call";
  if (leaves == hops.end()) {
    finding.chain.push_back({part(first.epoch, first.site,
                                  "issues the operation, and nothing that follows completes it"),
                             true});
  }
  for (auto hop = hops.begin(); hop != hops.end(); ++hop) {
    const char* warning = hop == leaves ? overtakes : "";
    if (hop->send.site != 0 || hop == leaves)
      finding.chain.push_back(
          {part(hop->send.epoch, hop->send.site, describe(hop->send) + warning), hop == leaves});
    if (hop->receive.site != 0)
      finding.chain.push_back(
          {part(hop->receive.epoch, hop->receive.site, describe(hop->receive))});
  }
  finding.cause = {std::ranges::find_if(finding.chain, &Finding::Link::breaks)->part.location};
}

void RaceReport::blame_accesses(Finding& finding, const Race& race) const {
  const Access& earlier = race.earlier;
  const Access& later = race.later;
  const Scope apart = threads_->owners().between(race.epoch.id, later.action->epoch.id);
  if (finding.parts.front().who.pe != finding.parts.back().who.pe) {
    finding.remedy =
        "put a barrier between them, or let the later one wait for a flag that is set after the "
        "earlier";
  } else if (apart <= Scope::work_group) {
    finding.remedy = fmt::format("put a barrier between them, such as {}",
                                 apart == Scope::wave ? "__syncwarp()" : "__syncthreads()");
  } else {
    finding.remedy =
        "order the two threads with a barrier, a lock or an event, or wait for the stream";
  }
  const bool first_polls = is_plain_read(earlier) && may_set_flag(later);
  if (first_polls || (is_plain_read(later) && may_set_flag(earlier))) {
    finding.remedy = advice_on_polling + finding.remedy;
    finding.cause = {(first_polls ? finding.parts.front() : finding.parts.back()).location};
  } else if (earlier.writes != later.writes) {
    // One missing barrier shows at every read of what the write wrote.
    finding.cause = {(earlier.writes ? finding.parts.front() : finding.parts.back()).location};
  }
}

}  // namespace belfry::sim::check
