// A PE on the stand-in HIP runtime: amd_job svm|no-svm|no-doorbell|spinning|exiting
//
// Kernels and hosts exchange words. It then prints what kind of memory each of a kernel's pointers
// leads to.
#include <hip/hip_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <belfry/context.hpp>
#include <belfry/detail/self_test.hpp>
#include <belfry/host_runtime.hpp>

#include "tests/amd/stand_in_hip.hpp"

namespace {

using belfry::Context;
namespace hip = belfry::test::stand_in_hip;

struct Words {
  std::uint64_t data;
  std::uint64_t flag;
  std::uint64_t count;
};

__global__ void exchange(Context context, Words* words, bool* right) {
  const int next = (context.my_pe() + 1) % context.n_pes();
  const std::uint64_t sent = 100 + next;
  context.put_signal(&words->data, &sent, 1, &words->flag, 1, belfry::SignalOp::set, next);
  context.wait_until(&words->flag, belfry::Cmp::eq, 1);
  *right = words->data == 100U + context.my_pe();
}

void print_memory(const char* what, const void* address) {
  constexpr const char* names[]{"unreachable", "pinned", "coarse-grained", "fine-grained",
                                "uncached"};
  std::printf("%s: %s\n", what, names[static_cast<int>(hip::memory_at(address))]);
}

void print_memories(const belfry::detail::ContextState& context) {
  const belfry::detail::SideState& side = *context.side;
  const belfry::hal::QueuePair& pair = context.queues->pair;
  print_memory("context", &context);
  print_memory("side", &side);
  print_memory("queues", context.queues);
  print_memory("cursors", context.queues->cursors);
  print_memory("keys", side.heap.rkeys);
  print_memory("teams", side.teams);
  print_memory("errors", side.errors.words);
  print_memory("replies", side.replies.memory);
  print_memory("ring", pair.ring);
  print_memory("dbrec", pair.dbrec);
  print_memory("doorbell", pair.doorbell);
  print_memory("completions", pair.completions);
  for (int pe = 0; pe < side.n_pes; ++pe) {
    if (side.heap.copies[pe] != nullptr) print_memory("heap", side.heap.copies[pe]);
  }
}

/// The host's atomics on a GPU heap are kernels, for which the program's own kernels wait here.
bool passes_spinning_kernels(Context context, Words* words) {
  std::uint64_t count = 0;
  for (const int priority : {hip::greatest_priority, 0, hip::least_priority}) {
    hip::spin_on_every_queue(priority, &words->count, count + 1);
    if (context.atomic_fetch_add(&words->count, 1, context.my_pe()) != count++) return false;
  }
  return true;
}

/// Leaves one launch stuck in its queue, and another still in HIP's call.
void leave_launches_behind() {
  static const std::uint64_t never_set = 0;
  const belfry::hal::GpuCalls& calls = hip::amd_calls();
  hip::overtake(1, hip::Overtaking::before, &never_set, 1);
  void* word = calls.allocate(0, sizeof never_set);
  hip::slow_down_launch();
  calls.clear(0, word, sizeof never_set);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string_view what = argv[1];
  if (what == "exiting") {
    leave_launches_behind();
    return EXIT_SUCCESS;
  }
  hip::load({.svm = what == "svm", .maps_doorbells = what != "no-doorbell"});
  belfry::hal::GpuCalls calls = hip::amd_calls();
  calls.run_self_test = belfry::detail::run_self_test<>;
  belfry::HostRuntime runtime(belfry::Settings::from_environment(), &calls);
  const Context context(runtime.default_context());

  // The words lie beyond the heap's first commit.
  static_cast<void>(runtime.allocate_bytes(5 << 20));
  auto* words = runtime.allocate<Words>(1);
  bool right = false;
  exchange<<<1, 1>>>(context, words, &right);
  right = hipDeviceSynchronize() == hipSuccess && right;
  print_memory("object", words);
  right = right && hip::load_as_gpu(&words->data) == 100U + runtime.my_pe();
  if (what == "spinning") right = right && passes_spinning_kernels(context, words);
  print_memories(*runtime.default_context().kernel);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
