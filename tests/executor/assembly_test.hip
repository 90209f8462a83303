// Inline assembly. The PTX here runs as it is on NVIDIA GPUs.
#include <hip/hip_fp16.h>

#include <cstdint>

#include "tests/executor/support.hpp"

// clang-tidy reads the file as it is before `belfry cc` has rewritten it.
#ifndef __clang_analyzer__

namespace assembly_test {
namespace {

struct alignas(16) Memory {
  unsigned words[8];
  unsigned long long wide;
  float real;
};

void check_on_memory(void (*kernel)(Verdict*, Memory*), unsigned threads = 1) {
  const Buffer<Verdict> verdict;
  const Buffer<Memory> memory;
  kernel<<<1, threads>>>(verdict.get(), memory.get());
  check_verdict(verdict);
}

#define LOAD_PAST_CACHE "ld.global.nc.L1::no_allocate.L2::256B"

__global__ void move_data(Verdict* verdict, Memory* memory) {
  unsigned* const at = memory->words;
  asm volatile("st.global.v4.u32 [%0], {%1, 0x80fe, 3, -1};" ::"l"(at), "r"(7U) : "memory");
  EXPECT(at[0] == 7 && at[1] == 0x80fe && at[2] == 3 && at[3] == ~0U && at[4] == 0);
  uint2 pair;
  asm volatile("ld.volatile.global.v2.u32 {%0, %1}, [%2+8];"
               : "=r"(pair.x), "=r"(pair.y)
               : "l"(at)
               : "memory");
  EXPECT(pair.x == 3 && pair.y == ~0U);

  int extended = 0;
  unsigned short narrow = 0;
  asm volatile(
      "{\n\t"
      "ld.relaxed.gpu.s8 %0, [%2 + 4];  // The low byte; it is negative.\n\t"
      "ld.acquire.sys.global.u8 %1, [%2+5];\n"
      "}"
      : "=r"(extended), "=h"(narrow)
      : "l"(at)
      : "memory");
  EXPECT(extended == -2 && narrow == 0x80);

  float real = 0;
  asm volatile(
      "st.release.cta.f32 [%0], 0f3FC00000; fence.acq_rel.sys; membar.gl;" ::"l"(&memory->real)
      : "memory");
  if (verdict != nullptr)
    asm volatile("ld.cg.f32 %0, [%1];" : "=f"(real) : "l"(&memory->real) : "memory");
  EXPECT(real == 1.5F);
  asm volatile(LOAD_PAST_CACHE ".s32 %0, [%1];" : "=r"(extended) : "l"(at + 7));
  EXPECT(extended == 0);
}

TEST_CASE("PTX loads and stores move each size, vector and sign") { check_on_memory(move_data); }

__global__ void modify_data(Verdict* verdict, Memory* memory) {
  unsigned* const at = memory->words;
  int old = 0;
  asm volatile("red.release.sys.global.add.s32 [%0], %1;" ::"l"(at), "r"(-4) : "memory");
  asm volatile("atom.min.s32 %0, [%1], 2;" : "=r"(old) : "l"(at) : "memory");
  EXPECT(old == -4 && at[0] == -4U);
  asm volatile("atom.global.min.u32 %0, [%1], 2;" : "=r"(old) : "l"(at) : "memory");
  EXPECT(at[0] == 2);
  asm volatile("atom.add.acq_rel.gpu.u32 %0, [%1], %0;" : "+r"(old) : "l"(at) : "memory");
  EXPECT(old == 2 && at[0] == -2U);
  asm volatile("red.inc.u32 [%0], 5; red.dec.u32 [%0], 5; red.xor.b32 [%0], 3;" ::"l"(at)
               : "memory");
  EXPECT(at[0] == 6);

  unsigned long long wide = 1;
  asm volatile("atom.acquire.sys.cas.b64 %0, [%1], 0, %2;"
               : "=l"(wide)
               : "l"(&memory->wide), "l"(1ULL << 40U)
               : "memory");
  EXPECT(wide == 0);
  asm volatile("atom.exch.b64 %0, [%1], 9;" : "=l"(wide) : "l"(&memory->wide) : "memory");
  EXPECT(wide == 1ULL << 40U && memory->wide == 9);

  asm volatile("red.global.add.f32 [%0], 0f00000001;" ::"l"(&memory->real) : "memory");
  EXPECT(__float_as_uint(memory->real) == 0);
  asm volatile("red.global.add.f32 [%0], %1;" ::"l"(&memory->real), "f"(2.5F) : "memory");
  EXPECT(memory->real == 2.5F);
  // 1 + 2 and 2 + 2.
  at[1] = 0x4000'3c00;
  asm volatile("red.add.noftz.f16x2 [%0], %1;" ::"l"(at + 1), "r"(0x4000'4000) : "memory");
  EXPECT(at[1] == 0x4400'4200);
}

TEST_CASE("PTX atomics follow their type") { check_on_memory(modify_data); }

__global__ void read_registers(Verdict* verdict) {
  unsigned lane = 0;
  unsigned thread = 0;
  unsigned blocks = 0;
  asm("mov.u32 %0, %%laneid; mov.u32 %1, %%tid.y; mov.u32 %2, %%nctaid.x;"
      : "=r"(lane), "=r"(thread), "=r"(blocks));
  EXPECT(lane == __lane_id() && thread == threadIdx.y && blocks == 3);
  long long before = 0;
  long long after = 0;
  asm volatile("mov.u64 %0, %%clock64; nanosleep.u32 100; mov.u64 %1, %%clock64;"
               : "=l"(before), "=l"(after));
  EXPECT(after > before);
  if (warpSize != 32) return;
  unsigned below = 0;
  asm volatile("bar.warp.sync 0xffffffff; mov.u32 %0, %%lanemask_lt;" : "=r"(below));
  EXPECT(below == lanes_below(lane));
}

TEST_CASE("PTX's special registers tell a thread where it is") {
  check_kernel(read_registers, 3, {32, 2});
}

/// The first 64 threads hand a word to the others, and go on without them.
__global__ void hand_over(Verdict* verdict, Memory* memory) {
  volatile unsigned* const at = memory->words;
  if (threadIdx.x < 64) {
    if (threadIdx.x == 63) at[0] = 5;
    asm volatile("bar.arrive 1, %0;" ::"r"(128) : "memory");
    asm volatile("barrier.sync.aligned %0, 128;" ::"n"(2) : "memory");
    EXPECT(at[1] == 6);
  } else {
    asm volatile("bar.sync 1, 128;" ::: "memory");
    if (threadIdx.x == 127) at[1] = at[0] + 1;
    asm volatile("bar.arrive 2, 128;" ::: "memory");
  }
  if (threadIdx.x == 100) at[2] = 7;
  asm volatile("bar.sync 0;" ::: "memory");
  EXPECT(at[2] == 7);
}

TEST_CASE("PTX's barriers join parts of a block") { check_on_memory(hand_over, 128); }

#ifdef BELFRY_GPU_CPU

__global__ void use_amd_memory(Verdict* verdict, Memory* memory) {
  unsigned* const at = memory->words;
  const uint4 four{1, 0xfff2, 3, 4};
  asm volatile(
      "flat_store_dwordx4 %0 %1 sc0 sc1\n"
      "s_waitcnt vmcnt(0) & lgkmcnt(0) ; flat_store_dword is only a comment here\n"
      "buffer_wbl2 sc1\n\tbuffer_inv sc0 sc1\n s_nop 0\n s_setprio 3\n s_dcache_wb" ::"v"(at),
      "v"(four)
      : "memory");
  EXPECT(at[0] == 1 && at[3] == 4 && at[4] == 0);
  int extended = 0;
  asm volatile("global_load_sshort %[to], %[from], off offset:4 glc slc\n s_waitcnt vmcnt(%[left])"
               : [to] "=v"(extended)
               : [from] "v"(at), [left] "n"(0));
  EXPECT(extended == -14);
  asm volatile("global_load_ubyte %0, %1, %2 nt" : "=v"(extended) : "v"(4), "s"(at));
  EXPECT(extended == 0xf2);
  asm volatile("global_store_b16 %0, %1, off offset:-3 scope:SCOPE_SYS" ::"v"(at + 5),
               "v"(0x1234'5678));
  EXPECT(at[4] == 0x56'7800);

  const ulonglong2 desired_then_expected{8, 0};
  unsigned long long old = 1;
  asm volatile("flat_atomic_cmpswap_x2 %0, %1, %2 sc0 nt"
               : "=v"(old)
               : "v"(&memory->wide), "v"(desired_then_expected));
  asm volatile("global_atomic_smin %0, %1, off sc1" ::"v"(at), "v"(-6));
  EXPECT(old == 0 && memory->wide == 8 && at[0] == -6U);
  asm volatile("" : "=s"(extended) : "0"(11));
  EXPECT(extended == 11);
}

TEST_CASE("AMD's loads, stores and atomics move each size") { check_on_memory(use_amd_memory); }

__global__ void poll_in_assembly(Verdict* verdict, Memory* memory) {
  __shared__ unsigned relayed;
  unsigned seen = 0;
  if (threadIdx.x == 64) asm volatile("flat_store_dword %0, 3 sc1" ::"v"(memory->words));
  while (threadIdx.x == 0 && seen == 0) {
    asm volatile("s_sleep 1\n flat_load_dword %0, %1 sc1\n s_waitcnt 0"
                 : "=v"(seen)
                 : "v"(memory->words));
    relayed = seen;
  }
  asm volatile("s_waitcnt lgkmcnt(0)\n s_barrier" ::: "memory");
  EXPECT(relayed == 3);
}

TEST_CASE("a wave that polls in AMD's assembly sees another's store") {
  check_on_memory(poll_in_assembly, 128);
}

__global__ void misbehave(int how, unsigned* at) {
  if (how == 0) asm("trap;");
  if (how == 1) asm volatile("s_trap 2");
  if (how == 2) asm volatile("st.v2.u32 [%0], {1, 2};" ::"l"(at + 1));
}

TEST_CASE("a trap or a misaligned access in assembly fails the kernel") {
  const Buffer<Memory> memory;
  for (int how = 0; how < 4; ++how) {
    misbehave<<<1, 1>>>(how, memory->words);
    CHECK(hipDeviceSynchronize() == (how < 3 ? hipErrorLaunchFailure : hipSuccess));
    static_cast<void>(hipGetLastError());
  }
}

#endif

}  // namespace
}  // namespace assembly_test

#endif
