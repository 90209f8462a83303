// Teams and contexts. A result of 0 is success.
#include "src/api/shmem/define.hpp"

namespace belfry::shmem {
namespace {

shmem_team_t configured(Team team, const shmem_team_config_t* config, long mask) {
  if (team.valid() && config != nullptr && (mask & SHMEM_TEAM_NUM_CONTEXTS) != 0) {
    current_pe().set_team_contexts(team, config->num_contexts);
  }
  return handle_of(team);
}

int get_config(Team team, long mask, shmem_team_config_t* config) {
  if (!team.valid()) return 1;
  if ((mask & SHMEM_TEAM_NUM_CONTEXTS) == 0) return 0;
  if (config == nullptr) return 1;
  config->num_contexts = current_pe().team_contexts(team);
  return 0;
}

int split_strided(Team parent, int start, int stride, int size, const shmem_team_config_t* config,
                  long mask, shmem_team_t* team) {
  const auto made =
      parent.valid() ? current_pe().split_strided(parent, start, stride, size) : std::nullopt;
  *team = configured(made.value_or(Team::invalid()), config, mask);
  return made ? 0 : 1;
}

int split_2d(Team parent, int width, const shmem_team_config_t* x_config, long x_mask,
             shmem_team_t* x_team, const shmem_team_config_t* y_config, long y_mask,
             shmem_team_t* y_team) {
  const auto made = parent.valid() ? current_pe().split_2d(parent, width) : std::nullopt;
  *x_team = configured(made ? made->row : Team::invalid(), x_config, x_mask);
  *y_team = configured(made ? made->column : Team::invalid(), y_config, y_mask);
  return made ? 0 : 1;
}

int create_context(Team team, shmem_ctx_t* ctx) {
  *ctx = handle_of(default_context().create(team));
  return *ctx == SHMEM_CTX_INVALID ? 1 : 0;
}

int get_team(shmem_ctx_t ctx, shmem_team_t* team) {
  *team = ctx == SHMEM_CTX_INVALID ? SHMEM_TEAM_INVALID : handle_of(context_of(ctx).team());
  return ctx == SHMEM_CTX_INVALID ? 1 : 0;
}

/// Ends the job if the context has been destroyed or was never created.
void require_context(shmem_ctx_t ctx) {
  if (ctx != SHMEM_CTX_INVALID) BELFRY_GUARDED(context_of(ctx).my_pe());
}

}  // namespace

extern "C" {
BELFRY_DEFINE(int, shmem_team_my_pe, (shmem_team_t team),
              BELFRY_GUARDED(default_context().my_pe(team_of(team))))
BELFRY_DEFINE(int, shmem_team_n_pes, (shmem_team_t team),
              BELFRY_GUARDED(default_context().n_pes(team_of(team))))
BELFRY_DEFINE(int, shmem_team_translate_pe,
              (shmem_team_t src_team, int src_pe, shmem_team_t dest_team),
              BELFRY_GUARDED(default_context().translate(team_of(src_team), src_pe,
                                                         team_of(dest_team))))
BELFRY_DEFINE(void*, shmem_team_ptr, (shmem_team_t team, const void* dest, int pe),
              pshmem_ptr(dest, pshmem_team_translate_pe(team, pe, SHMEM_TEAM_WORLD)))
BELFRY_DEFINE(int, shmem_team_get_config,
              (shmem_team_t team, long mask, shmem_team_config_t* config),
              BELFRY_GUARDED(get_config(team_of(team), mask, config)))
BELFRY_DEFINE(int, shmem_team_split_strided,
              (shmem_team_t parent, int start, int stride, int count,
               const shmem_team_config_t* config, long mask, shmem_team_t* new_team),
              BELFRY_GUARDED(split_strided(team_of(parent), start, stride, count, config, mask,
                                           new_team)))
BELFRY_DEFINE(int, shmem_team_split_2d,
              (shmem_team_t parent, int xrange, const shmem_team_config_t* x_config, long x_mask,
               shmem_team_t* x_team, const shmem_team_config_t* y_config, long y_mask,
               shmem_team_t* y_team),
              BELFRY_GUARDED(split_2d(team_of(parent), xrange, x_config, x_mask, x_team, y_config,
                                      y_mask, y_team)))
BELFRY_DEFINE(void, shmem_team_destroy, (shmem_team_t team),
              BELFRY_GUARDED(current_pe().destroy(team_of(team))))

// Every context may be shared by threads, so the options change nothing.
BELFRY_DEFINE(int, shmem_team_create_ctx, (shmem_team_t team, long, shmem_ctx_t* ctx),
              BELFRY_GUARDED(create_context(team_of(team), ctx)))
BELFRY_DEFINE(int, shmem_ctx_create, (long options, shmem_ctx_t* ctx),
              pshmem_team_create_ctx(SHMEM_TEAM_WORLD, options, ctx))
BELFRY_DEFINE(void, shmem_ctx_destroy, (shmem_ctx_t ctx),
              ctx == SHMEM_CTX_INVALID ? void() : BELFRY_GUARDED(context_of(ctx).destroy()))
BELFRY_DEFINE(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t* team), get_team(ctx, team))

// A session holds only hints. Every operation is posted when it is called, as it is outside one.
BELFRY_DEFINE(void, shmem_ctx_session_start,
              (shmem_ctx_t ctx, long, const shmem_ctx_session_config_t*, long),
              require_context(ctx))
BELFRY_DEFINE(void, shmem_ctx_session_stop, (shmem_ctx_t ctx), require_context(ctx))
}

}  // namespace belfry::shmem
