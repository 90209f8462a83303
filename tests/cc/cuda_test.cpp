// CUDA source through `belfry cc`, for the CPU executor.
#include <doctest/doctest.h>

#include "tests/cc/sandbox.hpp"
#include "tests/support/skip.hpp"

namespace belfry::test::cuda_test {
namespace {

TEST_CASE("the commands of a makefile for nvcc build a program") {
  const Sandbox box;
  box.write("kernel.cu", R"(
    #include <nvtx3/nvToolsExt.h>
    #ifndef __CUDACC__
    #error "not CUDA"
    #endif
    __global__ void kernel(int* out) {
    #ifdef __CUDA_ARCH__
      *out = __CUDA_ARCH__ / 10 + warpSize;
    #endif
    }
    int main() {
      int* out;
      nvtxRangePushA("all");
      cudaMallocManaged(&out, sizeof(int));
      kernel<<<1, 1>>>(out);
      cudaDeviceSynchronize();
      return *out;
    })");
  box.must_run(Sandbox::cc({"-dc", "--std", "c++14", "-arch=sm_70",
                            "--offload-arch=sm_75 --offload-arch=sm_80", "-t4", "-Werror",
                            "all-warnings", "--fmad=false", "-Wno-deprecated-gpu-targets",
                            "--ptxas-options=-v", "-MMD", "kernel.cu"}));
  CHECK(box.read("kernel.d").starts_with("kernel.o: kernel.cu"));
  box.must_run(Sandbox::cc({"-dlink", "kernel.o", "-o", "linked.o"}));
  box.must_run(Sandbox::cc({"kernel.o", "linked.o", "--cudart", "static", "-lnvshmem_host",
                            "-lnvshmem_device", "-lcuda", "-lcudart", "-lnvidia-ml"}));
  CHECK(box.run({"./a.out"}).status == 80 + 32);
  CHECK(box.run({"./a.out"}, {"BELFRY_WAVE=32"}).status == 80 + 32);
  const Outcome wide = box.run({BELFRY_TOOL, "run", "-n", "1", "--wave", "64", "./a.out"});
  CHECK(wide.status == 2);
  CHECK(wide.says("whose warps have 32"));
  CHECK(box.run(Sandbox::cc({"--ftz=true", "kernel.cu"})).says("keep denormals"));
}

TEST_CASE("a .cu file that has only HIP's names is HIP") {
  const Sandbox box;
  box.write("a.cu", R"(int main() {
      int lanes = 0;
      hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0);
      return (make_int2(lanes, 0) + 1).x;
    })");
  box.must_run(Sandbox::cc({"a.cu"}));
  CHECK(box.run({"./a.out"}).status == 65);
}

/// Whether `belfry cc` takes a.cu with this text for CUDA.
bool is_cuda(const Sandbox& box, std::string_view text) {
  box.write("a.cu", text);
  const std::string macros = box.must_run(Sandbox::cc({"-E", "-dM", "a.cu"}));
  return macros.find("#define __CUDACC__") != std::string::npos;
}

TEST_CASE("a .cu file is HIP if it uses HIP, rocSHMEM or the C++ API, and nothing of CUDA") {
  const Sandbox box;
  CHECK(!is_cuda(box, "#include <hip/hip_runtime.h>\n__global__ void kernel() {}\n"));
  CHECK(!is_cuda(box, "#include \"belfry/settings.hpp\"\n"));
  CHECK(!is_cuda(box, "void f() { hipLaunchKernelGGL(kernel, 1, 1, 0, 0); }\n"));
  CHECK(!is_cuda(box, R"(#ifdef __CUDACC__
      #include <cuda/atomic>
      #define gpuSync cudaDeviceSynchronize
      #else
      #define gpuSync hipDeviceSynchronize
      #endif
      int main() { return gpuSync(); })"));
  CHECK(!is_cuda(box, "int cudaSync() { return hipDeviceSynchronize(); }\nint a = cudaSync();\n"));
  CHECK(is_cuda(box, "__global__ void kernel() {}\n"));
  CHECK(is_cuda(box, "#include <hip/hip_runtime.h>\nint a = cudaDeviceSynchronize();\n"));
}

TEST_CASE("a project's own cuda_runtime.h is its own, and the toolkit's is not") {
  const Sandbox box;
  box.write("mine/cuda_runtime.h", "#define cudaDeviceSynchronize hipDeviceSynchronize\n");
  box.write("mine/config.h", "");
  box.write("toolkit/cuda_runtime.h", "#error \"the toolkit's\"\n");
  box.write("toolkit/crt/host_config.h", "");
  box.write("a.hip", "#include <cuda_runtime.h>\n#include \"config.h\"\n");
  const std::string headers = box.must_run(Sandbox::cc({"-Itoolkit", "-Imine", "-MM", "a.hip"}));
  CHECK(headers.find("mine/cuda_runtime.h") != std::string::npos);
  CHECK(headers.find("mine/config.h") != std::string::npos);
}

constexpr std::string_view side_macro =
    "#ifdef __CUDA_ARCH__\n#define SIDE 1\n#else\n#define SIDE 0\n#endif\n";

TEST_CASE("a function gives each side its own value of __CUDA_ARCH__") {
  const Sandbox box;
  box.write("side.h", side_macro);
  box.write("a.cu", R"(#include <cstdio>
    #include "side.h"
    namespace other { int skip; }
    struct Members { __host__ __device__ int both(); __device__ int device(); };
    int Members::both() { return SIDE; }
    int Members::device() { return SIDE; }
    __host__ __device__ int jumps(int skip) {
      if (skip) goto out;
      skip = 7;
    out:
      return skip * SIDE;
    }
    __host__ __device__ constexpr int folded() { return SIDE; }
    #ifdef __CUDA_ARCH__
    __device__ int twice(int a) { return 2 * a; }
    __host__ __device__ inline int arms(int a, int b) { return twice(a) - b; }
    #else
    __host__ __device__ inline int arms(int, int c) { return c - 1; }
    int skip = 0;
    #endif
    __host__ __device__ void print() {
      const int constant = folded();
      printf("%d %d %d %d\n", Members().both(), jumps(1), constant, arms(1, 1));
    }
    __global__ void kernel() { print(); printf("%d\n", Members().device()); }
    int main() { print(); kernel<<<1, 1>>>(); return cudaDeviceSynchronize(); })");
  box.must_run(Sandbox::cc({"a.cu"}));
  CHECK(box.must_run({"./a.out"}) == "0 0 0 0\n1 1 1 1\n1\n");
}

TEST_CASE("what both sides share is refused by name if it depends on __CUDA_ARCH__") {
  const Sandbox box;
  box.write("side.h", side_macro);
  const auto check_refused = [&](const std::string& text, std::string_view words) {
    box.write("a.cu", "#include \"side.h\"\n" + text);
    const Outcome outcome = box.run(Sandbox::cc({"-fsyntax-only", "a.cu"}));
    INFO(text, outcome.output);
    CHECK(outcome.status == 1);
    CHECK(outcome.says("a.cu:"));
    CHECK(outcome.says(words));
  };
  check_refused("constexpr int stages = SIDE;", "a.cu:2: error: this declaration depends on");
  check_refused("struct S { int v; __host__ __device__ S() : v(SIDE) {} };", "of `S` depend on");
  check_refused("__host__ __device__ int f(int x = SIDE) { return x; }", "of `f` depend on");
  check_refused("__global__ void k(int x = SIDE) {}", "of `k` depend on");
  check_refused("void f() { constexpr int n = SIDE; [] __device__() { return n; }; }",
                "`n` depends on");
  check_refused("constexpr int f() { return SIDE; }\n__device__ int x = f();", "`f` depends on");
  check_refused(
      "constexpr int f() { return SIDE; }\n__global__ void k() { constexpr int n = f(); }",
      "a_constant_cannot_depend_on_cuda_arch");
  check_refused("enum {\n#if SIDE\nA,\n#endif\nB };", "this part of a declaration depends on");
  check_refused("struct S {\n#if SIDE\nint pad;\n#endif\n};", "`pad` is a member only with");
  const std::string pick = "\n#endif\n__host__ __device__ int pick(long) { return 1; }\n";
  check_refused(
      "#if !SIDE\nint pick(int) { return 0; }" + pick + "__global__ void k() { pick(1); }",
      "`pick` has this declaration only without");
  check_refused("#if SIDE\n__device__ int pick(int);" + pick + "int main() { return pick(1); }",
                "`pick` has this declaration only with");
  check_refused(
      "template <class> struct T { enum { v }; };\n#if !SIDE\ntemplate <> struct T<int> {};\n"
      "#endif\n__global__ void k() { T<int> t; }",
      "`T` has this declaration only without");
}

TEST_CASE("CUDA source has no vote or shuffle without a mask") {
  const Sandbox box;
  box.write("a.cu", "__global__ void k(int* p) { *p = __shfl_down(1, 1) + __ballot(1); }");
  const Outcome outcome = box.run(Sandbox::cc({"-fsyntax-only", "a.cu"}));
  CHECK(outcome.status == 1);
  CHECK(outcome.output.find("only the _sync form") != outcome.output.rfind("only the _sync form"));
}

TEST_CASE("the checker names CUDA's calls and lines, and a seed runs the corrected program") {
  if (skip_unless_checkable()) return;
  const Sandbox box;
  box.write("a.cu", R"(#include <shmem.h>
    __global__ void store(int* word) {
    #ifdef __CUDA_ARCH__
      *word = 7;
    #endif
    }
    int main(int count, char**) {
      shmem_init();
      int *word, seen = 0;
      cudaStream_t stream;
      cudaMalloc(&word, sizeof(int));
      cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
      store<<<1, 1, 0, stream>>>(word);
      if (count > 1) cudaStreamSynchronize(stream);
      cudaMemcpy(&seen, word, sizeof seen, cudaMemcpyDeviceToHost);
      cudaDeviceSynchronize();
      if (count > 2) seen = *word;
      if (count > 1) printf("seen %d\n", seen);
      shmem_finalize();
    })");
  box.must_run(Sandbox::cc({"--check", "a.cu"}));
  const Outcome race = box.run({BELFRY_TOOL, "check", "-n", "1", "--seeds", "1", "./a.out"});
  INFO(race.output);
  CHECK(race.status != 0);
  CHECK(race.says("a.cu:4"));
  CHECK(race.says("a.cu:15"));
  CHECK(race.says("cudaMemcpy"));
  const Outcome load =
      box.run({BELFRY_TOOL, "check", "-n", "1", "--seeds", "1", "./a.out", "wait", "load"});
  CHECK_MESSAGE((load.says("bad-target") && load.says("a.cu:17")), load.output);
  box.must_run({BELFRY_TOOL, "check", "-n", "1", "--seeds", "2", "./a.out", "wait"});
  CHECK(box.must_run({BELFRY_TOOL, "run", "-n", "1", "--seed", "3", "./a.out", "wait"}) ==
        "seen 7\n");
}

}  // namespace
}  // namespace belfry::test::cuda_test
