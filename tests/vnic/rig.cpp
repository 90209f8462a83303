#include "tests/vnic/rig.hpp"

#include <endian.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "hal/base/scheduler.hpp"

namespace belfry::test {
namespace {

using namespace std::chrono_literals;

// These throw, rather than use doctest, because forked processes call them too.
template <class T>
T* made(T* object, const char* what) {
  if (object == nullptr)
    throw std::runtime_error(std::string("cannot make ") + what + ": errno " +
                             std::to_string(errno));
  return object;
}

void done(int code, const char* what) {
  if (code != 0)
    throw std::runtime_error(std::string("cannot ") + what + ": " + std::to_string(code));
}

bool within(std::chrono::milliseconds limit, const std::function<bool()>& condition) {
  hal::Event never;
  for (const auto end = hal::scheduler().now() + limit; !condition();) {
    if (hal::scheduler().now() > end) return false;
    hal::scheduler().wait(never, 0, 20us);
  }
  return true;
}

pid_t start(const char* variable, const char* value, const std::function<bool()>& body) {
  const pid_t child = fork();
  done(child < 0 ? errno : 0, "fork");
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (variable != nullptr) setenv(variable, value, 1);
  try {
    _exit(body() ? 0 : 1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "in a forked process: %s\n", error.what());
    _exit(1);
  }
}

}  // namespace

ibv_context* open_device() {
  int count = 0;
  ibv_device** devices = made(ibv_get_device_list(&count), "a list of devices");
  done(count - 1, "find exactly one device; run this under `belfry vnic`");
  ibv_context* context = made(ibv_open_device(devices[0]), "a context");
  ibv_free_device_list(devices);
  return context;
}

Host::Host(std::uint32_t seed)
    : context(open_device()),
      domain(made(ibv_alloc_pd(context), "a domain")),
      channel(made(ibv_create_comp_channel(context), "a channel")),
      cq(made(ibv_create_cq(context, 255, nullptr, channel, 0), "a CQ")),
      memory(static_cast<std::uint8_t*>(std::aligned_alloc(4096, memory_bytes))),
      region(made(ibv_reg_mr_iova(domain, memory, memory_bytes, iova, all_access), "a region")) {
  for (std::size_t i = 0; i < memory_bytes; ++i) {
    seed = seed * 1664525 + 1013904223;
    memory[i] = static_cast<std::uint8_t>(seed >> 24);
  }
  ibv_srq_init_attr shared{nullptr, {4, 2, 0}};
  srq = made(ibv_create_srq(domain, &shared), "an SRQ");
  ibv_port_attr port{};
  done(ibv_query_port(context, 1, &port), "query the port");
  roce = port.link_layer == IBV_LINK_LAYER_ETHERNET;
  address.port_num = 1;
  address.dlid = port.lid;
  if (roce) {
    address.is_global = 1;
    address.grh.sgid_index = 3;
    address.grh.hop_limit = 64;
    done(ibv_query_gid(context, 1, 3, &address.grh.dgid), "query a GID");
  }
}

Host::~Host() {
  for (ibv_qp* queue : queues_) CHECK(ibv_destroy_qp(queue) == 0);
  for (ibv_ah* handle : addresses_) CHECK(ibv_destroy_ah(handle) == 0);
  CHECK(ibv_destroy_srq(srq) == 0);
  CHECK(ibv_destroy_cq(cq) == 0);
  CHECK(ibv_destroy_comp_channel(channel) == 0);
  CHECK(ibv_dereg_mr(region) == 0);
  CHECK(ibv_dealloc_pd(domain) == 0);
  CHECK(ibv_close_device(context) == 0);
  std::free(memory);
}

ibv_qp* Host::make(ibv_qp_type type, bool shared_receives) {
  ibv_qp_init_attr wanted{};
  wanted.send_cq = wanted.recv_cq = cq;
  wanted.srq = shared_receives ? srq : nullptr;
  wanted.cap = {16, shared_receives ? 0U : 16U, 4, shared_receives ? 0U : 4U, 512};
  wanted.qp_type = type;
  return queues_.emplace_back(made(ibv_create_qp(domain, &wanted), "a queue pair"));
}

ibv_qp* Host::make_dc(mlx5dv_dc_type type) {
  ibv_qp_init_attr_ex wanted{};
  wanted.send_cq = wanted.recv_cq = cq;
  wanted.qp_type = IBV_QPT_DRIVER;
  wanted.comp_mask = IBV_QP_INIT_ATTR_PD;
  wanted.pd = domain;
  mlx5dv_qp_init_attr dc{};
  dc.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC;
  dc.dc_init_attr.dc_type = type;
  if (type == MLX5DV_DCTYPE_DCT) {
    wanted.srq = srq;
    dc.dc_init_attr.dct_access_key = dc_key;
  } else {
    wanted.cap = {16, 0, 1, 0, 64};
    wanted.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    wanted.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ |
                            IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
                            IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
  }
  return queues_.emplace_back(made(mlx5dv_create_qp(context, &wanted, &dc), "a DC queue"));
}

ibv_qp* Host::make_dci() {
  ibv_qp* queue = make_dc(MLX5DV_DCTYPE_DCI);
  const ibv_qp_attr attributes = attributes_for(card(queue));
  done(move(queue, attributes, IBV_QPS_INIT, init_mask & ~IBV_QP_ACCESS_FLAGS),
       "move a DCI to INIT");
  done(move(queue, attributes, IBV_QPS_RTR, IBV_QP_STATE | IBV_QP_PATH_MTU), "move a DCI to RTR");
  done(move(queue, attributes, IBV_QPS_RTS, rts_mask), "move a DCI to RTS");
  return queue;
}

ibv_qp* Host::make_dct() {
  ibv_qp* queue = make_dc(MLX5DV_DCTYPE_DCT);
  const ibv_qp_attr attributes = attributes_for(card(queue));
  done(move(queue, attributes, IBV_QPS_INIT, init_mask), "move a DCT to INIT");
  done(move(queue, attributes, IBV_QPS_RTR,
            IBV_QP_STATE | IBV_QP_PATH_MTU | IBV_QP_AV | IBV_QP_MIN_RNR_TIMER),
       "move a DCT to RTR");
  return queue;
}

ibv_ah* Host::make_address(ibv_ah_attr attributes) {
  return addresses_.emplace_back(made(ibv_create_ah(domain, &attributes), "an address handle"));
}

std::optional<ibv_wc> Host::poll_for(std::chrono::milliseconds limit) const {
  ibv_wc completion{};
  if (!within(limit, [&] { return ibv_poll_cq(cq, 1, &completion) == 1; })) return std::nullopt;
  return completion;
}

ibv_wc Host::await() const {
  const std::optional<ibv_wc> completion = poll_for(20s);
  if (!completion) throw std::runtime_error("no completion came");
  return *completion;
}

ibv_wc_status Host::run(ibv_qp* queue, ibv_wr_opcode opcode, std::uint32_t key,
                        std::uint32_t offset) const {
  post(queue, opcode, {buffer(0, 8)}, key, offset);
  return await().status;
}

ibv_event_type Host::next_event() const {
  pollfd events{context->async_fd, POLLIN, 0};
  REQUIRE(poll(&events, 1, 20'000) == 1);
  ibv_async_event event{};
  REQUIRE(ibv_get_async_event(context, &event) == 0);
  ibv_ack_async_event(&event);
  return event.event_type;
}

ibv_qp_attr attributes_for(const Card& peer) {
  ibv_qp_attr attributes{};
  attributes.port_num = 1;
  attributes.qp_access_flags = all_access;
  attributes.ah_attr = peer.address;
  attributes.path_mtu = IBV_MTU_1024;
  attributes.dest_qp_num = peer.qpn;
  attributes.rq_psn = attributes.sq_psn = 77;
  attributes.max_dest_rd_atomic = attributes.max_rd_atomic = 16;
  attributes.min_rnr_timer = 12;
  attributes.timeout = 8;
  attributes.retry_cnt = attributes.rnr_retry = 7;
  return attributes;
}

int move(ibv_qp* queue, ibv_qp_attr attributes, ibv_qp_state state, int mask) {
  attributes.qp_state = state;
  return ibv_modify_qp(queue, &attributes, mask);
}

void connect(ibv_qp* queue, const ibv_qp_attr& attributes) {
  done(move(queue, attributes, IBV_QPS_INIT, init_mask), "move to INIT");
  done(move(queue, attributes, IBV_QPS_RTR, rtr_mask), "move to RTR");
  done(move(queue, attributes, IBV_QPS_RTS, rts_mask), "move to RTS");
}

ibv_qp_state state_of(ibv_qp* queue) {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr initial{};
  done(ibv_query_qp(queue, &attributes, IBV_QP_STATE, &initial), "query a queue pair");
  return attributes.qp_state;
}

void post(ibv_qp* queue, ibv_wr_opcode opcode, std::vector<ibv_sge> buffers, std::uint32_t key,
          std::uint32_t offset, unsigned flags) {
  ibv_send_wr request{};
  request.sg_list = buffers.data();
  request.num_sge = static_cast<int>(buffers.size());
  request.opcode = opcode;
  request.send_flags = IBV_SEND_SIGNALED | flags;
  request.imm_data = htobe32(0x01020304);
  if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
    request.wr.atomic = {iova + offset, 5, 9, key};
  } else {
    request.wr.rdma = {iova + offset, key};
  }
  ibv_send_wr* refused = nullptr;
  done(ibv_post_send(queue, &request, &refused), "post");
}

void post_receive(ibv_qp* queue, std::uint64_t id, std::vector<ibv_sge> buffers) {
  ibv_recv_wr request{id, nullptr, buffers.data(), static_cast<int>(buffers.size())};
  ibv_recv_wr* refused = nullptr;
  done(queue->srq != nullptr ? ibv_post_srq_recv(queue->srq, &request, &refused)
                             : ibv_post_recv(queue, &request, &refused),
       "post a receive");
}

bool eventually(const std::function<bool()>& condition) { return within(20s, condition); }

Pair::Pair(const std::function<void(ibv_qp_attr&, ibv_qp_attr&)>& change) {
  ibv_qp_attr outward = attributes_for(far.card(in));
  ibv_qp_attr inward = attributes_for(near.card(out));
  if (change) change(outward, inward);
  connect(out, outward);
  connect(in, inward);
}

Remote::Remote(const Card& peer, const char* variable, const char* value) {
  std::array<int, 2> ends{};
  done(pipe(ends.data()), "make a pipe");
  std::array<Card, 2> cards{};
  process_ = start(variable, value, [&] {
    Host host(2);
    ibv_qp* queue = host.make_rc();
    connect(queue, attributes_for(peer));
    post_receive(queue, 0, {host.buffer(0, Host::memory_bytes)});
    cards = {host.card(queue), host.card(host.make_dct())};
    return write(ends[1], cards.data(), sizeof cards) == sizeof cards && pause() == 0;
  });
  close(ends[1]);
  const bool heard = read(ends[0], cards.data(), sizeof cards) == sizeof cards;
  close(ends[0]);
  REQUIRE(heard);
  rc = cards[0];
  dc = cards[1];
}

void Remote::kill() {
  if (process_ == 0) return;
  ::kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
  process_ = 0;
}

bool holds_with(const char* variable, const char* value, const std::function<bool()>& body) {
  int status = -1;
  waitpid(start(variable, value, body), &status, 0);
  return status == 0;
}

}  // namespace belfry::test
