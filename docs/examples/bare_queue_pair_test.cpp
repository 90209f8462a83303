// A doctest case for a WQE builder of your own. The simulator is the NIC.
#include <doctest/doctest.h>
#include <endian.h>

#include <array>
#include <cstdint>
#include <string>

#include <belfry/sim/bare_queue_pair.hpp>

namespace {

struct Buffer {
  std::uint32_t address;
  std::uint32_t key;
};

/// The code under test: a signalled RDMA write for an RC queue pair.
std::array<std::uint32_t, 12> build_write(std::uint32_t qpn, std::uint32_t index, Buffer to,
                                          Buffer from, std::uint32_t bytes) {
  // clang-format off
  std::array<std::uint32_t, 12> wqe{index << 8 | 0x08, qpn << 8 | 3, 0x08,   0,
                                    0,                 to.address,   to.key, 0,
                                    bytes,             from.key,     0,      from.address};
  // clang-format on
  for (std::uint32_t& word : wqe) word = htobe32(word);
  return wqe;
}

}  // namespace

TEST_CASE("a write lands, and one that passes the end of its buffer is refused") {
  std::string source = "hello";
  std::string target = ".....";
  belfry::sim::BareQueuePair queue;
  const Buffer from{0x1000, queue.register_local(source.data(), source.size(), 0x1000)};
  const Buffer to{0x2000, queue.register_remote(target.data(), target.size(), 0x2000)};

  auto wqe = build_write(queue.number(), queue.next_index(), to, from, 5);
  queue.post(wqe.data(), sizeof wqe);
  CHECK_MESSAGE(queue.poll().value().syndrome == 0, queue.errors());
  CHECK(target == "hello");

  wqe = build_write(queue.number(), queue.next_index(), {to.address + 1, to.key}, from, 5);
  queue.post(wqe.data(), sizeof wqe);
  CHECK(queue.poll().value().syndrome == 0x13);
  CHECK(queue.errors().find("remote access error") != std::string::npos);
}
