// One PE's state for kernels, laid out as the mlx5 NIC has it by default, but with no NIC behind
// it: rings, records and CQs in GPU memory, the heap in host memory, and merging on. The doorbells
// are words of GPU memory.
#pragma once

#include <hip/hip_runtime.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include <belfry/context.hpp>

#include "hal/gpu/device_memory.hpp"
#include "src/runtime/queues/send_queues.hpp"
#include "tests/bench/gpu.hpp"

namespace belfry::bench {

namespace mlx5 = hal::mlx5;

enum class Pattern : std::uint8_t {
  one_queue,
  queue_per_block,
  eight_queues,
  seven_peers,
  every_other_lane,
  owned_by_block
};

struct Load {
  unsigned blocks;
  unsigned threads;
  Pattern pattern;
  unsigned rounds = 1;  ///< Puts by each thread that posts.

  [[nodiscard]] BELFRY_HD bool is_owned() const { return pattern == Pattern::owned_by_block; }
  [[nodiscard]] BELFRY_HD bool has_queue_per_block() const {
    return pattern == Pattern::queue_per_block || is_owned();
  }

  [[nodiscard]] const char* name() const {
    constexpr std::array names{
        "one queue",          "a queue for each block", "blocks over 8 queues",
        "lanes over 7 peers", "every other lane",       "each block owns a queue"};
    return names.at(static_cast<std::size_t>(pattern));
  }
  [[nodiscard]] unsigned all_threads() const { return blocks * threads; }
  [[nodiscard]] unsigned queues() const {
    if (has_queue_per_block()) return blocks;
    return pattern == Pattern::eight_queues ? 8 : pattern == Pattern::seven_peers ? 7 : 1;
  }
  /// The most threads that use any one queue.
  [[nodiscard]] unsigned sharers() const {
    const bool by_block = has_queue_per_block() || pattern == Pattern::eight_queues;
    return by_block ? (blocks + queues() - 1) / queues() * threads : all_threads();
  }
  /// Negative for a thread that does not post.
  [[nodiscard]] BELFRY_HD int peer_of(unsigned thread) const {
    if (has_queue_per_block()) return static_cast<int>(thread / threads);
    if (pattern == Pattern::eight_queues) return static_cast<int>(thread / threads % 8);
    if (pattern == Pattern::seven_peers) return static_cast<int>(thread % 7);
    return pattern == Pattern::every_other_lane && thread % 2 != 0 ? -1 : 0;
  }
  /// By queue.
  [[nodiscard]] std::vector<std::uint32_t> puts() const {
    std::vector<std::uint32_t> counts(queues());
    for (unsigned thread = 0; thread < all_threads(); ++thread) {
      if (const int pe = peer_of(thread); pe >= 0) counts[pe] += rounds;
    }
    return counts;
  }
  [[nodiscard]] double million_puts() const {
    return 1e-6 * all_threads() * rounds / (pattern == Pattern::every_other_lane ? 2 : 1);
  }
};

/// What both posting benchmarks run. The CPU executor gets fewer blocks.
inline std::vector<Load> posting_loads(const hal::Processor& gpu) {
  std::vector<Load> loads{
      {1, 1, Pattern::one_queue},           {1, 32, Pattern::one_queue},
      {1, 256, Pattern::one_queue},         {16, 256, Pattern::one_queue},
      {132, 256, Pattern::one_queue},       {132, 256, Pattern::queue_per_block},
      {132, 256, Pattern::eight_queues},    {16, 256, Pattern::seven_peers},
      {16, 256, Pattern::every_other_lane}, {1, 1, Pattern::owned_by_block},
      {1, 32, Pattern::owned_by_block},     {1, 256, Pattern::owned_by_block},
      {132, 256, Pattern::owned_by_block}};
  for (Load& load : loads) {
    if (!gpu.is_real_gpu()) load.blocks = std::min(load.blocks, load.blocks > 16 ? 9U : 2U);
  }
  return loads;
}

BELFRY_HD inline std::uint64_t value_of(std::uint64_t thread) {
  return (thread + 1) * 0x9e3779b97f4a7c15;
}

/// A thread's place in the heap. No two are neighbours, so each put is a WQE of its own.
struct Place {
  std::uint64_t word;
  std::uint64_t gap;
};

enum class Call : std::uint8_t { put_nbi, p };

/// Each thread sends its word of the heap to the same place on its peer.
template <Call C, bool Quiets>
__global__ void post_puts(Context context, Place* heap, Load load) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int pe = load.peer_of(thread);
  if (pe < 0) return;
  if (load.is_owned()) {
    // The rig has a context for each block, with that block's queue for every PE.
    auto& state = const_cast<detail::ContextState&>(context.handle().kernel[1 + blockIdx.x]);
    detail::take_ownership<detail::WorkGroup>(state);
    context = Context({nullptr, &state, state.serial});
  }
  std::uint64_t* word = &heap[thread].word;
  for (unsigned round = 0; round < load.rounds; ++round) {
    if constexpr (C == Call::put_nbi) {
      context.put_nbi(word, word, 1, pe);
    } else {
      context.p(word, value_of(thread), pe);
    }
  }
  if constexpr (Quiets) context.quiet(pe);
}

/// It has an RC queue to each peer.
class Rig {
 public:
  static constexpr std::uint64_t heap_address = std::uint64_t{1} << 44;
  static constexpr std::uint32_t first_key = 0x1000;
  static constexpr std::uint32_t first_number = 0x40;

  struct Options {
    std::uint32_t depth;
    bool heap_in_gpu = false;
    bool counts_doorbells = false;
  };

  struct Doorbell {
    alignas(128) std::uint32_t dbrec;
    alignas(128) std::uint64_t doorbell;
  };

  Rig(const hal::Processor& gpu, const Load& load, const Options& options)
      : rings_(gpu, std::size_t{load.queues()} * options.depth * mlx5::segments_per_wqebb),
        completions_(gpu, std::size_t{load.queues()} * options.depth),
        doorbells_(gpu, load.queues()),
        heap_(gpu, options.heap_in_gpu, load.all_threads() * sizeof(Place)),
        keys_(gpu, load.queues() + 1),
        copies_(gpu, load.queues() + 1),
        error_words_(gpu, 1),
        error_claim_(gpu, 1),
        operations_(gpu, operation_kinds),
        side_(gpu, 1),
        context_(gpu, 1 + load.queues()) {
    std::vector<Place> places(load.all_threads());
    for (std::size_t i = 0; i < places.size(); ++i) places[i].word = value_of(i);
    hal::copy_with(heap_.owner(), heap_.data(), places.data(), places.size() * sizeof(Place));
    for (std::uint32_t pe = 0; pe < keys_.size(); ++pe) keys_.write(pe, mlx5::Be32(first_key + pe));
    make_queues(gpu, options);
    make_state(options);
  }

  /// Gives the seconds that the kernel took.
  template <Call C, bool Quiets>
  double time(const Load& load) {
    return stream_.seconds_of([&](hipStream_t stream) {
      const auto kernel = post_puts<C, Quiets>;
      hipLaunchKernelGGL(kernel, dim3(load.blocks), dim3(load.threads), 0, stream,
                         Context({nullptr, context_.data(), 0}),
                         reinterpret_cast<Place*>(heap_.data()), load);
    });
  }

  [[nodiscard]] const std::vector<hal::QueuePair>& pairs() const { return pairs_; }
  [[nodiscard]] const SendQueues& queues() const { return *queues_; }
  [[nodiscard]] std::vector<Doorbell> doorbells() const { return doorbells_.read(); }
  /// In the GPU's memory. Once it is set, a thread that waits leaves.
  [[nodiscard]] std::uint32_t* error_word() const { return &error_words_.data()->job_failed; }

 private:
  void make_queues(const hal::Processor& gpu, const Options& options) {
    pairs_.resize(doorbells_.size());
    for (std::uint32_t i = 0; i < pairs_.size(); ++i) {
      hal::QueuePair& pair = pairs_[i];
      pair.ring = rings_.data() + std::size_t{i} * options.depth * mlx5::segments_per_wqebb;
      pair.dbrec = &doorbells_.data()[i].dbrec;
      pair.doorbell = &doorbells_.data()[i].doorbell;
      pair.completions = completions_.data() + std::size_t{i} * options.depth;
      pair.qpn = first_number + i;
      pair.depth = options.depth;
      pair.nic_scope = hal::Scope::device;
      pair.in_gpu = true;
    }
    queues_.emplace(gpu, pairs_, 0, options.counts_doorbells);
  }

  void make_state(const Options& options) {
    const auto pes = static_cast<int>(keys_.size());
    detail::SideState side{};
    side.my_pe = pes - 1;
    side.n_pes = pes;
    side.heap.base = heap_.data();
    side.heap.size = heap_.bytes().size();
    side.heap.in_gpu = options.heap_in_gpu;
    side.heap.address = heap_address;
    side.heap.chunk_shift = 21;
    side.heap.lkeys = keys_.data() + side.my_pe;
    side.heap.rkeys = keys_.data();
    side.heap.copies = copies_.data();
    side.max_message = std::uint32_t{1} << 30;
    side.merges_puts = true;
    side.errors = {error_words_.data(), error_claim_.data(), nullptr};
    // A job that counts has no short path.
    if (options.counts_doorbells) side.past_operations = operations_.data();
    side_.write(0, side);

    detail::ContextState context{};
    context.side = side_.data();
    context.members = {0, 1, pes};
    context.queues = queues_->data();
    context.queue_mask = ~0U;
    context.queue_run = 1;
    context.queue_count = queues_->size();
    context.heap_copies = copies_.data();
    context.short_path_user =
        side.has_short_path() ? detail::ContextHead::any_block : detail::ContextHead::no_block;
    std::vector<detail::ContextState> contexts(context_.size(), context);
    for (std::uint32_t i = 1; i < contexts.size(); ++i) {
      contexts[i].serial = i;
      contexts[i].has_owner = true;
      contexts[i].queues += i - 1;
      contexts[i].queue_mask = 0;
      contexts[i].queue_count = 1;
    }
    context_.write(0, contexts);
  }

  TimedStream stream_;
  hal::DeviceArray<mlx5::Segment> rings_;
  hal::DeviceArray<mlx5::Cqe> completions_;
  hal::DeviceArray<Doorbell> doorbells_;
  hal::NicPages heap_;
  hal::DeviceArray<mlx5::Be32> keys_;
  hal::DeviceArray<std::byte*> copies_;
  hal::DeviceArray<hal::ErrorWords> error_words_;
  hal::DeviceArray<std::uint32_t> error_claim_;
  hal::DeviceArray<std::uint64_t> operations_;
  hal::DeviceArray<detail::SideState> side_;
  hal::DeviceArray<detail::ContextState> context_;
  std::vector<hal::QueuePair> pairs_;
  std::optional<SendQueues> queues_;
};

}  // namespace belfry::bench
