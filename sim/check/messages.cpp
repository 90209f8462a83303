#include "sim/check/messages.hpp"

#include <array>
#include <sstream>
#include <string>

#include "sim/check/mpi_step.hpp"

namespace belfry::sim::check {

void Messages::take(Thread& thread, const Event& event, const Origin& origin,
                    std::string_view text) {
  const auto step = static_cast<MpiStep>(event.flags);
  // A thread that is not being checked may have posted it.
  const auto posting = postings_.find(event.a);
  const bool is_known = posting != postings_.end();
  const auto note = [&](Step::Kind kind, std::uint64_t medium) {
    history_->add({.kind = kind,
                   .means = Step::Means::message,
                   .site = origin.site,
                   .epoch = thread.now,
                   .medium = medium});
  };
  switch (step) {
    case MpiStep::post: {
      const std::uint64_t medium = medium_of({reinterpret_cast<std::uintptr_t>(this), ++posted_});
      note(Step::Kind::send, medium);
      postings_.insert_or_assign(event.a, Posting{thread.release(), origin, medium});
      break;
    }
    case MpiStep::take:
      if (!is_known) break;
      thread.acquire(posting->second.release);
      note(Step::Kind::receive, posting->second.medium);
      break;
    case MpiStep::await_message:
    case MpiStep::await_member:
      hangs_->note(
          thread, origin, [call = std::string(text)] { return "waits in " + call; },
          /*follows=*/step == MpiStep::await_member);
      break;
    case MpiStep::resume: break;  // Any event ends a wait.
    case MpiStep::mismatch:
      if (is_known) report_mismatch(posting->second.origin, origin, text);
  }
}

void Messages::report_mismatch(const Origin& first, const Origin& second, std::string_view text) {
  std::array<std::string, 4> lines;
  std::istringstream in{std::string(text)};
  for (std::string& line : lines) std::getline(in, line);
  const auto& [summary, first_call, second_call, remedy] = lines;
  findings_->add(
      {.kind = Finding::Class::mismatch,
       .summary = summary,
       .parts = {findings_->part(first, first_call), findings_->part(second, second_call)},
       .remedy = remedy});
}

}  // namespace belfry::sim::check
