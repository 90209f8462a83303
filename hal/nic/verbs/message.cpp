#include "hal/nic/verbs/message.hpp"

#include <endian.h>

#include <cstring>

#include <belfry/hal/nic/barriers.hpp>

#include "hal/nic/soft/atomic_unit.hpp"
#include "hal/nic/soft/dma.hpp"

namespace belfry::hal::verbs {
namespace {

Answer serve_atomic(const Keys& keys, const Buffer& word, std::span<const std::byte> payload,
                    std::span<std::byte> room) {
  AtomicUpdate update;
  if (payload.size() != sizeof update) return {Refusal::out_of_bounds};
  std::memcpy(&update, payload.data(), sizeof update);
  if (update.bytes != word.bytes || (word.bytes != 4 && word.bytes != 8)) {
    return {Refusal::out_of_bounds};
  }
  const Place place = keys.find_remote(word, &Access::remote_atomic);
  if (place.refusal != Refusal::none) return {place.refusal};
  if ((word.address | reinterpret_cast<std::uintptr_t>(place.bytes)) % word.bytes != 0) {
    return {Refusal::misaligned};
  }
  const Region& region = place.memory->region;
  std::uint64_t old = apply_atomic(place.bytes, update, region.owner, region.shares_atomics);
  if (word.bytes == 4) old = htobe32(static_cast<std::uint32_t>(old));
  std::memcpy(room.data(), &old, word.bytes);
  return {.bytes = word.bytes};
}

}  // namespace

Answer serve(const Keys& keys, const Header& request, std::span<const std::byte> payload,
             std::span<std::byte> room) {
  const Buffer& remote = request.remote;
  if (request.kind == Header::Kind::atomic) return serve_atomic(keys, remote, payload, room);

  const bool writes = request.kind == Header::Kind::write;
  if (remote.bytes > (writes ? payload.size() : room.size())) return {Refusal::out_of_bounds};
  const Place place =
      keys.find_remote(remote, writes ? &Access::remote_write : &Access::remote_read);
  if (place.refusal != Refusal::none) return {place.refusal};
  const Processor& owner = place.memory->region.owner;
  if (!writes) {
    dma_copy(owner, room.data(), place.bytes, remote.bytes);
    return {.bytes = remote.bytes};
  }
  // Pairs with the acquire of whoever waits for this write, and then reads earlier ones.
  fence<Scope::system>();
  dma_copy(owner, place.bytes, payload.data(), remote.bytes);
  return {};
}

}  // namespace belfry::hal::verbs
