// Turns addresses of code into places in files, and those into source lines, through binutils.
#pragma once

#include <link.h>

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hal/base/descriptor.hpp"

namespace belfry::hal {

struct AddressRange {
  std::uint64_t start = UINT64_MAX;
  std::uint64_t end = 0;
};

/// The addresses that a loaded object takes.
AddressRange span_of(const dl_phdr_info& object);
/// The loaded object that holds `address`, or the executable if that is 0.
std::optional<dl_phdr_info> object_at(std::uint64_t address);
std::string executable_path();

/// Means the same in every process.
struct CodePlace {
  std::string module;
  std::uint64_t offset = 0;

  auto operator<=>(const CodePlace&) const = default;
};

/// Nothing if no loaded object holds `address`.
std::optional<CodePlace> place_of(std::uint64_t address);

struct SourceFrame {
  std::string function;  ///< Without its template arguments and parameters. Empty if not known.
  std::string file;
  int line = 0;  ///< 0 if there is no debug information, and `file` then means nothing.
};

/// Keeps an addr2line running, so that a module's debug information is read only once.
class SourceLines {
 public:
  /// Throws std::system_error if addr2line cannot be run.
  explicit SourceLines(const std::string& module);
  ~SourceLines();
  SourceLines(const SourceLines&) = delete;
  SourceLines& operator=(const SourceLines&) = delete;

  /// The function that holds `offset`, and then those that it was inlined into. None if the module
  /// cannot be read.
  std::vector<SourceFrame> frames_at(std::uint64_t offset);

 private:
  Descriptor socket_;
  pid_t process_ = 0;
};

/// SourceLines::frames_at() for each offset.
std::vector<std::vector<SourceFrame>> source_frames(const std::string& module,
                                                    std::span<const std::uint64_t> offsets);

/// `file` from the current folder, if it lies below that.
std::string nearby_path(const std::string& file);

}  // namespace belfry::hal
