#include "src/cli/cc/rival_headers.hpp"

#include <algorithm>
#include <array>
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

bool has_file(const fs::path& directory, std::string_view name) {
  std::error_code ignored;
  return fs::is_regular_file(directory / name, ignored);
}

/// How to tell a library's header from a project's own of the same name, which may be a shim over
/// another API or, for shmem.h, about shared memory.
struct Rival {
  std::string_view header;
  /// The library's header has this text, or has this file beside it. Either may be empty.
  std::string_view text;
  std::string_view companion;

  bool is_in(const fs::path& directory) const {
    if (!has_file(directory, header)) return false;
    if (!companion.empty() && has_file(directory, companion)) return true;
    return !text.empty() && read_file(directory / header).find(text) != std::string::npos;
  }
};

constexpr std::array rivals{
    Rival{"shmem.h", "shmem_addr_accessible", ""},
    Rival{"rocshmem/rocshmem.hpp", "rocshmem_query_thread(", "rocshmem/rocshmem_config.h"},
    Rival{"nvshmem.h", "", "host/nvshmem_api.h"},
    Rival{"nvshmem.h", "", "nvshmem_api.h"},
    Rival{"hip/hip_runtime.h", "amd_detail/amd_hip_runtime.h", "hip/hip_version.h"},
    Rival{"cuda_runtime.h", "crt/host_config.h", "crt/host_config.h"},
};

}  // namespace

Words rival_directories(const std::vector<Flag>& flags, const Words& own_directories) {
  Words directories = named_directories(flags);
  const char* search_path = std::getenv("CPATH");
  std::istringstream parts(search_path != nullptr ? search_path : "");
  for (std::string part; std::getline(parts, part, ':');) directories.push_back(part);

  std::vector<Rival> possible;
  for (const Rival& rival : rivals) {
    const auto has_ours = [&](const std::string& own) { return has_file(own, rival.header); };
    if (std::ranges::any_of(own_directories, has_ours)) possible.push_back(rival);
  }
  std::erase_if(directories, [&](const std::string& directory) {
    const auto has_it = [&](const Rival& rival) { return rival.is_in(directory); };
    // A copy of Belfry's own headers is no rival.
    if (has_file(directory, "belfry/belfry.hpp")) return true;
    // The compiler ignores -I for its standard folders, and they must keep their place.
    return std::ranges::none_of(possible, has_it) || is_among(directory, own_directories) ||
           is_among(directory, {"/usr/include", "/usr/local/include"});
  });
  return directories;
}

bool is_named_by_user(const std::vector<Flag>& flags, const std::string& directory) {
  return is_among(directory, named_directories(flags));
}

}  // namespace belfry::cli::driver
