#include "sim/check/record/unwinder.hpp"

#include <unwind.h>

#include <vector>

namespace belfry::sim::check {
namespace {

constexpr std::uintptr_t word_bytes = sizeof(std::uintptr_t);

/// Without the signature that Arm may keep in a return address.
[[gnu::no_sanitize_address]] std::uintptr_t address_at(std::uintptr_t slot) {
  return *reinterpret_cast<const std::uintptr_t*>(slot) & ((std::uintptr_t{1} << 48) - 1);
}

/// The highest word from `low` up to `high` that holds `value`, or 0.
std::uintptr_t highest_slot(std::uintptr_t value, std::uintptr_t low, std::uintptr_t high) {
  for (std::uintptr_t slot = high - word_bytes; slot >= low; slot -= word_bytes) {
    if (address_at(slot) == value) return slot;
  }
  return 0;
}

}  // namespace

std::span<const std::uintptr_t> Unwinder::walk(Frame first, std::uintptr_t bottom,
                                               std::uintptr_t top) {
  // A coroutine or a signal handler may have a stack of its own, whose bounds are not known.
  if (first.stack_pointer < bottom || first.stack_pointer >= top) {
    ask_system(first, UINTPTR_MAX, /*learns=*/false);
  } else if (!follow_steps(first, top)) {
    ask_system(first, top, /*learns=*/true);
  }
  return {found_.data(), count_};
}

void Unwinder::begin_walk() {
  ++walks_;
  count_ = 0;
}

void Unwinder::add(std::uintptr_t address, Code& code) {
  if (code.last_walk != walks_) found_[count_++] = address;
  code.last_walk = walks_;
}

bool Unwinder::follow_steps(Frame first, std::uintptr_t top) {
  begin_walk();
  Key key{first.code, top - first.stack_pointer};
  Step* callee = nullptr;
  for (std::size_t frames = 0; frames < deepest; ++frames) {
    Step* step = callee != nullptr ? callee->last_caller : nullptr;
    if (step == nullptr || step->key != key) {
      const auto known = steps_.find(key);
      if (known == steps_.end()) return false;
      step = &known->second;
      if (callee != nullptr) callee->last_caller = step;
    }
    add(key.code, *step->code);
    if (step->return_depth == 0) break;
    const std::uintptr_t slot = top - step->return_depth;
    if (step->code->varies &&
        (step->pointer_depth == 0 || address_at(top - step->pointer_depth) != slot - word_bytes))
      return false;
    key = {address_at(slot), step->caller_depth};
    callee = step;
  }
  return true;
}

void Unwinder::ask_system(Frame first, std::uintptr_t top, bool learns) {
  struct Trace {
    std::uintptr_t lowest;
    std::uintptr_t top;
    std::vector<Frame> frames;
  } trace{first.stack_pointer, top, {}};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        auto& [lowest, highest, frames] = *static_cast<Trace*>(argument);
        int interrupted = 0;
        const Frame frame{_Unwind_GetIPInfo(context, &interrupted), _Unwind_GetCFA(context)};
        // A signal handler was not called by the code that it interrupts.
        if (frame.code == 0 || interrupted != 0 || frame.stack_pointer > highest)
          return _URC_END_OF_STACK;
        if (!frames.empty() || frame.stack_pointer == lowest) frames.push_back(frame);
        return frames.size() > deepest ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &trace);

  begin_walk();
  for (std::size_t i = 0; i < trace.frames.size() && i < deepest; ++i) {
    const Frame& frame = trace.frames[i];
    add(frame.code, codes_[frame.code]);
    const Frame* caller = i + 1 < trace.frames.size() ? &frame + 1 : nullptr;
    if (learns) learn(frame, caller, first.stack_pointer - 2 * word_bytes, top);
  }
}

void Unwinder::learn(const Frame& frame, const Frame* caller, std::uintptr_t lowest,
                     std::uintptr_t top) {
  Code& code = codes_[frame.code];
  Step step{{frame.code, top - frame.stack_pointer}, &code};
  if (caller != nullptr) {
    const std::uintptr_t slot =
        highest_slot(caller->code, frame.stack_pointer, caller->stack_pointer);
    if (slot == 0) return;
    step.return_depth = top - slot;
    step.caller_depth = top - caller->stack_pointer;
    const std::uint64_t bytes = caller->stack_pointer - frame.stack_pointer;
    code.varies = code.varies || (code.frame_bytes != 0 && code.frame_bytes != bytes);
    code.frame_bytes = bytes;
    // A frame pointer points just below the return address.
    const std::uintptr_t saved =
        code.varies ? highest_slot(slot - word_bytes, lowest, frame.stack_pointer) : 0;
    if (saved != 0) step.pointer_depth = top - saved;
  }
  steps_.insert_or_assign(step.key, step);
}

}  // namespace belfry::sim::check
