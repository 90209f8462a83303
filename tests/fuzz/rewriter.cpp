// Any text is rewritten line for line, or refused with its place.
#include "src/cli/cc/rewriter.hpp"

#include <algorithm>
#include <string>

#include <belfry/hal/base/error.hpp>

#include "tests/fuzz/target.hpp"

using belfry::fuzz::require;

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view source(reinterpret_cast<const char*>(data), size);
  const auto has = [&](std::string_view part) { return source.find(part) != std::string::npos; };
  try {
    const auto [text, has_device_code] = belfry::cli::driver::rewrite(source, "a.hip", {"/own"});
    require(std::ranges::count(text, '\n') == std::ranges::count(source, '\n'),
            "the number of lines stays the same");
    require(text == source || has("<<") || has("__belfry_") || has("unroll"),
            "plain C++ is left alone");
    require(!has_device_code || has("__belfry_global__") || has("__belfry_device__"),
            "device code is found only where it is marked");
  } catch (const belfry::Error& error) {
    // A line marker can put a NUL, which ends the message, into the file's name.
    require(std::string_view(error.what()).find(": error: ") != std::string::npos || has("#"),
            "a refusal starts with its file and line");
  }
  return 0;
}
