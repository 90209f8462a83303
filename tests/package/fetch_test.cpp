#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/package/user.hpp"

namespace belfry::test::fetch_test {
namespace {

TEST_CASE("a project fetches Belfry from a git URL, and runs and checks kernels" *
          doctest::test_suite("fetch")) {
  const User user;
  // A repository of the files as they are now, committed or not.
  for (const std::string name : {"CMakeLists.txt", "hal", "sim", "src"}) {
    user.copy(name, "origin/" + name);
  }
  user.write("origin/build/default/.keep", "");
  user.must_run({"git", "init", "--initial-branch=main", "origin"});
  user.must_run({"git", "-C", "origin", "add", "."});
  user.must_run({"git", "-C", "origin", "-c", "user.name=User", "-c", "user.email=user@localhost",
                 "commit", "-m", "Add Belfry"});
  // With these folders and flags, the compiler's inputs are those of a preset's build.
  const std::string source = user.path("fetched");
  const std::string binary = source + "/build/default";
  user.copy("tests/package/from_cache.sh", "from_cache.sh");
  user.write("launcher.cmake",
             fmt::format(R"(set_property(DIRECTORY PROPERTY RULE_LAUNCH_COMPILE [["{}" "{}"]]))",
                         user.path("from_cache.sh"), binary));
  const bool has_cache = user.run({"test", "-r", BUILD_CACHE}).status == 0;
  user.check_project(fmt::format(R"(include(FetchContent)
FetchContent_Declare(belfry GIT_REPOSITORY "file://{}" GIT_TAG main SOURCE_DIR "{}" BINARY_DIR "{}")
FetchContent_MakeAvailable(belfry)
)",
                                 user.path("origin"), source, binary),
                     {"-DCMAKE_CXX_FLAGS=" BUILD_FLAGS, "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON",
                      has_cache ? "-DBELFRY_CACHE=" BUILD_CACHE : "-DBELFRY_CACHE=",
                      "-DCMAKE_PROJECT_belfry_INCLUDE=" + user.path("launcher.cmake")});
}

}  // namespace
}  // namespace belfry::test::fetch_test
