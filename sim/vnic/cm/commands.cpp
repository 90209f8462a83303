// What librdmacm writes to /dev/infiniband/rdma_cm.
#include "sim/vnic/commands.hpp"

#include "sim/vnic/cm/manager.hpp"
#include "sim/vnic/cm/path.hpp"

namespace belfry::sim::vnic::cm {
namespace {

class Request {
 public:
  Request(UserMemory& memory, std::span<const std::byte> command)
      : memory_(&memory), header_(read_padded<rdma_ucm_cmd_hdr>(command)) {
    if (command.size() < sizeof header_ + header_.in)
      refuse(EINVAL, "an rdma_cm command has only {} bytes", command.size());
    body_ = command.subspan(sizeof header_, header_.in);
  }

  [[nodiscard]] std::uint32_t number() const { return header_.cmd; }
  template <class T>
  [[nodiscard]] T read() const {
    return read_padded<T>(body_);
  }
  /// Older software leaves no room for the last fields, from `least` on.
  [[nodiscard]] std::span<std::byte> room(std::uint64_t address, std::size_t least) const {
    if (header_.out < least) refuse(ENOSPC, "the room for rdma_cm's reply is too short");
    return memory_->reach(address, header_.out);
  }

 private:
  UserMemory* memory_;
  rdma_ucm_cmd_hdr header_;
  std::span<const std::byte> body_;
};

Address address_in(const __kernel_sockaddr_storage& storage, std::size_t bytes) {
  const Address address = bytes != 0 ? Address(std::as_bytes(std::span(&storage, 1))) : Address();
  if (address.bytes().size() != bytes) refuse(EINVAL, "an address has {} bytes", bytes);
  return address;
}

void answer_query(const Identifier& id, const Request& request, const rdma_ucm_query& asked) {
  if (asked.option > RDMA_USER_CM_QUERY_GID)
    refuse(ENOSYS, "rdma_cm has no query {}", asked.option);
  if (asked.option != RDMA_USER_CM_QUERY_PATH) {
    write_clipped(request.room(asked.response, offsetof(rdma_ucm_query_addr_resp, ibdev_index)),
                  addresses_of(id, asked.option == RDMA_USER_CM_QUERY_GID));
    return;
  }
  const std::span room = request.room(asked.response, sizeof(rdma_ucm_query_path_resp));
  const std::optional<ibv_path_data> path = path_of(id);
  write_clipped(room, std::uint32_t{path.has_value()});
  if (path) write_clipped(room.subspan(sizeof(rdma_ucm_query_path_resp)), *path);
}

void set_option(Identifier& id, UserMemory& memory, const rdma_ucm_set_option& asked) {
  const bool is_byte =
      asked.optname == RDMA_OPTION_ID_TOS || asked.optname == RDMA_OPTION_ID_ACK_TIMEOUT;
  if (asked.level != RDMA_OPTION_ID || asked.optname > RDMA_OPTION_ID_ACK_TIMEOUT)
    refuse(ENOSYS, "rdma_cm has no option {} at level {} here", asked.optname, asked.level);
  if (asked.optlen != (is_byte ? 1 : sizeof(int)))
    refuse(EINVAL, "an option has {} bytes", asked.optlen);
  const std::span<const std::byte> bytes = memory.reach(asked.optval, asked.optlen);
  const auto byte = read_padded<std::uint8_t>(bytes);
  const bool on = read_padded<int>(bytes) != 0;
  if (asked.optname == RDMA_OPTION_ID_TOS) {
    id.type_of_service = byte;
  } else if (asked.optname == RDMA_OPTION_ID_ACK_TIMEOUT) {
    if (id.is_datagram()) refuse(EINVAL, "a datagram has no time-out");
    id.ack_timeout = byte;
  } else if (id.state > Identifier::State::bound) {
    refuse(EINVAL, "identifier {} is already using its address", id.number);
  } else {
    (asked.optname == RDMA_OPTION_ID_REUSEADDR ? id.reuses_address : id.only_own_family) = on;
  }
}

}  // namespace

void run_command(Manager& manager, EventQueue& queue, UserMemory& memory,
                 std::span<const std::byte> command) {
  const Request request(memory, command);
  const auto id_in = [&](const auto& asked) -> Identifier& {
    return manager.find(&queue, asked.id);
  };
  switch (request.number()) {
    case RDMA_USER_CM_CMD_CREATE_ID: {
      const auto asked = request.read<rdma_ucm_create_id>();
      const std::span room = request.room(asked.response, sizeof(rdma_ucm_create_id_resp));
      write_clipped(room, manager.create(queue, asked.uid, asked.ps, asked.qp_type).number);
      break;
    }
    case RDMA_USER_CM_CMD_DESTROY_ID: {
      const auto asked = request.read<rdma_ucm_destroy_id>();
      write_clipped(request.room(asked.response, sizeof(rdma_ucm_destroy_id_resp)),
                    id_in(asked).events_reported);
      manager.destroy(id_in(asked));
      break;
    }
    case RDMA_USER_CM_CMD_MIGRATE_ID: {
      const auto asked = request.read<rdma_ucm_migrate_id>();
      Identifier& id = manager.find(nullptr, asked.id);
      write_clipped(request.room(asked.response, sizeof(rdma_ucm_migrate_resp)),
                    id.events_reported);
      Manager::migrate(id, queue);
      break;
    }
    case RDMA_USER_CM_CMD_GET_EVENT: {
      const std::span room = request.room(request.read<rdma_ucm_get_event>().response,
                                          offsetof(rdma_ucm_event_resp, reserved));
      write_clipped(room, manager.take_event(queue));
      break;
    }
    case RDMA_USER_CM_CMD_BIND: {
      const auto asked = request.read<rdma_ucm_bind>();
      manager.bind(id_in(asked), address_in(asked.addr, asked.addr_size));
      break;
    }
    case RDMA_USER_CM_CMD_RESOLVE_ADDR: {
      const auto asked = request.read<rdma_ucm_resolve_addr>();
      manager.resolve_address(id_in(asked), address_in(asked.src_addr, asked.src_size),
                              address_in(asked.dst_addr, asked.dst_size));
      break;
    }
    case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
      Manager::resolve_route(id_in(request.read<rdma_ucm_resolve_route>()));
      break;
    case RDMA_USER_CM_CMD_QUERY: {
      const auto asked = request.read<rdma_ucm_query>();
      answer_query(id_in(asked), request, asked);
      break;
    }
    case RDMA_USER_CM_CMD_INIT_QP_ATTR: {
      const auto asked = request.read<rdma_ucm_init_qp_attr>();
      write_clipped(request.room(asked.response, sizeof(ib_uverbs_qp_attr)),
                    attributes_for(id_in(asked), asked.qp_state));
      break;
    }
    case RDMA_USER_CM_CMD_SET_OPTION: {
      const auto asked = request.read<rdma_ucm_set_option>();
      set_option(id_in(asked), memory, asked);
      break;
    }
    case RDMA_USER_CM_CMD_LISTEN: manager.listen(id_in(request.read<rdma_ucm_listen>())); break;
    case RDMA_USER_CM_CMD_CONNECT: {
      const auto asked = request.read<rdma_ucm_connect>();
      manager.connect(id_in(asked), asked.conn_param, asked.ece);
      break;
    }
    case RDMA_USER_CM_CMD_ACCEPT: {
      const auto asked = request.read<rdma_ucm_accept>();
      Manager::accept(id_in(asked), asked);
      break;
    }
    case RDMA_USER_CM_CMD_REJECT: {
      const auto asked = request.read<rdma_ucm_reject>();
      Manager::reject(id_in(asked), asked);
      break;
    }
    case RDMA_USER_CM_CMD_NOTIFY: Manager::notify(id_in(request.read<rdma_ucm_notify>())); break;
    case RDMA_USER_CM_CMD_DISCONNECT:
      Manager::disconnect(id_in(request.read<rdma_ucm_disconnect>()));
      break;
    case RDMA_USER_CM_CMD_JOIN_MCAST: refuse(EOPNOTSUPP, "the fabric has no multicast");
    default: refuse(ENOSYS, "rdma_cm command {} is not supported", request.number());
  }
}

}  // namespace belfry::sim::vnic::cm
