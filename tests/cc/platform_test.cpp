// What must hold on each GPU platform. The programs start without a GPU, as they launch nothing.
#include <doctest/doctest.h>

#include "tests/cc/sandbox.hpp"

namespace {

using belfry::test::Outcome;
using belfry::test::Sandbox;

Sandbox::Words cc(Sandbox::Words arguments) {
  arguments.insert(arguments.begin(),
                   {"--gpu", TESTED_GPU, "--offload-arch=" TESTED_ARCHITECTURES});
  return Sandbox::cc(std::move(arguments));
}

}  // namespace

TEST_CASE("gcc's options, with spaces, commas and quotes in them, reach the compiler") {
  const Sandbox box;
  box.write("my headers/pair.h", "#define ADD(a, b) ((a) + (b))\n#define SUM(x) ADD(x)\n");
  box.write("plain.c", "int from_c(void) { int class = 4; return class; }\n");
  box.write("my source.cpp", R"(
    #include <hip/hip_runtime.h>
    #include <cstdio>
    #include "pair.h"
    extern "C" int from_c();
    __global__ void kernel(int* out) { __shared__ int x; x = 1; *out = x; }
    int main(int argc, char**) {
      if (argc > 1) kernel<<<1, 1>>>(nullptr);
    #if defined(BELFRY_GPU_CPU)
      const char* gpu = "cpu";
    #elif defined(BELFRY_GPU_HIP)
      const char* gpu = "hip";
    #elif defined(BELFRY_GPU_CUDA)
      const char* gpu = "cuda";
    #endif
      std::printf("%s|%s|%d|%d|%s", gpu, TEXT, SUM(PAIR), from_c(), __FILE__);
    })");
  box.must_run(
      cc({"-O2", "-g", "-std=gnu++17", "-Wall", "-Werror", "-fPIC", "-pthread", "-I", "my headers",
          R"(-DTEXT="it's $a, \"b\"")", "-DPAIR=1,2", "-fmacro-prefix-map=my s=a,b s", "-MMD",
          "-MP", "-c", "my source.cpp", "-o", "my object.o"}));
  box.must_run(cc({"my object.o", "plain.c", "-Wl,-z,now", "-lm", "-o", "my program"}));
  CHECK(box.must_run({"./my program"}) == TESTED_GPU R"(|it's $a, "b"|3|4|a,b source.cpp)");

  const std::string dependencies = box.read("my object.d");
  CHECK(dependencies.starts_with("my\\ object.o"));
  CHECK(dependencies.find("my\\ headers/pair.h") != std::string::npos);
  CHECK(std::filesystem::is_empty(box.temporary()));
}

TEST_CASE("HIP's header brings in the standard algorithms, as programs expect") {
  const Sandbox box;
  box.write("a.hip", "int most(int* all) { return *std::max_element(all, all + 2); }\n");
  const Outcome outcome = box.run(cc({"-c", "a.hip"}));
  CHECK_MESSAGE(outcome.status == 0, outcome.output);
}

TEST_CASE("a warning in a kernel names the user's file and line, and -Werror makes it fatal") {
  const Sandbox box;
  box.write("a.hip", "__global__ void kernel() {\n  int never_used;\n}\n");
  const Outcome outcome = box.run(cc({"-Wall", "-Werror", "-c", "a.hip"}));
  CHECK(outcome.status > 0);
  CHECK_MESSAGE((outcome.says("a.hip:2:") || outcome.says("a.hip(2)")), outcome.output);
}

TEST_CASE("only a program for the CPU executor redefines functions of the C library") {
  const Sandbox box;
  box.write("a.hip", R"(#include <shmem.h>
    #include <pthread.h>
    #include <unistd.h>
    pthread_mutex_t lock;
    int main() { shmem_init(); return pthread_mutex_lock(&lock) + syscall(0); })");
  box.must_run(cc({"a.hip"}));
  std::string defined = box.must_run({"nm", "--dynamic", "--defined-only", "a.out"});
  const bool on_cpu = std::string_view(TESTED_GPU) == "cpu";
  for (const char* name : {" pthread_mutex_lock", " pthread_create", " syscall", " nanosleep"}) {
    CHECK_MESSAGE((defined.find(name) != std::string::npos) == on_cpu, name);
    CHECK_MESSAGE(!box.run({"nm", "--dynamic", "--defined-only", SHARED_LIBRARY}).says(name), name);
  }
}
