// How the model writes to a real GPU's memory, whether or not the GPU has room for a kernel.
#include <doctest/doctest.h>
#include <endian.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <thread>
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
    gpu.set(room);
    bench.place_puts(1000);
    const std::uint32_t last = remote_address + offset_of(puts - 1);
    bench.place(bench.wqe(Op::fetch_add,
                          remote(last, rkey) + Words{0, 5, 0, 0} + data(8, lkey, local_address)));
    int early_writes = 0;
    gpu.before_writing = [&] {
      early_writes += bench.pair.completions[1].tail >> 28 == 15 ? 1 : 0;
    };
    bench.ring();
    CHECK(early_writes == (room == Room::plenty ? 3 : puts));
    CHECK(Bench::read<Word>(bench.local, 0) == 1000 + puts - 1);
    // Each word is one copy, so it lands whole.
    CHECK(std::ranges::all_of(gpu.copies, [](const auto& copy) { return copy.second == 8; }));
    Bench::write(bench.target, offset_of(puts - 1),
                 Bench::read<Word>(bench.target, offset_of(puts - 1)) - 5);
    bench.check_puts(1000);
  }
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

TEST_CASE("a launch that is held up holds up no write, and writes nothing when it runs at last") {
  BusyGpu gpu;
  GpuBench bench(gpu);
  gpu.set(Room::locked);
  bench.run_puts(1000);
  bench.run_puts(2000);

  std::ranges::fill(bench.target, 0);
  gpu.set(Room::plenty);
  while (gpu.ended_launches == 0) std::this_thread::yield();
  CHECK(gpu.launches == 1);
  CHECK(std::ranges::count(bench.target, 0) == bench.target.size());

  // Kernels are used again once the launching thread has returned.
  for (std::uint32_t first_value = 3000; gpu.launches == 1; ++first_value) {
    gpu.copies.clear();
    bench.run_puts(first_value);
  }
  CHECK(gpu.copies.empty());
}

TEST_CASE("a kernel's atomic touches just its word, and gives the old value") {
  BusyGpu gpu;
  hal::SideLaunches launches(BusyGpu::processor());
  Word word = 0x1'ffff'ffff;
  Word old = 0;
  REQUIRE(launches.run(hal::UpdateTask{&word, {.adds = true, .bytes = 4, .value = 3}, &old}));
  CHECK(old == 0xffff'ffff);
  REQUIRE(launches.run(hal::UpdateTask{&word, {.adds = true, .bytes = 8, .value = 3}, &old}));
  CHECK(old == 0x1'0000'0002);
  CHECK(word == 0x1'0000'0005);
}

TEST_CASE("on a fabric that keeps a queue's order, so do small writes to a GPU") {
  BusyGpu gpu;
  GpuBench bench(gpu, {.options = {.queue_order = true}});
  // Only the thread that runs last may write.
  gpu.before_writing = [&] { CHECK(Bench::read<Word>(bench.target, offset_of(2)) != 1002); };
  bench.run_puts(1000);
  CHECK(gpu.copies.empty());

  gpu.before_writing = [] {};
  gpu.set(Room::none);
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

TEST_CASE("when copies are slow, a kernel in another context writes just the bytes that are left") {
  for (const bool in_order : {false, true}) {
    BusyGpu gpu;
    gpu.set(Room::none);
    BusyGpu::set_copies_slow(true);
    hal::Scatter scatter(BusyGpu::processor(), in_order);
    // Three runs to a word, so that the copies stop within one.
    std::array<Word, 20> words{};
    const auto bytes = std::as_writable_bytes(std::span(words));
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      if (i % 8 % 3 == 0) scatter.add(&bytes[i], std::array{std::byte{1}});
    }
    // What a copy has written is consumed at once.
    std::size_t consumed = 0;
    gpu.before_writing = [&] {
      consumed += std::ranges::count(bytes, std::byte{1});
      words = {};
    };
    scatter.land();
    CHECK(gpu.copies.size() == 8);
    CHECK(consumed + std::ranges::count(bytes, std::byte{1}) == 3 * words.size());
    CHECK(words.back() == 0x01'0000'01'0000'01);
  }
}

TEST_CASE("a copy within a GPU moves just its bytes, at any alignment, with or without room") {
  for (const Room room : {Room::plenty, Room::none}) {
    BusyGpu gpu;
    gpu.set(room);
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
  gpu.set(Room::none);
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
