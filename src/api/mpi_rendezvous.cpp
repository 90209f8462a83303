#include "src/api/mpi_rendezvous.hpp"

#include <dlfcn.h>

#include <belfry/hal/base/error.hpp>
#include <belfry/hal/base/error_channel.hpp>

namespace belfry::detail {
namespace {

using sim::mpi::Abi;
using sim::mpi::Handle;

/// The PMPI_ names tell the library's calls from the program's own.
template <class... Arguments>
bool call_mpi(const char* name, Arguments... arguments) {
  void* function = dlsym(RTLD_DEFAULT, name);
  return function != nullptr &&
         reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

bool is_mpi_running() {
  int started = 0;
  int finished = 0;
  return call_mpi("PMPI_Initialized", &started) && call_mpi("PMPI_Finalized", &finished) &&
         started != 0 && finished == 0;
}

}  // namespace

MpiRendezvous::MpiRendezvous(const void* communicator) {
  if (!is_mpi_running()) {
    throw Error("cannot start on a communicator while MPI is not running; call MPI_Init first");
  }
  const Abi* abi = Abi::of_program();
  if (abi == nullptr) {
    throw Error("this MPI is neither Open MPI nor derived from MPICH; start by a unique ID");
  }
  communicator_ = communicator == nullptr ? abi->world() : abi->read_handle(communicator);
  if (communicator_ == abi->null_communicator()) {
    throw Error("cannot start on MPI_COMM_NULL; call init only on a group's members");
  }
}

Rendezvous MpiRendezvous::rendezvous() {
  Rendezvous made;
  if (!call_mpi("PMPI_Comm_rank", communicator_, &made.rank) ||
      !call_mpi("PMPI_Comm_size", communicator_, &made.size)) {
    hal::die_on_host("MPI refused the communicator; set mpi_comm to the address of an MPI_Comm");
  }
  made.state = &communicator_;
  made.allgather = [](void* state, const void* mine, void* all, std::size_t bytes) {
    const int count = static_cast<int>(bytes);
    const Handle type = Abi::of_program()->byte();
    return call_mpi("PMPI_Allgather", mine, count, type, all, count, type,
                    *static_cast<Handle*>(state));
  };
  made.abort = [](int status) { call_mpi("PMPI_Abort", Abi::of_program()->world(), status); };
  return made;
}

}  // namespace belfry::detail
