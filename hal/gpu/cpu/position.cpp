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

/// The loops and arms that a position is inside, from some point of it inwards.
struct Inner {
  bool starts_with_arm = false;
  bool has_arm = false;

  /// Adds those of `frame` from `depth` on. Gives whether one is an arm that returns.
  bool add(const Frame& frame, Step depth) {
    bool returns = false;
    for (Step at = steps::depth_of(frame.step); at-- > depth;) {
      const Step step = step_at(frame, at);
      starts_with_arm = (step & steps::arm) != 0;
      has_arm |= starts_with_arm;
      returns |= starts_with_arm && (step & steps::arm_returns) != 0;
    }
    return returns;
  }
};

struct Difference {
  Progress progress;
  /// The first depth whose loop or arm the two are not both inside.
  Step depth;
};

Difference difference_within(const Frame& own, const Frame& other) {
  if (!same_function(own, other)) return {Progress::elsewhere, 0};
  const auto behind_if = [](bool behind) {
    return behind ? Progress::behind : Progress::elsewhere;
  };
  for (Step depth = 0;; ++depth) {
    const Step mine = step_at(own, depth);
    const Step theirs = step_at(other, depth);
    const bool mine_ends = depth == steps::depth_of(own.step);
    if (steps::place_of(mine) != steps::place_of(theirs)) {
      return {behind_if(steps::place_of(mine) < steps::place_of(theirs)), depth};
    }
    // One of them is about to enter the loop or the arm that the other is in.
    if (mine_ends != (depth == steps::depth_of(other.step))) return {behind_if(mine_ends), depth};
    if (mine != theirs) {
      return {
          behind_if((mine & steps::arm) == 0 && steps::count_of(mine) < steps::count_of(theirs)),
          depth};
    }
    if (mine_ends) return {Progress::level, depth};
  }
}

}  // namespace

// Frames are linked from the inside out, and the outermost difference decides.
Progress progress_against(const Frame* own, const Frame* other) {
  int deeper = frames_from(own) - frames_from(other);
  Progress progress = deeper < 0   ? Progress::behind
                      : deeper > 0 ? Progress::elsewhere
                                   : Progress::level;
  Inner mine;
  Inner theirs;
  for (; deeper > 0; --deeper, own = own->caller) mine.add(*own, 0);
  for (; deeper < 0; ++deeper, other = other->caller) theirs.add(*other, 0);
  for (; own != nullptr; own = own->caller, other = other->caller) {
    const Difference difference = difference_within(*own, *other);
    if (difference.progress == Progress::behind) {
      Inner my_rest = mine;
      Inner their_rest = theirs;
      their_rest.add(*other, difference.depth);
      progress = my_rest.add(*own, difference.depth)              ? Progress::elsewhere
                 : my_rest.starts_with_arm && !their_rest.has_arm ? Progress::joining
                                                                  : Progress::behind;
    } else if (difference.progress == Progress::elsewhere) {
      progress = Progress::elsewhere;
    }
    if (own->caller == nullptr) break;
    mine.add(*own, 0);
    theirs.add(*other, 0);
  }
  return progress;
}

bool may_be_polling(const Frame* frame) {
  for (; frame != nullptr; frame = frame->caller) {
    if (frame->kind() == FrameKind::irreducible ||
        (frame->last_poll() != 0 && steps::place_of(frame->step) <= frame->last_poll()))
      return true;
    if (frame->kind() == FrameKind::kernel) return false;
  }
  return true;
}

}  // namespace belfry::hal::executor
