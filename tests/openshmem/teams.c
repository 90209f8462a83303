#include "tests/openshmem/check.h"

static void invalid_handles_are_answered(void) {
  shmem_team_t team = SHMEM_TEAM_WORLD;
  shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
  shmem_team_config_t config;
  CHECK(shmem_team_my_pe(SHMEM_TEAM_INVALID) == -1 && shmem_team_n_pes(SHMEM_TEAM_INVALID) == -1);
  CHECK(shmem_team_get_config(SHMEM_TEAM_INVALID, 0, &config) != 0);
  CHECK(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &ctx) != 0 && ctx == SHMEM_CTX_INVALID);
  CHECK(shmem_ctx_get_team(ctx, &team) != 0 && team == SHMEM_TEAM_INVALID);
  CHECK(shmem_team_split_strided(SHMEM_TEAM_INVALID, 0, 1, 1, NULL, 0, &team) != 0);
  shmem_ctx_fence(ctx);
  shmem_ctx_quiet(ctx);
  shmem_ctx_destroy(ctx);
  shmem_team_destroy(team);
}

static void a_context_takes_the_ranks_of_its_team(void) {
  static int heard = -1;
  const int last = shmem_n_pes() - 1;
  shmem_team_config_t config = {3};
  shmem_team_t reversed;
  shmem_team_t found;
  shmem_ctx_t ctx;
  CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, last, -1, last + 1, &config,
                                 SHMEM_TEAM_NUM_CONTEXTS, &reversed) == 0);
  config.num_contexts = 0;
  CHECK(shmem_team_get_config(reversed, SHMEM_TEAM_NUM_CONTEXTS, &config) == 0);
  CHECK(config.num_contexts == 3 && shmem_team_my_pe(reversed) == last - shmem_my_pe());
  CHECK(shmem_team_translate_pe(reversed, 0, SHMEM_TEAM_WORLD) == last);
  CHECK(shmem_team_ptr(reversed, &heard, last - shmem_my_pe()) == &heard);
  CHECK(shmem_team_create_ctx(reversed, 0, &ctx) == 0);
  CHECK(shmem_ctx_get_team(ctx, &found) == 0 && found == reversed);
  shmem_p(ctx, &heard, shmem_my_pe(), shmem_my_pe());
  shmem_ctx_destroy(ctx);
  shmem_sync_all();
  CHECK(heard == last - shmem_my_pe());
  shmem_team_destroy(reversed);
}

static void a_grid_has_rows_and_columns(void) {
  const int me = shmem_my_pe();
  shmem_team_t row;
  shmem_team_t column;
  CHECK(shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, NULL, 0, &row, NULL, 0, &column) == 0);
  CHECK(shmem_team_my_pe(row) == me % 2 && shmem_team_my_pe(column) == me / 2);
  CHECK(shmem_team_n_pes(column) == (shmem_n_pes() + 1 - me % 2) / 2);
  shmem_team_destroy(row);
  shmem_team_destroy(column);
}

void test_teams(void) {
  invalid_handles_are_answered();
  a_context_takes_the_ranks_of_its_team();
  a_grid_has_rows_and_columns();
}
