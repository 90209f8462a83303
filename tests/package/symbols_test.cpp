// The installed library's symbols, against its headers.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <set>
#include <sstream>

#include "tests/package/user.hpp"

namespace belfry::test::symbols_test {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

/// The names, without parameters, of the global symbols that nm gives one of the letters `kinds`.
Names symbols(const User& user, const std::string& file, std::string_view kinds) {
  std::istringstream lines(user.must_run_as_builder({"nm", "--extern-only", "--demangle", file}));
  Names names;
  for (std::string line; std::getline(lines, line);) {
    constexpr std::size_t kind = 17;
    if (line.size() <= kind + 2 || line[kind + 1] != ' ' || !has(kinds, line.substr(kind, 1)))
      continue;
    std::string name = line.substr(kind + 2);
    for (const std::string_view prefix :
         {"typeinfo for ", "typeinfo name for ", "guard variable for "}) {
      if (name.starts_with(prefix)) name.erase(0, prefix.size());
    }
    names.insert(name.substr(0, name.find_first_of("([")));
  }
  return names;
}

/// Those of `names` that the public headers declare. The compiler is given two lines for each, of
/// which one is right for a member of a namespace and the other for a member of a class.
Names declared(const User& user, const std::string& prefix, const Names& names) {
  std::string text =
      "#include <cuda.h>\n#include <cuda_runtime.h>\n#include <shmem.h>\n#include <pshmem.h>\n";
  for (const auto& entry : fs::recursive_directory_iterator(prefix + "/include/belfry/belfry")) {
    if (entry.path().extension() == ".hpp") text += "#include \"" + entry.path().string() + "\"\n";
  }
  text += "#line 1 \"probe\"\n";
  int line = 0;
  for (std::string name : names) {
    std::erase(name, '~');
    const std::string scope = name.substr(0, name.rfind("::"));
    text += fmt::format("namespace n{} {{ using ::{}; }}\n", ++line, name);
    text += fmt::format("struct S{} : ::{} {{ using ::{}; }};\n", ++line, scope, name);
  }
  user.write("probe.cpp", text);
  const Outcome errors =
      user.run({prefix + "/bin/belfry", "cc", "-fsyntax-only", "-Dfinal=", "-fno-access-control",
                "-fno-diagnostics-show-caret", "probe.cpp"});
  const std::string messages = "\n" + errors.output;
  const auto is_wrong = [&](int number) {
    return has(messages, fmt::format("\nprobe:{}:", number));
  };
  Names found;
  line = 0;
  for (const std::string& name : names) {
    if (!is_wrong(line + 1) || !is_wrong(line + 2)) found.insert(name);
    line += 2;
  }
  return found;
}

TEST_CASE("the installed library exports what its headers declare, and nothing else") {
  const User user;
  const std::string prefix = user.install();
  const Names exported = symbols(user, prefix + "/lib/libbelfry.a", "TDBRWVu");
  const Names hooks = symbols(user, prefix + "/lib/belfry/libbelfry_check_hooks.a", "UWVu");

  // A program has its own copy of an inline function, but must share an inline variable.
  Names candidates = symbols(user, UNSEALED_LIBRARY, "TDBRu");
  std::erase_if(candidates, [](const std::string& name) {
    return has(name, "::") && (!name.starts_with("belfry") || has(name, "<"));
  });
  candidates.insert(exported.begin(), exported.end());
  const Names in_headers = declared(user, prefix, candidates);
  for (const std::string name :
       {"shmem_init", "belfry::HostRuntime::my_pe", "belfry::hal::detail::lane_task"}) {
    REQUIRE_MESSAGE(in_headers.contains(name), name);
  }
  REQUIRE(candidates.contains("belfry::settings_table"));
  REQUIRE(!in_headers.contains("belfry::settings_table"));

  for (const std::string& name : in_headers) {
    CHECK_MESSAGE(exported.contains(name), "add ", name, " to src/package/exports.txt");
  }
  // A C function with no "belfry_" prefix has its name from OpenSHMEM or a compiler.
  Names standard = symbols(user, UNSEALED_LIBRARY, "T");
  std::erase_if(standard,
                [](const auto& name) { return has(name, "::") || name.starts_with("belfry_"); });
  for (const std::string& name : standard) {
    CHECK_MESSAGE(exported.contains(name), "add ", name, " to src/package/exports.txt");
  }
  for (const std::string& name : exported) {
    const bool is_for_hooks = name.starts_with("belfry::") && hooks.contains(name);
    CHECK_MESSAGE((in_headers.contains(name) || standard.contains(name) || is_for_hooks), name,
                  " is not public");
  }
}

TEST_CASE("a program may define the library's private names, and needs neither fmt nor Boost") {
  const User user;
  const std::string prefix = user.install();
  for (const std::string& name : symbols(user, prefix + "/lib/libbelfry.a", "U")) {
    CHECK_MESSAGE(!(has(name, "fmt::") || has(name, "boost::") || has(name, "fcontext")), name);
  }
  user.write("mine.cpp", R"(
    #include <belfry/hal/base/error.hpp>
    #include <belfry/settings.hpp>
    #include <cstdio>
    #include <cstdlib>
    extern "C" void jump_fcontext() { std::abort(); }
    extern "C" unsigned sleep(unsigned) { return 0; }
    namespace belfry { void settings_table() { std::abort(); } }
    int main() {
      try {
        belfry::Settings::from_environment();
      } catch (const belfry::Error& error) {
        std::puts(error.what());
      }
    })");
  user.must_run({prefix + "/bin/belfry", "cc", "mine.cpp"});
  CHECK(has(user.must_run({"./a.out"}, {"BELFRY_WAVE=48"}), "'48' is not accepted"));
}

}  // namespace
}  // namespace belfry::test::symbols_test
