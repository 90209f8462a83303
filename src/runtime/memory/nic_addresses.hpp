// What WQEs call each kind of memory. They never carry a process's own addresses, so they are the
// same on every PE and in every run.
#pragma once

#include <cstdint>

namespace belfry::nic_addresses {

constexpr std::uint64_t spacing = std::uint64_t{1} << 44;

constexpr std::uint64_t heap = spacing;
constexpr std::uint64_t host_scratch = 2 * spacing;
constexpr std::uint64_t kernel_scratch = 3 * spacing;
constexpr std::uint64_t variables = 4 * spacing;
constexpr std::uint64_t flush_word = 5 * spacing;
constexpr std::uint64_t self_test = 6 * spacing;
/// The first of a row of them, one for each buffer that the program registers.
constexpr std::uint64_t buffers = 16 * spacing;
/// Likewise for symmetric buffers, whose places in the row are the same on every PE.
constexpr std::uint64_t symmetric_buffers = 512 * spacing;

}  // namespace belfry::nic_addresses
