// Gives the calling thread's stack in a few nanoseconds a frame. The system's unwinder takes a
// hundred times as long, so it is asked once for each frame, and its answer is kept: where a frame
// at this code and this depth has its return address. A walk then only loads those words.
//
// Nothing is kept about calls that are under way. So exceptions, longjmp and switches between
// fibers need no care, and code that was built without --check has its frames too.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>

namespace belfry::sim::check {

/// For one thread at a time.
class Unwinder {
 public:
  /// A function that is making a call.
  struct Frame {
    std::uintptr_t code;  ///< The address that the call returns to.
    std::uintptr_t stack_pointer;
  };

  /// The return addresses from `first` outwards, of the frames that lie between `bottom` and `top`.
  /// Each comes once, so that a recursion does not have a stack for each of its calls. The result
  /// lasts until the next walk.
  std::span<const std::uintptr_t> walk(Frame first, std::uintptr_t bottom, std::uintptr_t top);

 private:
  static constexpr std::size_t deepest = 64;

  /// What is known of one return address.
  struct Code {
    std::uint64_t last_walk = 0;
    std::uint64_t frame_bytes = 0;
    /// Its frames differ in size, through alloca or alignment, and so have a frame pointer.
    bool varies = false;
  };

  /// A depth is a distance below the stack's top, which lanes have in common.
  struct Key {
    std::uintptr_t code;
    std::uint64_t depth;

    bool operator==(const Key&) const = default;
    std::size_t operator()(const Key& key) const { return key.code + (key.depth << 20); }
  };

  /// The way from a frame to its caller's.
  struct Step {
    Key key;
    Code* code;
    std::uint64_t return_depth = 0;  ///< 0: it is the outermost.
    std::uint64_t caller_depth = 0;
    /// Where a callee has saved the pointer of a frame that varies. It proves the other two.
    std::uint64_t pointer_depth = 0;
    Step* last_caller = nullptr;
  };

  bool follow_steps(Frame first, std::uintptr_t top);
  void ask_system(Frame first, std::uintptr_t top, bool learns);
  void learn(const Frame& frame, const Frame* caller, std::uintptr_t lowest, std::uintptr_t top);
  void begin_walk();
  void add(std::uintptr_t address, Code& code);

  std::unordered_map<std::uintptr_t, Code> codes_;
  std::unordered_map<Key, Step, Key> steps_;
  std::uint64_t walks_ = 0;
  std::size_t count_ = 0;
  std::array<std::uintptr_t, deepest> found_{};
};

}  // namespace belfry::sim::check
