// How the stand-ins for the C library's functions tell the checker which bytes a call uses.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstring>

#include "sim/check/record/reporter.hpp"

/// The name that belfry/sim/check_prelude.h gives `name`. It is weak, because the program may have
/// a function or variable of that name, which is then renamed too.
#define BELFRY_CHECKED(Result, name) extern "C" [[gnu::weak]] Result belfry_checked_##name

namespace belfry::sim::check {

// The caller may be a template of the C++ library, so this gives the whole stack as its site.
inline void note(const void* memory, std::size_t bytes, bool writes) {
  if (Reporter* reporter = Reporter::of_program()) {
    const int error = errno;
    reporter->access(memory, bytes, writes, nullptr);
    errno = error;
  }
}

inline void note_read(const void* memory, std::size_t bytes) { note(memory, bytes, false); }
inline void note_write(const void* memory, std::size_t bytes) { note(memory, bytes, true); }

/// With its terminator, if that is among the first `most` bytes.
inline std::size_t string_bytes(const char* text, std::size_t most) {
  const std::size_t length = strnlen(text, most);
  return length < most ? length + 1 : most;
}
inline std::size_t string_bytes(const char* text) { return std::strlen(text) + 1; }

inline void note_string(const char* text) { note_read(text, string_bytes(text)); }

}  // namespace belfry::sim::check
