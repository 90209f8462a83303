// clang-tidy cannot parse `<<<` as C++. This writes copies of the files that have launches, with
// those turned into calls, and the overlay that shows them to clang-tidy under the original names.
#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "src/cli/cc/files.hpp"
#include "src/cli/cc/launches.hpp"

namespace {

namespace fs = std::filesystem;
using namespace belfry::cli::driver;

void write_overlay(const fs::path& folder, const std::vector<std::string>& paths) {
  fs::create_directories(folder);
  auto roots = nlohmann::json::array();
  for (const std::string& path : paths) {
    const std::string source = read_file(path);
    Edits edits(source);
    rewrite_launches(Tokens(source, path), edits);
    const std::string text = edits.apply();
    if (text == source) continue;
    const std::string copy = folder / std::to_string(roots.size());
    write_file(copy, text);
    roots.push_back({{"type", "file"}, {"name", fs::absolute(path)}, {"external-contents", copy}});
  }
  const nlohmann::json overlay = {{"version", 0}, {"use-external-names", false}, {"roots", roots}};
  write_file(folder / "overlay.json", overlay.dump());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    fmt::print(stderr, "usage: lint_overlay FOLDER FILES...\n");
    return 2;
  }
  try {
    write_overlay(fs::absolute(argv[1]), {argv + 2, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
