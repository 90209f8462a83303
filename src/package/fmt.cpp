// The compiled part of fmt, which distributions ship only as a shared library. The installed
// library holds this copy privately, so a program needs no fmt and may use any version of its own.
#define FMT_API __attribute__((used))
#include <fmt/format.h>
