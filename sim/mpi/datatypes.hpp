// MPI's predefined datatypes and operators, with the handles that Open MPI and MPICH give them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace belfry::sim::mpi {

/// How a predefined object is known.
struct Predefined {
  const char* name;
  const char* open_mpi;  ///< Its handle is the address of the variable ompi_mpi_<this>.
  std::uint32_t mpich;
};

struct Operator : Predefined {
  enum class Kind : std::uint8_t {
    max,
    min,
    sum,
    product,
    logical_and,
    logical_or,
    logical_xor,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    min_location,
    max_location,
  };

  Kind kind;
};

struct Datatype : Predefined {
  enum class Kind : std::uint8_t { bytes, integer, floating, complex, pair };

  Kind kind;
  std::uint8_t size;    ///< Of an element's data.
  std::uint8_t extent;  ///< The same with its padding.
  /// Combines `count` elements of `from` with those of `into`. False if it has no such operator.
  bool (*combine)(Operator::Kind op, std::byte* into, const std::byte* from, std::size_t count);
};

std::span<const Datatype> datatypes();
std::span<const Operator> operators();

/// So many elements of one type. It means the same in every process.
class Signature {
 public:
  Signature() = default;
  Signature(std::uint64_t count, const Datatype& type)
      : count_(count), type_(static_cast<std::uint8_t>(&type - datatypes().data())) {}

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] const Datatype& type() const { return datatypes()[type_]; }
  [[nodiscard]] std::uint64_t bytes() const { return count_ * type().extent; }
  /// Whether data of the other's type keeps its meaning as this type. Bytes go with anything.
  [[nodiscard]] bool has_type_like(const Signature& other) const;
  /// Such as "4 of MPI_INT".
  [[nodiscard]] std::string text() const;

 private:
  std::uint64_t count_ = 0;
  std::uint8_t type_ = 0;
};

}  // namespace belfry::sim::mpi
