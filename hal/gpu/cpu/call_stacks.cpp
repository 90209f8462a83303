#include "hal/gpu/cpu/call_stacks.hpp"

#include <unwind.h>

#include <algorithm>
#include <utility>

#if defined(__x86_64__)
// Calls _Unwind_Backtrace(trace, argument), while claiming that its own caller is the fiber that
// belfry_jump left at `context`. So the unwinder walks that fiber's stack without running on it.
asm(R"(
  .pushsection .text
  .p2align 4
  .globl belfry_unwind_fiber
  .hidden belfry_unwind_fiber
  .type belfry_unwind_fiber, @function
belfry_unwind_fiber:
  .cfi_startproc
  push %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_offset %rbx, -16
  mov %rdx, %rbx
  .cfi_remember_state
  .cfi_def_cfa %rbx, 56
  .cfi_offset %rbp, -16
  .cfi_offset %rbx, -24
  .cfi_offset %r12, -32
  .cfi_offset %r13, -40
  .cfi_offset %r14, -48
  .cfi_offset %r15, -56
  call _Unwind_Backtrace@PLT
  nop
  .cfi_restore_state
  pop %rbx
  .cfi_def_cfa_offset 8
  .cfi_restore %rbx
  ret
  .cfi_endproc
  .size belfry_unwind_fiber, . - belfry_unwind_fiber
  .popsection
)");
extern "C" void belfry_unwind_fiber(_Unwind_Trace_Fn trace, void* argument, void* context);
#endif

namespace belfry::hal::executor {
namespace {

_Unwind_Reason_Code note_call(_Unwind_Context* frame, void* argument) {
  Backtrace& trace = *static_cast<Backtrace*>(argument);
  int interrupted = 0;
  const std::uintptr_t code = _Unwind_GetIPInfo(frame, &interrupted);
  if (interrupted != 0) trace.depth = 0;  // The frames so far were a signal handler's.
  if (code == 0 || trace.depth == trace.calls.size()) return _URC_END_OF_STACK;
  // A return address is past its call, and perhaps on the next line.
  trace.calls[trace.depth++] = {interrupted != 0 ? code : code - 1, _Unwind_GetCFA(frame)};
  return _URC_NO_REASON;
}

/// In another lane's stack this may be a red zone.
[[gnu::no_sanitize_address]] std::uintptr_t word_at(std::uintptr_t address) {
  return *reinterpret_cast<const std::uintptr_t*>(address);
}

}  // namespace

void Backtrace::take() {
  depth = 0;
  _Unwind_Backtrace(note_call, this);
}

void Backtrace::take([[maybe_unused]] const Fiber& fiber) {
  depth = 0;
#if defined(__x86_64__)
  belfry_unwind_fiber(note_call, this, fiber.context);
  const auto is_elsewhere = [&](const Call& call) {
    return call.stack_pointer - reinterpret_cast<std::uintptr_t>(fiber.bottom) > fiber.size;
  };
  const std::span taken = std::span(calls).first(depth);
  depth -= std::ranges::remove_if(taken, is_elsewhere).size();
#endif
}

std::vector<CodePlace> Backtrace::places() const {
  std::vector<CodePlace> found;
  for (const Call& call : std::span(calls).first(depth)) {
    if (std::optional<CodePlace> place = place_of(call.code)) found.push_back(std::move(*place));
  }
  return found;
}

std::size_t CallStacks::add(const Backtrace& trace) {
  places_.push_back(trace.places());
  return places_.size() - 1;
}

// Two stacks of one depth that have the same return addresses in the same slots are the same.
std::size_t CallStacks::number_of(const Fiber& suspended) {
  const auto context = reinterpret_cast<std::uintptr_t>(suspended.context);
  const std::uintptr_t used =
      reinterpret_cast<std::uintptr_t>(suspended.bottom) + suspended.size - context;
  const auto is_here = [&](ReturnAddress slot) {
    return word_at(context + slot.offset) == slot.value;
  };
  for (auto [entry, end] = by_bytes_used_.equal_range(used); entry != end; ++entry) {
    if (std::ranges::all_of(entry->second.returns, is_here)) return entry->second.number;
  }
  Backtrace trace{};
  trace.take(suspended);
  Known known{add(trace), {}};
  for (const Backtrace::Call& call : std::span(trace.calls).first(trace.depth)) {
    known.returns.push_back({call.stack_pointer - sizeof(void*) - context, call.code + 1});
  }
  return by_bytes_used_.emplace(used, std::move(known))->second.number;
}

}  // namespace belfry::hal::executor
