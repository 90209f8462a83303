#include "sim/mpi/datatypes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <complex>
#include <concepts>
#include <cstring>
#include <optional>
#include <type_traits>

namespace belfry::sim::mpi {
namespace {

using Op = Operator::Kind;

template <class T>
struct Located {
  T value;
  int index;
};

template <std::integral T>
std::optional<T> combined(Op op, T one, T other) {
  // Sums and products wrap.
  const auto first = std::uint64_t{static_cast<std::make_unsigned_t<T>>(one)};
  const auto second = std::uint64_t{static_cast<std::make_unsigned_t<T>>(other)};
  switch (op) {
    case Op::max: return std::max(one, other);
    case Op::min: return std::min(one, other);
    case Op::sum: return static_cast<T>(first + second);
    case Op::product: return static_cast<T>(first * second);
    case Op::logical_and: return static_cast<T>(one != 0 && other != 0);
    case Op::logical_or: return static_cast<T>(one != 0 || other != 0);
    case Op::logical_xor: return static_cast<T>((one != 0) != (other != 0));
    case Op::bitwise_and: return static_cast<T>(first & second);
    case Op::bitwise_or: return static_cast<T>(first | second);
    case Op::bitwise_xor: return static_cast<T>(first ^ second);
    default: return std::nullopt;
  }
}

template <std::floating_point T>
std::optional<T> combined(Op op, T one, T other) {
  switch (op) {
    case Op::max: return std::max(one, other);
    case Op::min: return std::min(one, other);
    case Op::sum: return one + other;
    case Op::product: return one * other;
    default: return std::nullopt;
  }
}

template <class T>
std::optional<std::complex<T>> combined(Op op, std::complex<T> one, std::complex<T> other) {
  if (op != Op::sum && op != Op::product) return std::nullopt;
  return op == Op::sum ? one + other : one * other;
}

template <class T>
std::optional<Located<T>> combined(Op op, Located<T> one, Located<T> other) {
  if (op != Op::min_location && op != Op::max_location) return std::nullopt;
  if (one.value == other.value) return one.index < other.index ? one : other;
  return (one.value < other.value) == (op == Op::min_location) ? one : other;
}

template <class T>
bool combine(Op op, std::byte* into, const std::byte* from, std::size_t count) {
  if (!combined(op, T{}, T{})) return false;
  for (std::size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {
    T one{};
    T other{};
    std::memcpy(&one, into + at, sizeof one);
    std::memcpy(&other, from + at, sizeof other);
    one = combined(op, one, other).value_or(one);
    std::memcpy(into + at, &one, sizeof one);
  }
  return true;
}

template <class T>
constexpr Datatype scalar(const Predefined& names, Datatype::Kind kind) {
  return {names, kind, sizeof(T), sizeof(T), combine<T>};
}

template <class T>
constexpr Datatype integer(const Predefined& names) {
  return scalar<T>(names, Datatype::Kind::integer);
}

template <class T>
constexpr Datatype floating(const Predefined& names) {
  return scalar<T>(names, Datatype::Kind::floating);
}

template <class T>
constexpr Datatype complex(const Predefined& names) {
  return scalar<std::complex<T>>(names, Datatype::Kind::complex);
}

template <class T>
constexpr Datatype pair(const Predefined& names) {
  return {names, Datatype::Kind::pair, sizeof(T) + sizeof(int), sizeof(Located<T>),
          combine<Located<T>>};
}

constexpr std::array all_datatypes{
    scalar<std::uint8_t>({"MPI_BYTE", "byte", 0x4c00010d}, Datatype::Kind::bytes),
    scalar<char>({"MPI_CHAR", "char", 0x4c000101}, Datatype::Kind::bytes),
    integer<signed char>({"MPI_SIGNED_CHAR", "signed_char", 0x4c000118}),
    integer<unsigned char>({"MPI_UNSIGNED_CHAR", "unsigned_char", 0x4c000102}),
    integer<wchar_t>({"MPI_WCHAR", "wchar", 0x4c00040e}),
    integer<short>({"MPI_SHORT", "short", 0x4c000203}),
    integer<unsigned short>({"MPI_UNSIGNED_SHORT", "unsigned_short", 0x4c000204}),
    integer<int>({"MPI_INT", "int", 0x4c000405}),
    integer<unsigned>({"MPI_UNSIGNED", "unsigned", 0x4c000406}),
    integer<long>({"MPI_LONG", "long", 0x4c000807}),
    integer<unsigned long>({"MPI_UNSIGNED_LONG", "unsigned_long", 0x4c000808}),
    integer<std::int64_t>({"MPI_LONG_LONG", "long_long_int", 0x4c000809}),
    integer<std::uint64_t>({"MPI_UNSIGNED_LONG_LONG", "unsigned_long_long", 0x4c000819}),
    integer<std::int8_t>({"MPI_INT8_T", "int8_t", 0x4c000137}),
    integer<std::int16_t>({"MPI_INT16_T", "int16_t", 0x4c000238}),
    integer<std::int32_t>({"MPI_INT32_T", "int32_t", 0x4c000439}),
    integer<std::int64_t>({"MPI_INT64_T", "int64_t", 0x4c00083a}),
    integer<std::uint8_t>({"MPI_UINT8_T", "uint8_t", 0x4c00013b}),
    integer<std::uint16_t>({"MPI_UINT16_T", "uint16_t", 0x4c00023c}),
    integer<std::uint32_t>({"MPI_UINT32_T", "uint32_t", 0x4c00043d}),
    integer<std::uint64_t>({"MPI_UINT64_T", "uint64_t", 0x4c00083e}),
    integer<std::int64_t>({"MPI_AINT", "aint", 0x4c000843}),
    integer<std::int64_t>({"MPI_OFFSET", "offset", 0x4c000844}),
    integer<std::int64_t>({"MPI_COUNT", "count", 0x4c000845}),
    integer<std::uint8_t>({"MPI_C_BOOL", "c_bool", 0x4c00013f}),
    integer<std::uint8_t>({"MPI_CXX_BOOL", "cxx_bool", 0x4c000133}),
    floating<float>({"MPI_FLOAT", "float", 0x4c00040a}),
    floating<double>({"MPI_DOUBLE", "double", 0x4c00080b}),
    floating<long double>({"MPI_LONG_DOUBLE", "long_double", 0x4c00100c}),
    complex<float>({"MPI_C_FLOAT_COMPLEX", "c_float_complex", 0x4c000840}),
    complex<double>({"MPI_C_DOUBLE_COMPLEX", "c_double_complex", 0x4c001041}),
    complex<long double>({"MPI_C_LONG_DOUBLE_COMPLEX", "c_long_double_complex", 0x4c002042}),
    complex<float>({"MPI_CXX_FLOAT_COMPLEX", "cxx_cplex", 0x4c000834}),
    complex<double>({"MPI_CXX_DOUBLE_COMPLEX", "cxx_dblcplex", 0x4c001035}),
    complex<long double>({"MPI_CXX_LONG_DOUBLE_COMPLEX", "cxx_ldblcplex", 0x4c002036}),
    pair<short>({"MPI_SHORT_INT", "short_int", 0x8c000003}),
    pair<int>({"MPI_2INT", "2int", 0x4c000816}),
    pair<long>({"MPI_LONG_INT", "long_int", 0x8c000002}),
    pair<float>({"MPI_FLOAT_INT", "float_int", 0x8c000000}),
    pair<double>({"MPI_DOUBLE_INT", "double_int", 0x8c000001}),
    pair<long double>({"MPI_LONG_DOUBLE_INT", "longdbl_int", 0x8c000004}),
};

constexpr std::array all_operators{
    Operator{{"MPI_MAX", "op_max", 0x58000001}, Op::max},
    Operator{{"MPI_MIN", "op_min", 0x58000002}, Op::min},
    Operator{{"MPI_SUM", "op_sum", 0x58000003}, Op::sum},
    Operator{{"MPI_PROD", "op_prod", 0x58000004}, Op::product},
    Operator{{"MPI_LAND", "op_land", 0x58000005}, Op::logical_and},
    Operator{{"MPI_BAND", "op_band", 0x58000006}, Op::bitwise_and},
    Operator{{"MPI_LOR", "op_lor", 0x58000007}, Op::logical_or},
    Operator{{"MPI_BOR", "op_bor", 0x58000008}, Op::bitwise_or},
    Operator{{"MPI_LXOR", "op_lxor", 0x58000009}, Op::logical_xor},
    Operator{{"MPI_BXOR", "op_bxor", 0x5800000a}, Op::bitwise_xor},
    Operator{{"MPI_MINLOC", "op_minloc", 0x5800000b}, Op::min_location},
    Operator{{"MPI_MAXLOC", "op_maxloc", 0x5800000c}, Op::max_location},
};

}  // namespace

std::span<const Datatype> datatypes() { return all_datatypes; }
std::span<const Operator> operators() { return all_operators; }

bool Signature::has_type_like(const Signature& other) const {
  const Datatype& own = type();
  const Datatype& others = other.type();
  return count_ == 0 || other.count_ == 0 || own.kind == Datatype::Kind::bytes ||
         others.kind == Datatype::Kind::bytes ||
         (own.kind == others.kind && own.size == others.size);
}

std::string Signature::text() const { return fmt::format("{} of {}", count_, type().name); }

}  // namespace belfry::sim::mpi
