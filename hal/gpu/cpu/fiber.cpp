#include "hal/gpu/cpu/fiber.hpp"

#include <new>

#include <belfry/hal/base/error.hpp>

extern "C" {
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, std::size_t size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
}

#if defined(__x86_64__)
// Boost's switch also saves the floating-point modes, which takes most of its time. A GPU thread
// has none of its own. The context that was left is both the result and a new fiber's argument.
asm(R"(
  .pushsection .text
  .macro belfry_switch_stacks name
  .p2align 4
  .globl \name
  .hidden \name
  .type \name, @function
\name:
  push %rbp
  push %rbx
  push %r12
  push %r13
  push %r14
  push %r15
  mov %rsp, %rax
  mov %rdi, %rsp
  pop %r15
  pop %r14
  pop %r13
  pop %r12
  pop %rbx
  pop %rbp
  mov %rax, %rdi
  .endm

  belfry_switch_stacks belfry_jump
  pop %rcx
  jmp *%rcx
  .size belfry_jump, . - belfry_jump

  belfry_switch_stacks belfry_jump_by_return
  ret
  .size belfry_jump_by_return, . - belfry_jump_by_return
  .popsection
)");
#endif

namespace belfry::hal::executor {
namespace {

constexpr std::size_t stacks_in_slab = 256;
// Untouched address space under a slab's first stack, so that an overflow lives to be reported.
constexpr std::size_t apron = std::size_t{8} << 20;
// Five cache lines, so that the tops of a wave's stacks fall into different cache sets.
constexpr std::size_t stagger = 320;
// ThreadSanitizer counts a fiber as a thread and dies at about 8,000. Further fibers share these,
// which mixes up the callers in its reports and nothing else.
constexpr std::size_t most_tsan_fibers = 128;

void* make_context(std::byte* bottom, std::size_t size, FiberPool::Entry entry) {
#if defined(__x86_64__)
  // What belfry_jump pops, and above it a null return address, at which unwinding stops.
  struct Frame {
    std::array<void*, 6> registers;
    FiberPool::Entry entry;
    void* caller;
  };
  return new (bottom + size - sizeof(Frame)) Frame{{}, entry, nullptr};
#else
  return boost::context::detail::make_fcontext(bottom + size, size, entry);
#endif
}

// AddressSanitizer frees a fake stack only when its fiber leaves for good, so act that out.
void free_fake_stack(const Fiber& fiber, const Fiber& home) {
  void* own = nullptr;
  __sanitizer_start_switch_fiber(&own, fiber.bottom, fiber.size);
  __sanitizer_finish_switch_fiber(fiber.asan_fake_stack, nullptr, nullptr);
  __sanitizer_start_switch_fiber(nullptr, home.bottom, home.size);
  __sanitizer_finish_switch_fiber(own, nullptr, nullptr);
}

}  // namespace

[[gnu::tls_model("initial-exec")]] __thread Fiber* left_fiber;

void clear_red_zones_below(std::uintptr_t frame) {
  constexpr std::size_t room = std::size_t{32} << 10;
  if (__asan_unpoison_memory_region != nullptr) {
    __asan_unpoison_memory_region(reinterpret_cast<const void*>(frame - room), room);
  }
}

FiberPool::FiberPool(std::size_t stack_size, Entry entry)
    : stride_(round_up(stack_size + Fiber::headroom, page_bytes()) + stagger), entry_(entry) {
  if (__tsan_get_current_fiber != nullptr) home_.tsan_fiber = __tsan_get_current_fiber();
}

FiberPool::~FiberPool() { clear(); }

std::size_t FiberPool::slab_size() const { return apron + (stacks_in_slab * stride_); }

bool FiberPool::add_slab() {
  try {
    slabs_.push_back(
        Mapping::reuse_for_stacks({.use = Spares::Use::lane_stacks, .bytes = slab_size()}));
  } catch (const Error&) {
    return false;
  }
  return true;
}

Fiber* FiberPool::acquire() {
  if (!idle_.empty()) {
    Fiber* fiber = idle_.back();
    idle_.pop_back();
    return fiber;
  }
  const std::size_t index = fibers_.size();
  if (index % stacks_in_slab == 0 && !add_slab()) return nullptr;
  std::byte* bottom = slabs_.back().data() + apron + (index % stacks_in_slab * stride_);
  (new (bottom) Fiber::Canary)->fill(Fiber::canary_word);

  Fiber& fiber = fibers_.emplace_back();
  fiber.bottom = bottom;
  fiber.size = stride_;
  fiber.context = make_context(bottom, stride_, entry_);
  if (__tsan_create_fiber != nullptr) {
    if (index < most_tsan_fibers) tsan_fibers_.push_back(__tsan_create_fiber(0));
    fiber.tsan_fiber = tsan_fibers_[index % most_tsan_fibers];
  }
  return &fiber;
}

void FiberPool::clear() {
  for (const Fiber& fiber : fibers_) {
    if (fiber.asan_fake_stack != nullptr) free_fake_stack(fiber, home_);
    // Frames that never returned have left their red zones poisoned.
    if (__asan_unpoison_memory_region != nullptr) {
      __asan_unpoison_memory_region(fiber.bottom, fiber.size);
    }
  }
  for (void* fiber : tsan_fibers_) __tsan_destroy_fiber(fiber);
  fibers_.clear();
  idle_.clear();
  slabs_.clear();
  tsan_fibers_.clear();
}

}  // namespace belfry::hal::executor
