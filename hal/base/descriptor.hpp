#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include <belfry/hal/base/error.hpp>

namespace belfry::hal {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// Passes on the result of a system call, or throws Error: "cannot `action`: reason".
template <class Result>
Result checked(Result result, const char* action) {
  if (result >= 0) return result;
  const std::string reason = std::generic_category().message(errno);
  throw Error(std::string("cannot ") + action + ": " + reason);
}

}  // namespace belfry::hal
