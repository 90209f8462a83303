// A program's correct use of the virtual device, step by step, for the fuzzer to reorder and spoil.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace belfry::fuzz {

/// The program's addresses are offsets into this much memory.
constexpr std::size_t vnic_memory_bytes = 0x10000;
constexpr std::uint16_t vnic_lid = 1;
constexpr std::uint32_t vnic_uar_handle = 3;

struct VnicStep {
  enum class Kind : std::uint8_t { write, ioctl, doorbell, rdma_cm };
  struct Store {
    std::uint64_t address;
    std::vector<std::byte> bytes;
  };

  Kind kind;
  /// What write() or ioctl() is given.
  std::vector<std::byte> command;
  /// What the program has put in its memory first.
  std::vector<Store> stores{};
};

/// On a fresh device, each step succeeds after those before it.
std::vector<VnicStep> vnic_script(bool roce);

}  // namespace belfry::fuzz
