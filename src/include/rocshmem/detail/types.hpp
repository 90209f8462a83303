// rocSHMEM's handles and constants.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <belfry/hal/base/platform.hpp>

#define ROCSHMEM_MAJOR_VERSION 1
#define ROCSHMEM_MINOR_VERSION 4
#define ROCSHMEM_MAX_NAME_LEN 64
// Programs test these to learn which calls exist, so they give the release whose API this is.
#define ROCSHMEM_VENDOR_MAJOR_VERSION 3
#define ROCSHMEM_VENDOR_MINOR_VERSION 7
#define ROCSHMEM_VENDOR_PATCH_VERSION 0
#define ROCSHMEM_VERSION "3.7.0"
#define ROCSHMEM_VENDOR_STRING "Belfry, as rocSHMEM " ROCSHMEM_VERSION

#define ROCSHMEM_UNIQUE_ID_BYTES 128

// NOLINTBEGIN(readability-identifier-naming)
namespace rocshmem {

// Autoconf gives a program a macro of this name.
#ifndef VERSION
inline constexpr char VERSION[] = ROCSHMEM_VERSION;
#endif

enum class BackendType { GDA_BACKEND, RO_BACKEND, IPC_BACKEND };

enum ROCSHMEM_STATUS { ROCSHMEM_SUCCESS, ROCSHMEM_ERROR };
enum ROCSHMEM_OP {
  ROCSHMEM_SUM,
  ROCSHMEM_MAX,
  ROCSHMEM_MIN,
  ROCSHMEM_PROD,
  ROCSHMEM_AND,
  ROCSHMEM_OR,
  ROCSHMEM_XOR,
  ROCSHMEM_REPLACE,
};
enum ROCSHMEM_SIGNAL_OPS { ROCSHMEM_SIGNAL_SET, ROCSHMEM_SIGNAL_ADD };
enum rocshmem_cmps {
  ROCSHMEM_CMP_EQ,
  ROCSHMEM_CMP_NE,
  ROCSHMEM_CMP_GT,
  ROCSHMEM_CMP_GE,
  ROCSHMEM_CMP_LT,
  ROCSHMEM_CMP_LE,
};
enum rocshmem_thread_ops {
  ROCSHMEM_THREAD_SINGLE,
  ROCSHMEM_THREAD_FUNNELED,
  ROCSHMEM_THREAD_WG_FUNNELED,
  ROCSHMEM_THREAD_SERIALIZED,
  ROCSHMEM_THREAD_MULTIPLE,
};
enum rocshmem_team_configs { ROCSHMEM_TEAM_DEFAULT_CONFIGS, ROCSHMEM_TEAM_NUM_CONTEXTS };

constexpr int ROCSHMEM_CTX_ZERO = 0;
constexpr int ROCSHMEM_CTX_NOSTORE = 1;
constexpr int ROCSHMEM_CTX_SERIALIZED = 2;
constexpr int ROCSHMEM_CTX_WG_PRIVATE = 4;
constexpr int ROCSHMEM_CTX_SHARED = 8;

constexpr std::size_t ROCSHMEM_SYNC_VALUE = 0;
constexpr std::size_t ROCSHMEM_BARRIER_SYNC_SIZE = 256;
constexpr std::size_t ROCSHMEM_REDUCE_SYNC_SIZE = 256;
constexpr std::size_t ROCSHMEM_BCAST_SYNC_SIZE = 256;
constexpr std::size_t ROCSHMEM_ALLTOALL_SYNC_SIZE = 513;
constexpr std::size_t ROCSHMEM_FCOLLECT_SYNC_SIZE = 513;
constexpr std::size_t ROCSHMEM_REDUCE_MIN_WRKDATA_SIZE = 1024;
constexpr std::size_t ROCSHMEM_ATA_MAX_WRKDATA_SIZE = std::size_t{4} << 20;

constexpr unsigned int ROCSHMEM_INIT_WITH_MPI_COMM = 0;
constexpr unsigned int ROCSHMEM_INIT_WITH_UNIQUEID = 1;

using rocshmem_uniqueid_t = std::array<std::uint8_t, ROCSHMEM_UNIQUE_ID_BYTES>;

struct rocshmem_init_attr_t {
  std::int32_t rank;
  std::int32_t nranks;
  rocshmem_uniqueid_t uid;
  void* mpi_comm;  ///< Points to an MPI_Comm.
};

struct rocshmem_ctx_t {
  /// The address of the context's state, plus 1 if it is for kernels. The default context and the
  /// invalid one have reserved values.
  void* ctx_opaque;
  void* team_opaque;  ///< Tells a created context from others that have had its state.

  BELFRY_HD friend bool operator==(rocshmem_ctx_t a, rocshmem_ctx_t b) {
    return a.ctx_opaque == b.ctx_opaque && a.team_opaque == b.team_opaque;
  }
  BELFRY_HD friend bool operator!=(rocshmem_ctx_t a, rocshmem_ctx_t b) { return !(a == b); }

 private:
  // Argument-dependent lookup does not find the object of this name.
  template <class... Pe>
  BELFRY_HD friend void rocshmem_ctx_fence(rocshmem_ctx_t ctx, Pe... pe) {
    belfry_fence_on(ctx, pe...);
  }
};

/// Not an address, but a belfry::Team in one word, so that it means the same to both sides.
using rocshmem_team_t = std::uint64_t*;

struct rocshmem_team_config_t {
  int num_contexts;
};

constexpr rocshmem_team_t ROCSHMEM_TEAM_INVALID = nullptr;  // NOLINT(misc-misplaced-const)

}  // namespace rocshmem
// NOLINTEND(readability-identifier-naming)
