// The program's memory that an MPI call reads or writes.
#pragma once

#include <cstddef>
#include <cstring>

#include <belfry/hal/base/checker_hooks.hpp>
#include <belfry/hal/base/error.hpp>

#include "hal/gpu/cpu/machine.hpp"
#include "sim/mpi/datatypes.hpp"

namespace belfry::sim::mpi {

/// Tells the checker. Throws Error if there are bytes but no address.
inline void note_access(const void* first, std::size_t bytes, bool writes) {
  if (first == nullptr && bytes != 0) throw Error("an argument is a null pointer");
  hal::tell_checker([&](hal::CheckerHooks& checker) { checker.touch({first, bytes}, writes); });
}

template <class T>
T read_argument(const void* variable) {
  note_access(variable, sizeof(T), /*writes=*/false);
  T value{};
  std::memcpy(&value, variable, sizeof value);
  return value;
}

template <class T>
void write_result(void* variable, const T& value) {
  note_access(variable, sizeof value, /*writes=*/true);
  std::memcpy(variable, &value, sizeof value);
}

struct Buffer {
  std::byte* data = nullptr;
  Signature signature{};

  void note_read() const { note_access(data, signature.bytes(), /*writes=*/false); }
  void note_write() const { note_access(data, signature.bytes(), /*writes=*/true); }
  /// Call it before using the bytes. They may be in GPU memory, which MPI reaches by a copy.
  void land_withheld_writes() const {
    if (signature.bytes() == 0) return;
    hal::executor::this_machine().land_withheld_writes({data, signature.bytes()});
  }
};

}  // namespace belfry::sim::mpi
