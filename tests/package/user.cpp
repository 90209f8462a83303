#include "tests/package/user.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace belfry::test {
namespace {

namespace fs = std::filesystem;

/// The number of `nobody` and of its group.
const char* const nobody = "65534";

bool is_root() { return geteuid() == 0; }

}  // namespace

User::User() { give_files(); }

void User::give_files() const {
  if (is_root()) home_.must_run({"chown", "-R", std::string(nobody) + ':' + nobody, "."});
}

void User::write(const std::string& name, std::string_view text) const {
  home_.write(name, text);
  give_files();
}

void User::copy(const std::string& source, const std::string& name) const {
  fs::create_directories(home_.path(name).parent_path());
  fs::copy(fs::path(SOURCE_TREE) / source, path(name), fs::copy_options::recursive);
  give_files();
}

Outcome User::run(const Words& command, const Words& variables) const {
  Words words;
  if (is_root()) words = {"setpriv", "--reuid", nobody, "--regid", nobody, "--clear-groups"};
  // Belfry's variables, compilers and caches of the caller's are not this user's.
  words.insert(words.end(), {"env", "-i", "PATH=" + std::string(std::getenv("PATH")),
                             "HOME=" + path(""), "LC_ALL=C"});
  words.insert(words.end(), variables.begin(), variables.end());
  words.insert(words.end(), command.begin(), command.end());
  return home_.run(words);
}

std::string User::must_run(const Words& command, const Words& variables) const {
  const Outcome outcome = run(command, variables);
  REQUIRE_MESSAGE(outcome.status == 0, command.front(), ": ", outcome.output);
  return outcome.output;
}

std::string User::must_run_as_builder(const Words& command) const {
  std::string output = home_.must_run(command);
  give_files();
  return output;
}

std::string User::install() const {
  must_run_as_builder({"cmake", "--install", BUILD_TREE, "--strip", "--prefix", path("first")});
  fs::rename(path("first"), path("moved here"));
  return path("moved here");
}

void User::check_project(const std::string& lines, const Words& options) const {
  const std::string text = "cmake_minimum_required(VERSION 3.25)\nproject(mine CXX)\n" + lines +
                           R"(enable_testing()
belfry_add_executable(ring ring.hip)
belfry_add_executable(race CHECK race.hip)
belfry_add_test(NAME ring PES 4 OPTIONS --nic sim COMMAND ring)
belfry_add_test(NAME race PES 2 CHECK OPTIONS --seeds 1 COMMAND race)
)";
  CHECK(std::ranges::count(text, '\n') <= 10);
  write("my project/CMakeLists.txt", text);
  copy("docs/examples/ring.hip", "my project/ring.hip");
  write("my project/race.hip", R"(#include <rocshmem/rocshmem.hpp>
using namespace rocshmem;
__global__ void send(int* word) { rocshmem_int_p(word, 1, 0); }
int main() {
  rocshmem_init();
  auto* word = static_cast<int*>(rocshmem_malloc(sizeof(int)));
  if (rocshmem_my_pe() == 1) send<<<1, 1>>>(word);
  if (rocshmem_my_pe() == 0) hipMemset(word, 0, sizeof(int));
  hipDeviceSynchronize();
  rocshmem_finalize();
})");

  // Make would start cmake for each line of progress.
  Words configure = {"cmake",
                     "-S",
                     "my project",
                     "-B",
                     "my build",
                     "-DCMAKE_RULE_MESSAGES=OFF",
                     "-DCMAKE_TARGET_MESSAGES=OFF"};
  configure.insert(configure.end(), options.begin(), options.end());
  must_run(configure);
  must_run({"cmake", "--build", "my build", "--parallel",
            std::to_string(std::clamp(std::thread::hardware_concurrency(), 1U, 8U))});

  const std::string ring = must_run({"ctest", "--test-dir", "my build", "-V", "-R", "ring"});
  CHECK_MESSAGE(has(ring, "ring of 4 PEs: 0 of 1024 words wrong"), ring);

  // Each line is the user's, whether the call is in a header or in the library.
  const Outcome race = run({"ctest", "--test-dir", "my build", "-V", "-R", "race"});
  INFO(race.output);
  CHECK(race.status != 0);
  CHECK(race.says("my project/race.hip:3"));
  CHECK(race.says("my project/race.hip:8"));
  CHECK(race.says("allocated at " + path("my project/race.hip:6")));
}

}  // namespace belfry::test
