#include <doctest/doctest.h>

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
  user.must_run({"git", "init", "--initial-branch=main", "origin"});
  user.must_run({"git", "-C", "origin", "add", "."});
  user.must_run({"git", "-C", "origin", "-c", "user.name=User", "-c", "user.email=user@localhost",
                 "commit", "-m", "Add Belfry"});
  user.check_project("include(FetchContent)\nFetchContent_Declare(belfry GIT_REPOSITORY \"file://" +
                         user.path("origin") +
                         "\" GIT_TAG main)\nFetchContent_MakeAvailable(belfry)\n",
                     {"-DCMAKE_CXX_FLAGS=-O0"});
}

}  // namespace
}  // namespace belfry::test::fetch_test
