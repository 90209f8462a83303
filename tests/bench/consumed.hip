// The loads of posting.hip on rings of the default depth that fill and drain, up to a final quiet.
//
// The consumer is a second kernel, since no host thread keeps up with a GPU. One of its blocks
// plays each queue's NIC: it waits for the doorbell, reads the record and the WQEs, stores their
// data and writes the CQEs. It is nearer than a card, which reads across the bus and waits for the
// network.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include <belfry/hal/gpu/gpu_runtime.hpp>
#include <belfry/settings.hpp>

#include "hal/nic/soft/cqe_writer.hpp"
#include "tests/bench/posting_rig.hpp"
#include "tests/bench/suites.hpp"

namespace belfry::bench {
namespace {

using hal::Scope;

/// One queue, as its consumer has got on with it.
struct Progress {
  hal::QueuePair pair;
  std::uint32_t wqebbs;
  std::uint32_t completions;
  std::uint32_t last_wqebb;  ///< The consumer ends here.
};

struct Consumer {
  Progress* queues;
  std::uint64_t* delivered;  ///< By thread: the sum of the values that it has put.
  std::uint32_t threads;
  std::uint32_t* error_word;
};

/// Gives how many WQEBBs have been rung for, or 0 if the posters have stopped.
__device__ std::uint32_t await_wqebbs(const Consumer& consumer, const Progress& queue) {
  constexpr std::uint32_t most_polls = 1U << 24;
  for (std::uint32_t poll = 0; poll < most_polls; ++poll) {
    const std::uint64_t doorbell =
        hal::swap_bytes(hal::load_acquire<Scope::device>(queue.pair.doorbell));
    const auto rung = static_cast<std::uint16_t>((doorbell >> 40) - queue.wqebbs);
    if (rung != 0 && rung <= queue.pair.depth) {
      const std::uint32_t dbrec =
          hal::swap_bytes(hal::load_acquire<Scope::device>(queue.pair.dbrec));
      return static_cast<std::uint16_t>(dbrec - queue.wqebbs);
    }
    hal::pause(poll % 16);
  }
  hal::store<Scope::device>(consumer.error_word, 1);
  return 0;
}

/// Carries out the inline write of one word at `wqebb`. Gives whether it is signalled.
__device__ bool execute(const Consumer& consumer, const hal::QueuePair& pair, std::uint32_t wqebb) {
  const mlx5::Segment* wqe =
      pair.ring + std::size_t{wqebb & (pair.depth - 1)} * mlx5::segments_per_wqebb;
  const auto control = hal::bit_cast<mlx5::ControlSegment>(wqe[0]);
  const auto remote = hal::bit_cast<mlx5::RemoteSegment>(wqe[1]);
  const mlx5::Segment data = wqe[2];
  const std::uint64_t thread = (remote.address.host() - Rig::heap_address) / sizeof(Place);
  // A stale or overwritten WQEBB has the index of another lap.
  if (control.opmod_index_opcode.host() !=
          ((wqebb & 0xffff) << 8 | static_cast<unsigned>(mlx5::Opcode::write)) ||
      thread >= consumer.threads) {
    hal::store<Scope::device>(consumer.error_word, 1);
  } else {
    hal::fetch_add<Scope::device>(consumer.delivered + thread,
                                  std::uint64_t{data.words[2]} << 32 | data.words[1]);
  }
  return (control.flags.host() & mlx5::flag_signalled) != 0;
}

__global__ void __launch_bounds__(1024) consume(Consumer consumer) {
  __shared__ std::uint32_t signalled_in_wave[32];
  Progress queue = consumer.queues[blockIdx.x];
  const unsigned wave = threadIdx.x / hal::wave_size();
  while (queue.wqebbs != queue.last_wqebb) {
    const auto count = static_cast<std::uint32_t>(hal::broadcast_block(
        threadIdx.x == 0 ? hal::smaller(await_wqebbs(consumer, queue), hal::threads_in_block())
                         : 0));
    if (count == 0) return;
    const std::uint32_t wqebb = queue.wqebbs + threadIdx.x;
    const bool signalled = threadIdx.x < count && execute(consumer, queue.pair, wqebb);
    const hal::Lanes in_wave =
        hal::ballot(~hal::Lanes{0} >> (hal::most_lanes - hal::wave_size()), signalled);
    if (hal::lane_id() == 0) signalled_in_wave[wave] = hal::count_ones(in_wave);
    hal::sync_block();

    std::uint32_t number = hal::count_ones(in_wave & hal::lanes_below(hal::lane_id()));
    for (unsigned other = 0; other < blockDim.x / hal::wave_size(); ++other) {
      if (other == wave) number += queue.completions;
      queue.completions += signalled_in_wave[other];
    }
    if (signalled) {
      const mlx5::CqeTail tail{mlx5::Be16(static_cast<std::uint16_t>(wqebb)), 0,
                               static_cast<std::uint8_t>((number & queue.pair.depth) != 0 ? 1 : 0)};
      hal::publish_to_posters();
      hal::store<Scope::device>(&queue.pair.completions[number & (queue.pair.depth - 1)].tail,
                                hal::bit_cast<std::uint32_t>(tail));
    }
    queue.wqebbs += count;
  }
  if (threadIdx.x == 0) consumer.queues[blockIdx.x] = queue;
}

/// Million puts a second.
double rate_of(const Report& report, const hal::Processor& gpu, const Load& load,
               bool heap_in_gpu) {
  Rig rig(gpu, load, {.depth = Settings{}.queue_depth, .heap_in_gpu = heap_in_gpu});
  hal::DeviceArray<Progress> queues(gpu, load.queues());
  const hal::DeviceArray<std::uint64_t> delivered(gpu, load.all_threads());
  for (std::size_t i = 0; const hal::QueuePair& pair : rig.pairs()) {
    hal::write_unwritten(gpu, {pair.completions, pair.depth});
    queues.write(i++, {pair, 0, 0, 0});
  }
  // The first launch of a kernel may wait for the whole GPU, so that is done with no consumer on
  // it.
  rig.time<Call::put_nbi, true>({load.blocks, load.threads, load.pattern, 0});

  // Both kernels must fit on the GPU together.
  const unsigned threads = !gpu.is_real_gpu() ? 64 : load.queues() > 8 ? 256 : 1024;
  const TimedStream beside;
  std::uint64_t launches = 0;
  const double seconds = median_of(report, [&] {
    std::vector<Progress> all = queues.read();
    for (std::size_t i = 0; const std::uint32_t puts : load.puts()) all[i++].last_wqebb += puts;
    queues.write(0, all);
    double posting = 0;
    beside.seconds_of([&](hipStream_t stream) {
      hipLaunchKernelGGL(
          consume, dim3(load.queues()), dim3(threads), 0, stream,
          Consumer{queues.data(), delivered.data(), load.all_threads(), rig.error_word()});
      posting = rig.time<Call::put_nbi, true>(load);
    });
    require(hal::load_with(gpu, rig.error_word()) == 0, "the consumer met a wrong WQE, or none");
    ++launches;
    return posting;
  });

  for (unsigned thread = 0; const std::uint64_t sum : delivered.read()) {
    require(sum == (load.peer_of(thread) < 0 ? 0 : launches * load.rounds * value_of(thread)),
            "a put was lost, repeated or changed");
    ++thread;
  }
  return load.million_puts() / seconds;
}

}  // namespace

void measure_consumed(Report& report) {
  const hal::Processor gpu{&hal::gpu_calls(), 0};
  report.begin(
      "consumed",
      gpu_name() + ", 8 B put_nbi and quiet with a kernel as the NIC, so not a network rate");
  for (Load load : posting_loads(gpu)) {
    // Enough to lap each ring many times.
    load.rounds =
        report.rounds(gpu.is_real_gpu() ? std::clamp((1U << 20) / load.sharers(), 32U, 1024U) : 3U);
    report.add({load.name(),
                rate_of(report, gpu, load, /*heap_in_gpu=*/false),
                "M/s",
                {{"threads", load.all_threads()},
                 {"GPU heap", rate_of(report, gpu, load, /*heap_in_gpu=*/true)}}});
  }
}

}  // namespace belfry::bench
