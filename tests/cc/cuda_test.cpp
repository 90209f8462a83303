// CUDA source through `belfry cc`, for the CPU executor.
#include <doctest/doctest.h>

#include "tests/cc/sandbox.hpp"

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
  box.must_run(Sandbox::cc({"-dc", "--std", "c++14", "-arch=sm_80", "-t4", "-Werror",
                            "all-warnings", "--fmad=false", "-Wno-deprecated-gpu-targets",
                            "--ptxas-options=-v", "-MMD", "kernel.cu"}));
  CHECK(box.read("kernel.d").starts_with("kernel.o: kernel.cu"));
  box.must_run(Sandbox::cc({"-dlink", "kernel.o", "-o", "linked.o"}));
  box.must_run(Sandbox::cc({"kernel.o", "linked.o", "--cudart", "static", "-lnvshmem_host",
                            "-lnvshmem_device", "-lcuda", "-lcudart", "-lnvidia-ml"}));
  CHECK(box.run({"./a.out"}, {"BELFRY_WAVE=64"}).status == 80 + 32);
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

TEST_CASE("a declaration that depends on __CUDA_ARCH__ is refused by name") {
  const Sandbox box;
  box.write("a.h", "#if __CUDA_ARCH__ >= 800\n#define STAGES 4\n#else\n#define STAGES 2\n#endif\n");
  box.write("a.cu", "#include \"a.h\"\nconstexpr int stages = STAGES;\n");
  const Outcome outcome = box.run(Sandbox::cc({"-fsyntax-only", "a.cu"}));
  CHECK(outcome.status == 1);
  CHECK_MESSAGE((outcome.says("a.cu:2:") && outcome.says("depends on __CUDA_ARCH__")),
                outcome.output);
}

TEST_CASE("the checker names CUDA's calls and lines, and a seed runs the corrected program") {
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
  box.must_run({BELFRY_TOOL, "check", "-n", "1", "--seeds", "2", "./a.out", "wait"});
  CHECK(box.must_run({BELFRY_TOOL, "run", "-n", "1", "--seed", "3", "./a.out", "wait"}) ==
        "seen 7\n");
}

}  // namespace
}  // namespace belfry::test::cuda_test
