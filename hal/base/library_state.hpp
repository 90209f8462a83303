#pragma once

#include <cstddef>

#include <belfry/hal/base/checker_hooks.hpp>

namespace belfry::hal {

/// While one lives, `belfry check` does not take reads of these bytes for the program's.
class LibraryState {
 public:
  LibraryState(const void* base, std::size_t bytes) : base_(base) {
    if (checker_ != nullptr) checker_->set_library_state(base, bytes);
  }
  ~LibraryState() {
    if (checker_ != nullptr) checker_->set_library_state(base_, 0);
  }
  LibraryState(const LibraryState&) = delete;
  LibraryState& operator=(const LibraryState&) = delete;

 private:
  CheckerHooks* checker_ = current_task().checker;
  const void* base_;
};

}  // namespace belfry::hal
