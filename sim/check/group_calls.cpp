// Every thread of a wave or a work-group must make its call, with the same arguments.
#include <fmt/core.h>

#include <algorithm>

#include "sim/check/threads.hpp"

namespace belfry::sim::check {

using hal::Callers;

void Threads::check_group(Block& block, Callers callers, std::uint32_t first, std::uint32_t end) {
  std::vector<Block::Arrival> present;
  std::optional<std::uint32_t> missing;
  for (std::uint32_t number = first; number < end && (!block.arrivals.empty() || !present.empty());
       ++number) {
    const auto found = block.arrivals.find(number);
    if (found != block.arrivals.end() && found->second.callers == callers) {
      present.push_back(block.arrivals.extract(found).mapped());
    } else if (!missing) {
      missing = number;
    }
  }
  if (present.empty()) return;
  const Block::Arrival& one = present.front();
  const char* group = callers == Callers::wave ? "wave" : "work-group";
  const auto other =
      std::ranges::find_if(present, [&](const auto& each) { return each.digest != one.digest; });
  if (missing && findings_->is_new(one.origin.site)) {
    findings_->add(
        {.kind = Finding::Class::group_misuse,
         .summary = fmt::format("only {} of the {} threads of a {} make its call", present.size(),
                                end - first, group),
         .parts = {findings_->part(
             one.origin, fmt::format("makes the call, but thread {} is the first of {} that do not",
                                     *missing, end - first - present.size()))},
         .remedy = fmt::format(
             "let every thread of the {} make the call, or use the form for one thread", group)});
  } else if (!missing && other != present.end() &&
             findings_->is_new(one.origin.site, other->origin.site)) {
    findings_->add(
        {.kind = Finding::Class::group_misuse,
         .summary = fmt::format("the threads of a {} disagree about its call", group),
         .parts = {findings_->part(one.origin, "makes the call"),
                   findings_->part(other->origin, "makes another, or gives other arguments")},
         .remedy = fmt::format(
             "give every thread of the {} the same arguments; a wave has warpSize lanes", group)});
  }
}

void Threads::report_incomplete_groups() {
  for (auto& [id, thread] : threads_) {
    if (!thread.kernel) continue;
    const std::uint32_t size = thread.kernel->threads_in_block;
    const std::uint32_t wave = thread.kernel->wave_size;
    for (auto& [index, block] : thread.kernel->blocks) {
      check_group(block, Callers::work_group, 0, size);
      for (std::uint32_t first = 0; first < size; first += wave) {
        check_group(block, Callers::wave, first, std::min(first + wave, size));
      }
    }
  }
}

}  // namespace belfry::sim::check
