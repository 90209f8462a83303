#include "src/cli/cc/rival_headers.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "src/cli/cc/files.hpp"

namespace belfry::cli::driver {
namespace {

namespace fs = std::filesystem;

Words named_directories(const std::vector<Flag>& flags) {
  Words directories;
  for (const Flag& flag : flags) {
    if (!flag.words.front().starts_with("-I")) continue;
    directories.push_back(flag.words.size() == 2 ? flag.words.back()
                                                 : flag.words.front().substr(2));
  }
  return directories;
}

bool is_among(const std::string& directory, const Words& others) {
  return std::ranges::any_of(others, [&](const std::string& other) {
    std::error_code ignored;
    return fs::equivalent(directory, other, ignored);
  });
}

bool has_header(const fs::path& directory, std::string_view header) {
  std::error_code ignored;
  if (!fs::is_regular_file(directory / header, ignored)) return false;
  if (header != "shmem.h") return true;
  // A project may have a shmem.h of its own, about shared memory.
  const std::string text = read_file(directory / header);
  return text.find("shmem_addr_accessible") != std::string::npos;
}

}  // namespace

Words rival_directories(const std::vector<Flag>& flags, const Words& own_directories) {
  Words directories = named_directories(flags);
  const char* search_path = std::getenv("CPATH");
  std::istringstream parts(search_path != nullptr ? search_path : "");
  for (std::string part; std::getline(parts, part, ':');) directories.push_back(part);

  std::vector<std::string_view> headers{"shmem.h"};
  for (const char* header :
       {"rocshmem/rocshmem.hpp", "nvshmem.h", "hip/hip_runtime.h", "cuda_runtime.h"}) {
    const auto has_it = [&](const std::string& own) { return has_header(own, header); };
    if (std::ranges::any_of(own_directories, has_it)) headers.emplace_back(header);
  }
  std::erase_if(directories, [&](const std::string& directory) {
    const auto has_it = [&](std::string_view header) { return has_header(directory, header); };
    // The compiler ignores -I for its standard folders, and they must keep their place.
    return std::ranges::none_of(headers, has_it) || is_among(directory, own_directories) ||
           is_among(directory, {"/usr/include", "/usr/local/include"});
  });
  return directories;
}

bool is_named_by_user(const std::vector<Flag>& flags, const std::string& directory) {
  return is_among(directory, named_directories(flags));
}

}  // namespace belfry::cli::driver
