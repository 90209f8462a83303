#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace belfry::cli::driver {

struct Rewritten {
  std::string text;
  /// `__global__` or `__device__` occurs outside Belfry's own headers.
  bool has_device_code = false;
};

/// Turns preprocessed HIP into C++ for the CPU executor, line for line, in time linear in its
/// length. `path` names the text until its first line marker, and `own_directories` hold Belfry's
/// headers. `relocatable` says that its device code may call that of other files through pointers.
/// Throws Error, whose text starts with file and line, for what cannot be rewritten.
Rewritten rewrite(std::string_view source, std::string_view path,
                  const std::vector<std::string>& own_directories = {}, bool relocatable = false);

}  // namespace belfry::cli::driver
