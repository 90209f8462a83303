// The proxy's view of registered memory. WQEs carry a local key of the proxy's own, and the remote
// key of the target's device, so that a write needs nothing from the target's proxy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>

#include "hal/nic/nic.hpp"
#include "hal/nic/rdma/owned.hpp"
#include "hal/nic/soft/decoder.hpp"

namespace belfry::hal::verbs {

enum class Refusal : std::uint8_t { none, unknown_key, out_of_bounds, no_right, misaligned };

/// Such as "key 0x12 does not cover 8 bytes at 0x1000".
std::string explain(Refusal refusal, const Buffer& buffer);

struct Registered {
  Region region;
  /// Null if the memory is staged: the proxy copies it to and from its messages.
  rdma::Owned<ibv_mr> with_device;
  std::uint32_t rkey = 0;
};

struct Place {
  Refusal refusal = Refusal::none;
  const Registered* memory = nullptr;
  std::byte* bytes = nullptr;
};

class Keys {
 public:
  /// One of Access's members, or null if reading locally is all that is needed.
  using Right = bool Access::*;

  /// Gives the local key.
  std::uint32_t add(Registered memory);
  void remove(std::uint32_t lkey);

  [[nodiscard]] Place find_local(const Buffer& buffer, Right right) const;
  [[nodiscard]] Place find_remote(const Buffer& buffer, Right right) const;

 private:
  std::uint32_t last_key_ = 0;
  std::unordered_map<std::uint32_t, Registered> by_lkey_;
  /// By key and then address, because all staged memory has the same remote key.
  std::map<std::pair<std::uint32_t, std::uint64_t>, const Registered*> by_rkey_;
};

}  // namespace belfry::hal::verbs
