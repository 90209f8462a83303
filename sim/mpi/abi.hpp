// The binary interface of the MPI that the program was compiled for: Open MPI's, or MPICH's, which
// its derivatives share. It is found out from the loaded symbols, so Belfry needs no <mpi.h>.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "sim/mpi/datatypes.hpp"

namespace belfry::sim::mpi {

/// A pointer in Open MPI. In MPICH it is an int, above which a register may hold anything.
enum class Handle : std::uintptr_t {};

/// What an MPI_Status says.
struct Status {
  int source;
  int tag;
  std::uint64_t bytes;
};

class Abi {
 public:
  static constexpr int any_tag = -1;
  static constexpr int undefined = -32766;

  /// Null if the program has neither MPI.
  static const Abi* of_program();

  [[nodiscard]] int any_source() const { return is_open_mpi_ ? -1 : -2; }
  [[nodiscard]] int null_process() const { return is_open_mpi_ ? -2 : -1; }
  [[nodiscard]] int shared_memory_split() const { return is_open_mpi_ ? 0 : 1; }
  [[nodiscard]] bool is_in_place(const void* buffer) const {
    return reinterpret_cast<std::intptr_t>(buffer) == (is_open_mpi_ ? 1 : -1);
  }
  [[nodiscard]] bool is_ignored(const void* status) const {
    return reinterpret_cast<std::intptr_t>(status) == (is_open_mpi_ ? 0 : 1);
  }

  [[nodiscard]] Handle world() const { return handle_of({"", "comm_world", 0x44000000}); }
  [[nodiscard]] Handle self() const { return handle_of({"", "comm_self", 0x44000001}); }
  [[nodiscard]] Handle null_communicator() const {
    return handle_of({"", "comm_null", 0x04000000});
  }
  [[nodiscard]] Handle byte() const { return handle_of({"", "byte", 0x4c00010d}); }
  /// An argument without the bits that are no part of it.
  [[nodiscard]] Handle trimmed(Handle argument) const;
  // These throw Error for any that is not in datatypes.hpp.
  [[nodiscard]] const Datatype& datatype(Handle argument) const;
  [[nodiscard]] const Operator& op(Handle argument) const;

  // These use the program's own variables, and tell the checker.
  [[nodiscard]] Handle read_handle(const void* variable) const;
  void write_handle(void* variable, Handle handle) const;
  [[nodiscard]] Status read_status(const void* variable) const;
  void write_status(void* variable, const Status& status) const;

 private:
  explicit Abi(bool is_open_mpi);
  [[nodiscard]] Handle handle_of(const Predefined& object) const;

  bool is_open_mpi_;
  std::unordered_map<Handle, const Datatype*> datatypes_;
  std::unordered_map<Handle, const Operator*> operators_;
};

}  // namespace belfry::sim::mpi
