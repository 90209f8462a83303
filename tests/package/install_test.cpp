// The packages, and an install that has been moved.
#include <doctest/doctest.h>

#include "tests/package/user.hpp"

namespace belfry::test::install_test {
namespace {

namespace fs = std::filesystem;

constexpr const char* hello = R"(#include <shmem.h>
#include <stdio.h>
static int total;
int main(void) {
  shmem_init();
  shmem_int_atomic_add(&total, shmem_my_pe() + 1, 0);
  shmem_barrier_all();
  if (shmem_my_pe() == 0) printf("total %d\n", total);
  shmem_finalize();
}
)";

/// Gives the one package that the generator makes.
std::string pack(const User& user, const std::string& generator, std::string_view suffix) {
  user.must_run_as_builder({"cpack", "--config", std::string(BUILD_TREE) + "/CPackConfig.cmake",
                            "-G", generator, "-B", user.path("packages")});
  for (const auto& entry : fs::directory_iterator(user.path("packages"))) {
    if (entry.path().string().ends_with(suffix)) return entry.path();
  }
  FAIL("cpack made no ", suffix);
  return "";
}

TEST_CASE("a project finds the unpacked .deb, and runs and checks kernels") {
  const User user;
  const std::string package = pack(user, "DEB", ".deb");
  const std::string depends = user.must_run({"dpkg-deb", "--field", package, "Depends"});
  for (const std::string name : {"g++", "binutils", "libibverbs-dev", "libpmix-dev", "libfmt"}) {
    CHECK_MESSAGE(has(depends, name), name, " is not in ", depends);
  }
  user.must_run({"dpkg-deb", "--extract", package, "root"});
  // Open MPI has an oshcc, an oshrun and a shmem.h.
  CHECK(user.must_run({"ls", "root/usr/bin"}) == "belfry\n");
  CHECK(user.must_run({"ls", "root/usr/include"}) == "belfry\n");
  user.check_project("find_package(belfry " VERSION " REQUIRED)\n",
                     {"-DCMAKE_PREFIX_PATH=" + user.path("root/usr")});
}

TEST_CASE("a Makefile written for oshcc and oshrun works with the unpacked tarball") {
  const User user;
  const std::string package = pack(user, "TGZ", ".tar.gz");
  user.must_run({"tar", "-xf", package, "--one-top-level=opt", "--strip-components=1"});
  user.write("hello.c", hello);
  user.write("other.cpp", hello);
  user.write("Makefile",
             "CC = oshcc\nCXX = oshc++\n"
             "run: hello other\n\toshrun -np 4 ./hello\n\toshrun -n 3 ./other\n");
  const std::string search = "PATH=" + user.path("opt/lib/belfry/bin") + ":/usr/bin:/bin";
  const std::string output = user.must_run({"make"}, {search, "BELFRY_NIC=sim"});
  CHECK_MESSAGE(has(output, "total 10\n"), output);
  CHECK_MESSAGE(has(output, "total 6\n"), output);
  CHECK(user.must_run({"oshrun", "--version"}, {search}) == "belfry " VERSION "\n");
}

TEST_CASE("no installed file or link names the source tree, the build tree or the first prefix") {
  const User user;
  const std::string prefix = user.install();
  for (const std::string& folder :
       {std::string(SOURCE_TREE "/"), std::string(BUILD_TREE "/"), user.path("first")}) {
    // The manual may use a folder's name as an example.
    const Outcome found = user.run({"grep", "-rlF", "--exclude-dir=doc", folder, prefix});
    CHECK_MESSAGE(found.status == 1, folder, " is in ", found.output);
    CHECK(user.must_run({"find", prefix, "-lname", folder + '*'}).empty());
  }
}

TEST_CASE("a moved install serves pkg-config, a seed and the virtual device") {
  const User user;
  const std::string prefix = user.install();
  const std::string tool = prefix + "/bin/belfry";
  user.write("hello.c", hello);
  user.write("Makefile",
             "CFLAGS = $(shell pkg-config --cflags belfry)\n"
             "LDLIBS = $(shell pkg-config --libs 'belfry = " VERSION "')\n");
  user.must_run({"make", "hello"}, {"PKG_CONFIG_PATH=" + prefix + "/lib/pkgconfig"});
  // hipcc takes a word that names a library's file for a source, or for an archive to unpack.
  const std::string flags = user.must_run({"pkg-config", "--static", "--libs", "belfry"},
                                          {"PKG_CONFIG_PATH=" + prefix + "/lib/pkgconfig"});
  CHECK_MESSAGE(!(has(flags, ".so ") || has(flags, ".a ")), flags);
  CHECK(user.must_run({tool, "run", "-n", "4", "--seed", "1", "./hello"}) == "total 10\n");
  CHECK(user.must_run({tool, "vnic", "--", tool, "run", "-n", "2", "--nic", "mlx5",
                       "--pes-per-node", "1", "./hello"}) == "total 3\n");
}

}  // namespace
}  // namespace belfry::test::install_test
