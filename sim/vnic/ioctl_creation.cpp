// Making CQs, SRQs and queue pairs by ioctl(), which an imported context must. Each is turned into
// the command that write() would have brought.
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>

#include "sim/vnic/ioctl_commands.hpp"
#include "sim/vnic/write_commands.hpp"

namespace belfry::sim::vnic {
namespace {

/// `made` is the attribute that takes the handle, which every such reply starts with.
template <class Reply, class Asked>
Reply run_as_written(void (*command)(const Call&), Context& context, const Attributes& attributes,
                     const Asked& asked, std::uint32_t made) {
  const std::span<std::byte> handle = attributes.data(made);
  Reply reply{};
  const std::span out = std::as_writable_bytes(std::span(&reply, 1));
  command({context, context.device(), std::as_bytes(std::span(&asked, 1)),
           attributes.has(UVERBS_ATTR_UHW_IN) ? attributes.in(UVERBS_ATTR_UHW_IN)
                                              : std::span<const std::byte>(),
           out,
           attributes.has(UVERBS_ATTR_UHW_OUT) ? attributes.out(UVERBS_ATTR_UHW_OUT)
                                               : std::span<std::byte>(),
           /*extended=*/true});
  write_clipped(handle, std::uint64_t{read_padded<std::uint32_t>(out)});
  return reply;
}

/// These two give 0 for an attribute that is missing. No object has that handle.
std::uint32_t optional_handle(const Attributes& attributes, std::uint32_t id) {
  return attributes.has(id) ? static_cast<std::uint32_t>(attributes.handle(id)) : 0;
}
std::uint32_t optional_number(const Attributes& attributes, std::uint32_t id) {
  return attributes.has(id) ? static_cast<std::uint32_t>(attributes.number(id)) : 0;
}

}  // namespace

void create_cq_by_ioctl(Context& context, const Attributes& attributes) {
  ib_uverbs_ex_create_cq asked{};
  asked.user_handle = attributes.number(UVERBS_ATTR_CREATE_CQ_USER_HANDLE);
  asked.cqe = optional_number(attributes, UVERBS_ATTR_CREATE_CQ_CQE);
  asked.comp_vector = optional_number(attributes, UVERBS_ATTR_CREATE_CQ_COMP_VECTOR);
  asked.flags = optional_number(attributes, UVERBS_ATTR_CREATE_CQ_FLAGS);
  asked.comp_channel = attributes.has(UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL)
                           ? static_cast<int>(attributes.handle(UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL))
                           : -1;
  const auto reply = run_as_written<ib_uverbs_create_cq_resp>(create_cq, context, attributes, asked,
                                                              UVERBS_ATTR_CREATE_CQ_HANDLE);
  attributes.reply(UVERBS_ATTR_CREATE_CQ_RESP_CQE, reply.cqe);
}

void create_srq_by_ioctl(Context& context, const Attributes& attributes) {
  ib_uverbs_create_xsrq asked{};
  asked.user_handle = attributes.number(UVERBS_ATTR_CREATE_SRQ_USER_HANDLE);
  asked.srq_type = optional_number(attributes, UVERBS_ATTR_CREATE_SRQ_TYPE);
  asked.max_wr = optional_number(attributes, UVERBS_ATTR_CREATE_SRQ_MAX_WR);
  asked.max_sge = optional_number(attributes, UVERBS_ATTR_CREATE_SRQ_MAX_SGE);
  asked.pd_handle = optional_handle(attributes, UVERBS_ATTR_CREATE_SRQ_PD_HANDLE);
  asked.xrcd_handle = optional_handle(attributes, UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE);
  asked.cq_handle = optional_handle(attributes, UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE);
  const auto reply = run_as_written<ib_uverbs_create_srq_resp>(
      create_extended_srq, context, attributes, asked, UVERBS_ATTR_CREATE_SRQ_HANDLE);
  attributes.reply(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, reply.max_wr);
  attributes.reply(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE, reply.max_sge);
  if (attributes.has(UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM))
    attributes.reply(UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM, reply.srqn);
}

void create_qp_by_ioctl(Context& context, const Attributes& attributes) {
  const auto capacity = read_padded<ib_uverbs_qp_cap>(attributes.in(UVERBS_ATTR_CREATE_QP_CAP));
  const std::uint32_t flags = optional_number(attributes, UVERBS_ATTR_CREATE_QP_FLAGS);
  ib_uverbs_ex_create_qp asked{};
  asked.user_handle = attributes.number(UVERBS_ATTR_CREATE_QP_USER_HANDLE);
  asked.qp_type = static_cast<std::uint8_t>(attributes.number(UVERBS_ATTR_CREATE_QP_TYPE));
  asked.pd_handle = optional_handle(attributes, asked.qp_type == IBV_QPT_XRC_RECV
                                                    ? UVERBS_ATTR_CREATE_QP_XRCD_HANDLE
                                                    : UVERBS_ATTR_CREATE_QP_PD_HANDLE);
  asked.send_cq_handle = optional_handle(attributes, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE);
  asked.recv_cq_handle = optional_handle(attributes, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE);
  asked.srq_handle = optional_handle(attributes, UVERBS_ATTR_CREATE_QP_SRQ_HANDLE);
  asked.is_srq = attributes.has(UVERBS_ATTR_CREATE_QP_SRQ_HANDLE);
  asked.max_send_wr = capacity.max_send_wr;
  asked.max_recv_wr = capacity.max_recv_wr;
  asked.max_send_sge = capacity.max_send_sge;
  asked.max_recv_sge = capacity.max_recv_sge;
  asked.max_inline_data = capacity.max_inline_data;
  asked.sq_sig_all = (flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL) != 0;
  asked.create_flags = flags & ~IB_UVERBS_QP_CREATE_SQ_SIG_ALL;
  if (attributes.has(UVERBS_ATTR_CREATE_QP_SOURCE_QPN))
    refuse(EOPNOTSUPP, "a queue pair cannot send as another");
  const auto reply = run_as_written<ib_uverbs_create_qp_resp>(create_qp, context, attributes, asked,
                                                              UVERBS_ATTR_CREATE_QP_HANDLE);
  attributes.reply(UVERBS_ATTR_CREATE_QP_RESP_CAP, capacity);
  attributes.reply(UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, reply.qpn);
}

}  // namespace belfry::sim::vnic
