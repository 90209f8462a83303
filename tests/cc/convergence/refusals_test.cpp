#include <doctest/doctest.h>

#include <string>

#include "src/cli/cc/rewriter.hpp"
#include "tests/cc/sandbox.hpp"

namespace belfry::test::convergence {

TEST_CASE("a wave operation whose lanes cannot be known fails its kernel, and names the remedy") {
  const Sandbox sandbox;
  sandbox.write("main.hip", R"(
    extern int (*counter)();
    extern void (*jumpers[3])(int*);
    __global__ void call(int (*function)(), int* out) { *out = threadIdx.x % 2 ? function() : function(); }
    int main() {
      int* out;
      hipMallocManaged(&out, sizeof *out);
      for (auto* kernel : jumpers) {
        kernel<<<1, 64>>>(out);
        if (hipDeviceSynchronize() == hipSuccess) return 2;
      }
      call<<<1, 64>>>(counter, out);
      return hipDeviceSynchronize() != hipSuccess || *out != 32;
    })");
  sandbox.write("other.hip", R"(
    __device__ int count() { return __popcll(__ballot(1)); }
    int (*counter)() = count;
    __global__ void by_goto(int* out) {
      if (threadIdx.x % 2) goto middle;
      while (*out < 0) { middle: *out = count(); }
    }
    __global__ void by_case(int* out) {
      switch (threadIdx.x % 2) { case 0: do { case 1: *out = count(); } while (*out < 0); }
    }
    __global__ void by_address(int* out) {
      goto *&&next;
      next: *out = count();
    }
    void (*jumpers[3])(int*) = {by_goto, by_case, by_address};)");
  sandbox.must_run(Sandbox::cc({"-c", "other.hip"}));
  sandbox.must_run(Sandbox::cc({"main.hip", "other.o", "-o", "plain"}));
  const Outcome outcome = sandbox.run({"./plain"});
  CHECK(outcome.status == 1);
  for (const std::string kernel : {"by_goto", "by_case", "by_address"}) {
    CHECK_MESSAGE(
        outcome.says("other.hip:2, inside void " + kernel + "(int*). That function jumps"),
        outcome.output);
  }
  CHECK(outcome.says("Compile the kernel's file with belfry cc -fgpu-rdc"));
  sandbox.must_run(Sandbox::cc({"-fgpu-rdc", "main.hip", "other.o", "-o", "relocatable"}));
  CHECK(sandbox.run({"./relocatable"}).status == 0);
}

TEST_CASE("a choice between wave operations outside any function's body is refused at its line") {
  for (const std::string code :
       {"__belfry_device__ void f(int a = b ? __ballot(1) : 0) {}",
        "struct S { bool a = b && __any(c); __belfry_device__ S() {} };"}) {
    CHECK_THROWS_WITH(
        cli::driver::rewrite("namespace belfry_position {}\n" + code, "a.hip"),
        doctest::Contains("a.hip:2: error: the CPU executor cannot tell which lanes"));
  }
}

TEST_CASE("only a file that may depend on convergence pays for positions") {
  const auto is_followed = [](const std::string& code) {
    const std::string source =
        "namespace belfry_position {} __belfry_global__ void k() { f(); }" + code;
    return cli::driver::rewrite(source, "a.hip").text.find("belfry_frame") != std::string::npos;
  };
  CHECK_FALSE(
      is_followed("__belfry_device__ void f() { if (g()) __syncwarp(); } volatile int host;"));
  CHECK(is_followed("__belfry_device__ void f() { __activemask(); }"));
  CHECK(is_followed("__belfry_device__ void f();"));
  CHECK(is_followed("__belfry_device__ void f(volatile int* words) { words[0] = 1; }"));
  CHECK(is_followed("void host() { run([] { return __ballot(1); }); }"));
}

}  // namespace belfry::test::convergence
