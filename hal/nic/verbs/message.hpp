// What proxies send each other for the work that a device cannot do alone: every atomic, and every
// transfer with staged memory at either end. Each request gets one reply, in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "hal/nic/soft/decoder.hpp"
#include "hal/nic/verbs/keys.hpp"

namespace belfry::hal::verbs {

/// A message is this and its payload, in host byte order.
struct Header {
  enum class Kind : std::uint8_t {
    write,   ///< The payload is the data.
    read,    ///< The reply's payload is the data.
    atomic,  ///< The payload is an AtomicUpdate; the reply's is the old value, as mlx5 gives it.
    reply,   ///< Without a payload if it refuses.
  };

  Buffer remote{};
  Kind kind = Kind::reply;
  Refusal refusal = Refusal::none;
};

struct Answer {
  Refusal refusal = Refusal::none;
  std::size_t bytes = 0;
};

/// Checks a request and carries it out. The reply's payload goes to `room`.
Answer serve(const Keys& keys, const Header& request, std::span<const std::byte> payload,
             std::span<std::byte> room);

}  // namespace belfry::hal::verbs
