// What `belfry cc` turns the inline assembly of AMD and NVIDIA GPUs into.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <type_traits>

#include <belfry/hal/gpu/executor.hpp>
#include <belfry/hal/gpu/short_floats.hpp>

#include "atomics.h"

namespace belfry::hal::executor::assembly {

template <class T, int Count>
struct Vector {
  T at[Count];
};

/// Reads a register, which has bits and no type. A narrow integer is extended by its own sign.
template <class To, class From>
To get(From from) {
  if constexpr (std::is_pointer_v<From> || std::is_null_pointer_v<From>) {
    return assembly::get<To>(reinterpret_cast<std::uintptr_t>(from));
  } else if constexpr (std::is_integral_v<From> && sizeof(From) < sizeof(std::int64_t)) {
    return assembly::get<To>(static_cast<std::int64_t>(from));
  } else {
    To to{};
    __builtin_memcpy(static_cast<void*>(&to), &from,
                     sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
  }
}

template <class Operand, class T>
void set(Operand& operand, T value) {
  operand = assembly::get<std::remove_cv_t<Operand>>(value);
}

/// Gives `address`. The kernel fails, as it does on a GPU, if that is no multiple of `bytes`.
inline std::uint64_t aligned(std::uint64_t address, std::size_t bytes, Site site = Site::here()) {
  if (address % bytes == 0) return address;
  std::fprintf(stderr,
               "belfry: kernel failed: the assembly at %s:%d accesses %zu bytes at %p. Align the "
               "address to that size.\n",
               site.file, site.line, bytes, reinterpret_cast<void*>(address));
  abort_kernel();
}

/// For PTX's masks, which have 32 bits.
inline void require_wave_32(Site site = Site::here()) {
  if (wave_size() == 32) return;
  std::fprintf(stderr,
               "belfry: kernel failed: the assembly at %s:%d has a mask of 32 lanes, but a wave "
               "has %u. Set BELFRY_WAVE=32.\n",
               site.file, site.line, wave_size());
  abort_kernel();
}

// An access that is not atomic is a switch point too, so a loop of them sees each new value.

template <class T>
T load(std::uint64_t address) {
  switch_point();
  T value;
  __builtin_memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

template <class T>
void store(std::uint64_t address, T value) {
  switch_point();
  __builtin_memcpy(reinterpret_cast<void*>(address), &value, sizeof value);
}

/// The part of an atomic access that is never torn. Protocols that pack a flag beside its data rely
/// on eight bytes, even within a vector.
template <class T>
using Unit = std::conditional_t<
    sizeof(T) % 8 == 0, std::uint64_t,
    std::conditional_t<sizeof(T) % 4 == 0, std::uint32_t,
                       std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>>;
template <class T>
using Units = Vector<Unit<T>, sizeof(T) / sizeof(Unit<T>)>;

// AMD's loads and stores may be misaligned, and are then not atomic.

template <class T>
T load(std::uint64_t address, int order, MemoryScope scope) {
  if (address % sizeof(Unit<T>) != 0) return assembly::load<T>(address);
  Units<T> units;
  const auto* from = reinterpret_cast<const Unit<T>*>(address);
  for (Unit<T>& unit : units.at) unit = Atomics::load(from++, order, scope);
  return assembly::get<T>(units);
}

template <class T>
void store(std::uint64_t address, T value, int order, MemoryScope scope) {
  if (address % sizeof(Unit<T>) != 0) return assembly::store(address, value);
  const auto units = assembly::get<Units<T>>(value);
  auto* to = reinterpret_cast<Unit<T>*>(address);
  for (const Unit<T> unit : units.at) Atomics::store(to++, unit, order, scope);
}

template <Rmw Op, class T>
T fetch(std::uint64_t address, T value, int order, MemoryScope scope) {
  return Atomics::fetch<Op>(reinterpret_cast<T*>(address), value, order, scope);
}

template <class T>
T compare_swap(std::uint64_t address, T expected, T desired, int order, MemoryScope scope) {
  const int failure = order == __ATOMIC_ACQ_REL   ? __ATOMIC_ACQUIRE
                      : order == __ATOMIC_RELEASE ? __ATOMIC_RELAXED
                                                  : order;
  Atomics::compare_exchange(reinterpret_cast<T*>(address), &expected, desired, order, failure,
                            scope);
  return expected;
}

/// PTX's add.f32 in global memory, which takes subnormal operands and results for zero.
inline float add_flushing(std::uint64_t address, float value, int order, MemoryScope scope) {
  const auto flushed = [](float x) { return __builtin_fabsf(x) < __FLT_MIN__ ? x * 0 : x; };
  return Atomics::update(reinterpret_cast<float*>(address), order, scope,
                         [=](float old) { return flushed(flushed(old) + flushed(value)); });
}

/// PTX's add on the one or two `Float`s in `Bits`. The program must include the header of `Float`.
template <class Float, class Bits>
Bits add_packed(std::uint64_t address, Bits value, int order, MemoryScope scope) {
  using Floats = Vector<Float, sizeof(Bits) / sizeof(Float)>;
  return Atomics::update(reinterpret_cast<Bits*>(address), order, scope, [value](Bits old) {
    auto sums = assembly::get<Floats>(old);
    const auto terms = assembly::get<Floats>(value);
    const Float* term = terms.at;
    for (Float& sum : sums.at) sum = sum + *term++;
    return assembly::get<Bits>(sums);
  });
}

}  // namespace belfry::hal::executor::assembly
