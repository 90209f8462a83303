// Gives every run of a search the same standard input.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <string>

#include "hal/base/descriptor.hpp"

namespace belfry::cli {

/// A file is rewound, and a terminal is left alone. What comes from a pipe is kept and passed on
/// as it arrives, since its writer may never close it.
class RepeatedInput {
 public:
  void begin_run() {
    if (start_ >= 0) lseek(STDIN_FILENO, start_, SEEK_SET);
    if (start_ >= 0 || isatty(STDIN_FILENO) != 0) return;
    const char* action = "pass on standard input";
    std::array<int, 2> ends{};
    hal::checked(pipe2(ends.data(), O_CLOEXEC), action);
    reader_ = hal::Descriptor(ends[0]);
    writer_ = hal::Descriptor(ends[1]);
    hal::checked(fcntl(writer_.get(), F_SETFL, O_NONBLOCK), action);
    passed_ = 0;
  }

  /// For the child that becomes the run's launcher.
  void adopt() {
    if (reader_) hal::checked(dup2(reader_.get(), STDIN_FILENO), "pass on standard input");
    writer_ = {};
  }

  /// Never waits.
  void pass_on() {
    if (!writer_) return;
    if (passed_ == kept_.size() && !ended_) read_more();
    if (passed_ < kept_.size()) {
      const ssize_t bytes = write(writer_.get(), kept_.data() + passed_, kept_.size() - passed_);
      if (bytes > 0) passed_ += static_cast<std::size_t>(bytes);
    } else if (ended_) {
      writer_ = {};
    }
  }

 private:
  void read_more() {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (poll(&input, 1, 0) <= 0) return;
    std::string piece(std::size_t{1} << 16, '\0');
    const ssize_t bytes = read(STDIN_FILENO, piece.data(), piece.size());
    if (bytes > 0) kept_.append(piece, 0, static_cast<std::size_t>(bytes));
    ended_ = bytes == 0 || (bytes < 0 && errno != EAGAIN && errno != EINTR);
  }

  off_t start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  std::string kept_;
  bool ended_ = false;
  std::size_t passed_ = 0;
  /// It stays open here, so that a write never raises SIGPIPE.
  hal::Descriptor reader_;
  hal::Descriptor writer_;
};

}  // namespace belfry::cli
