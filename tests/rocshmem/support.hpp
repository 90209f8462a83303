// These tests are one PE of a job of 3 that `belfry run --stats` has started.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>

#include <rocshmem/rocshmem.hpp>

namespace belfry::test {

constexpr int pes = 3;

/// Holds the library for one test case.
class Session {
 public:
  Session() {
    rocshmem::rocshmem_init();
    REQUIRE(rocshmem::rocshmem_n_pes() == pes);
    failed_line = make<int>();
  }
  ~Session() { rocshmem::rocshmem_finalize(); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Zeroed and symmetric.
  template <class T>
  static T* make(std::size_t count = 1) {
    return static_cast<T*>(rocshmem::rocshmem_calloc(count, sizeof(T)));
  }

  /// Waits for the kernels, and checks what they and the host expected.
  void check() const {
    REQUIRE(hipGetLastError() == hipSuccess);
    REQUIRE(hipDeviceSynchronize() == hipSuccess);
    CHECK(*failed_line == 0);
  }

  int* failed_line;
  int me = rocshmem::rocshmem_my_pe();
  int next = (me + 1) % pes;
  int previous = (me + pes - 1) % pes;
};

BELFRY_HD inline void expect(int* failed_line, bool holds, int line) {
  if (!holds && *failed_line == 0) *failed_line = line;
}

/// For code that kernels run. An `int* failed_line` must be in scope.
#define EXPECT(...) ::belfry::test::expect(failed_line, (__VA_ARGS__), __LINE__)

}  // namespace belfry::test
