// A software NIC's copies of an NVIDIA GPU's memory, against a stand-in for the driver.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "hal/gpu/cuda/dma_engine.hpp"
#include "tests/mlx5/stand_in_driver.hpp"

namespace belfry::test::dma_engine_test {
namespace {

using hal::cuda_driver::dma_copy;
using stand_in::Owner;
using Bytes = std::vector<std::byte>;

class GpuBytes {
 public:
  GpuBytes(Owner owner, std::size_t size)
      : bytes_(static_cast<std::byte*>(stand_in::allocate(size, true, owner)), size) {}
  ~GpuBytes() { stand_in::release(bytes_.data()); }
  GpuBytes(const GpuBytes&) = delete;
  GpuBytes& operator=(const GpuBytes&) = delete;

  [[nodiscard]] std::byte* at(std::size_t offset) const { return &bytes_[offset]; }
  [[nodiscard]] Bytes all() const { return {bytes_.begin(), bytes_.end()}; }
  void clear() const { std::ranges::fill(bytes_, std::byte{}); }

 private:
  std::span<std::byte> bytes_;
};

Bytes numbered(std::size_t size) {
  Bytes bytes(size);
  for (std::size_t i = 0; std::byte & byte : bytes) byte = static_cast<std::byte>(i++ % 251 + 1);
  return bytes;
}

/// Writes, copies within the GPU and reads back.
void check_round_trip(const GpuBytes& first, const GpuBytes& second, std::size_t offset,
                      std::size_t size) {
  CAPTURE(offset);
  CAPTURE(size);
  const Bytes sent = numbered(size);
  first.clear();
  Bytes wanted = first.all();
  std::memcpy(&wanted[offset], sent.data(), size);
  dma_copy(first.at(offset), sent.data(), size);
  REQUIRE(first.all() == wanted);

  dma_copy(second.at(5), first.at(offset), size);
  Bytes got(size);
  dma_copy(got.data(), second.at(5), size);
  REQUIRE(got == sent);
}

TEST_CASE(
    "DMA moves just its bytes and tears no word, even while the program's context is locked") {
  for (const Owner owner : {Owner::none, Owner::program}) {
    for (const bool locked : {false, true}) {
      CAPTURE(owner);
      CAPTURE(locked);
      constexpr std::size_t longest = (2 << 20) + 77;
      const GpuBytes first(owner, 2048);
      const GpuBytes second(owner, longest + 8);
      const GpuBytes large(owner, longest + 8);
      const stand_in::ProgramLock lock(locked);
      const int torn = stand_in::counts().torn_words;
      for (std::size_t offset = 0; offset < 8; ++offset) {
        for (const std::size_t size : {1, 2, 3, 4, 7, 8, 12, 16, 24, 33, 512, 1001})
          check_round_trip(first, second, offset, size);
      }
      check_round_trip(large, second, 3, longest);
      CHECK(stand_in::counts().torn_words == torn);
    }
  }
}

TEST_CASE("DMA of words keeps off the GPU's cores, where it would wait for its turn") {
  const GpuBytes heap(Owner::none, 4096);
  const GpuBytes owned(Owner::program, 4096);
  Bytes on_host = numbered(4000);
  const int before = stand_in::counts().on_cores;
  for (const std::size_t size : {4, 8, 12, 16, 24, 64, 4000}) {
    dma_copy(heap.at(4), on_host.data(), size);
    dma_copy(on_host.data(), heap.at(4), size);
  }
  dma_copy(owned.at(0), on_host.data(), 64);
  CHECK(stand_in::counts().on_cores == before);
  dma_copy(heap.at(1), on_host.data(), 1);
  CHECK(stand_in::counts().on_cores == before + 1);
}

TEST_CASE("a list of writes lands in its order, though it outgrows the pinned memory") {
  constexpr std::size_t size = 300'000;
  const GpuBytes heap(Owner::none, size + 64);
  const Bytes source = numbered(size + 8);
  Bytes wanted = heap.all();
  std::vector<hal::GpuWrite> writes;
  for (std::size_t i = 0; i < 8; ++i) {
    writes.push_back({heap.at(i * 8), std::span(source).subspan(i, size)});
    std::memcpy(&wanted[i * 8], &source[i], size);
  }
  hal::cuda_driver::dma_write(writes);
  CHECK(heap.all() == wanted);
}

TEST_CASE("DMA refuses memory that no GPU has") {
  Bytes on_host(16);
  CHECK_THROWS_WITH_AS(dma_copy(on_host.data(), &on_host[8], 8), doctest::Contains("freed"), Error);
}

}  // namespace
}  // namespace belfry::test::dma_engine_test
