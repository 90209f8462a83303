// The stacks of real programs' sites.
#include <set>

#include <nlohmann/json.hpp>

#include "tests/cli/jobs.hpp"

namespace belfry::test::stacks_test {
namespace {

using nlohmann::json;
using Stacks = std::set<std::string>;

/// Every PE writes PE 0's words at once. Each line of main() has a word of its own.
constexpr const char* host_source = R"(#include <setjmp.h>
#include <shmem.h>
static long words[8]; static jmp_buf back;
static inline void put(int i) { shmem_long_p(&words[i], shmem_my_pe(), 0); }
__attribute__((noinline)) static void jump(void) { put(0); longjmp(back, 1); }
__attribute__((noinline)) static void tree(int n) { if (n == 0) put(2); else tree(n - 1), tree(n - 1); }
__attribute__((noinline)) static void sized(int n, int i) { volatile char room[n]; room[0] = 0; if (i) put(i); else shmem_fence(); }
__attribute__((noinline)) static void deeper(int n, int i) { sized(n, i); }
int main(void) {
  shmem_init();
  if (setjmp(back) == 0) jump();
  put(1);
  tree(5);
  for (int n = 1; n < 200; n += 8) deeper(n, 3);
  for (int n = 1; n < 200; n += 8) sized(n, 4);
  shmem_finalize();
})";

/// Two blocks store to each word.
constexpr const char* kernel_source = R"(#include <hip/hip_runtime.h>
#include <shmem.h>
__device__ __forceinline__ void store(int* word) { *word = blockIdx.x; }
__device__ __noinline__ void store_two(int* words) {
  store(words);
  __syncthreads();
}
__global__ void kernel(int* words) {
  store_two(words + threadIdx.x);
  store_two(words + threadIdx.x + 2);
}
__attribute__((noinline)) void put(int* word) { shmem_int_p(word, 1, 0); throw 0; }
int main() {
  shmem_init();
  int* words = static_cast<int*>(shmem_calloc(5, sizeof(int)));
  try { put(words + 4); } catch (int) {}
  words[4] = 2;
  kernel<<<2, 2>>>(words);
  (void)hipDeviceSynchronize();
  shmem_finalize();
})";

/// As in "put:4 main:12".
Stacks stacks_in(const json& finding) {
  Stacks stacks;
  for (const json& site : finding.at("sites")) {
    std::string text;
    for (const json& frame : site.at("stack")) {
      text += (text.empty() ? "" : " ") + frame.at("function").get<std::string>() + ':' +
              frame.at("line").dump();
    }
    CHECK(site.at("line") == site.at("stack").at(0).at("line"));
    stacks.insert(text);
  }
  for (const json& further : finding.value("further", json::array()))
    stacks.merge(stacks_in(further));
  return stacks;
}

Stacks stacks_of(const std::string& name, const char* source, const char* level, const char* pes) {
  const ScratchDirectory scratch;
  scratch.write(name, source);
  const ProcessOptions there{.directory = scratch.path()};
  check_success(run_process(tool("cc --check -o program") + Words{level, name}, there));
  const ProcessResult result =
      run_process(tool("check --json --seeds 1 -n") + Words{pes, "./program"}, there);
  INFO(result.err);
  const json whole = json::parse(result.out);
  Stacks stacks;
  for (const json& finding : whole.at("findings")) stacks.merge(stacks_in(finding));
  return stacks;
}

std::string lines_of(const Stacks& stacks) {
  std::string text;
  for (const std::string& stack : stacks) text += stack + '\n';
  return text;
}

}  // namespace

TEST_CASE("a stack is right after longjmp, in a recursion, and through a frame that varies") {
  for (const char* level : {"-O0", "-O2"}) {
    CAPTURE(level);
    CHECK(lines_of(stacks_of("p.c", host_source, level, "2")) ==
          "put:4 jump:5 main:11\n"
          "put:4 main:12\n"
          "put:4 sized:7 deeper:8 main:14\n"
          "put:4 sized:7 main:15\n"
          "put:4 tree:6 main:13\n");
  }
}

TEST_CASE("a lane has its own stack, inlined frames included, and an exception leaves no frame") {
  CHECK(lines_of(stacks_of("k.hip", kernel_source, "-O0", "1")) ==
        "main:17\n"
        "put:12 main:16\n"
        "store:3 store_two:5 kernel:10\n"
        "store:3 store_two:5 kernel:9\n");
}

}  // namespace belfry::test::stacks_test
