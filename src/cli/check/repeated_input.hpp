// Gives every run of a search the same standard input.
#pragma once

#include <unistd.h>

#include <cstddef>
#include <mutex>
#include <string>

#include "hal/base/descriptor.hpp"

namespace belfry::cli {

/// Each run reads a file from the same offset, and a terminal is left alone. What comes from a pipe
/// is kept and passed on as it arrives, since its writer may never close it.
class RepeatedInput {
 public:
  /// One run's. Those of several runs may be used at once.
  class Feed {
   public:
    explicit Feed(RepeatedInput& input);

    /// What the run is to have as its standard input.
    [[nodiscard]] int descriptor() const { return reader_ ? reader_.get() : STDIN_FILENO; }
    /// Never waits.
    void pass_on();

   private:
    RepeatedInput* input_;
    std::size_t passed_ = 0;
    /// It stays open here, so that a write never raises SIGPIPE.
    hal::Descriptor reader_;
    hal::Descriptor writer_;
  };

 private:
  void read_more();

  off_t start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  std::mutex mutex_;
  std::string kept_;
  bool ended_ = false;
};

}  // namespace belfry::cli
