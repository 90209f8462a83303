// The options of nvcc and of clang's HIP mode, and what each means on each platform. One is
// honoured, refused, or left out because it cannot change a result there.
#pragma once

#include <optional>
#include <string_view>

#include "src/cli/cc/request.hpp"

namespace belfry::cli::driver {

/// Nothing if `word` starts no such option. Shape::valued only if the next word is its value.
std::optional<Shape> gpu_option_shape(std::string_view word);

struct GpuOption {
  /// In the spelling of the platform's compiler. The CPU's toolchain only looks at these.
  Words for_gpu_compiler{};
  /// To be read as if they stood on the command line.
  Words ordinary{};
};

/// Throws Error, naming the option, if `platform` cannot do as it asks.
GpuOption translate_gpu_option(const Words& option, Gpu platform);

/// What the GPU's compiler is told to give to the host's, for the steps that run without it.
Words host_compiler_options(const Request& request);

}  // namespace belfry::cli::driver
