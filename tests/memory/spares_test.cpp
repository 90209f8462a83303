#include <doctest/doctest.h>

#include <algorithm>
#include <memory>

#include <belfry/hal/base/task.hpp>

#include "hal/base/mapping.hpp"
#include "hal/nic/soft/cqe_writer.hpp"
#include "hal/nic/soft/queue_memory.hpp"

namespace belfry::hal {
namespace {

struct WithSpares {
  WithSpares() { current_task().spares = spares.get(); }
  ~WithSpares() { current_task().spares = nullptr; }
  WithSpares(const WithSpares&) = delete;
  WithSpares& operator=(const WithSpares&) = delete;

  std::shared_ptr<Spares> spares = std::make_shared<Spares>();
};

TEST_CASE("a mapping that is used again is zero from end to end") {
  const WithSpares with;
  constexpr std::size_t bytes = (std::size_t{6} << 20) + 100;
  const std::byte* address = nullptr;
  for (int round = 0; round < 3; ++round) {
    const Mapping mapping = Mapping::create(bytes, /*shared=*/false);
    CHECK(mapping.was_used() == (round != 0));
    if (round != 0) CHECK(mapping.data() == address);
    address = mapping.data();
    if (round != 0) CHECK(std::count(address, address + bytes, std::byte{}) == bytes);
    for (std::size_t at = round; at < bytes; at += 3 * page_bytes() + 7)
      mapping.data()[at] = std::byte{1};
    mapping.data()[bytes - 1] = std::byte{1};
  }
}

TEST_CASE("a mapping that is used again is zero, whether or not its last user touched new pages") {
  const WithSpares with;
  constexpr std::size_t pages = 8;
  // Reading would bring the other pages in, so each round reads only what has been written.
  std::size_t written = 0;
  for (const std::size_t writes : {1, 1, 1, 1, 3, 3, 3, 8, 0}) {
    const Mapping mapping = Mapping::create(pages * page_bytes(), /*shared=*/false);
    for (std::size_t page = 0; page < written; ++page) {
      CHECK(mapping.data()[page * page_bytes()] == std::byte{});
    }
    for (std::size_t page = 0; page < writes; ++page) {
      mapping.data()[page * page_bytes()] = std::byte{1};
    }
    written = writes;
  }
}

TEST_CASE("only a private mapping of the same size, alignment and use is used again") {
  const WithSpares with;
  Mapping::create(page_bytes(), /*shared=*/false);
  CHECK_FALSE(Mapping::create(page_bytes(), /*shared=*/true).was_used());
  CHECK_FALSE(Mapping::create(2 * page_bytes(), /*shared=*/false).was_used());
  CHECK_FALSE(Mapping::create(page_bytes(), /*shared=*/false, 1 << 20).was_used());
  CHECK_FALSE(Mapping::reuse({Spares::Use::completions, page_bytes(), page_bytes()}).was_used());
  CHECK(Mapping::create(page_bytes(), /*shared=*/false).was_used());
}

TEST_CASE("a mapping may outlive its spares' owner") {
  Mapping mapping;
  {
    const WithSpares with;
    mapping = Mapping::create(page_bytes(), /*shared=*/false);
  }
  CHECK(*mapping.data() == std::byte{});
  CHECK_FALSE(Mapping::create(page_bytes(), /*shared=*/false).was_used());
}

TEST_CASE("a completion queue that is used again is as new, however far it got") {
  constexpr std::uint32_t depth = 8;
  const QueueRequest request{.count = 2, .depth = depth};
  const QueueMemory fresh(request, 1, 0);
  const WithSpares with;
  for (const std::uint64_t first : {0, 6}) {
    const std::byte* address = nullptr;
    for (const std::uint32_t written : {3U, depth, 0U, depth + 1, 1U, 0U}) {
      const QueueMemory rings(request, 1, first);
      const std::span<std::byte> bytes = rings.completion_bytes();
      if (address != nullptr) CHECK(bytes.data() == address);
      address = bytes.data();
      CHECK(std::ranges::equal(bytes, fresh.completion_bytes()));
      CqeWriter writer({.entries = rings.pair(1).completions, .depth = depth}, first);
      for (std::uint32_t i = 0; i < written; ++i) writer.push({});
    }
  }
}

}  // namespace
}  // namespace belfry::hal
