#include "src/runtime/memory/scratch.hpp"

#include "src/runtime/memory/nic_addresses.hpp"

namespace belfry {
namespace {

struct Plan {
  std::uint64_t nic_address;
  std::uint32_t replies;
  std::uint32_t staging_buffers;
  std::uint32_t staging_bytes;
};

// Kernels have many threads that each move little; the host has few that move a lot.
constexpr Plan host_plan{nic_addresses::host_scratch, 64, 16, 128 << 10};
constexpr Plan kernel_plan{nic_addresses::kernel_scratch, 4096, 256, 4 << 10};
constexpr std::uint32_t reply_bytes = 16;

}  // namespace

Scratch::Scratch(const hal::Processor& processor, hal::Nic& nic, detail::SideState& state) {
  const Plan& plan = processor.calls == nullptr ? host_plan : kernel_plan;
  const std::size_t replies_at = std::size_t{plan.staging_buffers} * plan.staging_bytes;
  const std::size_t sink_at = replies_at + std::size_t{plan.replies} * reply_bytes;
  memory_ =
      hal::Mapping::pinned(processor, hal::round_up(sink_at + reply_bytes, hal::page_bytes()));
  registration_ = nic.register_memory({.bytes = {memory_.data(), memory_.size()},
                                       .address = plan.nic_address,
                                       .access = hal::Access::local(),
                                       .observed = true});
  const auto name = [&](std::size_t offset) {
    return detail::NicAddress{plan.nic_address + offset, hal::Mkey(registration_->lkey())};
  };
  staging_taken_ = {processor, plan.staging_buffers + 1};
  replies_taken_ = {processor, plan.replies + 1};
  state.staging = {memory_.data(), name(0), plan.staging_bytes, plan.staging_buffers,
                   staging_taken_.data()};
  state.replies = {memory_.data() + replies_at, name(replies_at), reply_bytes, plan.replies,
                   replies_taken_.data()};
  state.sink = name(sink_at);
}

}  // namespace belfry
