#pragma once

#include <stdexcept>

namespace belfry {

/// What Belfry throws. The text says what happened and what to change.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace belfry
