// What it costs a kernel to post 8-byte puts through Context. Rings, records and doorbells are GPU
// memory and no NIC reads them, so the figures are not network rates.
//
// The check for free slots runs, but `completed` is set far ahead so that it always succeeds.
// Nothing then holds posters back, with two consequences:
//
// - They could lap the baton in its cells. A launch is therefore too short to reuse a cell, which
//   is checked.
// - A late wave may overwrite a slot of the next lap. After a long launch each segment is therefore
//   checked by itself, and a last launch of at most one lap is checked put by put.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include <belfry/context.hpp>
#include <belfry/hal/error.hpp>
#include <belfry/hal/gpu_runtime.hpp>

#include "hal/memory.hpp"
#include "hal/soft_nic/decoder.hpp"
#include "src/queues/send_queues.hpp"
#include "tests/bench/gpu.hpp"
#include "tests/bench/suites.hpp"

namespace belfry::bench {
namespace {

namespace mlx5 = hal::mlx5;
using detail::Position;

enum class Pattern : std::uint8_t { one_queue, queue_per_block, seven_peers, every_other_lane };
enum class Call : std::uint8_t { put_nbi, p };

struct Load {
  unsigned blocks;
  unsigned threads;
  Pattern pattern;
  unsigned rounds = 1;  ///< Puts by each thread that posts.

  [[nodiscard]] unsigned all_threads() const { return blocks * threads; }
  [[nodiscard]] unsigned queues() const {
    return pattern == Pattern::queue_per_block ? blocks : pattern == Pattern::seven_peers ? 7 : 1;
  }
  /// The most threads that use any one queue.
  [[nodiscard]] unsigned sharers() const {
    return pattern == Pattern::queue_per_block ? threads : all_threads();
  }
  /// Negative for a thread that does not post.
  [[nodiscard]] BELFRY_HD int peer_of(unsigned thread) const {
    if (pattern == Pattern::queue_per_block) return static_cast<int>(thread / threads);
    if (pattern == Pattern::seven_peers) return static_cast<int>(thread % 7);
    return pattern == Pattern::every_other_lane && thread % 2 != 0 ? -1 : 0;
  }
};

BELFRY_HD std::uint64_t value_of(std::uint64_t thread) { return (thread + 1) * 0x9e3779b97f4a7c15; }

/// Each thread sends its word of the heap to the same place on its peer.
template <Call C>
__global__ void post_puts(Context context, std::uint64_t* heap, Load load) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int pe = load.peer_of(thread);
  if (pe < 0) return;
  for (unsigned round = 0; round < load.rounds; ++round) {
    if constexpr (C == Call::put_nbi) {
      context.put_nbi(heap + thread, heap + thread, 1, pe);
    } else {
      context.p(heap + thread, value_of(thread), pe);
    }
  }
}

constexpr std::uint64_t heap_address = std::uint64_t{1} << 44;
constexpr std::uint32_t first_key = 0x1000;
constexpr std::uint32_t first_number = 0x40;

/// One PE's state for kernels, with an RC queue to each peer.
class Rig {
 public:
  Rig(const hal::Processor& gpu, const Load& load, std::uint32_t depth, bool count_doorbells)
      : gpu_(gpu),
        depth_(depth),
        rings_(gpu, std::size_t{load.queues()} * depth * mlx5::segments_per_slot),
        completions_(gpu, depth),
        doorbells_(gpu, load.queues()),
        heap_(gpu, load.all_threads()),
        keys_(gpu, load.queues() + 1),
        copies_(gpu, load.queues() + 1),
        alarm_words_(gpu, 1),
        alarm_claim_(gpu, 1),
        side_(gpu, 1),
        context_(gpu, 1) {
    std::vector<std::uint64_t> words(heap_.size());
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = value_of(i);
    heap_.write(0, words);
    for (std::uint32_t pe = 0; pe < keys_.size(); ++pe) keys_.write(pe, mlx5::Be32(first_key + pe));
    make_queues(count_doorbells);
    make_state();
  }

  /// Gives the seconds that the kernel took.
  double launch(Call call, const Load& load) {
    before_ = queues_->progress();
    const auto kernel = call == Call::p ? post_puts<Call::p> : post_puts<Call::put_nbi>;
    const double seconds = stream_.seconds_of([&](hipStream_t stream) {
      hipLaunchKernelGGL(kernel, dim3(load.blocks), dim3(load.threads), 0, stream,
                         Context({nullptr, context_.data()}), heap_.data(), load);
    });
    check_counts(load);
    return seconds;
  }

  /// Decodes the last lap of what the last launch posted. If `exact`, that was all of it.
  void check_rings(const Load& load, bool exact) const {
    const std::vector<SendQueues::Progress> now = queues_->progress();
    std::vector<unsigned> puts(load.all_threads());
    std::vector<std::byte> ring(std::size_t{depth_} * mlx5::slot_bytes);
    for (std::uint32_t queue = 0; queue < now.size(); ++queue) {
      hal::copy_with(gpu_, ring.data(), ring_of(queue), ring.size());
      const std::uint32_t end = now[queue].reserved.slot();
      const std::uint32_t slots = std::min(depth_, end - before_[queue].reserved.slot());
      std::uint32_t signalled = 0;
      for (std::uint32_t slot = end - slots; slot != end; ++slot) {
        hal::Wqe wqe;
        const auto bytes = std::span(ring).subspan(std::size_t{slot % depth_} * mlx5::slot_bytes);
        if (const auto defect = hal::decode(bytes, hal::QueueType::rc, wqe)) {
          throw Error("a WQE is malformed: " + defect->reason);
        }
        ++puts[check_wqe(wqe, load, queue, slot, exact)];
        signalled += wqe.control.signalled ? 1 : 0;
      }
      require(!exact || signalled == now[queue].reserved.groups_since(before_[queue].reserved),
              "not every group asked for exactly one completion");
    }
    for (unsigned thread = 0; exact && thread < puts.size(); ++thread) {
      require(puts[thread] == (load.peer_of(thread) < 0 ? 0 : load.rounds),
              "a put is missing from the ring, or is there twice");
    }
  }

  [[nodiscard]] double doorbells_per_wqe() const {
    double wqes = 0;
    double doorbells = 0;
    for (const SendQueues::Progress& queue : queues_->progress()) {
      wqes += queue.reserved.slot();
      doorbells += static_cast<double>(queue.doorbells);
    }
    return doorbells / wqes;
  }

 private:
  struct Doorbell {
    alignas(128) std::uint32_t record;
    alignas(128) std::uint64_t doorbell;
  };

  [[nodiscard]] mlx5::Segment* ring_of(std::uint32_t queue) const {
    return rings_.data() + std::size_t{queue} * depth_ * mlx5::segments_per_slot;
  }

  void make_queues(bool count_doorbells) {
    std::vector<hal::QueuePair> pairs(doorbells_.size());
    for (std::uint32_t i = 0; i < pairs.size(); ++i) {
      pairs[i].ring = ring_of(i);
      pairs[i].record = &doorbells_.data()[i].record;
      pairs[i].doorbell = &doorbells_.data()[i].doorbell;
      pairs[i].completions = completions_.data();
      pairs[i].number = first_number + i;
      pairs[i].depth = depth_;
      pairs[i].nic_scope = hal::Scope::device;
    }
    queues_.emplace(gpu_, std::move(pairs), 0, count_doorbells);
    // The check takes the distance as a signed 32-bit number, and no rig posts this much.
    const std::uint64_t far_ahead = Position(std::uint64_t{1} << 30, 0).bits();
    for (std::uint32_t i = 0; i < queues_->size(); ++i) {
      detail::SendQueue queue{};
      hal::copy_with(gpu_, &queue, queues_->data() + i, sizeof queue);
      hal::store_with(gpu_, &queue.cursors->completed, far_ahead);
    }
  }

  void make_state() {
    const auto pes = static_cast<int>(keys_.size());
    detail::SideState side{};
    side.my_pe = pes - 1;
    side.n_pes = pes;
    side.heap.base = reinterpret_cast<std::byte*>(heap_.data());
    side.heap.size = heap_.size() * sizeof(std::uint64_t);
    side.heap.address = heap_address;
    side.heap.chunk_shift = 21;
    side.heap.local_keys = keys_.data() + side.my_pe;
    side.heap.remote_keys = keys_.data();
    side.heap.copies = copies_.data();
    side.max_message = std::uint32_t{1} << 30;
    side.alarm = {alarm_words_.data(), alarm_claim_.data(), nullptr};
    side_.write(0, side);
    // A thread that fails then leaves at once, and is missed in the counts.
    hal::AlarmWords failed{};
    failed.job_failed = 1;
    alarm_words_.write(0, failed);

    detail::ContextState context{};
    context.side = side_.data();
    context.members = {0, 1, pes};
    context.queues = queues_->data();
    context.queue_mask = ~0U;
    context.queue_count = queues_->size();
    context_.write(0, context);
  }

  void check_counts(const Load& load) const {
    std::vector<std::uint32_t> puts(queues_->size());
    for (unsigned thread = 0; thread < load.all_threads(); ++thread) {
      if (const int pe = load.peer_of(thread); pe >= 0) puts[pe] += load.rounds;
    }
    const std::vector<SendQueues::Progress> now = queues_->progress();
    const std::vector<Doorbell> rung = doorbells_.read();
    for (std::uint32_t i = 0; i < now.size(); ++i) {
      const Position start = before_[i].reserved;
      const Position end = now[i].reserved;
      require(end.slot() - start.slot() == puts[i], "the slots reserved are not the puts made");
      require(end.groups_since(start) < 2 * depth_, "waves split so much that cells were reused");
      const std::uint32_t index = end.slot() & 0xffff;
      require(rung[i].record == mlx5::Be32(index).wire(), "the record is not the slots posted");
      require(rung[i].doorbell ==
                  mlx5::Be64(std::uint64_t{index} << 40 | (first_number + i) << 8).wire(),
              "the doorbell is not the slots posted");
    }
  }

  /// Gives the thread whose put it is.
  [[nodiscard]] unsigned check_wqe(const hal::Wqe& wqe, const Load& load, std::uint32_t queue,
                                   std::uint32_t slot, bool exact) const {
    std::uint64_t value = 0;
    require(wqe.verb == hal::Verb::write && wqe.inline_data.size() == sizeof value,
            "a WQE is not an inline write of 8 bytes");
    require(wqe.control.qpn == first_number + queue && wqe.remote_key == first_key + queue,
            "a WQE names the wrong queue or key");
    require((wqe.control.index - slot) % (exact ? 0x10000 : depth_) == 0,
            "a WQE has the wrong index");
    const std::uint64_t offset = wqe.remote_address - heap_address;
    const auto thread = static_cast<unsigned>(offset / sizeof value);
    require(offset % sizeof value == 0 && offset / sizeof value < load.all_threads() &&
                load.peer_of(thread) == static_cast<int>(queue),
            "a WQE has the wrong address");
    std::memcpy(&value, wqe.inline_data.data(), sizeof value);
    require(!exact || value == value_of(thread), "a WQE has the wrong data");
    return thread;
  }

  hal::Processor gpu_;
  TimedStream stream_;
  std::uint32_t depth_;
  hal::DeviceArray<mlx5::Segment> rings_;
  hal::DeviceArray<mlx5::Cqe> completions_;
  hal::DeviceArray<Doorbell> doorbells_;
  hal::DeviceArray<std::uint64_t> heap_;
  hal::DeviceArray<mlx5::Be32> keys_;
  hal::DeviceArray<std::byte*> copies_;
  hal::DeviceArray<hal::AlarmWords> alarm_words_;
  hal::DeviceArray<std::uint32_t> alarm_claim_;
  hal::DeviceArray<detail::SideState> side_;
  hal::DeviceArray<detail::ContextState> context_;
  std::optional<SendQueues> queues_;
  std::vector<SendQueues::Progress> before_;  ///< As the last launch found the queues.
};

/// The largest part of `load` that cannot lap a ring.
Load within_one_lap(Load load, std::uint32_t depth) {
  while (load.sharers() > depth) --load.blocks;
  load.rounds = std::min(load.rounds, depth / load.sharers());
  return load;
}

/// Million puts a second.
double rate_of(const Report& report, const hal::Processor& gpu, Call call, const Load& load,
               std::uint32_t depth) {
  Rig rig(gpu, load, depth, /*count_doorbells=*/false);
  const double seconds = median_of(report, [&] { return rig.launch(call, load); });
  rig.check_rings(load, /*exact=*/false);
  const Load lap = within_one_lap(load, depth);
  rig.launch(call, lap);
  rig.check_rings(lap, /*exact=*/true);
  const unsigned posters = load.all_threads() / (load.pattern == Pattern::every_other_lane ? 2 : 1);
  return 1e-6 * posters * load.rounds / seconds;
}

}  // namespace

void measure_posting(Report& report) {
  const hal::Processor gpu{&hal::gpu_calls(), 0};
  const bool real = gpu.is_real_gpu();
  const std::uint32_t depth = real ? 32768 : 1024;
  report.begin("posting", gpu_name() + ", 8 B put_nbi with no NIC, so not a network rate");
  constexpr std::array names{"one queue", "a queue for each block", "lanes over 7 peers",
                             "every other lane"};
  for (Load load :
       {Load{1, 1, Pattern::one_queue}, Load{1, 32, Pattern::one_queue},
        Load{1, 256, Pattern::one_queue}, Load{16, 256, Pattern::one_queue},
        Load{132, 256, Pattern::one_queue}, Load{132, 256, Pattern::queue_per_block},
        Load{16, 256, Pattern::seven_peers}, Load{16, 256, Pattern::every_other_lane}}) {
    if (!real) load.blocks = std::min(load.blocks, load.blocks > 16 ? 5U : 2U);
    // A wave makes one group a round on each of its queues, so this uses half of the cells.
    const unsigned waves = (load.sharers() + 31) / 32;
    load.rounds = report.rounds(std::min(depth / waves, real ? 1024U : 3U));
    Rig counting(gpu, load, depth, /*count_doorbells=*/true);
    counting.launch(Call::put_nbi, load);
    report.add({names.at(static_cast<std::size_t>(load.pattern)),
                rate_of(report, gpu, Call::put_nbi, load, depth),
                "M/s",
                {{"threads", load.all_threads()},
                 {"p, unmerged", rate_of(report, gpu, Call::p, load, depth)},
                 {"doorbells/op", counting.doorbells_per_wqe()}}});
  }
}

}  // namespace belfry::bench
