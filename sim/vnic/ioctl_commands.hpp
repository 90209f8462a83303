// The commands that arrive by ioctl(). Each is a method of an object, with a list of attributes.
#pragma once

#include <rdma/rdma_user_ioctl_cmds.h>

#include "sim/vnic/commands.hpp"

namespace belfry::sim::vnic {

class Attributes {
 public:
  Attributes(UserMemory& memory, std::span<std::byte> list) : memory_(&memory), list_(list) {}

  [[nodiscard]] bool has(std::uint32_t id) const { return !find(id).empty(); }

  /// Up to 8 bytes travel in the attribute itself.
  [[nodiscard]] std::span<const std::byte> in(std::uint32_t id) const {
    const auto attribute = read_padded<ib_uverbs_attr>(get(id));
    if (attribute.len <= sizeof attribute.data) return data(id).first(attribute.len);
    return memory_->reach(attribute.data, attribute.len);
  }
  [[nodiscard]] std::uint64_t number(std::uint32_t id) const {
    return read_padded<std::uint64_t>(in(id));
  }

  /// Zeroed.
  [[nodiscard]] std::span<std::byte> out(std::uint32_t id) const {
    auto attribute = read_padded<ib_uverbs_attr>(get(id));
    const std::span<std::byte> room = memory_->reach(attribute.data, attribute.len);
    attribute.flags |= UVERBS_ATTR_F_VALID_OUTPUT;
    write_clipped(get(id), attribute);
    std::ranges::fill(room, std::byte{});
    return room;
  }

  template <class T>
  void reply(std::uint32_t id, const T& value) const {
    write_clipped(out(id), value);
  }

  /// Adds the object to the context, and gives software its handle.
  void add(std::uint32_t id, Context& context, std::shared_ptr<Object> object) const {
    const std::span<std::byte> place = data(id);
    write_clipped(place, std::uint64_t{context.add(std::move(object))});
  }

  /// Where an object's handle travels, in either direction.
  [[nodiscard]] std::span<std::byte> data(std::uint32_t id) const {
    return get(id).subspan(offsetof(ib_uverbs_attr, data));
  }
  [[nodiscard]] std::uint64_t handle(std::uint32_t id) const {
    return read_padded<std::uint64_t>(data(id));
  }

 private:
  [[nodiscard]] std::span<std::byte> find(std::uint32_t id) const {
    for (std::size_t offset = 0; offset < list_.size(); offset += sizeof(ib_uverbs_attr)) {
      const std::span<std::byte> attribute = list_.subspan(offset, sizeof(ib_uverbs_attr));
      if (read_padded<ib_uverbs_attr>(attribute).attr_id == id) return attribute;
    }
    return {};
  }
  [[nodiscard]] std::span<std::byte> get(std::uint32_t id) const {
    if (!has(id)) refuse(EINVAL, "attribute {:#x} is missing", id);
    return find(id);
  }

  UserMemory* memory_;
  std::span<std::byte> list_;
};

// memory_commands.cpp
void query_region(Context& context, const Attributes& attributes);
void register_dma_buf(Context& context, const Attributes& attributes);
void allocate_device_memory(Context& context, const Attributes& attributes);
void query_device_memory(Context& context, const Attributes& attributes);
void free_device_memory(Context& context, const Attributes& attributes);
void register_device_memory(Context& context, const Attributes& attributes);

// ioctl_creation.cpp
void create_cq_by_ioctl(Context& context, const Attributes& attributes);
void create_srq_by_ioctl(Context& context, const Attributes& attributes);
void create_qp_by_ioctl(Context& context, const Attributes& attributes);

// devx_commands.cpp
void register_umem(Context& context, const Attributes& attributes);
void deregister_umem(Context& context, const Attributes& attributes);
void query_event_queue(Context& context, const Attributes& attributes);
void open_devx_events(Context& context, const Attributes& attributes);
void subscribe(Context& context, const Attributes& attributes);
void general_command(Context& context, const Attributes& attributes);
void create_object(Context& context, const Attributes& attributes);
void destroy_object(Context& context, const Attributes& attributes);
void modify_object(Context& context, const Attributes& attributes);
void query_object(Context& context, const Attributes& attributes);

}  // namespace belfry::sim::vnic
