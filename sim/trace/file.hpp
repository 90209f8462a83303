// A trace on disk: a header, and then records that each carry their own length and checksums. So a
// file that was cut off can be told from one that was damaged.
#pragma once

#include <atomic>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/trace/record.hpp"

namespace belfry::sim::trace {

constexpr std::uint32_t format_version = 1;

std::vector<std::byte> file_header();
/// The record as it is stored.
std::vector<std::byte> frame(const Record& record);

/// Every PE appends to the one file, a whole record at a time and with no buffer. So the order is
/// the run's, and a PE that dies loses nothing.
class Writer {
 public:
  /// Throws Error if the file cannot be written, or holds something other than a trace.
  static std::shared_ptr<Writer> create(const std::string& path);
  /// For the PEs of other processes, once it has been created.
  static std::shared_ptr<Writer> join(const std::string& path);

  Writer(std::string path, int flags);
  ~Writer();
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  /// If it cannot, it warns once and the trace ends there.
  void append(const Record& record);

 private:
  void write(const std::vector<std::byte>& bytes);

  std::string path_;
  int descriptor_;
  std::atomic<bool> failed_{false};
};

class Reader {
 public:
  /// Throws Error unless `in` starts as a trace of a version that this can read.
  explicit Reader(std::istream& in);

  /// Its data lasts until the next call. Nothing at the end. Throws Error if it is damaged.
  std::optional<Record> next();

  /// Of the record that next() gave or stopped at. The first is number 1.
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  /// Whether the file ended inside that record.
  [[nodiscard]] bool is_cut() const { return cut_; }

  /// Throws Error, for that record.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  bool read(std::size_t bytes);

  std::istream* in_;
  std::vector<std::byte> buffer_;
  std::uint64_t number_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t consumed_ = 0;
  bool cut_ = false;
};

}  // namespace belfry::sim::trace
