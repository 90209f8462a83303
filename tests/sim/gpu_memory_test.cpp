// The model's two kinds of GPU memory: a real GPU's, which takes copies, and an emulated one's,
// from which it can withhold writes.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include <belfry/detail/queue/build.hpp>

#include "hal/nic/soft/cqe_writer.hpp"
#include "hal/nic/soft/ring_reader.hpp"
#include "sim/model/withheld.hpp"

namespace belfry::test::gpu_memory_test {
namespace {

namespace mlx5 = hal::mlx5;

constexpr std::uint32_t depth = 16;

int copies = 0;

constexpr hal::GpuCalls counting_calls = [] {
  hal::GpuCalls calls{};
  calls.copy = [](int, void* to, const void* from, std::size_t bytes) {
    ++copies;
    std::memcpy(to, from, bytes);
  };
  return calls;
}();
constexpr hal::Processor gpu{&counting_calls};

TEST_CASE(
    "a ring in a GPU is read by one copy for its record and one for its WQEs, or two at its end") {
  std::array<mlx5::Segment, std::size_t{depth} * mlx5::segments_per_wqebb> ring{};
  std::uint32_t dbrec = 0;
  hal::QueuePair pair{};
  pair.ring = ring.data();
  pair.dbrec = &dbrec;
  pair.depth = depth;
  hal::RingReader reader(pair, 0, hal::max_wqe_segments, {gpu, gpu});
  for (const int wanted : {2, 3}) {
    const auto first = static_cast<std::uint32_t>(reader.limit());
    for (std::uint32_t wqebb = first; wqebb < first + 12; ++wqebb) {
      detail::build_wqe(pair, wqebb, true, {}, detail::ValueBody{wqebb, 8});
    }
    dbrec = mlx5::Be32(first + 12).wire();
    copies = 0;
    REQUIRE(!reader.take_dbrec());
    ring = {};  // Only what was copied can be read from here on.
    for (std::uint32_t wqebb = first; wqebb < first + 12; ++wqebb) {
      std::span<const std::byte> wqe;
      REQUIRE(!reader.fetch(wqe));
      CHECK(hal::decode_control(wqe).index == wqebb);
    }
    CHECK(copies == wanted);
    reader.retire(reader.fetched());
  }
}

TEST_CASE("CQEs go to a GPU together, and are those that host memory would have got") {
  for (const bool collapsed : {false, true}) {
    std::array<mlx5::Cqe, depth> in_gpu{};
    std::array<mlx5::Cqe, depth> in_host{};
    hal::CqeWriter far(
        {.entries = in_gpu.data(), .depth = depth, .collapsed = collapsed, .owner = gpu}, 0);
    hal::CqeWriter near({.entries = in_host.data(), .depth = depth, .collapsed = collapsed}, 0);
    for (const int wanted : {1, 2}) {
      copies = 0;
      for (std::uint16_t i = 0; i < 12; ++i) {
        far.push({.wqe_index = i});
        near.push({.wqe_index = i});
      }
      far.flush();
      far.flush();
      CHECK(copies == (collapsed ? 1 : wanted));
      CHECK(std::memcmp(in_gpu.data(), in_host.data(), sizeof in_gpu) == 0);
    }
  }
}

TEST_CASE("withheld writes are missing until they land, and each byte keeps its order") {
  hal::Event work;
  sim::Withheld withheld(hal::Random(1, 1), work);
  std::vector<std::byte> memory(64);
  std::vector<std::byte> wanted(64);
  for (std::size_t i = 0; i < memory.size(); ++i) {
    wanted[i] = static_cast<std::byte>(i + 1);
    withheld.write(&memory[i], {&wanted[i], 1});
  }
  CHECK(std::ranges::count(memory, std::byte{0}) == withheld.count());
  CHECK(withheld.count() > 16);

  withheld.will_read(std::span(memory).first(8));
  CHECK(std::equal(memory.begin(), memory.begin() + 8, wanted.begin()));
  CHECK(memory != wanted);

  for (std::size_t i = 0; i + 2 <= memory.size(); ++i) {
    wanted[i] = wanted[i + 1] = static_cast<std::byte>(100 + i);
    withheld.write(&memory[i], {&wanted[i], 2});
  }
  withheld.land_all();
  CHECK(memory == wanted);
}

}  // namespace
}  // namespace belfry::test::gpu_memory_test
