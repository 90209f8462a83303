#pragma once

#include <string>
#include <vector>

namespace belfry::cli::driver {

/// Replaces each `@FILE` by the words in FILE, which are quoted as for gcc and may name more files.
/// Throws Error for a file that cannot be read or that includes itself.
std::vector<std::string> expand_response_files(const std::vector<std::string>& arguments);

/// Text that gcc and clang read back as `words`.
std::string response_file_text(const std::vector<std::string>& words);

}  // namespace belfry::cli::driver
