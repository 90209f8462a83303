// What the host programs share. Each has one bug, which the argument `fixed` corrects.
#pragma once

#include <shmem.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// Written by start() alone.
static bool fixed;
static int me;

static inline void start(int argc, char** argv) {
  fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
  int provided = 0;
  shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
  me = shmem_my_pe();
}

static inline int finish(void) {
  shmem_finalize();
  return 0;
}

// Only the corrected twin has to be right. The volatile keeps the caller's loads in both.
static inline void expect(bool right) {
  const volatile bool seen = right;
  if (seen || !fixed) return;
  fprintf(stderr, "PE %d: wrong data\n", me);
  shmem_global_exit(1);
}

static inline shmem_ctx_t context_on(shmem_team_t team) {
  shmem_ctx_t context = SHMEM_CTX_INVALID;
  if (shmem_team_create_ctx(team, 0, &context) != 0) shmem_global_exit(2);
  return context;
}

// Collective over the world. PEs outside the new team get SHMEM_TEAM_INVALID.
static inline shmem_team_t team_of(int first, int stride, int size) {
  const shmem_team_config_t config = {.num_contexts = 1};
  shmem_team_t team = SHMEM_TEAM_INVALID;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, first, stride, size, &config, SHMEM_TEAM_NUM_CONTEXTS,
                           &team);
  return team;
}
