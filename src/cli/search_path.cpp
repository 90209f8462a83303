#include "src/cli/search_path.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace belfry::cli {

std::optional<std::string> search_path(const std::string& name) {
  const char* variable = std::getenv("PATH");
  std::string_view rest = variable != nullptr ? variable : "/usr/bin:/bin";
  for (;;) {
    const std::string_view directory = rest.substr(0, rest.find(':'));
    std::string path = std::string(directory.empty() ? "." : directory) + '/' + name;
    struct stat file{};
    if (stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
        access(path.c_str(), X_OK) == 0) {
      return path;
    }
    if (directory.size() == rest.size()) return std::nullopt;
    rest.remove_prefix(directory.size() + 1);
  }
}

}  // namespace belfry::cli
