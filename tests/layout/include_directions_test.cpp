// Which folder may include which. An include is judged by the file that it finds, not by its
// spelling, so a relative path is no way round.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "tests/cc/sandbox.hpp"

namespace {

namespace fs = std::filesystem;

bool is_public(const std::string& file) { return file.find("/include/") != std::string::npos; }

/// The layers that each one is on, directly or not. The tool is on all.
const std::map<std::string, std::set<std::string>> layers_below{
    {"hal", {}},
    {"sim", {"hal"}},
    {"settings", {"hal"}},
    {"bootstrap", {"hal", "settings"}},
    {"runtime", {"hal", "settings", "bootstrap"}},
    {"testing", {"hal", "settings", "bootstrap", "runtime", "sim"}},
    {"backend", {"hal", "settings", "bootstrap", "runtime", "sim", "testing"}},
    {"api", {"hal", "settings", "bootstrap", "runtime", "sim", "testing", "backend"}},
    {"cli", {"hal", "settings", "bootstrap", "runtime", "sim", "testing", "backend", "api"}},
    {"package", {}},
};

std::string layer_of(const std::string& file) {
  if (!file.starts_with("src/")) return file.substr(0, file.find('/'));
  if (!is_public(file)) return file.substr(4, file.find('/', 4) - 4);
  const std::string name = fs::path(file).filename();
  if (name == "cluster.hpp" || name == "testing.hpp") return "testing";
  if (name == "rendezvous.hpp") return "bootstrap";
  return name == "settings.hpp" ? "settings" : "runtime";
}

bool may_include(const std::string& file, const std::string& header) {
  if (file.starts_with("docs/")) return is_public(header) || header.starts_with("docs/");
  if (is_public(file) && !is_public(header)) return false;
  const std::string layer = layer_of(file);
  return layer == layer_of(header) || layers_below.at(layer).contains(layer_of(header));
}

std::optional<std::string> included_name(std::string line) {
  std::erase_if(line, [](char c) { return c == ' ' || c == '\t'; });
  constexpr std::string_view directive = "#include";
  if (!line.starts_with(directive) || line.size() == directive.size()) return std::nullopt;
  line.erase(0, directive.size() + 1);
  return line.substr(0, line.find_first_of("\">"));
}

/// The project's file that `name` means in `file`, from the root. None for other people's headers.
std::optional<std::string> resolve(const fs::path& root, const fs::path& file,
                                   const std::string& name) {
  for (const fs::path& folder :
       {file.parent_path(), root, root / "hal/include", root / "hal/gpu/cpu/include",
        root / "hal/gpu/cuda/include", root / "sim/include", root / "src/include"}) {
    if (fs::is_regular_file(folder / name)) return fs::relative(folder / name, root);
  }
  return std::nullopt;
}

struct Survey {
  int includes = 0;
  std::set<std::string> violations;
};

Survey survey(const fs::path& root) {
  Survey result;
  for (const char* folder : {"hal", "sim", "src", "docs/examples"}) {
    if (!fs::exists(root / folder)) continue;
    for (const auto& entry : fs::recursive_directory_iterator(root / folder)) {
      if (!entry.is_regular_file() || entry.path().extension() == ".md") continue;
      const std::string file = fs::relative(entry.path(), root);
      std::ifstream text(entry.path());
      for (std::string line; std::getline(text, line);) {
        const auto name = included_name(line);
        const auto header = name ? resolve(root, entry.path(), *name) : std::nullopt;
        if (!header) continue;
        ++result.includes;
        if (!may_include(file, *header)) {
          result.violations.insert(fmt::format("{} includes {}", file, *header));
        }
      }
    }
  }
  return result;
}

}  // namespace

TEST_CASE("every include follows the layout's directions") {
  const Survey result = survey(PROJECT_ROOT);
  CHECK(result.includes > 30);
  for (const std::string& violation : result.violations) FAIL_CHECK(violation);
}

TEST_CASE("each wrong direction is caught, however it is spelled") {
  const belfry::test::Sandbox box;
  box.write("hal/a.hpp", "#include <belfry/api.hpp>\n#include <vector>\n");
  box.write("hal/b.hpp", "  #  include \"../sim/model.hpp\"\n");
  box.write("sim/model.hpp", "#include \"hal/a.hpp\"\n#include \"src/runtime/queue.hpp\"\n");
  box.write("sim/include/belfry/sim/options.hpp", "");
  box.write("src/runtime/queue.hpp",
            "#include <belfry/sim/options.hpp>\n#include <belfry/api.hpp>\n");
  box.write("src/runtime/heap.cpp", "#include <belfry/cluster.hpp>\n#include \"tests/t.hpp\"\n");
  box.write("src/include/belfry/api.hpp", "#include \"hal/a.hpp\"\n");
  box.write("src/include/belfry/cluster.hpp", "#include <belfry/sim/options.hpp>\n");
  box.write("src/backend/nic.cpp", "#include \"sim/model.hpp\"\n");
  box.write("src/bootstrap/hub.cpp", "#include \"src/runtime/queue.hpp\"\n");
  box.write("tests/t.hpp", "");
  box.write("docs/examples/e.hip",
            "#include <belfry/api.hpp>\n#include \"src/runtime/queue.hpp\"\n");
  const std::set<std::string> expected = {
      "hal/a.hpp includes src/include/belfry/api.hpp",
      "src/bootstrap/hub.cpp includes src/runtime/queue.hpp",
      "hal/b.hpp includes sim/model.hpp",
      "sim/model.hpp includes src/runtime/queue.hpp",
      "src/runtime/queue.hpp includes sim/include/belfry/sim/options.hpp",
      "src/runtime/heap.cpp includes src/include/belfry/cluster.hpp",
      "src/runtime/heap.cpp includes tests/t.hpp",
      "src/include/belfry/api.hpp includes hal/a.hpp",
      "docs/examples/e.hip includes src/runtime/queue.hpp",
  };
  CHECK(survey(box.path("")).violations == expected);
}

TEST_CASE("only the queue code, and the layers that choose or show a NIC, name mlx5") {
  int files = 0;
  for (const char* folder : {"src/include", "src/runtime", "src/api", "src/bootstrap"}) {
    for (const auto& entry : fs::recursive_directory_iterator(fs::path(PROJECT_ROOT) / folder)) {
      if (!entry.is_regular_file() || entry.path().parent_path().filename() == "queue") continue;
      ++files;
      std::ifstream text(entry.path());
      for (std::string line; std::getline(text, line);) {
        if (line.find("mlx5::") != std::string::npos) FAIL_CHECK(entry.path() << ": " << line);
      }
    }
  }
  CHECK(files > 30);
}
