// Input and output that has no format. Input writes only the bytes that came.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <istream>
#include <ostream>
#include <string_view>

#include "sim/check/hooks/note.hpp"

// By its symbol, which the C library's header would inline away.
extern "C" ssize_t linked_getline(char** line, size_t* room, FILE* stream) __asm__("getline");

namespace belfry::sim::check {
namespace {

using std::size_t;

/// `bytes` is negative if the call failed.
ssize_t moved(const void* buffer, ssize_t bytes, bool writes) {
  if (bytes > 0) note(buffer, bytes, writes);
  return bytes;
}

}  // namespace

BELFRY_CHECKED(int, puts)(const char* text) {
  note_string(text);
  return std::puts(text);
}
BELFRY_CHECKED(int, fputs)(const char* text, FILE* stream) {
  note_string(text);
  return std::fputs(text, stream);
}
BELFRY_CHECKED(void, perror)(const char* text) {
  if (text != nullptr) note_string(text);
  std::perror(text);
}
BELFRY_CHECKED(size_t, fwrite)(const void* from, size_t size, size_t count, FILE* stream) {
  note_read(from, size * count);
  return std::fwrite(from, size, count, stream);
}
BELFRY_CHECKED(size_t, fread)(void* to, size_t size, size_t count, FILE* stream) {
  const size_t got = std::fread(to, size, count, stream);
  note_write(to, size * got);
  return got;
}
BELFRY_CHECKED(char*, fgets)(char* to, int room, FILE* stream) {
  char* line = std::fgets(to, room, stream);
  if (line != nullptr) note_write(line, string_bytes(line));
  return line;
}
BELFRY_CHECKED(ssize_t, getdelim)(char** line, size_t* room, int last, FILE* stream) {
  const ssize_t length = getdelim(line, room, last, stream);
  if (length > 0) note_write(*line, length + 1);
  return length;
}
BELFRY_CHECKED(ssize_t, getline)(char** line, size_t* room, FILE* stream) {
  // Many C programs have another function of this name, which gcc does not rename.
  static const bool is_libcs =
      dlsym(RTLD_NEXT, "getline") == reinterpret_cast<void*>(linked_getline);
  return is_libcs ? belfry_checked_getdelim(line, room, '\n', stream)
                  : linked_getline(line, room, stream);
}

BELFRY_CHECKED(ssize_t, read)(int file, void* to, size_t bytes) {
  return moved(to, read(file, to, bytes), /*writes=*/true);
}
BELFRY_CHECKED(ssize_t, pread)(int file, void* to, size_t bytes, off_t offset) {
  return moved(to, pread(file, to, bytes, offset), /*writes=*/true);
}
BELFRY_CHECKED(ssize_t, write)(int file, const void* from, size_t bytes) {
  return moved(from, write(file, from, bytes), /*writes=*/false);
}
BELFRY_CHECKED(ssize_t, pwrite)(int file, const void* from, size_t bytes, off_t offset) {
  return moved(from, pwrite(file, from, bytes, offset), /*writes=*/false);
}

BELFRY_CHECKED(std::ostream*, ostream_write)(std::ostream& out, const char* from,
                                             std::streamsize bytes) {
  moved(from, bytes, /*writes=*/false);
  return &out.write(from, bytes);
}
BELFRY_CHECKED(std::ostream*, ostream_text)(std::ostream& out, const char* text,
                                            std::streamsize bytes) {
  moved(text, bytes, /*writes=*/false);
  return &(out << std::string_view(text, bytes));
}
BELFRY_CHECKED(std::ostream*, ostream_string)(std::ostream& out, const char* text) {
  if (text != nullptr) note_string(text);
  return &(out << text);
}
BELFRY_CHECKED(std::istream*, istream_read)(std::istream& in, char* to, std::streamsize bytes) {
  moved(to, in.read(to, bytes).gcount(), /*writes=*/true);
  return &in;
}

}  // namespace belfry::sim::check
