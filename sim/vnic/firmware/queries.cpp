// The firmware commands that ask about the device.
#include <bit>

#include "sim/vnic/firmware/command.hpp"
#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/uar.hpp"

namespace belfry::sim::vnic::firmware {
namespace {

constexpr std::size_t capabilities = 0x80;

void put_general_capabilities(const Device& device, std::span<std::byte> out) {
  const auto field = [&](std::size_t offset, std::size_t width, std::uint64_t value) {
    put(out, capabilities + offset, width, value);
  };
  const auto logarithm = [&](std::size_t offset, std::size_t width, std::uint32_t value) {
    field(offset, width, std::countr_zero(value));
  };
  field(0x20, 1, 1);                             // hca_cap_2, all of whose fields are 0 here
  field(0x400, 64, 1ULL << reserved_qpn);        // general_obj_types
  logarithm(0x80, 8, limits::queue_depth);       // log_max_srq_sz
  logarithm(0x88, 8, limits::queue_depth);       // log_max_qp_sz
  logarithm(0x9b, 5, limits::queue_pairs);       // log_max_qp
  logarithm(0xab, 5, limits::objects);           // log_max_srq
  logarithm(0xc8, 8, limits::completion_depth);  // log_max_cq_sz
  logarithm(0xdb, 5, limits::objects);           // log_max_cq
  logarithm(0xea, 6, PortState::max_keys + 1);   // log_max_mkey
  field(0x100, 8, 4);                            // max_indirection
  field(0x108, 1, 1);                            // fixed_buffer_size
  logarithm(0x11a, 6, limits::key_entries);      // log_max_klm_list_size
  field(0x138, 1, !device.options().roce);       // ooo_sl_mask
  for (const std::size_t offset : {0x12a, 0x13a, 0x14a, 0x15a}) {
    logarithm(offset, 6, limits::reads_in_flight);  // log_max_ra_{req,res}_{dc,qp}
  }
  field(0x1a8, 1, 1);                               // device_memory
  field(0x1b6, 2, device.options().roce);           // port_type
  field(0x1b8, 8, only_port);                       // num_ports
  logarithm(0x1c3, 5, sim::Options{}.max_message);  // log_max_msg
  field(0x1fc, 4, 1);                               // cqe_version
  field(0x200, 1, 1);                               // compact_address_vector
  field(0x21a, 1, 1);                               // dct
  field(0x21d, 1, device.options().roce);           // roce
  field(0x21e, 1, 1);                               // atomic
  field(0x22c, 1, 1);                               // cd
  field(0x23c, 4, 0xf);                             // xrc, ud, uc and rc
  field(0x260, 1, 1);                               // bf
  logarithm(0x26b, 5, Uar::register_bytes);         // log_bf_reg_size
  if (device.options().bond) {
    field(0x276, 2, 1);             // lag_dct
    field(0x278, 1, 1);             // lag_tx_port_affinity
    field(0x27c, 4, bonded_ports);  // num_lag_ports
  }
  field(0x290, 16, 1024);                    // max_wqe_sz_sq
  field(0x2b0, 16, limits::receive_stride);  // max_wqe_sz_rq
  field(0x2d0, 16, hal::max_wqe_bytes);      // max_wqe_sz_sq_dc
  logarithm(0x383, 5, limits::objects);      // log_max_rmp
  logarithm(0x3db, 5, limits::queue_depth);  // log_max_wq_sz
}

void put_atomic_capabilities(std::span<std::byte> out) {
  put(out, capabilities + 0x40, 2, 1);       // 8-byte replies are in host order,
  put(out, capabilities + 0x46, 1, 1);       // which is supported.
  put(out, capabilities + 0x90, 16, 0xf);    // Both operations, plain and masked,
  put(out, capabilities + 0xb0, 16, 4 | 8);  // of these sizes on RC
  put(out, capabilities + 0xd0, 16, 4 | 8);  // and on DC.
}

void put_roce_capabilities(const Device& device, std::span<std::byte> out) {
  put(out, capabilities + 0x8c, 4, 0b011);    // IPv4 and IPv6,
  put(out, capabilities + 0x98, 8, 0b101);    // in versions 1 and 2.
  put(out, capabilities + 0xb0, 16, 4791);    // r_roce_dest_udp_port
  put(out, capabilities + 0xc0, 16, 0xffff);  // r_roce_max_src_udp_port
  put(out, capabilities + 0xd0, 16, 0xc000);  // r_roce_min_src_udp_port
  put(out, capabilities + 0xf0, 16, gid_table_size(device.options()));
}

void query_capabilities(const Device& device, const Fields& command, std::span<std::byte> out) {
  // The lowest bit chooses between present and greatest values. Other groups have nothing set.
  const std::uint32_t group = command.get(0x30, 16) >> 1;
  if (group == 0) put_general_capabilities(device, out);
  if (group == 3) put_atomic_capabilities(out);
  if (group == 4 && device.options().roce) put_roce_capabilities(device, out);
}

void query_roce_address(const Device& device, const Fields& command, std::span<std::byte> out) {
  if (!device.options().roce) refuse(EINVAL, "an InfiniBand port has no RoCE addresses");
  const std::uint32_t index = command.get(0x40, 16);
  require_at_most("roce_address_index", index, gid_table_size(device.options()) - 1);
  require_at_most("vhca_port_num", command.get(0x5c, 4), only_port);
  const std::optional<GidEntry> entry = gid_at(device.options(), device.lid(), index);
  if (!entry) return;
  constexpr std::size_t address = 0x80;
  put_bytes(out, address, entry->gid);
  put_bytes(out, address + 0x90, resolve(entry->gid).value_or(Mac{}));
  put(out, address + 0xd4, 4, lid_of(entry->gid) == 0);  // roce_l3_type: IPv6
  put(out, address + 0xd8, 8, entry->type == GidType::roce_v2 ? 2 : 0);
}

void query_port_context(const Device& device, const Fields& command, std::span<std::byte> out) {
  if (device.options().roce) refuse(EINVAL, "an Ethernet port has no InfiniBand context");
  require_at_most("port_num", command.get(0x4c, 4), only_port);
  constexpr std::size_t context = 0x80;
  put(out, context + 0x110, 4, device.is_up() ? 5 : 2);  // port_physical_state
  put(out, context + 0x118, 4, device.is_up() ? IBV_PORT_ACTIVE : IBV_PORT_DOWN);
  put(out, context + 0x140, 64, node_guid(device.index()));  // system_image_guid
  put_bytes(out, context + 0x180,
            std::span<const std::uint8_t>(link_local_gid(device.lid())).last(8));
  put(out, context + 0x1c0, 64, node_guid(device.index()));
  put(out, context + 0x290, 16, device.options().adaptive_routing ? 0xffff : 0);  // ooo_sl_mask
  put(out, context + 0x300, 16, device.lid());
}

}  // namespace

void run_general(const Context& context, std::span<const std::byte> in, std::span<std::byte> out) {
  const Device& device = context.device();
  const Fields command(in);
  switch (const Opcode opcode = opcode_of(in, out)) {
    case Opcode::query_capabilities: query_capabilities(device, command, out); break;
    case Opcode::query_roce_address:
      with_status(out, [&] { query_roce_address(device, command, out); });
      break;
    case Opcode::query_port_context:
      with_status(out, [&] { query_port_context(device, command, out); });
      break;
    case Opcode::query_lag: put(out, 0x5d, 3, device.options().bond); break;  // lag_state
    default: unsupported(opcode);
  }
}

}  // namespace belfry::sim::vnic::firmware
