// The C library's functions on strings. A search or a comparison reads no further than the byte
// that decides it, since the rest of the buffer may rightly be in use.
#include <strings.h>

#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <cwchar>

#include "sim/check/hooks/note.hpp"

namespace belfry::sim::check {
namespace {

using std::size_t;

size_t bytes_through(const void* first, const void* last) {
  return static_cast<const char*>(last) - static_cast<const char*>(first) + 1;
}

template <class Char>
void note_comparison(const Char* one, const Char* other, size_t most, auto fold) {
  size_t count = 0;
  for (bool alike = true; alike && count < most; ++count) {
    alike = one[count] != 0 && fold(one[count]) == fold(other[count]);
  }
  note_read(one, count * sizeof(Char));
  note_read(other, count * sizeof(Char));
}

constexpr auto as_it_is = [](auto letter) { return letter; };
constexpr auto in_lower_case = [](unsigned char letter) { return std::tolower(letter); };

void note_copy(void* to, size_t written, const void* from, size_t read) {
  note_read(from, read);
  note_write(to, written);
}

/// `found` is null if the search went to the end.
const char* searched(const char* text, const char* found) {
  note_read(text, found != nullptr ? bytes_through(text, found) : string_bytes(text));
  return found;
}

size_t spanned(const char* text, const char* set, size_t length) {
  note_string(set);
  note_read(text, length + 1);
  return length;
}

/// Notes the search for the token that starts `skipped` bytes on, and the terminator that it gets.
void note_token(char* text, size_t skipped, const char* separators) {
  char* end = text + spanned(text, separators, skipped + std::strcspn(text + skipped, separators));
  if (*end != 0) note_write(end, 1);
}

template <class Convert, class... Base>
auto converted(Convert convert, const char* text, char** end, Base... base) {
  char* stop = const_cast<char*>(text);
  const auto value = convert(text, &stop, base...);
  note_read(text, bytes_through(text, stop));
  if (end != nullptr) *end = stop;
  return value;
}

size_t wide_bytes(const wchar_t* text) { return (std::wcslen(text) + 1) * sizeof(wchar_t); }

}  // namespace

BELFRY_CHECKED(size_t, strlen)(const char* text) {
  note_string(text);
  return std::strlen(text);
}
BELFRY_CHECKED(size_t, strnlen)(const char* text, size_t most) {
  note_read(text, string_bytes(text, most));
  return strnlen(text, most);
}

// Comparisons

BELFRY_CHECKED(int, strcmp)(const char* one, const char* other) {
  note_comparison(one, other, SIZE_MAX, as_it_is);
  return std::strcmp(one, other);
}
BELFRY_CHECKED(int, strncmp)(const char* one, const char* other, size_t most) {
  note_comparison(one, other, most, as_it_is);
  return std::strncmp(one, other, most);
}
BELFRY_CHECKED(int, strcasecmp)(const char* one, const char* other) {
  note_comparison(one, other, SIZE_MAX, in_lower_case);
  return strcasecmp(one, other);
}
BELFRY_CHECKED(int, strncasecmp)(const char* one, const char* other, size_t most) {
  note_comparison(one, other, most, in_lower_case);
  return strncasecmp(one, other, most);
}
BELFRY_CHECKED(int, strcoll)(const char* one, const char* other) {
  note_comparison(one, other, SIZE_MAX, as_it_is);
  return std::strcoll(one, other);
}
BELFRY_CHECKED(int, bcmp)(const void* one, const void* other, size_t bytes) {
  note_read(one, bytes);
  note_read(other, bytes);
  return std::memcmp(one, other, bytes);
}

// Searches

BELFRY_CHECKED(const void*, memchr)(const void* memory, int byte, size_t bytes) {
  const void* found = std::memchr(memory, byte, bytes);
  note_read(memory, found != nullptr ? bytes_through(memory, found) : bytes);
  return found;
}
BELFRY_CHECKED(const void*, memrchr)(const void* memory, int byte, size_t bytes) {
  const void* found = memrchr(memory, byte, bytes);
  const void* first = found != nullptr ? found : memory;
  note_read(first, bytes + 1 - bytes_through(memory, first));
  return found;
}
BELFRY_CHECKED(void*, memmem)(const void* memory, size_t bytes, const void* part, size_t length) {
  void* found = memmem(memory, bytes, part, length);
  note_read(part, length);
  note_read(memory, found != nullptr ? bytes_through(memory, found) - 1 + length : bytes);
  return found;
}
BELFRY_CHECKED(const char*, strchr)(const char* text, int letter) {
  return searched(text, std::strchr(text, letter));
}
BELFRY_CHECKED(const char*, strrchr)(const char* text, int letter) {
  note_string(text);
  return std::strrchr(text, letter);
}
BELFRY_CHECKED(const char*, strpbrk)(const char* text, const char* set) {
  note_string(set);
  return searched(text, std::strpbrk(text, set));
}
BELFRY_CHECKED(const char*, strstr)(const char* text, const char* part) {
  const char* found = std::strstr(text, part);
  note_string(part);
  note_read(text, found != nullptr ? found - text + std::strlen(part) : string_bytes(text));
  return found;
}
BELFRY_CHECKED(size_t, strspn)(const char* text, const char* set) {
  return spanned(text, set, std::strspn(text, set));
}
BELFRY_CHECKED(size_t, strcspn)(const char* text, const char* set) {
  return spanned(text, set, std::strcspn(text, set));
}
BELFRY_CHECKED(char*, strtok_r)(char* text, const char* separators, char** rest) {
  if (char* next = text != nullptr ? text : *rest) {
    note_token(next, std::strspn(next, separators), separators);
  }
  return strtok_r(text, separators, rest);
}
// The C library does not tell where it will go on, so this notes the token once it is known.
BELFRY_CHECKED(char*, strtok)(char* text, const char* separators) {
  if (text != nullptr) note_token(text, std::strspn(text, separators), separators);
  char* token = std::strtok(text, separators);
  if (text == nullptr && token != nullptr) note_string(token);
  return token;
}
BELFRY_CHECKED(char*, strsep)(char** rest, const char* separators) {
  if (*rest != nullptr) note_token(*rest, 0, separators);
  return strsep(rest, separators);
}

// Copies

BELFRY_CHECKED(char*, stpcpy)(char* to, const char* from) {
  note_copy(to, string_bytes(from), from, string_bytes(from));
  return stpcpy(to, from);
}
BELFRY_CHECKED(char*, strcpy)(char* to, const char* from) {
  note_copy(to, string_bytes(from), from, string_bytes(from));
  return static_cast<char*>(std::memcpy(to, from, string_bytes(from)));
}
BELFRY_CHECKED(char*, strncpy)(char* to, const char* from, size_t bytes) {
  note_copy(to, bytes, from, string_bytes(from, bytes));
  return std::strncpy(to, from, bytes);
}
BELFRY_CHECKED(char*, stpncpy)(char* to, const char* from, size_t bytes) {
  note_copy(to, bytes, from, string_bytes(from, bytes));
  return stpncpy(to, from, bytes);
}
BELFRY_CHECKED(char*, strncat)(char* to, const char* from, size_t most) {
  note_string(to);
  note_copy(to + std::strlen(to), strnlen(from, most) + 1, from, string_bytes(from, most));
  return std::strncat(to, from, most);
}
BELFRY_CHECKED(char*, strcat)(char* to, const char* from) {
  return belfry_checked_strncat(to, from, string_bytes(from));
}
BELFRY_CHECKED(char*, strdup)(const char* text) {
  note_string(text);
  return strdup(text);
}
BELFRY_CHECKED(char*, strndup)(const char* text, size_t most) {
  note_read(text, string_bytes(text, most));
  return strndup(text, most);
}
BELFRY_CHECKED(void*, mempcpy)(void* to, const void* from, size_t bytes) {
  note_copy(to, bytes, from, bytes);
  return mempcpy(to, from, bytes);
}
BELFRY_CHECKED(void*, memccpy)(void* to, const void* from, int last, size_t most) {
  const void* found = std::memchr(from, last, most);
  const size_t bytes = found != nullptr ? bytes_through(from, found) : most;
  note_copy(to, bytes, from, bytes);
  return memccpy(to, from, last, most);
}
BELFRY_CHECKED(void, bcopy)(const void* from, void* to, size_t bytes) {
  note_copy(to, bytes, from, bytes);
  std::memmove(to, from, bytes);
}
BELFRY_CHECKED(void, bzero)(void* to, size_t bytes) {
  note_write(to, bytes);
  std::memset(to, 0, bytes);
}
BELFRY_CHECKED(void, qsort)
(void* items, size_t count, size_t size, int (*compare)(const void*, const void*)) {
  if (count > 1) note_write(items, count * size);
  std::qsort(items, count, size, compare);
}

// Numbers

#define INTEGER(Result, name)                                            \
  BELFRY_CHECKED(Result, name)(const char* text, char** end, int base) { \
    return converted(std::name, text, end, base);                        \
  }
#define REAL(Result, name)                                     \
  BELFRY_CHECKED(Result, name)(const char* text, char** end) { \
    return converted(std::name, text, end);                    \
  }
#define DECIMAL(Result, name)                                               \
  BELFRY_CHECKED(Result, name)(const char* text) {                          \
    return static_cast<Result>(converted(std::strtoll, text, nullptr, 10)); \
  }

INTEGER(long, strtol)
INTEGER(long long, strtoll)
INTEGER(unsigned long, strtoul)
INTEGER(unsigned long long, strtoull)
REAL(float, strtof)
REAL(double, strtod)
REAL(long double, strtold)
DECIMAL(int, atoi)
DECIMAL(long, atol)
DECIMAL(long long, atoll)
BELFRY_CHECKED(double, atof)(const char* text) { return converted(std::strtod, text, nullptr); }

// Wide strings

BELFRY_CHECKED(size_t, wcslen)(const wchar_t* text) {
  note_read(text, wide_bytes(text));
  return std::wcslen(text);
}
BELFRY_CHECKED(int, wcscmp)(const wchar_t* one, const wchar_t* other) {
  note_comparison(one, other, SIZE_MAX, as_it_is);
  return std::wcscmp(one, other);
}
BELFRY_CHECKED(wchar_t*, wcscpy)(wchar_t* to, const wchar_t* from) {
  note_copy(to, wide_bytes(from), from, wide_bytes(from));
  return std::wcscpy(to, from);
}
BELFRY_CHECKED(int, wmemcmp)(const wchar_t* one, const wchar_t* other, size_t count) {
  note_read(one, count * sizeof *one);
  note_read(other, count * sizeof *one);
  return std::wmemcmp(one, other, count);
}
BELFRY_CHECKED(wchar_t*, wmemmove)(wchar_t* to, const wchar_t* from, size_t count) {
  note_copy(to, count * sizeof *to, from, count * sizeof *to);
  return std::wmemmove(to, from, count);
}
BELFRY_CHECKED(wchar_t*, wmemcpy)(wchar_t* to, const wchar_t* from, size_t count) {
  return belfry_checked_wmemmove(to, from, count);
}
BELFRY_CHECKED(wchar_t*, wmemset)(wchar_t* to, wchar_t value, size_t count) {
  note_write(to, count * sizeof *to);
  return std::wmemset(to, value, count);
}

}  // namespace belfry::sim::check
