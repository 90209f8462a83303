// What `belfry cc` links: the shared library, the static one, and the C library's shim.
#include <doctest/doctest.h>

#include "tests/cc/sandbox.hpp"

namespace belfry::test::linking_test {
namespace {

constexpr const char* work = R"(#include <shmem.h>
int work(void) {
  shmem_barrier_all();
  return shmem_n_pes();
}
)";

constexpr const char* program = R"(#include <shmem.h>
#include <stdio.h>
int work(void);
int main(void) {
  shmem_init();
  const int pes = work();
  if (shmem_my_pe() == 0) printf("%d PEs\n", pes);
  shmem_finalize();
}
)";

TEST_CASE("a program and its shared library share one PE, under a seed and the checker too") {
  const Sandbox box;
  box.write("work.c", work);
  box.write("main.c", program);
  box.must_run(Sandbox::cc({"-fPIC", "-shared", "work.c", "-o", "libwork.so"}));
  box.must_run(Sandbox::cc({"main.c", "-L.", "-lwork", "-Wl,-rpath,$ORIGIN"}));
  CHECK(box.must_run({BELFRY_TOOL, "run", "-n", "2", "--nic", "sim", "./a.out"}) == "2 PEs\n");
  CHECK(box.must_run({BELFRY_TOOL, "run", "-n", "3", "--seed", "1", "./a.out"}) == "3 PEs\n");
  CHECK(box.run({BELFRY_TOOL, "check", "-n", "2", "--seeds", "2", "./a.out"}).says("no findings"));
  CHECK(!box.run({"nm", "-D", "--defined-only", "libwork.so"}).says("pthread_"));
}

TEST_CASE("with -static-libbelfry a program needs no library of Belfry's, and takes a seed") {
  const Sandbox box;
  box.write("work.c", work);
  box.write("main.c", program);
  box.must_run(Sandbox::cc({"-static-libbelfry", "main.c", "work.c"}));
  CHECK(!box.run({"readelf", "--dynamic", "a.out"}).says("libbelfry"));
  const Outcome alone = box.run({"./a.out"}, {"BELFRY_SEED=1"});
  CHECK(alone.output == "1 PEs\n");
  CHECK(box.run(Sandbox::cc({"-static-libbelfry", "-fPIC", "-shared", "work.c"}))
            .says("drop -static-libbelfry"));
}

#if defined(__x86_64__)
TEST_CASE("the shim takes today's condition variables where dlsym() would give the old ones") {
  const Sandbox box;
  // This stands for a C library before 2.36.
  box.write("old.c", "#include <stdlib.h>\nint pthread_cond_signal(void* c) { abort(); }\n");
  box.write("old.map", "GLIBC_2.2.5 { global: pthread_cond_signal; };\n");
  box.must_run({"cc", "-shared", "-fPIC", "old.c", "-Wl,--version-script=old.map", "-o", "old.so"});
  box.write("main.c", R"(#include <pthread.h>
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    int main(void) { return pthread_cond_signal(&condition); })");
  box.must_run(Sandbox::cc({"main.c"}));
  CHECK(box.run({"./a.out"}, {"LD_PRELOAD=./old.so"}).status == 0);
}
#endif

}  // namespace
}  // namespace belfry::test::linking_test
