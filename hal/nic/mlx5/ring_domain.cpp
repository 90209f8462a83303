#include "hal/nic/mlx5/ring_domain.hpp"

#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>

#include <belfry/hal/base/error.hpp>

namespace belfry::hal::mlx5 {
namespace {

constexpr std::size_t dbrec_bytes = 64;  // A cache line each.

}  // namespace

RingDomain::RingDomain(const rdma::Port& port, const Processor& poster, std::uint32_t count,
                       std::size_t bytes_each)
    : poster_(poster),
      rings_{page_bytes(), count * round_up(bytes_each, page_bytes())},
      dbrecs_{dbrec_bytes, round_up(2 * dbrec_bytes * count, page_bytes())} {
  ibv_parent_domain_init_attr attributes{};
  attributes.pd = port.domain();
  attributes.comp_mask =
      IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT;
  attributes.alloc = allocate;
  attributes.free = [](ibv_pd*, void*, void*, std::uint64_t) {};
  attributes.pd_context = this;
  domain_ = rdma::own(ibv_alloc_parent_domain(port.context(), &attributes), "make a parent domain");
}

void* RingDomain::Arena::take(std::size_t bytes, std::size_t alignment, const Processor& poster) {
  alignment = std::max(alignment, unit);
  std::size_t skip = -reinterpret_cast<std::uintptr_t>(left.data()) & (alignment - 1);
  if (skip + bytes > left.size()) {
    Mapping& chunk = chunks.emplace_back(
        Mapping::pinned(poster, round_up(std::max(step, bytes), page_bytes()), alignment));
    left = {chunk.data(), chunk.size()};
    skip = 0;
  }
  void* piece = left.data() + skip;
  left = left.subspan(skip + bytes);
  return piece;
}

void* RingDomain::allocate(ibv_pd* /*domain*/, void* self, std::size_t bytes, std::size_t alignment,
                           std::uint64_t resource) {
  auto& owner = *static_cast<RingDomain*>(self);
  try {
    Arena& arena = resource == MLX5DV_RES_TYPE_DBR ? owner.dbrecs_ : owner.rings_;
    return arena.take(bytes, alignment, owner.poster_);
  } catch (const std::exception&) {
    owner.failure_ = std::current_exception();  // It cannot pass through libmlx5.
    return nullptr;
  }
}

rdma::Owned<ibv_cq> RingDomain::make_completions(std::uint32_t depth, QueuePair& pair) const {
  ibv_cq_init_attr_ex attributes{};
  attributes.cqe = depth - 1;  // libmlx5 adds one, and rounds up to a power of two.
  attributes.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD;
  attributes.flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN;
  attributes.parent_domain = get();
  mlx5dv_cq_init_attr format{};
  format.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE;
  format.cqe_size = sizeof(Cqe);
  rdma::Owned<ibv_cq> queue =
      own(ibv_cq_ex_to_cq(mlx5dv_create_cq(get()->context, &attributes, &format)),
          "create a completion queue");

  mlx5dv_cq granted{};
  mlx5dv_obj object{};
  object.cq = {queue.get(), &granted};
  rdma::check(mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ), "look into a completion queue");
  if (granted.cqe_cnt != depth) {
    throw Error(
        fmt::format("libmlx5 made a completion queue of {} entries instead of {}; use --nic verbs",
                    granted.cqe_cnt, depth));
  }
  pair.completions = static_cast<Cqe*>(granted.buf);
  pair.cq_dbrec = granted.dbrec;
  return queue;
}

}  // namespace belfry::hal::mlx5
