// NVSHMEM's handles and constants. The constants have NVSHMEM's values, which programs in other
// languages copy.
#pragma once

#include <climits>
#include <cstdint>
#include <cstdio>

#define NVSHMEM_MAJOR_VERSION 1
#define NVSHMEM_MINOR_VERSION 3
#define NVSHMEM_MAX_NAME_LEN 256
// Programs test these to learn which calls exist, so they give the release whose API this is.
#define NVSHMEM_VENDOR_MAJOR_VERSION 3
#define NVSHMEM_VENDOR_MINOR_VERSION 4
#define NVSHMEM_VENDOR_PATCH_VERSION 5
#define NVSHMEM_VENDOR_VERSION 30405
#define NVSHMEM_VENDOR_STRING "Belfry, as NVSHMEM v3.4.5"

// NOLINTBEGIN(readability-identifier-naming, *-enum-size, *-enum-initial-value)
enum nvshmemx_status {
  NVSHMEMX_SUCCESS,
  NVSHMEMX_ERROR_INVALID_VALUE,
  NVSHMEMX_ERROR_OUT_OF_MEMORY,
  NVSHMEMX_ERROR_NOT_SUPPORTED,
  NVSHMEMX_ERROR_SYMMETRY,
  NVSHMEMX_ERROR_GPU_NOT_SELECTED,
  NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED,
  NVSHMEMX_ERROR_INTERNAL,
};
enum nvshmemx_cmp_type_t {
  NVSHMEM_CMP_EQ,
  NVSHMEM_CMP_NE,
  NVSHMEM_CMP_GT,
  NVSHMEM_CMP_LE,
  NVSHMEM_CMP_LT,
  NVSHMEM_CMP_GE,
  NVSHMEM_CMP_SENTINEL = INT_MAX,
};
enum nvshmemx_signal_op_t { NVSHMEM_SIGNAL_SET = 9, NVSHMEM_SIGNAL_ADD = 10 };
enum {
  NVSHMEM_THREAD_SINGLE,
  NVSHMEM_THREAD_FUNNELED,
  NVSHMEM_THREAD_SERIALIZED,
  NVSHMEM_THREAD_MULTIPLE,
};
enum nvshmemx_init_status_t {
  NVSHMEM_STATUS_NOT_INITIALIZED,
  NVSHMEM_STATUS_IS_BOOTSTRAPPED,
  NVSHMEM_STATUS_IS_INITIALIZED,
  NVSHMEM_STATUS_LIMITED_MPG,
  NVSHMEM_STATUS_FULL_MPG,
  NVSHMEM_STATUS_INVALID = INT_MAX,
};
enum {
  NVSHMEMX_INIT_WITH_MPI_COMM = 2,
  NVSHMEMX_INIT_WITH_SHMEM = 4,
  NVSHMEMX_INIT_WITH_UNIQUEID = 8,
};

using nvshmem_team_t = std::int32_t;
using nvshmemx_team_t = nvshmem_team_t;
enum nvshmem_team_id_t {
  NVSHMEM_TEAM_INVALID = -1,
  NVSHMEM_TEAM_WORLD,
  NVSHMEM_TEAM_SHARED,
  NVSHMEMX_TEAM_NODE,
  NVSHMEMX_TEAM_SAME_MYPE_NODE,
  NVSHMEM_TEAM_INDEX_MAX = INT_MAX,
};

struct nvshmem_team_config_t {
  int version;
  int num_contexts;
};
#define NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS 1

/// Pass all its bytes to the other PEs, and read neither member.
struct nvshmemx_uniqueid_t {
  int version;
  char internal[124];
};

struct nvshmemx_uniqueid_args_t {
  int version;
  nvshmemx_uniqueid_t* id;
  int myrank;
  int nranks;
};

struct nvshmemx_init_args_t {
  int version;
  nvshmemx_uniqueid_args_t uid_args;
};

struct nvshmemx_init_attr_t {
  int version;
  void* mpi_comm;  ///< Points to an MPI_Comm.
  nvshmemx_init_args_t args;
};
// NOLINTEND(readability-identifier-naming, *-enum-size, *-enum-initial-value)

// clang-format off
#define NVSHMEM_TEAM_CONFIG_INITIALIZER {}
#define NVSHMEMX_UNIQUEID_INITIALIZER {}
#define NVSHMEMX_UNIQUEID_ARGS_INITIALIZER {}
#define NVSHMEMX_INIT_ARGS_INITIALIZER {}
#define NVSHMEMX_INIT_ATTR_INITIALIZER {}
// clang-format on

// This one is private to NVSHMEM, but NVIDIA's own benchmarks use it.
#define NVSHMEMI_ERROR_PRINT(...) (std::fprintf(stderr, __VA_ARGS__), std::fputc('\n', stderr))
