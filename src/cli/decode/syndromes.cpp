#include "src/cli/decode/syndromes.hpp"

#include <algorithm>

namespace belfry::cli::decode {
namespace {

using hal::Syndrome;

// The pairs are those of mlx5_handle_error_cqe(), which is the same in rdma-core and Linux.
constexpr Status status_table[] = {
    {1, Syndrome::local_length, "LOC_LEN_ERR", {"local length error"}},
    {2, Syndrome::local_operation, "LOC_QP_OP_ERR", {"local qp operation error"}},
    {3, Syndrome::none, "LOC_EEC_OP_ERR", {"local ee context operation error"}},
    {4, Syndrome::local_protection, "LOC_PROT_ERR", {"local protection error"}},
    {5, Syndrome::flushed, "WR_FLUSH_ERR", {"work request flushed error", "wr flushed"}},
    {6,
     Syndrome::window_bind,
     "MW_BIND_ERR",
     {"memory management operation error", "memory bind operation error"}},
    {7, Syndrome::bad_response, "BAD_RESP_ERR", {"bad response error"}},
    {8, Syndrome::local_access, "LOC_ACCESS_ERR", {"local access error"}},
    {9,
     Syndrome::remote_invalid_request,
     "REM_INV_REQ_ERR",
     {"remote invalid request error", "invalid request error"}},
    {10, Syndrome::remote_access, "REM_ACCESS_ERR", {"remote access error"}},
    {11, Syndrome::remote_operation, "REM_OP_ERR", {"remote operation error"}},
    {12,
     Syndrome::retries_exceeded,
     "RETRY_EXC_ERR",
     {"transport retry counter exceeded", "retry exceeded error"}},
    {13,
     Syndrome::rnr_retries_exceeded,
     "RNR_RETRY_EXC_ERR",
     {"rnr retry counter exceeded", "receiver not ready retry exceeded error"}},
    {14, Syndrome::none, "LOC_RDD_VIOL_ERR", {"local rdd violation error"}},
    {15, Syndrome::none, "REM_INV_RD_REQ_ERR", {"remote invalid rd request"}},
    {16, Syndrome::remote_abort, "REM_ABORT_ERR", {"aborted error", "operation aborted"}},
    {17, Syndrome::none, "INV_EECN_ERR", {"invalid ee context number"}},
    {18, Syndrome::none, "INV_EEC_STATE_ERR", {"invalid ee context state"}},
    {19, Syndrome::none, "FATAL_ERR", {"fatal error"}},
    {20, Syndrome::none, "RESP_TIMEOUT_ERR", {"response timeout error"}},
    {21, Syndrome::none, "GENERAL_ERR", {"general error"}},
};

constexpr Cause cause_table[] = {
    {Syndrome::local_length, Applies::receives,
     "The message was longer than the receive's buffers."},
    {Syndrome::local_length, Applies::ethernet,
     "The packet is longer than the MTU, or the WQE inlines less of its headers than the card "
     "needs."},
    {Syndrome::local_length, Applies::requests,
     "The message is longer than the port allows, or than the MTU on UD. A byte count of 0 means 2 "
     "GiB."},
    {Syndrome::local_length, Applies::atomics,
     "An atomic's reply buffer is not the size of its operand."},
    {Syndrome::local_operation, Applies::always,
     "The WQE is malformed: its opcode, size, index or QP number does not suit the queue."},
    {Syndrome::local_operation, Applies::requests,
     "The doorbell rang before the whole WQE was visible, or the WQE was overwritten before it "
     "completed."},
    {Syndrome::local_protection, Applies::always,
     "The local buffer is outside the region that its lkey names, or the lkey is of another "
     "protection domain."},
    {Syndrome::local_protection, Applies::always,
     "The region was deregistered or unmapped while the WQE was outstanding."},
    {Syndrome::local_protection, Applies::replies,
     "The card has to write to the buffer, and the region lacks IBV_ACCESS_LOCAL_WRITE."},
    {Syndrome::local_protection, Applies::always,
     "The card cannot reach the memory over PCIe. With GPU memory, check ACS and the IOMMU."},
    {Syndrome::flushed, Applies::always,
     "The QP was already in the error state, so this WQE is not at fault. Look for the first "
     "error, here and on the peer."},
    {Syndrome::flushed, Applies::always,
     "The program is closing the connection, and this is harmless."},
    {Syndrome::window_bind, Applies::always,
     "A registration, bind or invalidation found its key in the wrong state, or without the rights "
     "for it."},
    {Syndrome::window_bind, Applies::always, "A UMR maps more pages than its key was created for."},
    {Syndrome::bad_response, Applies::always,
     "The reply did not fit the request. Check that the two QPs are connected to each other, with "
     "one MTU."},
    {Syndrome::local_access, Applies::always,
     "A peer's write with immediate named memory here that its rkey does not cover or let it "
     "write."},
    {Syndrome::remote_invalid_request, Applies::atomics,
     "An atomic's address is not aligned to its size."},
    {Syndrome::remote_invalid_request, Applies::sends,
     "A send was longer than the receive that the peer posted."},
    {Syndrome::remote_invalid_request, Applies::always,
     "The target QP's access flags do not allow the operation, or the two QPs have different "
     "MTUs."},
    {Syndrome::remote_invalid_request, Applies::replies,
     "More reads and atomics were in flight than the target's max_dest_rd_atomic."},
    {Syndrome::remote_access, Applies::always,
     "The rkey is wrong or stale: the peer deregistered the memory, or is exiting."},
    {Syndrome::remote_access, Applies::always,
     "The remote address and length run outside the rkey's region."},
    {Syndrome::remote_access, Applies::always,
     "The region or the target QP lacks the remote access flag for this operation."},
    {Syndrome::remote_operation, Applies::always,
     "The target could not carry out a valid request. Its own log should have the first error."},
    {Syndrome::remote_operation, Applies::sends,
     "The receive that the peer posted has a bad lkey or address."},
    {Syndrome::remote_operation, Applies::always,
     "The target's card cannot reach the memory over PCIe. With GPU memory, check ACS and the "
     "IOMMU there."},
    {Syndrome::retries_exceeded, Applies::always,
     "The peer died, or its QP was destroyed, failed or is not yet connected. Read the peer's log "
     "first."},
    {Syndrome::retries_exceeded, Applies::always,
     "If nothing ever got through, there is no path: check the LID or GID index, the QP number, "
     "the MTU and the routes."},
    {Syndrome::retries_exceeded, Applies::always,
     "If it fails only under load, a link is flapping or losing packets, or the ack time-out is "
     "too short."},
    {Syndrome::rnr_retries_exceeded, Applies::always,
     "The peer had no receive posted. Post receives earlier, or set rnr_retry to 7 to retry for "
     "ever."},
    {Syndrome::remote_abort, Applies::always,
     "The operation was abandoned part of the way through. After a page fault or a lost packet, "
     "the sender tries again."},
};

constexpr VendorCode vendor_table[] = {
    {Syndrome::local_protection, 0x32, 0,
     "a corrupt memory key entry, or a protection domain violation",
     "Tziporet Koren of Mellanox, linux-rdma list, November 2010; said of cards before mlx5"},
    {Syndrome::local_protection, 0x51, 0,
     "with GPU memory, usually PCIe ACS blocking GPUDirect RDMA",
     "NCCL's maintainers, github.com/NVIDIA/nccl/issues/928"},
    {Syndrome::local_protection, 0x52, 0x93, "the memory key is free, as after an invalidation",
     "Leon Romanovsky of Mellanox, linux-nvme list, 20 June 2017"},
    {Syndrome::window_bind, 0x78, 0x0f, "the UMR has more entries than the memory key has room for",
     "Leon Romanovsky of Mellanox, linux-rdma list, 26 April 2017"},
    {Syndrome::retries_exceeded, 0x81, 0, "a time-out, with the retry count used up",
     "Mellanox, as quoted in github.com/NVIDIA/nccl/issues/214"},
    {Syndrome::remote_abort, 0x93, 0, "a page fault in on-demand paging; libmlx5 and UCX carry on",
     "rdma-core, providers/mlx5/mlx5dv.h"},
    {Syndrome::remote_abort, 0x99, 0, "a packet sequence number (PSN) error; UCX carries on",
     "UCX, src/uct/ib/mlx5/ib_mlx5.h"},
};

}  // namespace

std::span<const Status> statuses() { return status_table; }
std::span<const Cause> causes() { return cause_table; }
std::span<const VendorCode> vendor_codes() { return vendor_table; }

const Status* status_numbered(std::uint64_t number) {
  const Status* found = std::ranges::find(status_table, number, &Status::number);
  return found == std::end(status_table) ? nullptr : found;
}

const Status* status_of(Syndrome syndrome) {
  const Status* found = std::ranges::find(status_table, syndrome, &Status::syndrome);
  return syndrome == Syndrome::none || found == std::end(status_table) ? nullptr : found;
}

}  // namespace belfry::cli::decode
