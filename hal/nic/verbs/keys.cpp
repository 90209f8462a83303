#include "hal/nic/verbs/keys.hpp"

#include <fmt/core.h>

#include <iterator>

namespace belfry::hal::verbs {
namespace {

bool is_remote(const Access& access) {
  return access.remote_read || access.remote_write || access.remote_atomic;
}

Place place_in(const Registered& memory, const Buffer& buffer, Keys::Right right) {
  const Region& region = memory.region;
  const std::uint64_t offset = buffer.address - region.address;
  if (offset > region.bytes.size() || buffer.bytes > region.bytes.size() - offset) {
    return {Refusal::out_of_bounds};
  }
  if (right != nullptr && !(region.access.*right)) return {Refusal::no_right};
  return {.memory = &memory, .bytes = region.bytes.data() + offset};
}

}  // namespace

std::string explain(Refusal refusal, const Buffer& buffer) {
  const char* why = refusal == Refusal::unknown_key     ? "is not registered, or was revoked, for"
                    : refusal == Refusal::out_of_bounds ? "does not cover"
                    : refusal == Refusal::no_right      ? "does not allow that on"
                                                        : "takes no misaligned atomic on";
  return fmt::format("key {:#x} {} {} bytes at {:#x}", buffer.key, why, buffer.bytes,
                     buffer.address);
}

std::uint32_t Keys::add(Registered memory) {
  do {
    ++last_key_;
  } while (last_key_ == 0 || by_lkey_.contains(last_key_));
  const Registered& added = by_lkey_.emplace(last_key_, std::move(memory)).first->second;
  if (is_remote(added.region.access)) {
    by_rkey_[{added.rkey, added.region.address}] = &added;
  }
  return last_key_;
}

void Keys::remove(std::uint32_t lkey) {
  const Registered& memory = by_lkey_.at(lkey);
  const auto remote = by_rkey_.find({memory.rkey, memory.region.address});
  if (remote != by_rkey_.end() && remote->second == &memory) by_rkey_.erase(remote);
  by_lkey_.erase(lkey);
}

Place Keys::find_local(const Buffer& buffer, Right right) const {
  const auto found = by_lkey_.find(buffer.key);
  if (found == by_lkey_.end()) return {Refusal::unknown_key};
  return place_in(found->second, buffer, right);
}

Place Keys::find_remote(const Buffer& buffer, Right right) const {
  const auto after = by_rkey_.upper_bound({buffer.key, buffer.address});
  if (after != by_rkey_.begin() && std::prev(after)->first.first == buffer.key) {
    return place_in(*std::prev(after)->second, buffer, right);
  }
  const bool known = after != by_rkey_.end() && after->first.first == buffer.key;
  return {known ? Refusal::out_of_bounds : Refusal::unknown_key};
}

}  // namespace belfry::hal::verbs
