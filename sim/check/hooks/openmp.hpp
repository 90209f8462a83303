// Where a thread is in an OpenMP program. The checker knows each `char` here only by its address,
// as an object to release and acquire.
#pragma once

#include <belfry/hal/base/checker_hooks.hpp>

namespace belfry::sim::check::openmp {

inline void release(const void* object) {
  hal::tell_checker([&](hal::CheckerHooks& checker) { checker.release(object); });
}
inline void acquire(const void* object) {
  hal::tell_checker([&](hal::CheckerHooks& checker) { checker.acquire(object); });
}

struct Region {
  void (*body)(void*);
  void* data;
  hal::CheckerHooks* checker = hal::current_task().checker;
  char start = 0;
  char end = 0;
  /// A thread may reach the next barrier before another has left this one.
  char barriers[2] = {};
};

/// An explicit task, or a thread's own part of a region.
struct Task {
  /// Groups that are nested more deeply share the last object.
  static constexpr unsigned most_groups = 8;

  const char* outer_group = nullptr;  ///< The taskgroup that it was made in.
  unsigned open_groups = 0;
  /// It knows which thread it runs on, and so may use what that thread uses.
  bool knows_thread = false;
  char children = 0;
  char groups[most_groups] = {};

  [[nodiscard]] const char* innermost_group() const {
    if (open_groups == 0) return outer_group;
    return groups + (open_groups < most_groups ? open_groups : most_groups) - 1;
  }
};

/// Both are null outside any region.
struct Membership {
  Region* region = nullptr;
  Task* task = nullptr;
  unsigned barriers = 0;

  [[nodiscard]] const char* next_barrier() const { return region->barriers + barriers % 2; }
};

inline thread_local Membership membership;

}  // namespace belfry::sim::check::openmp
