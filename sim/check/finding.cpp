#include "sim/check/finding.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace belfry::sim::check {

std::string Who::text() const {
  if (block) {
    return fmt::format("PE {}{} block {} thread {}", pe,
                       device != 0 ? fmt::format(" GPU {}", device) : "", *block, thread);
  }
  if (queued_at != 0) return fmt::format("a stream of PE {}", pe);
  return thread == 1 ? fmt::format("PE {}", pe) : fmt::format("PE {} host thread {}", pe, thread);
}

bool Findings::is_new(SiteId one, SiteId other) {
  return pairs_.insert(std::minmax(one, other)).second;
}

Finding::Part Findings::part(const Origin& origin, std::string what) {
  Location location = sources_->locate(origin.site);
  // The kernels of calls on a stream are Belfry's own.
  if (location.file.empty() && origin.who.queued_at != 0)
    location = sources_->locate(origin.who.queued_at);
  return {std::move(location), origin.who, std::move(what)};
}

void Findings::add(Finding finding) {
  fatal_ = fatal_ || finding.kind >= Finding::Class::mismatch;
  all_.push_back(std::move(finding));
}

}  // namespace belfry::sim::check
