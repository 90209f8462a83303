#include "sim/check/collective_calls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace belfry::sim::check {
namespace {

using hal::CollectiveCall;
using CollectiveKind = CollectiveCall::Kind;

bool agree(const CollectiveCall& one, const CollectiveCall& other) {
  // A barrier is a quiet and then a sync.
  const auto plain = [](CollectiveKind kind) {
    return kind == CollectiveKind::barrier ? CollectiveKind::sync : kind;
  };
  return plain(one.kind) == plain(other.kind) && std::ranges::equal(one.arguments, other.arguments);
}

bool is_scan(CollectiveKind kind) {
  return kind == CollectiveKind::inscan || kind == CollectiveKind::exscan;
}

}  // namespace

std::string describe(const CollectiveCall& collective) {
  const auto [first, second, third] = collective.arguments;
  constexpr std::array operators{
      "its own operator", "sum", "product", "min", "max", "and", "or", "xor"};
  const auto reduction = [&, count = first, size = second, op = third](const char* name) {
    return fmt::format("{} of {} elements of {} bytes by {}", name, count, size, operators.at(op));
  };
  switch (collective.kind) {
    case CollectiveKind::init: return "init";
    case CollectiveKind::finalize: return "finalize";
    case CollectiveKind::allocate:
      return fmt::format("an allocation of {} bytes aligned to {}", first, third);
    case CollectiveKind::reallocate:
      return fmt::format("a reallocation of heap offset {} to {} bytes", second, first);
    case CollectiveKind::free: return fmt::format("a free of heap offset {}", second);
    case CollectiveKind::split: return "a split";
    case CollectiveKind::sync: return "a sync";
    case CollectiveKind::barrier: return "a barrier";
    case CollectiveKind::broadcast:
      return fmt::format("a broadcast of {} bytes from root {}", first, static_cast<int>(second));
    case CollectiveKind::collect: return "a collect";
    case CollectiveKind::fcollect: return fmt::format("an fcollect of {} bytes each", first);
    case CollectiveKind::alltoall: return fmt::format("an alltoall of {} bytes each", first);
    case CollectiveKind::alltoallv: return "an alltoallv";
    case CollectiveKind::reduce: return reduction("a reduction");
    case CollectiveKind::inscan: return reduction("an inclusive scan");
    case CollectiveKind::exscan: return reduction("an exclusive scan");
    case CollectiveKind::tile_allgather:
      return fmt::format("an allgather of a tile of {} bytes", first);
    case CollectiveKind::tile_broadcast:
      return fmt::format("a broadcast of a tile of {} bytes from root {}", first,
                         static_cast<int>(second));
    case CollectiveKind::tile_reduce:
      return fmt::format("a reduction of a tile of {} bytes to root {} by {}", first,
                         static_cast<int>(second), operators.at(third));
    case CollectiveKind::register_buffer:
      return fmt::format("a registration of a symmetric buffer of {} bytes", first);
    case CollectiveKind::unregister_buffer:
      return fmt::format("the unregistering of symmetric buffer {}",
                         MemoryMap::buffer_number(second));
    case CollectiveKind::reduce_scatter: break;
  }
  return reduction("a reduce-scatter");
}

void CollectiveCalls::set_members(std::uint32_t process, std::span<const std::byte> payload) {
  Job job(payload.size() / sizeof(Job::value_type));
  if (!job.empty()) std::memcpy(job.data(), payload.data(), payload.size());
  job_of_process_[process] = job.empty() ? nullptr : &*jobs_.insert(std::move(job)).first;
}

const CollectiveCalls::Job* CollectiveCalls::job_of(const Thread& thread) const {
  const auto found = job_of_process_.find(thread.who.pe);
  return found != job_of_process_.end() ? found->second : nullptr;
}

int CollectiveCalls::process_of(const Thread& thread, int pe) const {
  const Job* job = job_of(thread);
  return job != nullptr && static_cast<unsigned>(pe) < job->size() ? (*job)[pe] : pe;
}

int CollectiveCalls::rank_of(const Thread& thread, const CollectiveCall& collective) const {
  int rank = 0;
  while (rank < collective.size &&
         std::cmp_not_equal(process_of(thread, collective.first + rank * collective.stride),
                            thread.who.pe)) {
    ++rank;
  }
  return rank;
}

// Hosts meet hosts, and kernels meet kernels.
CollectiveCalls::Team& CollectiveCalls::team_of(const Thread& thread,
                                                const CollectiveCall& collective) {
  const std::uint64_t work =
      collective.work == nullptr
          ? 0
          : memory_->place_of(thread.who.pe, reinterpret_cast<std::uintptr_t>(collective.work))
                .offset;
  return teams_[{job_of(thread), collective.team, collective.first, collective.stride,
                 collective.size, thread.who.block.has_value(), work}];
}

void CollectiveCalls::note(const Thread& thread, Step::Kind kind, const Team& team,
                           const Member& member) {
  history_->add({.kind = kind,
                 .means = Step::Means::collective,
                 .site = member.last.site,
                 .epoch = thread.now,
                 .medium = medium_of({reinterpret_cast<std::uintptr_t>(&team), member.calls})});
}

void CollectiveCalls::enter(Thread& thread, const CollectiveCall& collective,
                            const Origin& origin) {
  Team& team = team_of(thread, collective);
  Member& member = team.members[thread.who.pe];
  if (member.calls != 0 && (!member.finished || !thread.knows(*member.finished)) &&
      findings_->is_new(member.last.site, origin.site)) {
    findings_->add(
        {.kind = Finding::Class::group_misuse,
         .summary = "two callers of one PE may be in collectives of one team at once",
         .parts = {findings_->part(member.last, "makes one call"),
                   findings_->part(origin, "makes another, and nothing orders the two")},
         .remedy = "let one caller of each PE take part, or give each a team of its own"});
  }
  member.last = origin;
  member.finished.reset();
  Meeting& meeting =
      team.meetings.try_emplace(++member.calls, Meeting{collective, origin}).first->second;
  if (!agree(meeting.first, collective) && !findings_->explain_an_end()) {
    findings_->add(
        {.kind = Finding::Class::mismatch,
         .summary = fmt::format("PEs disagree about call number {} of a team", member.calls),
         .parts = {findings_->part(meeting.origin, "calls " + describe(meeting.first)),
                   findings_->part(origin, "calls " + describe(collective))},
         .remedy = "make the same collective calls on every member, in the same order and with the "
                   "same arguments"});
  }
  const auto root =
      static_cast<int>(collective.first + collective.arguments[1] * collective.stride);
  const bool is_root = std::cmp_equal(process_of(thread, root), thread.who.pe);
  if (is_root || collective.kind != CollectiveKind::broadcast)
    note(thread, Step::Kind::send, team, member);
  const Release release = thread.release();
  release.add_to(meeting.entered);
  if (is_root) release.add_to(meeting.from_root);
  if (is_scan(collective.kind)) release.add_to(meeting.by_rank[rank_of(thread, collective)]);
}

void CollectiveCalls::leave(Thread& thread, const CollectiveCall& collective) {
  Team& team = team_of(thread, collective);
  Member& member = team.members[thread.who.pe];
  member.finished = thread.now;
  const auto found = team.meetings.find(member.calls);
  if (found == team.meetings.end()) return;
  Meeting& meeting = found->second;
  note(thread, Step::Kind::receive, team, member);
  if (is_scan(collective.kind)) {
    // A scan need not wait for the higher ranks.
    const auto end = meeting.by_rank.upper_bound(rank_of(thread, collective));
    for (auto lower = meeting.by_rank.begin(); lower != end; ++lower) thread.acquire(lower->second);
  } else {
    thread.acquire(collective.kind == CollectiveKind::broadcast ? meeting.from_root
                                                                : meeting.entered);
  }
  if (++meeting.left == collective.size) team.meetings.erase(found);
}

std::vector<int> CollectiveCalls::absent(const Thread& thread, const CollectiveCall& collective) {
  Team& team = team_of(thread, collective);
  std::vector<int> pes;
  for (int rank = 0; rank < collective.size; ++rank) {
    const int pe = process_of(thread, collective.first + rank * collective.stride);
    if (team.members[pe].calls < team.members[thread.who.pe].calls) pes.push_back(pe);
  }
  return pes;
}

}  // namespace belfry::sim::check
