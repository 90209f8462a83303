// The kernel's side of the uverbs interface, as functions on bytes. Any bytes are safe to give
// them: every address goes through the device's UserMemory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "sim/vnic/device.hpp"

struct ib_uverbs_modify_qp;

namespace belfry::sim::vnic {

class Qp;

// Each throws Refused where the kernel would fail.

/// What software has given to write().
void run_write(Context& context, std::span<const std::byte> command);
/// What software has given to ioctl(): a header and its attributes, which take part of the reply.
void run_ioctl(Context& context, std::span<std::byte> command);

/// The driver's part of the first command on a descriptor.
void set_up_context(Context& context, std::span<const std::byte> driver_in,
                    std::span<std::byte> driver_out);

/// The driver's part of the reply to that command.
void describe_context(std::span<std::byte> driver_out);

/// Checks a state change by the kernel's rules, and makes it.
void modify_queue_pair(const Device& device, Qp& queue_pair, const ib_uverbs_modify_qp& command);

/// Firmware commands, which DEVX passes on. One that the firmware refuses has its status in `out`.
namespace firmware {
void run_general(const Context& context, std::span<const std::byte> in, std::span<std::byte> out);
/// Gives the new object's handle.
std::uint32_t create(Context& context, std::span<const std::byte> in, std::span<std::byte> out);
void modify(const Device& device, Object& object, std::span<const std::byte> in,
            std::span<std::byte> out);
void query(const Object& object, std::span<const std::byte> in, std::span<std::byte> out);

/// The event queue of the one completion vector.
constexpr std::uint32_t event_queue = 0x07;
}  // namespace firmware

/// A structure from the start of `bytes`. What they do not cover is zero, as older software means
/// it.
template <class T>
T read_padded(std::span<const std::byte> bytes) {
  T value{};
  if (!bytes.empty())
    std::memcpy(static_cast<void*>(&value), bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

/// Stores as much of a structure as software has left room for.
template <class T>
void write_clipped(std::span<std::byte> bytes, const T& value) {
  if (!bytes.empty()) std::memcpy(bytes.data(), &value, std::min(bytes.size(), sizeof value));
}

}  // namespace belfry::sim::vnic
