#include "sim/mpi/abi.hpp"

#include <dlfcn.h>

#include <string>

#include "sim/mpi/arguments.hpp"

namespace belfry::sim::mpi {
namespace {

// The two layouts of MPI_Status. A call that completes one message leaves `error` alone.
struct OpenMpiStatus {
  int source;
  int tag;
  int error;
  int cancelled;
  std::size_t bytes;
};

struct MpichStatus {
  std::uint32_t low_bytes;
  std::uint32_t high_bytes;  ///< Above a bit for cancellation.
  int source;
  int tag;
  int error;
};

}  // namespace

// They are never destroyed, since exit handlers call MPI.
const Abi* Abi::of_program() {
  if (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") != nullptr) {
    static const Abi* const open_mpi = new Abi(/*is_open_mpi=*/true);
    return open_mpi;
  }
  if (dlsym(RTLD_DEFAULT, "MPIR_Dup_fn") == nullptr) return nullptr;
  static const Abi* const mpich = new Abi(/*is_open_mpi=*/false);
  return mpich;
}

Abi::Abi(bool is_open_mpi) : is_open_mpi_(is_open_mpi) {
  for (const Datatype& type : datatypes()) datatypes_[handle_of(type)] = &type;
  for (const Operator& op : operators()) operators_[handle_of(op)] = &op;
}

Handle Abi::handle_of(const Predefined& object) const {
  if (!is_open_mpi_) return Handle{object.mpich};
  const std::string variable = std::string("ompi_mpi_") + object.open_mpi;
  return Handle{reinterpret_cast<std::uintptr_t>(dlsym(RTLD_DEFAULT, variable.c_str()))};
}

Handle Abi::trimmed(Handle argument) const {
  return is_open_mpi_ ? argument : Handle{static_cast<std::uint32_t>(argument)};
}

const Datatype& Abi::datatype(Handle argument) const {
  const auto found = datatypes_.find(trimmed(argument));
  if (found != datatypes_.end()) return *found->second;
  throw Error("the datatype is none of MPI's predefined ones for C and C++");
}

const Operator& Abi::op(Handle argument) const {
  const auto found = operators_.find(trimmed(argument));
  if (found != operators_.end()) return *found->second;
  throw Error("the operator is none of MPI's predefined ones for reductions");
}

Handle Abi::read_handle(const void* variable) const {
  return is_open_mpi_ ? read_argument<Handle>(variable)
                      : Handle{read_argument<std::uint32_t>(variable)};
}

void Abi::write_handle(void* variable, Handle handle) const {
  if (is_open_mpi_) {
    write_result(variable, handle);
  } else {
    write_result(variable, static_cast<std::uint32_t>(handle));
  }
}

Status Abi::read_status(const void* variable) const {
  if (is_ignored(variable)) throw Error("the status is MPI_STATUS_IGNORE");
  if (is_open_mpi_) {
    const auto status = read_argument<OpenMpiStatus>(variable);
    return {status.source, status.tag, status.bytes};
  }
  const auto status = read_argument<MpichStatus>(variable);
  return {status.source, status.tag,
          std::uint64_t{status.high_bytes} >> 1 << 32 | status.low_bytes};
}

void Abi::write_status(void* variable, const Status& status) const {
  if (is_ignored(variable)) return;
  const auto [source, tag, bytes] = status;
  if (is_open_mpi_) {
    const int error = read_argument<OpenMpiStatus>(variable).error;
    write_result(variable, OpenMpiStatus{source, tag, error, 0, bytes});
  } else {
    const int error = read_argument<MpichStatus>(variable).error;
    write_result(variable,
                 MpichStatus{static_cast<std::uint32_t>(bytes),
                             static_cast<std::uint32_t>(bytes >> 32 << 1), source, tag, error});
  }
}

}  // namespace belfry::sim::mpi
