// What the test programs share. They are both C11 and C++, so that one text tests the generic
// selections and the overloads. The lists of types are the specification's, not the library's.
#pragma once

#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check(int holds, const char* condition, const char* function, int line) {
  if (holds) return;
  fprintf(stderr, "PE %d: %s, line %d: %s\n", shmem_my_pe(), function, line, condition);
  shmem_global_exit(1);
}
#define CHECK(...) check(__VA_ARGS__, #__VA_ARGS__, __func__, __LINE__)

static inline int next_pe(void) { return (shmem_my_pe() + 1) % shmem_n_pes(); }
static inline int previous_pe(void) { return (shmem_my_pe() + shmem_n_pes() - 1) % shmem_n_pes(); }

void test_transfers(void);
void test_atomics(void);
void test_waits(void);
void test_collectives(void);
void test_teams(void);
void test_memory(void);
void test_threads(void);

// clang-format off
#define BITWISE_AMO_TYPES(X) \
  X(uint, unsigned int) X(ulong, unsigned long) X(ulonglong, unsigned long long) \
  X(int32, int32_t) X(int64, int64_t) X(uint32, uint32_t) X(uint64, uint64_t)
#define AMO_TYPES(X) \
  BITWISE_AMO_TYPES(X) X(int, int) X(long, long) X(longlong, long long) X(size, size_t) \
  X(ptrdiff, ptrdiff_t)
#define EXTENDED_AMO_TYPES(X) AMO_TYPES(X) X(float, float) X(double, double)
#define WAIT_TYPES(X) AMO_TYPES(X) X(short, short) X(ushort, unsigned short)
#define INTEGER_TYPES(X) \
  WAIT_TYPES(X) X(char, char) X(schar, signed char) X(uchar, unsigned char) X(int8, int8_t) \
  X(int16, int16_t) X(uint8, uint8_t) X(uint16, uint16_t)
#define RMA_TYPES(X) INTEGER_TYPES(X) X(float, float) X(double, double) X(longdouble, long double)
// clang-format on
