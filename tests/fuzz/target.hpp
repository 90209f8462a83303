// What every libFuzzer target needs.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace belfry::fuzz {

/// Ends the run, so that libFuzzer keeps the input, unless `claim` holds.
inline void require(bool holds, std::string_view claim) {
  if (holds) return;
  std::fprintf(stderr, "not true of this input: %.*s\n", static_cast<int>(claim.size()),
               claim.data());
  std::abort();
}

/// Takes decisions from the input. Once that is used up, each is the first of its choices.
class Choices : public FuzzedDataProvider {
 public:
  using FuzzedDataProvider::FuzzedDataProvider;

  [[nodiscard]] bool any_left() { return remaining_bytes() != 0; }
  bool flag() { return ConsumeBool(); }
  std::uint32_t below(std::size_t count) {
    return ConsumeIntegralInRange(0U, static_cast<std::uint32_t>(count - 1));
  }
  template <class T>
  T any() {
    return ConsumeIntegral<T>();
  }
  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }
};

}  // namespace belfry::fuzz
