// A PE without kernels: verbs_pe WHAT
//
//   variables                  checks transfers and atomics on the executable's variables
//   die, revoke, fail-queues   PE 1 does that while the PEs await a flag; PE 0 uses the revoked key
//   vanish                     likewise, but PE 1 falls silent as if its host had lost power
#include <infiniband/verbs.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <vector>

#include <belfry/context.hpp>
#include <belfry/host_runtime.hpp>

#include "src/runtime/memory/nic_addresses.hpp"

namespace {

struct Pe : belfry::HostRuntime {
  Pe() : HostRuntime(belfry::Settings::from_environment(), nullptr) {}
  [[nodiscard]] belfry::Context context() const { return belfry::Context(default_context()); }
};

ibv_mr* first_chunk;  ///< With the key that flags use.
std::vector<ibv_qp*> queue_pairs;

constexpr std::size_t length = 3000;
/// More than the memlock limit of the case that sets one.
std::array<std::uint64_t, std::size_t{2} << 20> variables;
const std::array<std::uint64_t, length> constants{11, 22, 33};
std::uint32_t visitors;

void fail(ibv_qp* pair) {
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_ERR;
  ibv_modify_qp(pair, &attributes, IBV_QP_STATE);
}

bool variables_work(belfry::Context context) {
  const int next = (context.my_pe() + 1) % context.n_pes();
  std::uint64_t* const written = &variables[variables.size() - length];
  context.put(written, constants.data(), length, next);
  context.get(variables.data(), constants.data(), length, next);
  context.atomic_add(&visitors, 1U, 0);
  context.barrier();
  return written[2] == 33 && variables[1] == 22 &&
         context.atomic_fetch(&visitors, 0) == static_cast<std::uint32_t>(context.n_pes());
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the linker's names.
extern "C" {
decltype(ibv_reg_mr_iova2) __real_ibv_reg_mr_iova2;
decltype(ibv_create_qp) __real_ibv_create_qp;

ibv_mr* __wrap_ibv_reg_mr_iova2(ibv_pd* domain, void* start, std::size_t bytes,
                                std::uint64_t address, unsigned access) {
  ibv_mr* region = __real_ibv_reg_mr_iova2(domain, start, bytes, address, access);
  if (address == belfry::nic_addresses::heap && first_chunk == nullptr) first_chunk = region;
  return region;
}

ibv_qp* __wrap_ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* attributes) {
  ibv_qp* pair = __real_ibv_create_qp(domain, attributes);
  if (pair != nullptr) queue_pairs.push_back(pair);
  return pair;
}
}
// NOLINTEND(readability-identifier-naming)

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string_view what = argv[1];
  Pe runtime;
  const belfry::Context context = runtime.context();
  if (what == "variables") return variables_work(context) ? EXIT_SUCCESS : 3;

  auto* flag = runtime.allocate<std::uint64_t>(1);
  if (context.my_pe() == 1) {
    if (what == "die") std::raise(SIGKILL);
    if (what == "revoke") ibv_dereg_mr(first_chunk);
    if (what == "fail-queues") fail(queue_pairs.at(0));
    if (what == "vanish") {
      // Its own proxy must not notice.
      ibv_context_ops& calls = queue_pairs.at(0)->context->ops;
      calls.poll_cq = [](ibv_cq*, int, ibv_wc*) { return 0; };
      calls.post_send = [](ibv_qp*, ibv_send_wr*, ibv_send_wr**) { return 0; };
      for (ibv_qp* pair : queue_pairs) fail(pair);
    }
  }
  while (context.my_pe() == 0 && what == "revoke") {
    context.p(flag, 0, 1);
    context.quiet();
  }
  context.wait_until(flag, belfry::Cmp::eq, 1);
}
