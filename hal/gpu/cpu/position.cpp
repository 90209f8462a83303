#include "hal/gpu/cpu/position.hpp"

#include <cstring>

namespace belfry::hal::executor {
namespace {

int frames_from(const Frame* frame) {
  int count = 0;
  for (; frame != nullptr; frame = frame->caller) ++count;
  return count;
}

/// An inline function's name has an address in each file that the function was inlined into.
bool same_function(const Frame& a, const Frame& b) {
  return a.identity == b.identity && (a.name == b.name || std::strcmp(a.name, b.name) == 0);
}

Step step_at(const Frame& frame, Step depth) {
  return depth < steps::depth_of(frame.step) ? reinterpret_cast<const Step*>(&frame + 1)[depth]
                                             : frame.step;
}

Progress progress_within(const Frame& own, const Frame& other) {
  if (!same_function(own, other)) return Progress::elsewhere;
  for (Step depth = 0;; ++depth) {
    const Step mine = step_at(own, depth);
    const Step theirs = step_at(other, depth);
    const bool mine_ends = depth == steps::depth_of(own.step);
    const bool theirs_ends = depth == steps::depth_of(other.step);
    if (steps::place_of(mine) != steps::place_of(theirs)) {
      return steps::place_of(mine) < steps::place_of(theirs) ? Progress::behind
                                                             : Progress::elsewhere;
    }
    // One of them is about to enter the loop or the arm that the other is in.
    if (mine_ends != theirs_ends) return mine_ends ? Progress::behind : Progress::elsewhere;
    if (mine != theirs) {
      const bool may_follow =
          (mine & steps::arm) == 0 && steps::count_of(mine) < steps::count_of(theirs);
      return may_follow ? Progress::behind : Progress::elsewhere;
    }
    if (mine_ends) return Progress::level;
  }
}

}  // namespace

// Frames are linked from the inside out, and the outermost difference decides.
Progress progress_against(const Frame* own, const Frame* other) {
  int deeper = frames_from(own) - frames_from(other);
  Progress progress = deeper < 0   ? Progress::behind
                      : deeper > 0 ? Progress::elsewhere
                                   : Progress::level;
  for (; deeper > 0; --deeper) own = own->caller;
  for (; deeper < 0; ++deeper) other = other->caller;
  for (; own != nullptr; own = own->caller, other = other->caller) {
    if (const Progress here = progress_within(*own, *other); here != Progress::level)
      progress = here;
  }
  return progress;
}

}  // namespace belfry::hal::executor
