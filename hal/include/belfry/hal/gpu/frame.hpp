// A lane's position: how far it has come through its kernel, and by which path.
//
// `belfry cc` gives each device function a Frame, in which the function notes its progress. Lanes
// converge at a wave operation if their frames agree all the way up to the kernel's. The notes are
// stores in the source, so whatever the optimizer then inlines, merges or copies changes nothing.
#pragma once

#include <cstdint>

namespace belfry::hal::executor {

/// One word of a position. The rewriter numbers a function's places in the order in which they run.
///
///   bits  0-18  the place
///   bits 19-24  its depth: how many loops and arms are around it, each with a Step of its own
///   bit     25  set for an arm of a branch, where a loop has it clear
///   bits 26-63  a loop's iteration, an arm's number, or how many events the place has had
///
/// An event is a wave operation or a call of a function with a Frame.
using Step = std::uint64_t;

namespace steps {
constexpr Step places = Step{1} << 19;
constexpr Step depths = 64;
constexpr Step arm = places * depths;
constexpr Step one_event = arm * 2;
/// Added to an arm's number if no lane goes on from that arm to the rest of the function.
constexpr Step arm_returns = one_event << 20;
/// Where lanes may have counted different numbers of events, they round up to a multiple of this.
constexpr Step many_events = one_event << 26;

constexpr Step at(Step place, Step depth) { return place + (depth * places); }
constexpr Step place_of(Step step) { return step % places; }
constexpr Step depth_of(Step step) { return step / places % depths; }
constexpr Step count_of(Step step) { return step / one_event; }
}  // namespace steps

enum class FrameKind : std::uint8_t {
  kernel,
  called,
  /// An operator, constructor or destructor with no wave operation. The rewriter cannot see its
  /// calls, so they do not count as events.
  implicit,
  /// It jumps into a loop or to a computed label, so its iterations cannot be counted.
  irreducible,
};

/// In memory, the Steps of the enclosing loops and arms come right after it, outermost first.
struct Frame {
  Frame* caller;
  /// Tells the instances of a template apart. Null for a conditional expression.
  const char* name;
  /// Tells definitions apart. The low byte is the FrameKind, and the high half is last_poll().
  std::uint64_t identity;
  Step step;

  [[nodiscard]] FrameKind kind() const { return static_cast<FrameKind>(identity & 0xffU); }
  /// The last place that is in or before a loop which may poll. 0: the function has no such loop.
  [[nodiscard]] Step last_poll() const { return identity >> 32U; }
};

}  // namespace belfry::hal::executor
