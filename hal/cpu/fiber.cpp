#include "hal/cpu/fiber.hpp"

#include <sys/mman.h>

#include <new>

extern "C" {
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, std::size_t size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
}

namespace belfry::hal::executor {
namespace {

constexpr std::size_t stacks_in_slab = 256;
// Untouched address space under a slab's first stack, so that an overflow lives to be reported.
constexpr std::size_t apron = std::size_t{8} << 20;
constexpr std::size_t page = 4096;
// Five cache lines, so that the tops of a wave's stacks fall into different cache sets.
constexpr std::size_t stagger = 320;
// ThreadSanitizer counts a fiber as a thread and dies at about 8,000. Further fibers share these,
// which mixes up the callers in its reports and nothing else.
constexpr std::size_t most_tsan_fibers = 128;

// AddressSanitizer frees a fake stack only when its fiber leaves for good, so act that out.
void free_fake_stack(const Fiber& fiber, const Fiber& home) {
  void* own = nullptr;
  __sanitizer_start_switch_fiber(&own, fiber.bottom, fiber.size);
  __sanitizer_finish_switch_fiber(fiber.asan_fake_stack, nullptr, nullptr);
  __sanitizer_start_switch_fiber(nullptr, home.bottom, home.size);
  __sanitizer_finish_switch_fiber(own, nullptr, nullptr);
}

}  // namespace

void clear_red_zones_below(std::uintptr_t frame) {
  constexpr std::size_t room = std::size_t{32} << 10;
  if (__asan_unpoison_memory_region != nullptr) {
    __asan_unpoison_memory_region(reinterpret_cast<const void*>(frame - room), room);
  }
}

FiberPool::FiberPool(std::size_t stack_size, Entry entry)
    : stride_(((stack_size + page - 1) / page * page) + stagger), entry_(entry) {
  if (__tsan_get_current_fiber != nullptr) home_.tsan_fiber = __tsan_get_current_fiber();
}

FiberPool::~FiberPool() { clear(); }

std::size_t FiberPool::slab_size() const { return apron + (stacks_in_slab * stride_); }

bool FiberPool::add_slab() {
  void* slab = mmap(nullptr, slab_size(), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (slab == MAP_FAILED) return false;
  mprotect(slab, page, PROT_NONE);
  // A lane touches a page or two of its stack. Huge pages would commit all of it.
  madvise(slab, slab_size(), MADV_NOHUGEPAGE);
  slabs_.push_back(static_cast<std::byte*>(slab));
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
  std::byte* bottom = slabs_.back() + apron + (index % stacks_in_slab * stride_);
  (new (bottom) Fiber::Canary)->fill(Fiber::canary_word);

  Fiber& fiber = fibers_.emplace_back();
  fiber.bottom = bottom;
  fiber.size = stride_;
  fiber.context = boost::context::detail::make_fcontext(bottom + stride_, stride_, entry_);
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
  for (std::byte* slab : slabs_) munmap(slab, slab_size());
  fibers_.clear();
  idle_.clear();
  slabs_.clear();
  tsan_fibers_.clear();
}

}  // namespace belfry::hal::executor
