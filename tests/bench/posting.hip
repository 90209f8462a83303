// What it costs a kernel to post 8-byte puts through Context. Nothing reads the rings, so the
// figures are not network rates.
//
// The check for free WQEBBs runs, but `completed` is set far ahead so that it always succeeds.
// Nothing then holds posters back, with two consequences:
//
// - They could lap the token. A launch is therefore too short to reuse an end word, which
//   is checked.
// - A late wave may overwrite a WQEBB of the next lap. So after a long launch each segment is
//   checked by itself, and a last launch of at most one lap is checked put by put.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include <belfry/hal/base/error.hpp>
#include <belfry/hal/gpu/gpu_runtime.hpp>

#include "hal/nic/soft/decoder.hpp"
#include "tests/bench/posting_rig.hpp"
#include "tests/bench/suites.hpp"

namespace belfry::bench {
namespace {

using detail::Position;

class UnreadRings {
 public:
  UnreadRings(const hal::Processor& gpu, const Load& load, const Rig::Options& options)
      : gpu_(gpu), depth_(options.depth), rig_(gpu, load, options) {
    // The check takes the distance as a signed 32-bit number, and no rig posts this much.
    const std::uint64_t far_ahead = Position(std::uint64_t{1} << 30, 0).bits();
    for (std::uint32_t i = 0; i < rig_.queues().size(); ++i) {
      detail::SendQueue queue{};
      hal::copy_with(gpu_, &queue, rig_.queues().data() + i, sizeof queue);
      hal::store_with(gpu_, &queue.cursors->completed, far_ahead);
    }
  }

  /// Gives the seconds that the kernel took.
  double launch(Call call, const Load& load) {
    before_ = rig_.queues().progress();
    const double seconds =
        call == Call::p ? rig_.time<Call::p, false>(load) : rig_.time<Call::put_nbi, false>(load);
    check_counts(load);
    return seconds;
  }

  /// Decodes the last lap of what the last launch posted. If `exact`, that was all of it.
  void check_rings(const Load& load, bool exact) const {
    const std::vector<SendQueues::Progress> now = rig_.queues().progress();
    std::vector<unsigned> puts(load.all_threads());
    std::vector<std::byte> ring(std::size_t{depth_} * mlx5::wqebb_bytes);
    for (std::uint32_t queue = 0; queue < now.size(); ++queue) {
      hal::copy_with(gpu_, ring.data(), rig_.pairs()[queue].ring, ring.size());
      const std::uint32_t end = now[queue].reserved.wqebb();
      const std::uint32_t wqebbs = std::min(depth_, end - before_[queue].reserved.wqebb());
      std::uint32_t signalled = 0;
      for (std::uint32_t wqebb = end - wqebbs; wqebb != end; ++wqebb) {
        hal::Wqe wqe;
        const auto bytes = std::span(ring).subspan(std::size_t{wqebb % depth_} * mlx5::wqebb_bytes);
        if (const auto defect = hal::decode(bytes, hal::QueueType::rc, wqe)) {
          throw Error("a WQE is malformed: " + defect->reason);
        }
        ++puts[check_wqe(wqe, load, queue, wqebb, exact)];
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
    for (const SendQueues::Progress& queue : rig_.queues().progress()) {
      wqes += queue.reserved.wqebb();
      doorbells += static_cast<double>(queue.doorbells);
    }
    return doorbells / wqes;
  }

 private:
  void check_counts(const Load& load) const {
    const std::vector<std::uint32_t> puts = load.puts();
    const std::vector<SendQueues::Progress> now = rig_.queues().progress();
    const std::vector<Rig::Doorbell> rung = rig_.doorbells();
    for (std::uint32_t i = 0; i < now.size(); ++i) {
      const Position start = before_[i].reserved;
      const Position end = now[i].reserved;
      require(end.wqebb() - start.wqebb() == puts[i], "the WQEBBs reserved are not the puts made");
      require(end.groups_since(start) < 2 * depth_,
              "waves split so much that end words were reused");
      const std::uint32_t index = end.wqebb() & 0xffff;
      require(rung[i].dbrec == mlx5::Be32(index).wire(), "the record is not the WQEBBs posted");
      require(rung[i].doorbell ==
                  mlx5::Be64(std::uint64_t{index} << 40 | (Rig::first_number + i) << 8).wire(),
              "the doorbell is not the WQEBBs posted");
    }
  }

  /// Gives the thread whose put it is.
  [[nodiscard]] unsigned check_wqe(const hal::Wqe& wqe, const Load& load, std::uint32_t queue,
                                   std::uint32_t wqebb, bool exact) const {
    std::uint64_t value = 0;
    require(wqe.verb == hal::Verb::write && wqe.inline_data.size() == sizeof value,
            "a WQE is not an inline write of 8 bytes");
    require(wqe.control.qpn == Rig::first_number + queue && wqe.rkey == Rig::first_key + queue,
            "a WQE names the wrong queue or key");
    require((wqe.control.index - wqebb) % (exact ? 0x10000 : depth_) == 0,
            "a WQE has the wrong index");
    const std::uint64_t offset = wqe.remote_address - Rig::heap_address;
    const auto thread = static_cast<unsigned>(offset / sizeof(Place));
    require(offset % sizeof(Place) == 0 && offset / sizeof(Place) < load.all_threads() &&
                load.peer_of(thread) == static_cast<int>(queue),
            "a WQE has the wrong address");
    std::memcpy(&value, wqe.inline_data.data(), sizeof value);
    require(!exact || value == value_of(thread), "a WQE has the wrong data");
    return thread;
  }

  hal::Processor gpu_;
  std::uint32_t depth_;
  Rig rig_;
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
               const Rig::Options& options) {
  UnreadRings rings(gpu, load, options);
  const double seconds = median_of(report, [&] { return rings.launch(call, load); });
  rings.check_rings(load, /*exact=*/false);
  const Load lap = within_one_lap(load, options.depth);
  rings.launch(call, lap);
  rings.check_rings(lap, /*exact=*/true);
  return load.million_puts() / seconds;
}

}  // namespace

void measure_posting(Report& report) {
  const hal::Processor gpu{&hal::gpu_calls(), 0};
  const bool real = gpu.is_real_gpu();
  const std::uint32_t depth = real ? 32768 : 1024;
  report.begin("posting", gpu_name() + ", 8 B put_nbi with no NIC, so not a network rate");
  for (Load load : posting_loads(gpu)) {
    // A wave makes one group a round on each of its queues, so this uses half of the end words.
    const unsigned waves = (load.sharers() + 31) / 32;
    load.rounds = report.rounds(std::min(depth / waves, real ? 1024U : 3U));
    UnreadRings counting(gpu, load, {.depth = depth, .counts_doorbells = true});
    counting.launch(Call::put_nbi, load);
    report.add({load.name(),
                rate_of(report, gpu, Call::put_nbi, load, {depth}),
                "M/s",
                {{"threads", load.all_threads()},
                 {"p", rate_of(report, gpu, Call::p, load, {depth})},
                 {"GPU heap",
                  rate_of(report, gpu, Call::put_nbi, load, {.depth = depth, .heap_in_gpu = true})},
                 {"doorbells/op", counting.doorbells_per_wqe()}}});
  }
}

}  // namespace belfry::bench
