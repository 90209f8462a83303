// rocSHMEM's names for contexts and teams. Every context here may be shared by any threads and is
// drawn from one pool, so neither options nor a team's configuration have anything to choose.
#pragma once

#include <cstdint>
#include <optional>

#include <belfry/detail/current_pe.hpp>
#include <rocshmem/detail/generate.hpp>

// Under nvcc, g++ rejects the splits if they keep their results in local variables.
namespace rocshmem::detail {

inline int give_team(const std::optional<belfry::Team>& made, rocshmem_team_t* team) {
  *team = reinterpret_cast<rocshmem_team_t>(made ? belfry::detail::word_of(*made) : 0);
  return status_of(made.has_value());
}

inline int give_teams(const std::optional<belfry::TeamGrid>& made, rocshmem_team_t* row,
                      rocshmem_team_t* column) {
  give_team(made ? made->row : belfry::Team::invalid(), row);
  give_team(made ? made->column : belfry::Team::invalid(), column);
  return status_of(made.has_value());
}

inline namespace BELFRY_PLATFORM {

/// rocSHMEM has a pointer here. Each PE of a Cluster has its own contexts, so this is an object
/// that is indexed like one.
struct CtxArray {
  BELFRY_HD rocshmem_ctx_t operator[](int number) const {
    return Handles::ctx(belfry::detail::default_context().numbered(number).handle());
  }
};

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem::detail

namespace rocshmem {
inline namespace BELFRY_PLATFORM {

/// `rocshmem_ctx_array[i]` is a context that needs no creating, for each i below --contexts.
BELFRY_ROCSHMEM_OBJECT detail::CtxArray rocshmem_ctx_array{};

BELFRY_ROCSHMEM_FUNCTION(int, rocshmem_ctx_create, (std::int64_t /*options*/, rocshmem_ctx_t* ctx),
                         {
                           *ctx = BelfryApi::ctx(BelfryApi::context().create().handle());
                           return detail::status_of(*ctx != ROCSHMEM_CTX_INVALID);
                         })
BELFRY_ROCSHMEM_FUNCTION(void, rocshmem_ctx_destroy, (rocshmem_ctx_t ctx),
                         { BelfryApi::context(ctx).destroy(); })

/// One thread writes `*ctx`, which is therefore in __shared__ memory.
BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD int, rocshmem_wg_team_create_ctx,
                         (rocshmem_team_t team, long /*options*/, rocshmem_ctx_t* ctx), {
                           const auto made =
                               BelfryApi::context().work_group().create(BelfryApi::team(team));
                           belfry::detail::once<belfry::detail::WorkGroup>(
                               [&] { *ctx = BelfryApi::ctx(made.handle()); });
                           return detail::status_of(made.valid());
                         })
BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD int, rocshmem_wg_ctx_create,
                         (std::int64_t options, rocshmem_ctx_t* ctx), {
                           return rocshmem_wg_team_create_ctx(
                               ROCSHMEM_TEAM_WORLD, options,
                               static_cast<typename BelfryApi::Ctx*>(ctx));
                         })
BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD void, rocshmem_wg_ctx_destroy, (rocshmem_ctx_t * ctx),
                         { BelfryApi::context(*ctx).work_group().destroy(); })

BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD int, rocshmem_ctx_my_pe, (rocshmem_ctx_t ctx),
                         { return BelfryApi::context(ctx).my_pe(); })
BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD int, rocshmem_ctx_n_pes, (rocshmem_ctx_t ctx),
                         { return BelfryApi::context(ctx).n_pes(); })

BELFRY_ROCSHMEM_PLAIN_CALL(int, team_my_pe, (rocshmem_team_t team), my_pe(BelfryApi::team(team)))
BELFRY_ROCSHMEM_PLAIN_CALL(int, team_n_pes, (rocshmem_team_t team), n_pes(BelfryApi::team(team)))
BELFRY_ROCSHMEM_PLAIN_CALL(int, team_translate_pe,
                           (rocshmem_team_t src_team, int src_pe, rocshmem_team_t dest_team),
                           translate(BelfryApi::team(src_team), src_pe, BelfryApi::team(dest_team)))

BELFRY_ROCSHMEM_FUNCTION(int, rocshmem_team_split_strided,
                         (rocshmem_team_t parent, int start, int stride, int size,
                          const rocshmem_team_config_t* /*config*/, long /*mask*/,
                          rocshmem_team_t* team),
                         {
                           return detail::give_team(
                               belfry::detail::current_pe().split_strided(BelfryApi::team(parent),
                                                                          start, stride, size),
                               team);
                         })

BELFRY_ROCSHMEM_FUNCTION(int, rocshmem_team_split_2d,
                         (rocshmem_team_t parent, int xrange,
                          const rocshmem_team_config_t* /*xconfig*/, long /*xmask*/,
                          rocshmem_team_t* xteam, const rocshmem_team_config_t* /*yconfig*/,
                          long /*ymask*/, rocshmem_team_t* yteam),
                         {
                           return detail::give_teams(belfry::detail::current_pe().split_2d(
                                                         BelfryApi::team(parent), xrange),
                                                     xteam, yteam);
                         })

BELFRY_ROCSHMEM_FUNCTION(void, rocshmem_team_destroy, (rocshmem_team_t team),
                         { belfry::detail::current_pe().destroy(BelfryApi::team(team)); })

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
