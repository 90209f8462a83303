// The audit judges a small poster by the barriers that it states, whatever this processor did.
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <hip/hip_runtime.h>

#include <cstdint>
#include <string>

#include <belfry/detail/queue/build.hpp>
#include <belfry/hal/gpu/lanes.hpp>
#include <belfry/hal/nic/barriers.hpp>

#include "hal/base/scheduler.hpp"
#include "tests/executor/own_machine.hpp"
#include "tests/sim/bench.hpp"

namespace belfry::test::audit_test {
namespace {

using hal::Scope;
namespace mlx5 = hal::mlx5;

enum class Barrier : std::uint8_t { none, device, system };
enum class Part : std::uint8_t { wqebbs, payloads };

/// One wave writes a part of the work and raises a flag. Another writes the rest, and rings.
struct Plan {
  Part handed_over = Part::wqebbs;
  bool wave_syncs = true;
  Barrier before_flag = Barrier::system;
  Barrier before_dbrec = Barrier::system;
  Barrier before_doorbell = Barrier::system;
};

struct Poster {
  Plan plan;
  hal::QueuePair pair;
  std::uint8_t* payloads;
  std::uint32_t* flag;
};

__host__ __device__ void pass(Barrier barrier) {
  if (barrier == Barrier::device) hal::fence<Scope::device>();
  if (barrier == Barrier::system) hal::fence<Scope::system>();
}

/// Writes byte `wqebb` of the local region to the same byte of the remote one.
__host__ __device__ void write_wqe(const hal::QueuePair& pair, std::uint32_t wqebb,
                                   detail::Direction direction = detail::Direction::put) {
  detail::build_wqe(pair, wqebb, true, {{remote_address + wqebb, mlx5::Be32(rkey)}, nullptr, 0},
                    detail::TransferBody{direction, {local_address + wqebb, mlx5::Be32(lkey)}, 1});
}

__host__ __device__ void ring(const hal::QueuePair& pair, std::uint32_t wqebbs,
                              const Plan& plan = {}) {
  pass(plan.before_dbrec);
  hal::write_dbrec(pair, mlx5::Be32(wqebbs));
  pass(plan.before_doorbell);
  hal::write_doorbell(pair, mlx5::Be64(std::uint64_t{wqebbs} << 40 | pair.qpn << 8));
}

__host__ __device__ void write_part(const Poster& poster, Part part, std::uint32_t wqebb) {
  if (part == Part::wqebbs) {
    write_wqe(poster.pair, wqebb);
  } else {
    hal::will_write(poster.payloads + wqebb, 1, hal::QueueWord::payload);
    poster.payloads[wqebb] = static_cast<std::uint8_t>(wqebb);
  }
}

__host__ __device__ void hand_over(const Poster& poster) {
  const hal::Lanes wave = ~hal::Lanes{0} >> (64 - hal::wave_size());
  write_part(poster, poster.plan.handed_over, hal::lane_id());
  // The ballot makes the lanes meet, but promises nothing about memory.
  hal::ballot(wave, true);
  if (poster.plan.wave_syncs) hal::sync_wave(wave);
  if (hal::lane_id() != hal::wave_size() - 1) return;
  pass(poster.plan.before_flag);
  hal::store<Scope::device>(poster.flag, 1);
}

__host__ __device__ void take_over(const Poster& poster) {
  if (hal::lane_id() != 0) return;
  const Part rest = poster.plan.handed_over == Part::wqebbs ? Part::payloads : Part::wqebbs;
  for (std::uint32_t wqebb = 0; wqebb < hal::wave_size(); ++wqebb) write_part(poster, rest, wqebb);
  for (std::uint32_t attempt = 0; hal::load<Scope::device>(poster.flag) == 0; ++attempt) {
    hal::pause(attempt);
  }
  ring(poster.pair, hal::wave_size(), poster.plan);
}

__global__ void two_waves(Poster poster) {
  if (threadIdx.x < hal::wave_size()) {
    take_over(poster);
  } else {
    hand_over(poster);
  }
}

const Setup audited{.options = {.audit = true}, .depth = 64};
/// A host thread is a wave of one lane.
constexpr int widths[] = {1, 32, 64};

/// Gives what the NIC reported. If that is nothing, it checks that the work was done.
std::string verdict(int width, const Plan& plan) {
  Bench bench(audited);
  std::uint32_t flag = 0;
  const Poster poster{plan, bench.pair, bench.local.data(), &flag};
  if (width == 1) {
    const auto other =
        hal::scheduler().spawn("writer", hal::current_task(), [&] { hand_over(poster); });
    take_over(poster);
  } else {
    const OwnMachine machine({.wave_size = width});
    two_waves<<<1, 2 * width>>>(poster);
    finish();
  }
  if (bench.reports().empty()) {
    for (int wqebb = 0; wqebb < width; ++wqebb) CHECK(bench.target[wqebb] == wqebb);
  } else {
    CHECK(bench.sender.marks().bytes == 0);
  }
  return bench.reports();
}

std::string writer(int width, int thread) {
  return width == 1 ? "a host thread" : fmt::format("block 0 thread {}", thread);
}

Mentioning stale(Part part, const std::string& name) {
  return {fmt::format("{}WQEBB 0 is stale: it was rung for before {} had published it",
                      part == Part::payloads ? "the payload of " : "", name)};
}

TEST_CASE("a poster with all its barriers is not reported") {
  for (const int width : widths) {
    for (const Part part : {Part::wqebbs, Part::payloads}) {
      CHECK(verdict(width, {.handed_over = part}).empty());
      // The ringer's system fence passes on what it has acquired at device scope.
      CHECK(verdict(width, {.handed_over = part, .before_flag = Barrier::device}).empty());
    }
  }
}

TEST_CASE("ringing for what another wave has not released names the stale WQEBB and its writer") {
  for (const int width : widths) {
    for (const Part part : {Part::wqebbs, Part::payloads}) {
      const Mentioning report = stale(part, writer(width, width));
      CHECK(verdict(width, {.handed_over = part, .before_flag = Barrier::none}) == report);
      if (width > 1) CHECK(verdict(width, {.handed_over = part, .wave_syncs = false}) == report);
    }
  }
}

TEST_CASE("the record and the doorbell each need a barrier of system scope") {
  for (const int width : widths) {
    for (const Barrier weak : {Barrier::none, Barrier::device}) {
      CHECK(verdict(width, {.before_dbrec = weak}) == stale(Part::wqebbs, writer(width, width)));
      CHECK(verdict(width, {.handed_over = Part::payloads, .before_dbrec = weak}) ==
            stale(Part::wqebbs, writer(width, 0)));
      CHECK(verdict(width, {.before_doorbell = weak}) ==
            Mentioning{"rung before " + writer(width, 0) + " had published the record"});
    }
  }
}

TEST_CASE("ringing for a WQEBB that still holds the last lap's WQE names it") {
  Bench bench({.options = {.audit = true}, .depth = 2});
  write_wqe(bench.pair, 0);
  write_wqe(bench.pair, 1);
  ring(bench.pair, 2);
  write_wqe(bench.pair, 2);
  ring(bench.pair, 4);
  CHECK(bench.reports() == "QP 0x101: WQEBB 3 is stale: it was rung for before it was written\n");
}

TEST_CASE("overwriting a WQEBB is reported only while the NIC has not finished with it") {
  for (const bool stalled : {false, true}) {
    Bench bench({.options = {.audit = true}, .depth = 2});
    if (stalled) bench.sender.stall();
    write_wqe(bench.pair, 0);
    ring(bench.pair, 1);
    write_wqe(bench.pair, 2);
    CHECK((bench.reports() == Mentioning{"overwrote a WQEBB"}) == stalled);
    CHECK(bench.reports().empty() != stalled);
  }
}

TEST_CASE("two ringers with nothing to order them are reported") {
  Bench bench(audited);
  write_wqe(bench.pair, 0);
  ring(bench.pair, 1);
  hal::scheduler()
      .spawn("second", hal::current_task(),
             [&] {
               write_wqe(bench.pair, 1);
               ring(bench.pair, 2);
             })
      .reset();
  CHECK(bench.reports() == Mentioning{"wrote a doorbell record with nothing to order it"});
}

/// Two threads ring one after the other, with a fence of scope `S` on each side of the flag.
template <Scope S>
__global__ void ring_in_turn(hal::QueuePair pair, std::uint32_t* flag) {
  if (hal::lane_id() != 0) return;
  const std::uint32_t turn = blockIdx.x + hal::wave_in_block();
  for (std::uint32_t attempt = 0; hal::load<Scope::device>(flag) != turn; ++attempt) {
    hal::pause(attempt);
  }
  hal::acquire<S>();
  // The rest only releases, so that it acquires nothing more.
  write_wqe(pair, turn);
  hal::release<Scope::system>();
  hal::write_dbrec(pair, mlx5::Be32(turn + 1));
  hal::release<Scope::system>();
  hal::write_doorbell(pair, mlx5::Be64(std::uint64_t{turn + 1} << 40 | pair.qpn << 8));
  hal::release<S>();
  hal::store<Scope::device>(flag, turn + 1);
}

TEST_CASE("fences of block scope order two ringers only if they are in one block") {
  const auto reports = [](auto kernel, unsigned blocks) {
    Bench bench(audited);
    std::uint32_t flag = 0;
    const OwnMachine machine({.wave_size = 32});
    kernel<<<blocks, 64 / blocks>>>(bench.pair, &flag);
    finish();
    return bench.reports();
  };
  CHECK(reports(ring_in_turn<Scope::block>, 1).empty());
  CHECK(reports(ring_in_turn<Scope::device>, 2).empty());
  CHECK(reports(ring_in_turn<Scope::block>, 2) == Mentioning{"with nothing to order it"});
}

/// Both waves ring between the same two barriers. Whichever wave runs first comes to the second
/// barrier before the other has left the first.
__global__ void ring_between_barriers(hal::QueuePair pair, std::uint32_t* rung) {
  hal::sync_block();
  if (hal::lane_id() == 0) {
    const std::uint32_t turn = (*rung)++;
    write_wqe(pair, turn);
    ring(pair, turn + 1);
  }
  hal::sync_block();
}

TEST_CASE("a barrier passes on nothing that a quick thread did after it") {
  Bench bench(audited);
  std::uint32_t rung = 0;
  const OwnMachine machine({.wave_size = 32});
  ring_between_barriers<<<1, 33>>>(bench.pair, &rung);
  finish();
  CHECK(bench.reports() == Mentioning{"with nothing to order it"});
}

enum class Poll : std::uint8_t { none, relaxed, device, system };

__host__ __device__ void fetch(const hal::QueuePair& pair, const std::uint8_t* reply, Poll poll,
                               Barrier then) {
  write_wqe(pair, 0, detail::Direction::get);
  ring(pair, 1);
  // The model has run by now, so one load sees the CQE.
  const std::uint32_t* tail = &pair.completions[0].tail;
  if (poll == Poll::relaxed) hal::load<Scope::system>(tail);
  if (poll == Poll::device) hal::load_acquire<Scope::device>(tail);
  if (poll == Poll::system) hal::load_acquire<Scope::system>(tail);
  pass(then);
  hal::will_read(reply, 1);
}

__global__ void fetch_in_lane(hal::QueuePair pair, const std::uint8_t* reply, Poll poll,
                              Barrier then) {
  fetch(pair, reply, poll, then);
}

std::string verdict(int width, Poll poll, Barrier then) {
  Bench bench(audited);
  if (width == 1) {
    fetch(bench.pair, bench.local.data(), poll, then);
  } else {
    const OwnMachine machine({.wave_size = width});
    fetch_in_lane<<<1, 1>>>(bench.pair, bench.local.data(), poll, then);
    finish();
  }
  CHECK(bench.local[0] == bench.target[0]);
  return bench.reports();
}

TEST_CASE("a reply may be read only after its CQE is acquired at system scope") {
  for (const int width : widths) {
    CHECK(verdict(width, Poll::system, Barrier::none).empty());
    CHECK(verdict(width, Poll::relaxed, Barrier::system).empty());
    const Mentioning report{writer(width, 0) + " read the NIC's answer without having acquired"};
    CHECK(verdict(width, Poll::relaxed, Barrier::none) == report);
    CHECK(verdict(width, Poll::relaxed, Barrier::device) == report);
    CHECK(verdict(width, Poll::device, Barrier::none) == report);
    CHECK(verdict(width, Poll::none, Barrier::system) == report);
  }
}

}  // namespace
}  // namespace belfry::test::audit_test
