#include "src/cli/decode/messages.hpp"

#include <algorithm>

#include "src/cli/decode/roles.hpp"

namespace belfry::cli::decode {
namespace {

constexpr std::string_view linux_log = "the kernel's log";
constexpr std::string_view any_log = "a program's log";

constexpr Message::Details nccl_details = {"vendor err {vendor:d}", "from peer {peer:w}",
                                           "vendor err ~ ({NCCL request:w}", "hca {device:w}"};
constexpr std::string_view nccl_note =
    "ignore NCCL's opcode and len, which a failed completion leaves unset";

constexpr Message known_table[] = {
    {"UCX's log",
     "(synd {syndrome:x} vend {vendor:x}",
     {"hw_synd {hardware type:d}/{hardware:d}", "qp {qpn:x} wqe[{index:d}]", "wqe[~ {operation:w}",
      "opcode {operation:w}", "srq qp{receive:-}", "[rva {remote address:x} rkey {rkey:x}",
      "[va {local address:x} len {length:d} lkey {lkey:x}", "[inl len {inline bytes:d}",
      "rqpn {peer's QP:x}", "<rlid|dlid> {peer's LID:d}"}},
    {"UCX's log",
     "error on ~ qp {qpn:x} wqe[{index:d}]*(synd {syndrome:x} vend {vendor:x}",
     {"opcode {operation:w}"}},
    {"UCX's log", "completion with error {status:n} [qpn {qpn:x} wrid ~ vendor_err {vendor:x}"},
    {"UCX's log", "completion with error on qp {qpn:x} {status:n} syndrome {vendor:x}"},

    {linux_log,
     "error cqe on cqn {CQ number:x} ci{ethernet:-}*syndrome {syndrome:x} vendor syndrome "
     "{vendor:x}",
     {"<qn|sqn> {qpn:x}", "opcode {kind:x}"}},
    {linux_log,
     "requestor error cqe on cqn{request:-}*syndrome {syndrome:x} vendor syndrome {vendor:x}"},
    {linux_log,
     "responder error cqe on cqn{receive:-}*syndrome {syndrome:x} vendor syndrome {vendor:x}"},
    {linux_log, "syndrome {syndrome:x} vendor syndrome {vendor:x}"},
    {linux_log, "wc error {status:d} message"},
    {linux_log,
     "qp {qpn:d} error {syndrome as status:n} ({vendor:x} {raw hardware type:x} {hardware:x})"},
    {linux_log,
     "qp {qpn:d} error unrecognized status ({vendor:x} {raw hardware type:x} {hardware:x})"},
    {linux_log, "event (status {status:d} wrid ~ vend_err {vendor:x}"},       // IPoIB
    {linux_log, "failure {status:n} ({same status:d}) vend_err {vendor:x}"},  // iSER

    {"the driver's log",
     "local qp operation err (qpn {qpn:x}{older card:-}{local operation:-}",
     {"wqe index {older index:x}", "vendor syndrome {vendor:x}"}},
    {linux_log,
     "cqe error - vendor syndrome {vendor:x} syndrome {syndrome:x}{older card:-}{request:-}"},
    {linux_log,
     "cqe completed in error - vendor syndrom {vendor:d} syndrom {syndrome:d}{older "
     "card:-}{receive:-}"},

    {"DPDK's log",
     "unexpected cqe error syndrome {syndrome:x}{ethernet:-}",
     {"sqn {qpn:d}{request:-}", "rqn {qpn:d}{receive:-}", "wqe_counter {index:d}"}},

    {"NCCL's log", "got completion from peer*with <status|error> {status:s}", nccl_details,
     nccl_note},
    {"NCCL's log", "got completion with error {status:d} opcode", nccl_details, nccl_note},

    {"NVSHMEM's or DOCA's log",
     "got completion with err *syndrome {syndrome:x} vendor_err_synd {vendor:x}",
     {"hw_err_synd {hardware:x}", "hw_synd_type {raw hardware type:x}", "wqe_counter {index:d}",
      "s_wqe_opcode_qpn {opcode and qpn:x}"}},
    {"NVSHMEM's log", "ibgda_poll_cq failed with error {syndrome:d}"},
    {"NVSHMEM's log",
     "got ibdevx completion with error. hws {hardware:x} ves {vendor:x} syn {syndrome:x}"},
    {"NVSHMEM's log", "ibv_poll_cq failed, status: {status:d}"},

    {"perftest's log", "failed status<-|> {status:s} <(~|> wr_id ~ syndrom {vendor:x}"},
    {"Open MPI's log", "status number {status:d} for wr_id", {"vendor error {vendor:d}"}},
    {"Belfry's log", "wqe {index:d} of qp {qpn:x}*(syndrome {syndrome:x}", {"vendor's {vendor:x}"}},
};

constexpr Message::Details general_details = {
    "<vendor|vend> <error code|err code|error|err|syndrome|code|> <(|> {vendor:?}",
    "<qpn|qp_num|qp> 0x{qpn:x}"};

constexpr Message general_table[] = {
    {any_log, "status <(|'|\"|> {status:n}", general_details},
    {any_log, "{status:n} <(|[>{same status:d}", general_details},
    {any_log, "{status:n}*vend", general_details},
    {any_log, "<completion|wc|cqe>*{status:n}", general_details},
    {any_log, "status <(|> {status:d}*vend", general_details},
    {any_log, "<completion|wc><.|> <failed|with error|error|> <with|> status {status:d}",
     general_details},
    {any_log, "{constant:n}", general_details},
};

constexpr bool names_only_roles(std::string_view pattern) {
  while (pattern.find('{') != std::string_view::npos) {
    pattern.remove_prefix(pattern.find('{') + 1);
    if (!role_of(pattern.substr(0, pattern.find(':')))) return false;
  }
  return true;
}

// By value, because g++ 12 cannot read the defaulted details of a table in place.
constexpr bool is_spelt_right(Message message) {
  return names_only_roles(message.start) && std::ranges::all_of(message.details, names_only_roles);
}

static_assert(std::ranges::all_of(known_table, is_spelt_right) &&
                  std::ranges::all_of(general_table, is_spelt_right),
              "a pattern names a value that roles.hpp lacks");

}  // namespace

std::span<const Message> known_messages() { return known_table; }
std::span<const Message> general_messages() { return general_table; }

}  // namespace belfry::cli::decode
