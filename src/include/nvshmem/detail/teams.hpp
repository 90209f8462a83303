// NVSHMEM's names for teams.
#pragma once

#include <optional>

#include <belfry/detail/current_pe.hpp>
#include <nvshmem/detail/generate.hpp>

// Under nvcc, g++ rejects the splits if they keep their results in local variables.
namespace belfry::detail {

struct NvshmemTeamRequest {
  const nvshmem_team_config_t* config;
  long mask;
  nvshmem_team_t* handle;
};

inline int give_nvshmem_team(const std::optional<Team>& made, const NvshmemTeamRequest& request) {
  *request.handle = handle_of(made.value_or(Team::invalid()));
  if (*request.handle != NVSHMEM_TEAM_INVALID && request.config != nullptr &&
      (request.mask & NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS) != 0) {
    current_pe().set_team_contexts(team_with_handle(*request.handle), request.config->num_contexts);
  }
  return made ? NVSHMEMX_SUCCESS : NVSHMEMX_ERROR_INVALID_VALUE;
}

inline int give_nvshmem_teams(const std::optional<TeamGrid>& made, const NvshmemTeamRequest& row,
                              const NvshmemTeamRequest& column) {
  give_nvshmem_team(made ? made->row : Team::invalid(), row);
  give_nvshmem_team(made ? made->column : Team::invalid(), column);
  return made ? NVSHMEMX_SUCCESS : NVSHMEMX_ERROR_INVALID_VALUE;
}

}  // namespace belfry::detail

namespace belfry::nvshmem {
inline namespace BELFRY_PLATFORM {

BELFRY_API_FUNCTION(BELFRY_HD int, nvshmem_team_my_pe, (nvshmem_team_t team),
                    { return detail::my_pe(BelfryApi::team(team)); })
BELFRY_API_FUNCTION(BELFRY_HD int, nvshmem_team_n_pes, (nvshmem_team_t team),
                    { return detail::n_pes(BelfryApi::team(team)); })
BELFRY_NVSHMEM_CALL(int, nvshmem_team_translate_pe,
                    (nvshmem_team_t src_team, int src_pe, nvshmem_team_t dest_team),
                    translate(BelfryApi::team(src_team), src_pe, BelfryApi::team(dest_team)))

BELFRY_API_FUNCTION(int, nvshmem_team_split_strided,
                    (nvshmem_team_t parent, int start, int stride, int size,
                     const nvshmem_team_config_t* config, long mask, nvshmem_team_t* team),
                    {
                      return detail::give_nvshmem_team(
                          detail::current_pe().split_strided(BelfryApi::team(parent), start, stride,
                                                             size),
                          {config, mask, team});
                    })
BELFRY_API_FUNCTION(int, nvshmem_team_split_2d,
                    (nvshmem_team_t parent, int xrange, const nvshmem_team_config_t* xconfig,
                     long xmask, nvshmem_team_t* xteam, const nvshmem_team_config_t* yconfig,
                     long ymask, nvshmem_team_t* yteam),
                    {
                      return detail::give_nvshmem_teams(
                          detail::current_pe().split_2d(BelfryApi::team(parent), xrange),
                          {xconfig, xmask, xteam}, {yconfig, ymask, yteam});
                    })
BELFRY_API_FUNCTION(void, nvshmem_team_get_config,
                    (nvshmem_team_t team, nvshmem_team_config_t* config), {
                      config->num_contexts =
                          detail::current_pe().team_contexts(BelfryApi::team(team));
                    })
BELFRY_API_FUNCTION(void, nvshmem_team_destroy, (nvshmem_team_t team),
                    { detail::current_pe().destroy(BelfryApi::team(team)); })

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::nvshmem
