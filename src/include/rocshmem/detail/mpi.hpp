// The calls that start a PE, which take MPI's communicators.
//
// rocSHMEM's header brings in MPI's, so this one does wherever the include path has it. All use of
// MPI is here, compiled into the program against the program's own MPI. It goes by the PMPI_ names,
// which lets the library tell the program's own calls from these.
#pragma once

#include <cstddef>
#include <cstdlib>

#include <belfry/detail/current_pe.hpp>
#include <belfry/hal/base/error_channel.hpp>
#include <belfry/rendezvous.hpp>
#include <rocshmem/detail/runtime.hpp>

#if defined(MPI_VERSION) || defined(HAVE_EXTERNAL_MPI) || (__has_include(<mpi.h>) && !defined(BELFRY_NO_MPI))

// MPI's C++ bindings would need a library of their own, which rocSHMEM's programs do not link.
#if !defined(OMPI_SKIP_MPICXX)
#define OMPI_SKIP_MPICXX 1
#endif
#if !defined(MPICH_SKIP_MPICXX)
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

// The files of one program need not all see MPI, so the two sets of definitions have two names.
#define BELFRY_MPI with_mpi

namespace rocshmem::detail {
inline namespace BELFRY_MPI {

/// A PE that exits unfinished has failed, and must not wait in MPI for peers that wait for it.
inline void finish_mpi() {
  int finished = 0;
  PMPI_Finalized(&finished);
  if (finished == 0 && !belfry::detail::has_current_pe()) PMPI_Finalize();
}

inline void start_mpi() {
  int state = 0;
  PMPI_Finalized(&state);
  if (state != 0) belfry::hal::die_on_host("MPI has been finalized; start rocSHMEM before that");
  PMPI_Initialized(&state);
  if (state != 0) return;
  PMPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &state);
  std::atexit(finish_mpi);
}

inline void start_on(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) comm = MPI_COMM_WORLD;  // As in rocSHMEM.
  if (!belfry::detail::should_meet_through_mpi()) {
    if (comm != MPI_COMM_WORLD) {
      belfry::hal::die_on_host("`belfry run` has no communicator but MPI_COMM_WORLD; use mpirun");
    }
    belfry::detail::start_current_pe();
    return;
  }
  start_mpi();
  belfry::Rendezvous rendezvous;
  PMPI_Comm_rank(comm, &rendezvous.rank);
  PMPI_Comm_size(comm, &rendezvous.size);
  rendezvous.state = &comm;
  rendezvous.allgather = [](void* state, const void* mine, void* all, std::size_t bytes) {
    const int count = static_cast<int>(bytes);
    return PMPI_Allgather(mine, count, MPI_BYTE, all, count, MPI_BYTE,
                          *static_cast<MPI_Comm*>(state)) == MPI_SUCCESS;
  };
  rendezvous.abort = [](int status) { PMPI_Abort(MPI_COMM_WORLD, status); };
  belfry::detail::start_current_pe(rendezvous);
}

}  // namespace BELFRY_MPI
}  // namespace rocshmem::detail

#else

#define BELFRY_MPI without_mpi

// Programs that otherwise use no MPI rely on rocSHMEM's header for these.
// NOLINTBEGIN(readability-identifier-naming)
enum MPI_Comm { MPI_COMM_WORLD };
[[noreturn]] inline int MPI_Abort(MPI_Comm /*comm*/, int status) {
  belfry::detail::exit_job(status);
}
// NOLINTEND(readability-identifier-naming)

namespace rocshmem::detail {
inline namespace BELFRY_MPI {
inline void start_on(MPI_Comm /*comm*/) { belfry::detail::start_current_pe(); }
}  // namespace BELFRY_MPI
}  // namespace rocshmem::detail

#endif

namespace rocshmem {
inline namespace BELFRY_MPI {

inline void rocshmem_init(MPI_Comm comm) { detail::start_on(comm); }
inline void rocshmem_init() { detail::start_on(MPI_COMM_WORLD); }

inline int rocshmem_init_thread(int /*requested*/, int* provided, MPI_Comm comm = MPI_COMM_WORLD) {
  detail::start_on(comm);
  rocshmem_query_thread(provided);
  return ROCSHMEM_SUCCESS;
}

inline int rocshmem_init_attr(unsigned int flags, const rocshmem_init_attr_t* attr) {
  if (attr == nullptr) return ROCSHMEM_ERROR;
  if (flags == ROCSHMEM_INIT_WITH_UNIQUEID) {
    belfry::detail::start_current_pe(belfry::Invitation{attr->uid, attr->rank, attr->nranks});
  } else if (flags == ROCSHMEM_INIT_WITH_MPI_COMM && attr->mpi_comm != nullptr) {
    detail::start_on(*static_cast<MPI_Comm*>(attr->mpi_comm));
  } else {
    return ROCSHMEM_ERROR;
  }
  return ROCSHMEM_SUCCESS;
}

}  // namespace BELFRY_MPI
}  // namespace rocshmem

#undef BELFRY_MPI
