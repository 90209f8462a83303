#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstdint>
#include <string>

#include <belfry/hal/base/error.hpp>

namespace belfry::sim::vnic {

/// A command has failed and changed nothing. The caller sees only `code`, as errno. The reason is
/// empty where failing is an ordinary answer.
class Refused : public Error {
 public:
  Refused(int code, const std::string& reason) : Error(reason), code_(code) {}
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

template <class... Args>
[[noreturn]] void refuse(int code, fmt::format_string<const Args&...> format, const Args&... args) {
  throw Refused(code, fmt::vformat(format, fmt::make_format_args(args...)));
}

inline void require_at_most(const char* what, std::uint64_t value, std::uint64_t most) {
  if (value > most) refuse(EINVAL, "{} is {}, and the limit is {}", what, value, most);
}

}  // namespace belfry::sim::vnic
