// Stacks, and switches between them that the sanitizers can follow.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#if !defined(__x86_64__)
#include <boost/context/detail/fcontext.hpp>
#endif

#include <belfry/hal/gpu/executor.hpp>

#include "hal/base/mapping.hpp"

// Weak, because a program may be built with a sanitizer although this library was not.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom,
                                                  std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom,
                                                   std::size_t* old_size);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
}

namespace belfry::hal::executor {

/// What a new fiber is called with. `fctx` is the context that was left.
#if defined(__x86_64__)
struct FirstSwitch {
  Resumption fctx;
};
#else
using FirstSwitch = boost::context::detail::transfer_t;
#endif

struct Fiber {
  /// Lies at `bottom`. One cache line, since every switch reads it.
  using Canary = std::array<std::uint64_t, 8>;
  static constexpr std::uint64_t canary_word = 0xbe1f'57ac'c0de'ca9aULL;
  /// Below the limit, for the executor's own frames: it chooses the next lane on this one's stack.
  static constexpr std::size_t headroom = std::size_t{8} << 10;

  Resumption context = nullptr;
  const void* bottom = nullptr;
  std::size_t size = 0;
  void* asan_fake_stack = nullptr;
  void* tsan_fiber = nullptr;

  [[nodiscard]] std::uintptr_t limit() const {
    return reinterpret_cast<std::uintptr_t>(bottom) + sizeof(Canary) + headroom;
  }

  [[nodiscard]] bool canary_intact() const {
    std::uint64_t damage = 0;
#pragma GCC unroll 8
    for (const std::uint64_t word : *static_cast<const Canary*>(bottom)) {
      damage |= word ^ canary_word;
    }
    return damage == 0;
  }
};

/// The fiber that this thread last switched from.
[[gnu::tls_model("initial-exec")]] extern __thread Fiber* left_fiber;

/// The instruction that ends a switch. A jump is predicted, but leaves the call of the switch on
/// the processor's stack of returns, so the next fiber's returns are all mispredicted. A return is
/// mispredicted itself, but then those of a fiber in the same functions are not.
enum class SwitchEnd : std::uint8_t { jump, ret };

#if defined(__x86_64__)
Resumption jump_by_jump(void* context) asm("belfry_jump");
Resumption jump_by_return(void* context) asm("belfry_jump_by_return");
#endif

/// Goes on in `context`, where it gives the context that was left.
[[gnu::always_inline]] inline Resumption jump(void* context, [[maybe_unused]] SwitchEnd end) {
#if defined(__x86_64__)
  return end == SwitchEnd::ret ? jump_by_return(context) : jump_by_jump(context);
#else
  return boost::context::detail::jump_fcontext(context, nullptr).fctx;
#endif
}

/// The first thing that a fiber does whenever it is switched to. `self` is null the first time.
[[gnu::always_inline]] inline void finish_switch(Resumption resumption, const Fiber* self) {
  Fiber* previous = left_fiber;
  if (__sanitizer_finish_switch_fiber != nullptr) [[unlikely]] {
    // This is also how the bounds of the thread's own stack become known.
    __sanitizer_finish_switch_fiber(self != nullptr ? self->asan_fake_stack : nullptr,
                                    &previous->bottom, &previous->size);
  }
  previous->context = resumption;
}

/// Always inlined: ThreadSanitizer must see no function return between its switch and the real one.
[[gnu::always_inline]] inline Resumption start_switch(Fiber& from, Fiber& to, SwitchEnd end) {
  auto* const target = to.context;
  if (__sanitizer_start_switch_fiber != nullptr) [[unlikely]] {
    __sanitizer_start_switch_fiber(&from.asan_fake_stack, to.bottom, to.size);
  }
  if (__tsan_switch_to_fiber != nullptr) [[unlikely]] {
    if (to.tsan_fiber != from.tsan_fiber) __tsan_switch_to_fiber(to.tsan_fiber, 0);
  }
  left_fiber = &from;
  return jump(target, end);
}

[[gnu::always_inline]] inline void switch_fiber(Fiber& from, Fiber& to) {
  finish_switch(start_switch(from, to, SwitchEnd::jump), &from);
}

/// Lets a fiber that has overflowed into another's frames run on under AddressSanitizer, for long
/// enough to say so.
void clear_red_zones_below(std::uintptr_t frame);

/// The fibers of one thread. Each runs `entry`, which never returns, and is used again and again.
/// Stacks lie side by side in slabs: a guard page for each would use up a process's mappings at
/// about 32,000 stacks.
class FiberPool {
 public:
  using Entry = void (*)(FirstSwitch);

  FiberPool(std::size_t stack_size, Entry entry);
  ~FiberPool();
  FiberPool(const FiberPool&) = delete;
  FiberPool& operator=(const FiberPool&) = delete;

  /// Stands for the thread's own stack.
  Fiber& home() { return home_; }

  /// Null if there is no memory for another stack.
  Fiber* acquire();
  void release(Fiber& fiber) { idle_.push_back(&fiber); }

  /// Drops every fiber, wherever it has stopped. Call it on the thread's own stack.
  void clear();

 private:
  [[nodiscard]] std::size_t slab_size() const;
  bool add_slab();

  std::size_t stride_;
  Entry entry_;
  Fiber home_;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> idle_;
  std::vector<Mapping> slabs_;
  std::vector<void*> tsan_fibers_;
};

}  // namespace belfry::hal::executor
