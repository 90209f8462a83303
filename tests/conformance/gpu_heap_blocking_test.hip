// CUDA holds its context's lock through some calls that wait for kernels. A card goes on meanwhile,
// and so must a software NIC, since those kernels may be waiting for it.
#include <algorithm>
#include <chrono>
#include <vector>

#include "hal/base/scheduler.hpp"
#include "tests/conformance/callers.hpp"
#include "tests/conformance/launched.hpp"

namespace belfry::test::gpu_heap_blocking_test {
namespace {

using Word = std::uint64_t;
/// With ends that are no whole words.
constexpr std::size_t length = 3003;
constexpr std::size_t lead = 3;

struct Objects {
  Word start;
  Word count;
  Word signal;
  std::uint8_t byte;
  std::uint8_t by_put[length];
  std::uint8_t by_signal[length];
};

BELFRY_HD std::uint8_t byte_of(int pe, std::size_t index) {
  return static_cast<std::uint8_t>(pattern(pe, index));
}

/// `buffer` is registered memory from hipMalloc.
__global__ void exchange_when_started(Context context, Verdict* verdict, Objects* at,
                                      std::uint8_t* buffer) {
  const int me = context.my_pe();
  const int next = next_pe(context);
  for (std::size_t i = 0; i < length; ++i) buffer[i] = byte_of(me, i);
  context.wait_until(&at->start, Cmp::ne, 0);

  context.put(at->by_put, buffer, length, next);
  context.p(&at->byte, 9, next);
  EXPECT_EQ(context.atomic_fetch_add(&at->count, 5, next), 0);
  context.quiet();
  context.put_signal(at->by_signal, buffer, length, &at->signal, 1, SignalOp::add, next);
  context.wait_until(&at->signal, Cmp::ne, 0);
  EXPECT_EQ(at->byte, 9);
  for (std::size_t i = 0; i < length; ++i) {
    EXPECT_EQ(at->by_put[i], byte_of(previous_pe(context), i));
    EXPECT_EQ(at->by_signal[i], byte_of(previous_pe(context), i));
    buffer[i] = 0;
  }

  context.get(buffer, at->by_put, length, next);
  for (std::size_t i = 0; i < length; ++i) EXPECT_EQ(buffer[i], byte_of(me, i));
  EXPECT_EQ(buffer[length], 0);
}

__global__ void do_nothing() {}

enum class Call : std::uint8_t { pageable_copy, free, free_pinned, many_launches };

void exchange_during(Call call, Runtime& runtime) {
  const Context context = runtime.context();
  auto* at = static_cast<Objects*>(runtime.allocate_zeroed(1, sizeof(Objects)));
  const Array<std::uint8_t> buffer(runtime, lead + length + 1, Memory::device);
  runtime.register_buffer(buffer.get() + lead, length);
  void* spare = nullptr;
  hipStream_t stream = nullptr;
  REQUIRE((call == Call::free_pinned ? hipHostMalloc(&spare, sizeof(Word))
                                     : hipMalloc(&spare, sizeof(Word))) == hipSuccess);
  REQUIRE(hipStreamCreate(&stream) == hipSuccess);
  hipLaunchKernelGGL(exchange_when_started, dim3(1), dim3(1), 0, stream, context,
                     verdict_of(runtime), at, buffer.get() + lead);
  {
    // By then the call has begun. If it has not, the case only proves less.
    const auto starter =
        hal::scheduler().spawn("starter", {.scheduler = hal::current_task().scheduler}, [&] {
          hal::Event never;
          hal::scheduler().wait(never, 0, std::chrono::milliseconds{gpu_is_real() ? 50 : 1});
          context.atomic_add(&at->start, 1, next_pe(context));
        });
    // The PEs of a Cluster share a context, so one's call would hold up another's launch.
    context.barrier();
    Word on_host = 0;
    if (call == Call::pageable_copy)
      CHECK(hipMemcpy(&on_host, spare, sizeof on_host, hipMemcpyDeviceToHost) == hipSuccess);
    for (int i = 0; call == Call::many_launches && i < (gpu_is_real() ? 3000 : 3); ++i)
      hipLaunchKernelGGL(do_nothing, dim3(1), dim3(1), 0, stream);
    CHECK((call == Call::free_pinned ? hipHostFree(spare) : hipFree(spare)) == hipSuccess);
  }
  CHECK(hipStreamSynchronize(stream) == hipSuccess);
  CHECK(hipStreamDestroy(stream) == hipSuccess);
  check_verdict(runtime);
  runtime.unregister_buffer(buffer.get() + lead);
  runtime.free(at);
}

TEST_CASE("the NIC serves a kernel while a call of the program's waits for it" * concurrent()) {
  const auto body = [](Runtime& runtime) {
    for (const Call call :
         {Call::pageable_copy, Call::free, Call::free_pinned, Call::many_launches}) {
      CAPTURE(call);
      exchange_during(call, runtime);
    }
  };
  if (launched_rank()) {
    for_each_job({}, body);
    return;
  }
  std::vector<Job> jobs{{}, {.packets_only = true}, {.pes_per_node = 2}};
  for (Job& job : jobs) job.heap_memory = HeapMemory::gpu;
  for_each_cluster(jobs, [&](Runtime& runtime, Cluster&, const Job&) { body(runtime); });
}

}  // namespace
}  // namespace belfry::test::gpu_heap_blocking_test
