#include "sim/check/gatherings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace belfry::sim::check {
namespace {

using hal::Gathering;
using Kind = Gathering::Kind;

bool agree(const Gathering& one, const Gathering& other) {
  // A barrier is a quiet and then a sync.
  const auto plain = [](Kind kind) { return kind == Kind::barrier ? Kind::sync : kind; };
  return plain(one.kind) == plain(other.kind) && std::ranges::equal(one.arguments, other.arguments);
}

}  // namespace

std::string describe(const Gathering& gathering) {
  const auto [first, second, third] = gathering.arguments;
  const auto reduction = [&, count = first, size = second, op = third](const char* name) {
    constexpr std::array operators{
        "its own operator", "sum", "product", "min", "max", "and", "or", "xor"};
    return fmt::format("a {} of {} elements of {} bytes by {}", name, count, size,
                       operators.at(op));
  };
  switch (gathering.kind) {
    case Kind::init: return "init";
    case Kind::finalize: return "finalize";
    case Kind::allocate:
      return fmt::format("an allocation of {} bytes aligned to {}", first, third);
    case Kind::reallocate:
      return fmt::format("a reallocation of heap offset {} to {} bytes", second, first);
    case Kind::free: return fmt::format("a free of heap offset {}", second);
    case Kind::split: return "a split";
    case Kind::sync: return "a sync";
    case Kind::barrier: return "a barrier";
    case Kind::broadcast:
      return fmt::format("a broadcast of {} bytes from root {}", first, static_cast<int>(second));
    case Kind::collect: return "a collect";
    case Kind::fcollect: return fmt::format("an fcollect of {} bytes each", first);
    case Kind::alltoall: return fmt::format("an alltoall of {} bytes each", first);
    case Kind::alltoallv: return "an alltoallv";
    case Kind::reduce: return reduction("reduction");
    case Kind::reduce_scatter: break;
  }
  return reduction("reduce-scatter");
}

// Hosts meet hosts, and kernels meet kernels.
Gatherings::Team& Gatherings::team_of(const Thread& thread, const Gathering& gathering) {
  const std::uint64_t work =
      gathering.work == nullptr
          ? 0
          : memory_->place_of(thread.who.pe, reinterpret_cast<std::uintptr_t>(gathering.work))
                .offset;
  return teams_[{gathering.team, gathering.first, gathering.stride, gathering.size,
                 thread.who.block.has_value(), work}];
}

void Gatherings::enter(Thread& thread, const Gathering& gathering, const Origin& origin) {
  Team& team = team_of(thread, gathering);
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
      team.meetings.try_emplace(++member.calls, Meeting{gathering, origin}).first->second;
  if (!agree(meeting.first, gathering) && !findings_->explain_an_end()) {
    findings_->add(
        {.kind = Finding::Class::mismatch,
         .summary = fmt::format("PEs disagree about call number {} of a team", member.calls),
         .parts = {findings_->part(meeting.origin, "calls " + describe(meeting.first)),
                   findings_->part(origin, "calls " + describe(gathering))},
         .remedy = "make the same collective calls on every member, in the same order and with the "
                   "same arguments"});
  }
  const Release release = thread.release();
  release.add_to(meeting.entered);
  if (gathering.first + static_cast<std::int64_t>(gathering.arguments[1]) * gathering.stride ==
      thread.who.pe) {
    release.add_to(meeting.from_root);
  }
}

void Gatherings::leave(Thread& thread, const Gathering& gathering) {
  Team& team = team_of(thread, gathering);
  Member& member = team.members[thread.who.pe];
  member.finished = thread.now;
  const auto found = team.meetings.find(member.calls);
  if (found == team.meetings.end()) return;
  Meeting& meeting = found->second;
  thread.acquire(gathering.kind == Kind::broadcast ? meeting.from_root : meeting.entered);
  if (++meeting.left == gathering.size) team.meetings.erase(found);
}

std::vector<int> Gatherings::absent(const Thread& thread, const Gathering& gathering) {
  Team& team = team_of(thread, gathering);
  std::vector<int> pes;
  for (int rank = 0; rank < gathering.size; ++rank) {
    const int pe = gathering.first + rank * gathering.stride;
    if (team.members[pe].calls < team.members[thread.who.pe].calls) pes.push_back(pe);
  }
  return pes;
}

}  // namespace belfry::sim::check
