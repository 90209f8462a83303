#include "src/cli/check/repeated_input.hpp"

#include <fcntl.h>
#include <poll.h>

#include <array>

namespace belfry::cli {

RepeatedInput::Feed::Feed(RepeatedInput& input) : input_(&input) {
  if (isatty(STDIN_FILENO) != 0) return;
  if (input.start_ >= 0) {
    // Unlike a duplicate, this has an offset of its own.
    reader_ = hal::Descriptor(open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC));
    if (reader_ && lseek(reader_.get(), input.start_, SEEK_SET) >= 0) return;
  }
  const char* action = "pass on standard input";
  std::array<int, 2> ends{};
  hal::checked(pipe2(ends.data(), O_CLOEXEC), action);
  reader_ = hal::Descriptor(ends[0]);
  writer_ = hal::Descriptor(ends[1]);
  hal::checked(fcntl(writer_.get(), F_SETFL, O_NONBLOCK), action);
}

void RepeatedInput::Feed::pass_on() {
  if (!writer_) return;
  const std::scoped_lock lock(input_->mutex_);
  const std::string& kept = input_->kept_;
  if (passed_ == kept.size() && !input_->ended_) input_->read_more();
  if (passed_ < kept.size()) {
    const ssize_t bytes = write(writer_.get(), kept.data() + passed_, kept.size() - passed_);
    if (bytes > 0) passed_ += static_cast<std::size_t>(bytes);
  } else if (input_->ended_) {
    writer_ = {};
  }
}

void RepeatedInput::read_more() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  if (poll(&input, 1, 0) <= 0) return;
  std::string piece(std::size_t{1} << 16, '\0');
  const ssize_t bytes = read(STDIN_FILENO, piece.data(), piece.size());
  if (bytes > 0) kept_.append(piece, 0, static_cast<std::size_t>(bytes));
  ended_ = bytes == 0 || (bytes < 0 && errno != EAGAIN && errno != EINTR);
}

}  // namespace belfry::cli
