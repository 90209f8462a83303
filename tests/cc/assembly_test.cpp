// Which asm statements `belfry cc` refuses or leaves alone. tests/executor has what the others do.
#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "src/cli/cc/rewriter.hpp"
#include "tests/cc/sandbox.hpp"

namespace belfry::test::assembly_test {
namespace {

std::string in_device_function(const std::string& statement) {
  return cli::driver::rewrite("__belfry_device__ void f() {" + statement + "}", "a.hip").text;
}

}  // namespace

TEST_CASE("assembly that the executor cannot honour is refused by its instruction and cause") {
  for (const auto& [text, words] : std::initializer_list<std::pair<std::string, std::string>>{
           {"{ .reg .pred p; elect.sync _|p, 1; }", "'elect.sync'."},
           {"ld.u32 %0, [%1]; add.s32 %0, %0, 1;", "'add.s32'."},
           {"ld.shared.u32 %0, [%1];", "'ld.shared.u32' with the state space .shared"},
           {"ld.acquire.sys.b128 %0, [%1];", "with 128 bits that must not be torn"},
           {"ld.novel.u32 %0, [%1];", "with the modifier .novel"},
           {"ld.u32 %0, [%2];", "with the operand %2"},
           {"ld.u32 %0;", "with so few operands"},
           {"@p st.u32 [%1], 1;", "'st.u32' with a predicate"},
           {"mov.u32 %0, %%smid;", "with the operand %smid"},
           {"fence.proxy.async;", "'fence.proxy.async'."},
           {"bar.red.popc.u32 %0, 0, p;", "'bar.red.popc.u32'."},
           {"s_waitcnt 0\\n v_add_u32 %0, %0, 1", "'v_add_u32'."},
           {"flat_load_dword %0, %1 lds", "'flat_load_dword' with the modifier lds"},
           {"flat_load_dword v1, %1", "with the destination v1"}}) {
    const std::string result = in_device_function("asm(\"" + text + R"(" : "=r"(a) : "l"(b));)");
    CHECK_MESSAGE(result.find(words) != std::string::npos, result);
  }
}

TEST_CASE("the host's assembly, empty barriers and names of symbols stay as they are") {
  for (const std::string statement : {R"(asm volatile("" ::: "memory");)", R"(asm("" : "+r"(x));)",
                                      R"(asm("lock; incl %0" : "+m"(x));)", R"(asm("dmb ish");)",
                                      R"(void g() asm("llvm.amdgcn.s.barrier");)"}) {
    CHECK(in_device_function(statement).find(statement) != std::string::npos);
  }
  const std::string host = R"(void f() { asm("rdtsc" : "=a"(x), "=d"(y)); asm("" : "+a"(x)); })";
  CHECK(cli::driver::rewrite("__belfry_device__ void g();" + host, "a.hip").text.ends_with(host));
}

TEST_CASE("the operands of rewritten assembly stay on their lines") {
  const std::string text =
      in_device_function("asm(R\"(\nld.u32 %0,\n[%1];)\"\n: \"=r\"(first)\n: \"l\"(second));");
  CHECK(std::ranges::count(text.substr(0, text.find("(first)")), '\n') == 3);
  CHECK(std::ranges::count(text.substr(0, text.find("(second)")), '\n') == 4);
}

TEST_CASE("refused assembly is an error at its line, but only in a function that is used") {
  const Sandbox box;
  box.write("a.hip",
            "static __device__ void unused() { asm(\"brkpt;\"); }\n"
            "inline __device__ void idle() { asm(\"s_endpgm\"); }\n"
            "inline __device__ void used() { asm(\"wgmma.fence.sync.aligned;\"); }\n"
            "__global__ void kernel() { used(); }\n");
  const Outcome outcome = box.run(Sandbox::cc({"-c", "a.hip"}));
  INFO(outcome.output);
  CHECK(outcome.status != 0);
  CHECK(outcome.says("a.hip:3:"));
  CHECK(outcome.says("does not support the instruction 'wgmma.fence.sync.aligned'"));
  CHECK(!outcome.says("instruction 'brkpt'"));
  CHECK(!outcome.says("instruction 's_endpgm'"));
}

}  // namespace belfry::test::assembly_test
