// A PE that goes where a card is less kind than it might seem: mlx5_hazards WHAT
//
//   wave                   one wave posts to every PE; it prints how its lanes rang
//   none, fence, signal    PE 0 sends data and then a flag, with that between them; PE 1 prints how
//                          often the flag came first
#include <hip/hip_runtime.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

#include <belfry/runtime.hpp>

#include "tests/mlx5/stand_in_gpu.hpp"

namespace {

using belfry::Cmp;
using belfry::Context;
namespace hal = belfry::hal;

/// Looks at the very registers that lanes store to.
class DoorbellWatch final : public hal::AuditHooks {
 public:
  std::uint64_t perform(const hal::AtomicAccess& access) override {
    if (access.bytes == 8) {
      return hal::apply_on_host(access.kind, static_cast<std::uint64_t*>(access.word),
                                access.operand, access.expected);
    }
    return hal::apply_on_host(access.kind, static_cast<std::uint32_t*>(access.word),
                              static_cast<std::uint32_t>(access.operand),
                              static_cast<std::uint32_t>(access.expected));
  }
  void fence(hal::Scope scope, hal::FenceKind /*kind*/) override {
    if (scope == hal::Scope::system) ++system_fences;
  }
  void arrive(std::uint64_t /*mask*/) override {}
  void depart(std::uint64_t /*mask*/) override {}
  void will_write(const void* /*address*/, std::size_t /*bytes*/,
                  hal::QueueWord /*what*/) override {}
  void will_read(const void* /*address*/, std::size_t /*bytes*/) override {}
  void will_ring(const void* doorbell, std::uint64_t lanes) override {
    most_at_once = std::max(most_at_once, std::popcount(lanes));
    if (!std::has_single_bit(hal::match_any(lanes, reinterpret_cast<std::uintptr_t>(doorbell))))
      ++lost;
  }

  // One wave's lanes run on one thread.
  int most_at_once = 0;
  int lost = 0;
  int system_fences = 0;
};

constexpr std::size_t row_words = 32;  // Too long to go inline.

/// Row p is for PE p.
struct Rows {
  std::uint64_t flags[64];
  std::uint64_t sent[row_words];
  std::uint64_t received[64][row_words];
};

__global__ void flag_all(Context context, Rows* rows) {
  const int me = context.my_pe();
  if (const auto pe = static_cast<int>(threadIdx.x); pe != me)
    context.p(rows->flags + me, me + 1, pe);
}

__global__ void send_all(Context context, Rows* rows) {
  const int me = context.my_pe();
  if (const auto pe = static_cast<int>(threadIdx.x); pe != me) {
    context.put_nbi(rows->received[me], rows->sent, row_words, pe);
  }
}

/// The rkey of a WQE that the kernels have sent to `pe`, on RC.
std::uint32_t key_in_wqebb(const belfry::detail::ContextState& kernels, int pe, std::size_t wqebb) {
  return kernels.queues[pe].pair.ring[wqebb * hal::mlx5::segments_per_wqebb + 1].words[2];
}

int post_to_all(belfry::HostRuntime& runtime) {
  auto* rows = runtime.allocate<Rows>(1);
  const Context context(runtime.default_context());
  std::fill_n(rows->sent, row_words, runtime.my_pe() + 1);
  DoorbellWatch watch;
  auto& side = const_cast<belfry::detail::SideState&>(*runtime.default_context().kernel->side);
  side.audit_hooks = &watch;
  flag_all<<<1, runtime.n_pes()>>>(context, rows);
  bool right = hipDeviceSynchronize() == hipSuccess;
  const int for_flags = std::exchange(watch.system_fences, 0);
  send_all<<<1, runtime.n_pes()>>>(context, rows);
  right = hipDeviceSynchronize() == hipSuccess && right;
  side.audit_hooks = nullptr;
  context.barrier();
  for (int pe = 0; pe < runtime.n_pes(); ++pe) {
    const std::uint64_t wanted = pe == runtime.my_pe() ? 0 : pe + 1;
    right = right && rows->flags[pe] == wanted && rows->received[pe][row_words - 1] == wanted;
  }
  if (const int next = (runtime.my_pe() + 1) % runtime.n_pes(); side.vector_segments == 0) {
    // A flag takes the strictly ordered key, and a payload the other.
    const belfry::detail::ContextState& kernels = *runtime.default_context().kernel;
    right = right && key_in_wqebb(kernels, next, 0) == side.heap.rkeys[next].wire() &&
            key_in_wqebb(kernels, next, 1) == side.heap.payload_keys[next].wire() &&
            key_in_wqebb(kernels, next, 0) != key_in_wqebb(kernels, next, 1);
  }
  std::printf("%d at once, %d lost; system fences: %s for flags, %s for payloads\n",
              watch.most_at_once, watch.lost, for_flags == 0 ? "none" : "some",
              watch.system_fences == 0 ? "none" : "some");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

enum class Between : std::uint8_t { nothing, fence, signal };

struct Mailbox {
  std::uint64_t source[row_words];
  std::uint64_t data[row_words];
  std::uint64_t flag;
};

__global__ void send_rounds(Context context, Mailbox* box, Between between, unsigned* stale) {
  constexpr std::uint64_t rounds = 300;
  for (std::uint64_t round = 1; round <= rounds; ++round) {
    if (context.my_pe() == 1) {
      context.wait_until(&box->flag, Cmp::eq, round);
      if (std::count(box->data, box->data + row_words, round) != row_words) ++*stale;
      context.p(&box->flag, round, 0);
      continue;
    }
    std::fill_n(box->source, row_words, round);
    if (between == Between::signal) {
      context.put_signal_nbi(box->data, box->source, row_words, &box->flag, round,
                             belfry::SignalOp::set, 1);
    } else {
      context.put_nbi(box->data, box->source, row_words, 1);
      if (between == Between::fence) context.fence();
      context.p(&box->flag, round, 1);
    }
    context.quiet();
    context.wait_until(&box->flag, Cmp::eq, round);
  }
}

int race_flags(belfry::HostRuntime& runtime, Between between) {
  auto* box = runtime.allocate<Mailbox>(1);
  unsigned stale = 0;
  send_rounds<<<1, 1>>>(Context(runtime.default_context()), box, between, &stale);
  if (hipDeviceSynchronize() != hipSuccess) return EXIT_FAILURE;
  if (runtime.my_pe() == 1) std::printf("%u\n", stale);
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string_view what = argv[1];
  belfry::HostRuntime runtime(belfry::Settings::from_environment(),
                              &belfry::test::stand_in_gpu("ordered"));
  if (what == "wave") return post_to_all(runtime);
  return race_flags(runtime, what == "fence"    ? Between::fence
                             : what == "signal" ? Between::signal
                                                : Between::nothing);
}
