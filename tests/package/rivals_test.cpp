// A build gets Belfry's headers or fails, whatever other libraries are on its include path.
#include <doctest/doctest.h>

#include "tests/package/user.hpp"

namespace belfry::test::rivals_test {
namespace {

constexpr std::string_view remedy = "put Belfry's flags or CMake target before";

/// Has another OpenSHMEM, rocSHMEM, NVSHMEM and CUDA. Beside the first is a header that the program
/// needs.
class UserWithRivals : public User {
 public:
  UserWithRivals() {
    write("other/shmem.h",
          "#define SHMEM_CMP_GE 99\nint shmem_addr_accessible(const void*, int);\n");
    write("other/needed.h", "#define NEEDED 1\n");
    write("rocm/rocshmem/rocshmem.hpp", "void rocshmem_query_thread(int*);\n");
    write("cuda/nvshmem.h", "void nvshmem_query_thread(int*);\n");
    write("cuda/host/nvshmem_api.h", "");
    write("cuda/crt/host_config.h", "");
    write("cuda/cuda_runtime.h", "#error \"the toolkit's\"\n");
    write(
        "a.c",
        "#include <shmem.h>\n#include <needed.h>\n_Static_assert(SHMEM_CMP_GE != 99, \"theirs\");\n"
        "int main(void) { return shmem_addr_accessible == 0; }\n");
  }

  std::string prefix = install();
};

TEST_CASE("oshcc and belfry cc take Belfry's headers before those of any -I folder") {
  const UserWithRivals user;
  const std::string oshcc = user.prefix + "/lib/belfry/bin/oshcc";
  user.must_run({oshcc, "-Iother", "-c", "a.c"});
  user.must_run({oshcc, "-isystem", "other", "-c", "a.c"});
  user.must_run({oshcc, "-c", "a.c"}, {"CPATH=" + user.path("other")});
  user.write("b.cu", "#include <nvshmem.h>\n#include <rocshmem/rocshmem.hpp>\n");
  const std::string headers =
      user.must_run({user.prefix + "/bin/belfry", "cc", "-Icuda", "-I", "rocm", "-M", "b.cu"});
  CHECK(!has(headers, "rocm/rocshmem"));
  CHECK(!has(headers, "cuda/nvshmem.h"));

  // These folders come first whatever the driver does.
  user.write("c.cpp",
             "#include \"shmem.h\"\n#include \"rocshmem/rocshmem.hpp\"\n#include \"nvshmem.h\"\n");
  const Outcome refused =
      user.run({oshcc, "-iquote", "other", "-iquote", "rocm", "-iquote", "cuda", "-c", "c.cpp"});
  INFO(refused.output);
  CHECK(refused.status != 0);
  CHECK(refused.says("this <shmem.h> is another library's"));
  CHECK(refused.says("this <rocshmem/rocshmem.hpp> is not Belfry's"));
  CHECK(refused.says("this <nvshmem.h> is not Belfry's"));

  user.write("mine/shmem.h", "void* map_shared_memory(void);\n");
  user.write("d.c", "#include <shmem.h>\nvoid* (*map)(void) = map_shared_memory;\n");
  user.must_run({oshcc, "-Imine", "-c", "d.c"});
}

TEST_CASE("with pkg-config and CMake, a build that has another header first says so") {
  const UserWithRivals user;
  user.write("Makefile",
             "BELFRY = $(shell pkg-config --cflags belfry)\n"
             "first:\n\t$(CC) $(BELFRY) -Iother -c a.c\n"
             "last:\n\t$(CC) -Iother $(BELFRY) -c a.c\n");
  const User::Words search = {"PKG_CONFIG_PATH=" + user.prefix + "/lib/pkgconfig"};
  user.must_run({"make", "first"}, search);
  CHECK(user.run({"make", "last"}, search).says(remedy));

  user.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
    project(mine C)
    find_package(belfry REQUIRED)
    add_library(other INTERFACE IMPORTED)
    target_include_directories(other INTERFACE other)
    add_library(first OBJECT a.c)
    target_link_libraries(first belfry::belfry other)
    add_library(last OBJECT a.c)
    target_link_libraries(last other belfry::belfry))");
  user.must_run({"cmake", "-G", "Ninja", "-B", "out", "-DCMAKE_PREFIX_PATH=" + user.prefix});
  user.must_run({"ninja", "-C", "out", "first"});
  CHECK(user.run({"ninja", "-C", "out", "last"}).says(remedy));
}

}  // namespace
}  // namespace belfry::test::rivals_test
