// AddressSanitizer's calls, for code that may be built without it in a program that has it. Each is
// null in a program that does not. They have names of their own so as not to redeclare its
// header's.
#pragma once

#include <cstddef>

#include <belfry/hal/base/platform.hpp>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define BELFRY_CLANG_ADDRESS_SANITIZER 1
#endif
#endif

// Only the library has to ask at run time. A kernel's puts should not pay for the question.
#if defined(BELFRY_AMD_PASS) || defined(BELFRY_NVIDIA_PASS) ||       \
    (defined(BELFRY_CC_REWRITE) && !defined(__SANITIZE_ADDRESS__) && \
     !defined(BELFRY_CLANG_ADDRESS_SANITIZER))
#define BELFRY_NEVER_SANITIZED 1
#endif

namespace belfry::hal {

[[gnu::weak]] void asan_poison(const void* first,
                               std::size_t bytes) __asm__("__asan_poison_memory_region");
[[gnu::weak]] void asan_unpoison(const void* first,
                                 std::size_t bytes) __asm__("__asan_unpoison_memory_region");
[[gnu::weak]] void asan_check(const void* first, std::size_t bytes) __asm__("__asan_loadN");

inline namespace BELFRY_PLATFORM {

/// Has the sanitizer, if there is one, report a read unless the program may access these bytes.
BELFRY_INLINE void sanitize_access([[maybe_unused]] const void* first,
                                   [[maybe_unused]] std::size_t bytes) {
#ifndef BELFRY_NEVER_SANITIZED
  if (__builtin_expect(asan_check != nullptr, 0)) asan_check(first, bytes);
#endif
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
