// The reporter's part in MPI's calls, and in the jobs that a program starts on some of its ranks.
#include <utility>

#include "sim/check/record/notes.hpp"

namespace belfry::sim::check {

void Reporter::note_mpi(MpiStep step, std::uint64_t posting, std::string_view text) {
  const Busy busy;
  Notes& own = notes();
  send(own,
       {.kind = Event::Kind::mpi,
        .flags = static_cast<std::uint8_t>(step),
        .site = own.site,
        .a = posting},
       std::as_bytes(std::span(text)));
}

void Reporter::set_members(std::span<const int> processes) {
  const Busy busy;
  members_.assign(processes.begin(), processes.end());
  send_for_pe({.kind = Event::Kind::members}, std::as_bytes(std::span(members_)));
}

int Reporter::process_of(int pe) const {
  if (members_.empty() || pe < 0) return pe;
  // The library is about to refuse a PE that the job lacks.
  return std::cmp_less(pe, members_.size()) ? members_[pe] : pe_;
}

}  // namespace belfry::sim::check
