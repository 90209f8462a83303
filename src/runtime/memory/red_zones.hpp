#pragma once

#include <cstddef>
#include <vector>

namespace belfry {

/// Tells AddressSanitizer which bytes of the symmetric heap belong to no object. Offsets are from
/// the heap's base. In a process without the sanitizer it does nothing.
class RedZones {
 public:
  /// Whether `belfry check` watches, or the program has the sanitizer, however the library was
  /// built.
  static bool are_checked();

  RedZones() = default;
  ~RedZones();
  RedZones(const RedZones&) = delete;
  RedZones& operator=(const RedZones&) = delete;

  /// Adds one of this process's mappings of a heap, which must outlive this.
  void watch(std::byte* base);

  /// The bytes are an object's. All others up to `committed` that never were become red.
  void allow(std::size_t offset, std::size_t bytes, std::size_t committed);
  void forbid(std::size_t offset, std::size_t bytes);

 private:
  std::vector<std::byte*> bases_;
  /// The sanitizer has heard of nothing from here on. Its shadow there is left untouched, so that a
  /// huge object costs no memory.
  std::size_t known_ = 0;
};

}  // namespace belfry
