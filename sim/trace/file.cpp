#include "sim/trace/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "sim/model/trace_hooks.hpp"

namespace belfry::sim::trace {
namespace {

// As in PNG, the last four show a transfer that has changed line ends.
constexpr std::string_view magic = "BELFRYTR\r\n\x1a\n";
constexpr std::size_t word_bytes = 4;
constexpr std::size_t longest_body = TraceHooks::most_packet_bytes + 256;

std::uint32_t checksum(std::span<const std::byte> bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

void put_word(std::uint32_t word, std::span<std::byte> to) {
  for (std::size_t i = 0; i < word_bytes; ++i) to[i] = static_cast<std::byte>(word >> (8 * i));
}

std::uint32_t word_at(std::span<const std::byte> bytes) {
  std::uint32_t word = 0;
  for (std::size_t i = 0; i < word_bytes; ++i)
    word |= static_cast<std::uint32_t>(bytes[i]) << (8 * i);
  return word;
}

/// The last word of `bytes` is to be the checksum of the rest.
void seal(std::span<std::byte> bytes) {
  put_word(checksum(bytes.first(bytes.size() - word_bytes)), bytes.last(word_bytes));
}

bool is_sealed(std::span<const std::byte> bytes) {
  return checksum(bytes.first(bytes.size() - word_bytes)) == word_at(bytes.last(word_bytes));
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

std::vector<std::byte> file_header() {
  std::vector<std::byte> header(magic.size() + word_bytes);
  std::ranges::copy(std::as_bytes(std::span(magic)), header.begin());
  put_word(format_version, std::span(header).last(word_bytes));
  return header;
}

std::vector<std::byte> frame(const Record& record) {
  std::vector<std::byte> bytes(2 * word_bytes);
  encode(record, bytes);
  bytes.insert(bytes.end(), record.data.begin(), record.data.end());
  put_word(static_cast<std::uint32_t>(bytes.size() - 2 * word_bytes), bytes);
  bytes.resize(bytes.size() + word_bytes);
  seal(std::span(bytes).first(2 * word_bytes));
  seal(std::span(bytes).subspan(2 * word_bytes));
  return bytes;
}

std::shared_ptr<Writer> Writer::create(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_fifo(path, ignored)) {
    throw Error(fmt::format("the trace '{}' is a pipe, which PEs cannot share; name a file", path));
  }
  if (std::filesystem::is_regular_file(path, ignored)) {
    std::string start(magic.size(), '\0');
    start.resize(std::ifstream(path, std::ios::binary).rdbuf()->sgetn(start.data(), magic.size()));
    if (!magic.starts_with(start)) {
      throw Error(
          fmt::format("'{}' exists and is not a trace; remove it, or name another file", path));
    }
  }
  auto writer = std::make_shared<Writer>(path, O_CREAT | O_TRUNC);
  writer->write(file_header());
  return writer;
}

std::shared_ptr<Writer> Writer::join(const std::string& path) {
  return std::make_shared<Writer>(path, 0);
}

Writer::Writer(std::string path, int flags)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), flags | O_WRONLY | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) {
    throw Error(
        fmt::format("cannot write the trace '{}': {}; name another file", path_, last_error()));
  }
}

Writer::~Writer() { close(descriptor_); }

void Writer::append(const Record& record) { write(frame(record)); }

void Writer::write(const std::vector<std::byte>& bytes) {
  if (failed_) return;
  errno = ENOSPC;  // What a short write means.
  if (std::cmp_equal(TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size())),
                     bytes.size()))
    return;
  if (!failed_.exchange(true)) {
    fmt::print(stderr, "belfry: warning: the trace '{}' ends early: {}\n", path_, last_error());
  }
}

Reader::Reader(std::istream& in) : in_(&in) {
  const bool whole = read(magic.size() + word_bytes);
  const std::string_view start(reinterpret_cast<const char*>(buffer_.data()),
                               std::min<std::size_t>(consumed_, magic.size()));
  if (start.empty()) throw Error("it is empty");
  if (!magic.starts_with(start)) {
    throw Error(start.starts_with(magic.substr(0, magic.find('\r')))
                    ? "its line ends have been converted; copy it again, as a binary file"
                    : "it is not a Belfry trace; make one with `belfry run --trace FILE`");
  }
  cut_ = !whole;
  if (const std::uint32_t version = word_at(std::span(buffer_).last(word_bytes));
      whole && version != format_version) {
    throw Error(
        fmt::format("it has format version {}, and this Belfry reads version {}; use the "
                    "Belfry that wrote it",
                    version, format_version));
  }
}

bool Reader::read(std::size_t bytes) {
  buffer_.resize(bytes);
  in_->read(reinterpret_cast<char*>(buffer_.data()), static_cast<std::streamsize>(bytes));
  if (in_->bad()) throw Error(fmt::format("it cannot be read: {}", last_error()));
  consumed_ += in_->gcount();
  return std::cmp_equal(in_->gcount(), bytes);
}

std::optional<Record> Reader::next() {
  ++number_;
  offset_ = consumed_;
  if (!read(2 * word_bytes)) {
    cut_ = cut_ || consumed_ != offset_;
    return std::nullopt;
  }
  const std::size_t length = word_at(buffer_);
  if (!is_sealed(buffer_) || length > longest_body) refuse("has a damaged length");
  cut_ = !read(length + word_bytes);
  if (cut_) return std::nullopt;
  if (!is_sealed(buffer_)) refuse("does not match its checksum");
  const std::optional<Record> record = decode(std::span(buffer_).first(length));
  if (!record) refuse("is malformed");
  return record;
}

void Reader::refuse(std::string_view problem) const {
  throw Error(fmt::format("it is corrupt: record {}, at byte {}, {}; copy or record it again",
                          number_, offset_, problem));
}

}  // namespace belfry::sim::trace
