// Prepares a build's translation units for clang-tidy, and prints the path of each, ended by a
// zero.
//
// clang-tidy sees copies of some files, through an overlay. It cannot parse `<<<` as C++, so
// launches are turned into calls. Some of its checks look only at a unit's main file, so a bundle's
// members are pasted into it, each after a #line. locate.awk turns a bundle's lines back into its
// members'.
#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <string>

#include "src/cli/cc/files.hpp"
#include "src/cli/cc/launches.hpp"

namespace {

namespace fs = std::filesystem;
using namespace belfry::cli::driver;
using Paths = std::set<std::string>;

std::string with_calls_for_launches(const std::string& path) {
  const std::string source = read_file(path);
  Edits edits(source);
  rewrite_launches(Tokens(source, path), edits);
  return edits.apply();
}

/// The files that a generated unit includes, in order.
std::vector<std::string> members_of(const std::string& unit) {
  const std::string lead = "#include \"";
  std::vector<std::string> members;
  std::istringstream lines(read_file(unit));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(lead + '/')) continue;
    members.push_back(line.substr(lead.size(), line.find('"', lead.size()) - lead.size()));
  }
  return members;
}

/// An #include that an earlier member had is blanked, or it would be reported as a duplicate.
std::string pasted(const std::vector<std::string>& members) {
  std::string text;
  Paths earlier;
  for (const std::string& member : members) {
    text += fmt::format("#line 1 \"{}\"\n", member);
    Paths own;
    std::istringstream lines(with_calls_for_launches(member));
    for (std::string line; std::getline(lines, line); text += '\n') {
      if (line.starts_with("#include")) own.insert(line);
      if (!earlier.contains(line)) text += line;
    }
    earlier.merge(own);
  }
  return text;
}

/// clang-tidy passes over system headers, which halves its time on a test or an example in C++.
/// Belfry's public headers are read with the library, with the tests in C, and in a unit of their
/// own. The headers that most tests include are in a file that `dev` has precompiled.
std::string header_options(const fs::path& member, const fs::path& build) {
  const fs::path top = *member.lexically_relative(fs::current_path()).begin();
  if ((top != "tests" && top != "docs") || member.extension() == ".c") return "";
  std::string options = fmt::format(R"( -include-pch "{}/lint/common.pch")", build.string());
  for (const char* prefix : {"belfry/", "hip/", "nvshmem", "rocshmem/"}) {
    options += fmt::format(" --system-header-prefix={}", prefix);
  }
  return options;
}

/// Drops the options that CMake gives for the compiler's own precompiled header.
std::string without_precompiled_header(std::string command) {
  const std::size_t start = command.find(" -Winvalid-pch");
  if (start != std::string::npos) command.erase(start, command.find(" -o ", start) - start);
  return command;
}

class Overlay {
 public:
  explicit Overlay(fs::path folder) : folder_(std::move(folder)) {}

  void show(const std::string& path, const std::string& text) {
    const fs::path copy = folder_ / fs::path(path).relative_path();
    fs::create_directories(copy.parent_path());
    write_file(copy, text);
    roots_.push_back({{"type", "file"}, {"name", path}, {"external-contents", copy}});
  }

  void write() const {
    const nlohmann::json all = {{"version", 0}, {"use-external-names", false}, {"roots", roots_}};
    fs::create_directories(folder_);
    write_file(folder_ / "overlay.json", all.dump());
  }

 private:
  fs::path folder_;
  nlohmann::json roots_ = nlohmann::json::array();
};

/// Gives the sources among `wanted` that no unit holds.
Paths prepare(const fs::path& build, const Paths& wanted) {
  Overlay overlay(build / "lint");
  // A file that several targets compile is read once.
  auto commands = nlohmann::json::array();
  Paths unread = wanted;
  Paths shown;
  const auto rewrite = [&](const std::string& path) {
    if (path.ends_with(".c") || !shown.insert(path).second) return;
    const std::string text = with_calls_for_launches(path);
    if (text != read_file(path)) overlay.show(path, text);
  };
  for (const std::string& path : wanted) rewrite(path);
  for (const auto& entry : nlohmann::json::parse(read_file(build / "compile_commands.json"))) {
    const std::string unit = entry.at("file");
    const bool generated = unit.starts_with(build.string());
    const std::vector<std::string> members = generated ? members_of(unit) : std::vector{unit};
    std::size_t found = 0;
    for (const std::string& member : members) found += unread.erase(member);
    if (found == 0) continue;
    commands.push_back(entry);
    commands.back().at("command") =
        without_precompiled_header(entry.at("command")) + header_options(members.front(), build);
    if (unit.find("/Unity/") != std::string::npos) {
      overlay.show(unit, pasted(members));
    } else {
      for (const std::string& member : members) rewrite(member);
    }
  }
  overlay.write();
  write_file(build / "lint/compile_commands.json", commands.dump());
  for (const auto& entry : commands) fmt::print("{}{}", entry.at("file").get<std::string>(), '\0');
  std::erase_if(unread,
                [](const auto& path) { return path.ends_with(".h") || path.ends_with(".hpp"); });
  return unread;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    fmt::print(stderr, "usage: lint_overlay BUILD FILES...\n");
    return 2;
  }
  try {
    Paths wanted;
    for (int i = 2; i < argc; ++i) wanted.insert(fs::absolute(argv[i]).lexically_normal());
    const Paths unread = prepare(fs::absolute(argv[1]), wanted);
    for (const std::string& path : unread) {
      fmt::print(stderr, "{}: no target compiles it, so it cannot be linted; add it to one\n",
                 path);
    }
    return unread.empty() ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
