// The families of printf and scanf, whose formats say which bytes a call uses.
#include <printf.h>

#include <algorithm>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cwchar>

#include "sim/check/hooks/note.hpp"

namespace belfry::sim::check {
namespace {

using std::size_t;

/// Reads through a format, and keeps count of the arguments that it uses.
class Format {
 public:
  explicit Format(const char* text) : at_(text) {}

  /// Moves past the % of the next conversion.
  bool find_conversion() {
    while ((at_ = std::strchr(at_, '%')) != nullptr) {
      ++at_;
      if (!take('%')) return true;
    }
    return false;
  }
  bool take(char letter) {
    if (*at_ != letter) return false;
    ++at_;
    return true;
  }
  void skip(const char* letters) { at_ += std::strspn(at_, letters); }
  size_t number() {
    size_t value = 0;
    while (*at_ >= '0' && *at_ <= '9') value = value * 10 + (*at_++ - '0');
    return value;
  }
  /// The N of "N$", or 0.
  size_t position() {
    const char* start = at_;
    const size_t value = number();
    if (take('$')) return value;
    at_ = start;
    return 0;
  }
  size_t argument(size_t position) { return position != 0 ? position - 1 : next_++; }
  /// The size of the integer that the length modifier stands for.
  size_t integer_bytes() {
    if (take('h')) return take('h') ? sizeof(char) : sizeof(short);
    const char* start = at_;
    skip("lLqjzZt");
    long_double_ = *start == 'L' || at_ - start == 2;
    return at_ != start ? sizeof(long) : sizeof(int);
  }
  [[nodiscard]] bool has_long_double() const { return long_double_; }
  /// Moves past it, and past the set of a %[.
  char conversion() {
    const char letter = *at_;
    if (letter != 0) ++at_;
    if (letter == '[') {
      take('^');
      take(']');
      at_ += std::strcspn(at_, "]");
    }
    return letter;
  }

 private:
  const char* at_;
  size_t next_ = 0;
  bool long_double_ = false;
};

// NOLINTBEGIN(clang-analyzer-valist.Uninitialized,bugprone-branch-clone)

/// An argument of printf, if it is an integer or a pointer. `types` are parse_printf_format()'s.
std::intptr_t printed_argument(std::va_list arguments, const int* types, size_t index) {
  std::va_list list;
  va_copy(list, arguments);
  std::intptr_t word = 0;
  for (size_t i = 0; i <= index; ++i) {
    if (types[i] == (PA_DOUBLE | PA_FLAG_LONG_DOUBLE)) {
      va_arg(list, long double);
    } else if (types[i] == PA_DOUBLE) {
      va_arg(list, double);
    } else {
      word = va_arg(list, std::intptr_t);  // A narrower one has a whole slot too.
    }
  }
  va_end(list);
  return word;
}

void* scanned_argument(std::va_list arguments, size_t index) {
  std::va_list list;
  va_copy(list, arguments);
  void* pointer = nullptr;
  for (size_t i = 0; i <= index; ++i) pointer = va_arg(list, void*);
  va_end(list);
  return pointer;
}

// NOLINTEND(clang-analyzer-valist.Uninitialized,bugprone-branch-clone)

/// `most` counts bytes of output, of which a wide character may make several.
size_t printed_wide_bytes(const wchar_t* text, size_t most) {
  const size_t limit = most / MB_CUR_MAX;
  const size_t length = wcsnlen(text, limit);
  return (length < limit ? length + 1 : limit) * sizeof(wchar_t);
}

void note_printing(const char* text, std::va_list arguments) {
  if (text == nullptr || Reporter::of_program() == nullptr) return;
  note_string(text);
  const size_t count = parse_printf_format(text, 0, nullptr);
  auto* types = static_cast<int*>(__builtin_alloca((count + 1) * sizeof(int)));
  std::memset(types, 0, count * sizeof(int));
  parse_printf_format(text, count, types);
  const auto word = [&](size_t index) {
    return index < count ? printed_argument(arguments, types, index) : 0;
  };
  for (Format format(text); format.find_conversion();) {
    const size_t position = format.position();
    format.skip("-+ #0'I");
    if (format.take('*')) format.argument(format.position());
    format.number();
    size_t most = PTRDIFF_MAX;
    if (format.take('.')) {
      const int precision = static_cast<int>(
          format.take('*') ? word(format.argument(format.position())) : format.number());
      if (precision >= 0) most = precision;
    }
    const size_t bytes = format.integer_bytes();
    const char letter = format.conversion();
    if (letter == 0 || std::strchr("diouxXbBeEfFgGaAcCsSpn", letter) == nullptr) continue;
    const size_t index = format.argument(position);
    if (std::strchr("sSn", letter) == nullptr) continue;
    const auto* pointer = reinterpret_cast<const char*>(word(index));
    if (pointer == nullptr) continue;
    if (letter == 'n') {
      note_write(pointer, bytes);
    } else if (letter == 'S' || bytes == sizeof(long)) {
      note_read(pointer, printed_wide_bytes(reinterpret_cast<const wchar_t*>(pointer), most));
    } else {
      note_read(pointer, string_bytes(pointer, most));
    }
  }
}

/// Notes the first `assigned` conversions, and each %n that comes before one of them.
void note_scanned(const char* text, std::va_list arguments, int assigned) {
  note_string(text);
  for (Format format(text); assigned > 0 && format.find_conversion();) {
    const size_t position = format.position();
    format.skip("'I");
    const bool discards = format.take('*');
    const size_t width = format.number();
    const bool allocates = format.take('m');
    size_t bytes = format.integer_bytes();
    const char letter = format.conversion();
    if (discards) continue;
    const void* to = scanned_argument(arguments, format.argument(position));
    const bool wide = bytes == sizeof(long) || letter == 'C' || letter == 'S';
    if (allocates || letter == 'p') {
      bytes = sizeof(void*);
    } else if (letter == 'c' || letter == 'C') {
      bytes = std::max<size_t>(width, 1) * (wide ? sizeof(wchar_t) : 1);
    } else if (std::strchr("sS[", letter) != nullptr) {
      bytes = wide ? (std::wcslen(static_cast<const wchar_t*>(to)) + 1) * sizeof(wchar_t)
                   : string_bytes(static_cast<const char*>(to));
    } else if (std::strchr("aAeEfFgG", letter) != nullptr && format.has_long_double()) {
      bytes = sizeof(long double);
    }
    note_write(to, bytes);
    if (letter != 'n') --assigned;
  }
}

/// Scans with a copy of the arguments, since they are needed again afterwards.
int scan(auto real, auto source, const char* format, std::va_list arguments) {
  std::va_list list;
  va_copy(list, arguments);
  const int assigned = real(source, format, list);
  va_end(list);
  note_scanned(format, arguments, assigned);
  return assigned;
}

}  // namespace

BELFRY_CHECKED(int, vfprintf)(FILE* stream, const char* format, std::va_list arguments) {
  note_printing(format, arguments);
  return std::vfprintf(stream, format, arguments);
}
BELFRY_CHECKED(int, vprintf)(const char* format, std::va_list arguments) {
  return belfry_checked_vfprintf(stdout, format, arguments);
}
BELFRY_CHECKED(int, vdprintf)(int file, const char* format, std::va_list arguments) {
  note_printing(format, arguments);
  return vdprintf(file, format, arguments);
}
BELFRY_CHECKED(int, vasprintf)(char** to, const char* format, std::va_list arguments) {
  note_printing(format, arguments);
  return vasprintf(to, format, arguments);
}
BELFRY_CHECKED(int, vsprintf)(char* to, const char* format, std::va_list arguments) {
  note_printing(format, arguments);
  const int length = std::vsprintf(to, format, arguments);
  if (length >= 0) note_write(to, static_cast<size_t>(length) + 1);
  return length;
}
BELFRY_CHECKED(int, vsnprintf)(char* to, size_t room, const char* format, std::va_list arguments) {
  note_printing(format, arguments);
  const int length = std::vsnprintf(to, room, format, arguments);
  if (length >= 0) note_write(to, std::min(static_cast<size_t>(length) + 1, room));
  return length;
}

BELFRY_CHECKED(int, vfscanf)(FILE* stream, const char* format, std::va_list arguments) {
  return scan(std::vfscanf, stream, format, arguments);
}
BELFRY_CHECKED(int, vscanf)(const char* format, std::va_list arguments) {
  return scan(std::vfscanf, stdin, format, arguments);
}
BELFRY_CHECKED(int, vsscanf)(const char* text, const char* format, std::va_list arguments) {
  note_string(text);
  return scan(std::vsscanf, text, format, arguments);
}

#define VARIADIC(name, parameters, ...)                           \
  BELFRY_CHECKED(int, name) parameters {                          \
    std::va_list list;                                            \
    va_start(list, format);                                       \
    const int result = belfry_checked_v##name(__VA_ARGS__, list); \
    va_end(list);                                                 \
    return result;                                                \
  }

VARIADIC(printf, (const char* format, ...), format)
VARIADIC(fprintf, (FILE * stream, const char* format, ...), stream, format)
VARIADIC(dprintf, (int file, const char* format, ...), file, format)
VARIADIC(asprintf, (char** to, const char* format, ...), to, format)
VARIADIC(sprintf, (char* to, const char* format, ...), to, format)
VARIADIC(snprintf, (char* to, size_t room, const char* format, ...), to, room, format)
VARIADIC(scanf, (const char* format, ...), format)
VARIADIC(fscanf, (FILE * stream, const char* format, ...), stream, format)
VARIADIC(sscanf, (const char* text, const char* format, ...), text, format)

}  // namespace belfry::sim::check
