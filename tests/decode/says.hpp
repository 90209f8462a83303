#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include <belfry/hal/base/error.hpp>

#include "src/cli/decode/explain.hpp"

namespace belfry::cli::decode {

/// Runs of blanks count as one. A part that starts with '!' must be absent.
inline void check_says(const std::string& input, std::initializer_list<std::string> parts,
                       const Options& options = {}) {
  std::string text;
  try {
    text = explain(input, options).text;
  } catch (const Error& error) {
    FAIL_CHECK(error.what(), ", for\n", input);
    return;
  }
  const auto extra = std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; });
  text.erase(extra.begin(), extra.end());
  for (const std::string& part : parts) {
    const bool wanted = !part.starts_with('!');
    const bool found = text.find(part.substr(wanted ? 0 : 1)) != std::string::npos;
    CHECK_MESSAGE(found == wanted, "'", part, "' fails for\n", input, "\nwhich gives\n", text);
  }
}

inline const std::string zero_words = "00000000 00000000 00000000 00000000\n";

}  // namespace belfry::cli::decode
