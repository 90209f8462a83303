// How the model writes to a real GPU's memory, whether or not the GPU has room for a kernel.
#include <doctest/doctest.h>
#include <endian.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "hal/nic/soft/gpu_copier.hpp"
#include "hal/nic/soft/scatter.hpp"
#include "tests/sim/bench.hpp"
#include "tests/sim/busy_gpu.hpp"

namespace belfry::test::side_work_test {
namespace {

using Room = BusyGpu::Room;
using Word = std::uint64_t;

constexpr std::uint32_t puts = 100;

/// No two are neighbours.
std::uint32_t offset_of(std::uint32_t put) { return put * 37 % 128 * 16; }

Words put_word(const Bench& bench, std::uint32_t offset, std::uint32_t value) {
  return bench.wqe(Op::write,
                   remote(remote_address + offset, rkey) + Words{0x80000008, htobe32(value), 0, 0});
}

/// A bench whose queue has been proved by a first write.
struct GpuBench : Bench {
  explicit GpuBench(BusyGpu& gpu, Setup setup = {}) : Bench(with_gpu(std::move(setup))) {
    REQUIRE(run(put_word(*this, 8, 0)).kind == 0);
    gpu.copies.clear();
  }

  static Setup with_gpu(Setup setup) {
    setup.depth = 128;
    setup.gpu = BusyGpu::processor();
    return setup;
  }

  void place_puts(std::uint32_t first_value) {
    for (std::uint32_t i = 0; i < puts; ++i) place(put_word(*this, offset_of(i), first_value + i));
  }

  void check_puts(std::uint32_t first_value) {
    for (std::uint32_t i = 0; i < puts; ++i) {
      REQUIRE(poll().value().kind == 0);
      REQUIRE(read<Word>(target, offset_of(i)) == first_value + i);
    }
  }

  void run_puts(std::uint32_t first_value) {
    place_puts(first_value);
    ring();
    check_puts(first_value);
  }
};

TEST_CASE("a doorbell's small writes to a GPU land together, before their CQEs and later WQEs") {
  for (const Room room : {Room::plenty, Room::none, Room::too_late}) {
    BusyGpu gpu;
    GpuBench bench(gpu);
    gpu.room = room;
    bench.place_puts(1000);
    const std::uint32_t last = remote_address + offset_of(puts - 1);
    bench.place(bench.wqe(Op::fetch_add,
                          remote(last, rkey) + Words{0, 5, 0, 0} + data(8, lkey, local_address)));
    int early_writes = 0;
    gpu.before_writing = [&] {
      early_writes += bench.pair.completions[1].tail >> 28 == 15 ? 1 : 0;
    };
    bench.ring();
    CHECK(gpu.launches == 1);
    CHECK(early_writes == (room == Room::plenty ? 3 : puts));
    CHECK(Bench::read<Word>(bench.local, 0) == 1000 + puts - 1);
    // Each word is one copy, so it lands whole.
    CHECK(std::ranges::all_of(gpu.copies, [](const auto& copy) { return copy.second == 8; }));
    Bench::write(bench.target, offset_of(puts - 1),
                 Bench::read<Word>(bench.target, offset_of(puts - 1)) - 5);
    bench.check_puts(1000);
  }
}

TEST_CASE("looks at a NIC add up only while it stays in one call of the GPU's runtime") {
  BusyGpu gpu;
  GpuBench bench(gpu);
  std::vector<std::uint32_t> counts;
  gpu.before_writing = [&] {
    for (int i = 0; i < 2; ++i) counts.push_back(bench.sender.look_for_stall());
  };
  struct : hal::DoorbellTrap {
    void rung() override {}
  } nobody;
  bench.pair.trap = &nobody;
  for (std::uint32_t put = 0; put < 2; ++put) {
    bench.place(put_word(bench, offset_of(put), put));
    bench.ring();
    CHECK(bench.await().kind == 0);
  }
  CHECK(counts == std::vector<std::uint32_t>{1, 2, 1, 2});
}

TEST_CASE("the small writes of queues whose doorbells are polled together land together") {
  BusyGpu gpu;
  GpuBench bench(gpu);
  bench.sender_queues->connect(1, 0, bench.receiver_queues->number(1));
  bench.receiver_queues->connect(1, 1, bench.sender_queues->number(1));
  // A real GPU's doorbell traps nothing, so its NIC runs only once await() lets it.
  struct : hal::DoorbellTrap {
    void rung() override {}
  } nobody;
  for (const std::uint32_t queue : {0, 1}) {
    bench.pair = bench.sender_queues->pair(queue);
    bench.pair.trap = &nobody;
    bench.next_wqebb = 1 - queue;
    if (queue == 1) bench.place(put_word(bench, 8, 0));
    for (const std::uint32_t put : {queue, queue + 2})
      bench.place(put_word(bench, offset_of(put), 1000 + put));
    bench.ring();
  }
  bench.next_completion = 2;
  CHECK(bench.await().kind == 0);
  CHECK(gpu.launches == 1);
  CHECK(bench.sender.marks().completions == 6);
  for (std::uint32_t put = 0; put < 4; ++put)
    CHECK(Bench::read<Word>(bench.target, offset_of(put)) == 1000 + put);
}

TEST_CASE("a withdrawn launch writes nothing, and there is no other until it has ended") {
  BusyGpu gpu;
  GpuBench bench(gpu);
  gpu.room = Room::none;
  bench.run_puts(1000);
  bench.run_puts(2000);
  CHECK(gpu.launches == 1);

  std::ranges::fill(bench.target, 0);
  gpu.room = Room::plenty;
  gpu.run_queued();
  CHECK(std::ranges::count(bench.target, 0) == bench.target.size());

  gpu.copies.clear();
  bench.run_puts(3000);
  CHECK(gpu.launches == 2);
  CHECK(gpu.copies.empty());
}

TEST_CASE("on a fabric that keeps a queue's order, so do small writes to a GPU") {
  BusyGpu gpu;
  GpuBench bench(gpu, {.options = {.queue_order = true}});
  // Only the thread that runs last may write.
  gpu.before_writing = [&] { CHECK(Bench::read<Word>(bench.target, offset_of(2)) != 1002); };
  bench.run_puts(1000);
  CHECK(gpu.copies.empty());

  gpu.before_writing = [] {};
  gpu.room = Room::none;
  bench.run_puts(2000);
  REQUIRE(gpu.copies.size() == puts);
  for (std::uint32_t i = 0; i < puts; ++i)
    CHECK(gpu.copies[i].first == &bench.target[offset_of(i)]);
}

TEST_CASE(
    "small writes reach another process's GPU memory without packets, if it has been opened") {
  for (const bool opened : {true, false}) {
    BusyGpu gpu;
    GpuBench bench(gpu, {.apart = true});
    // The view has addresses of its own, and the region starts in the middle of it.
    constexpr std::size_t lead = 64;
    std::vector<std::uint8_t> view(lead + bench.target.size());
    bench.sender.view_gpu_memory(
        0, {reinterpret_cast<std::uintptr_t>(bench.target.data()) - lead,
            std::as_writable_bytes(std::span(view)).first(view.size() - (opened ? 0 : 1)),
            BusyGpu::processor()});
    bench.place_puts(1000);
    bench.ring();
    for (std::uint32_t i = 0; i < puts; ++i) {
      REQUIRE(bench.await().kind == 0);
      REQUIRE(Bench::read<Word>(opened ? view : bench.target, (opened ? lead : 0) + offset_of(i)) ==
              1000 + i);
    }
    CHECK(bench.sender.marks().packets == (opened ? 1 : 1 + puts));
  }
}

TEST_CASE("a scatter takes more words than its list has, and the last write to each stays") {
  BusyGpu gpu;
  hal::Scatter scatter(BusyGpu::processor(), /*in_order=*/false);
  std::vector<Word> words(std::size_t{3} * hal::ScatterList::capacity);
  std::vector<Word> wanted = words;
  for (Word value = 1; value < 4 * words.size(); ++value) {
    const std::size_t index = value * value / 7 % words.size();
    wanted[index] = value;
    scatter.add(reinterpret_cast<std::byte*>(&words[index]), std::as_bytes(std::span(&value, 1)));
  }
  scatter.land();
  CHECK(words == wanted);
  CHECK(gpu.launches > 1);
}

TEST_CASE("a copy within a GPU moves just its bytes, at any alignment, with or without room") {
  for (const Room room : {Room::plenty, Room::none}) {
    BusyGpu gpu;
    gpu.room = room;
    hal::GpuCopier copier(BusyGpu::processor());
    const auto is_right = [&](std::size_t to, std::size_t from, std::size_t bytes) {
      std::vector<std::uint8_t> source(from + bytes);
      std::iota(source.begin(), source.end(), 1);
      std::vector<std::uint8_t> got(to + bytes + 16);
      std::vector<std::uint8_t> wanted = got;
      std::copy_n(&source[from], bytes, &wanted[to]);
      copier.copy(reinterpret_cast<std::byte*>(&got[to]),
                  reinterpret_cast<std::byte*>(&source[from]), bytes);
      return got == wanted;
    };
    for (std::size_t ends = 0; ends < 256; ++ends) {
      for (const std::size_t bytes : {1, 4, 7, 8, 16, 33, 100})
        REQUIRE(is_right(ends / 16, ends % 16, bytes));
    }
    CHECK(is_right(3, 3, 600'000));
    CHECK(gpu.copies.empty() == (room == Room::plenty));
  }
}

TEST_CASE("the runtime is never asked for a copy within the GPU, which would need room") {
  BusyGpu gpu;
  GpuBench bench(gpu);
  gpu.room = Room::none;
  for (const Op op : {Op::write, Op::read}) {
    std::ranges::fill(op == Op::write ? bench.local : bench.target, static_cast<std::uint8_t>(op));
    gpu.copies.clear();
    CHECK(bench.run(bench.wqe(op, remote(remote_address, rkey) + data(4096, lkey, local_address)))
              .kind == 0);
    CHECK(bench.local == bench.target);
    CHECK(gpu.copies.size() == 2);
  }
}

}  // namespace
}  // namespace belfry::test::side_work_test
