#include "tests/support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <stdexcept>

#include "hal/base/process.hpp"
#include "hal/base/scheduler.hpp"

namespace belfry::test {
namespace {

using hal::checked;
using hal::Descriptor;

/// Gives the end to write to.
Descriptor open_pipe(Descriptor& read_end) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  read_end = Descriptor(ends[0]);
  return Descriptor(ends[1]);
}

Descriptor file_holding(const std::string& text) {
  Descriptor file(checked(memfd_create("input", MFD_CLOEXEC), "make an input file"));
  checked(pwrite(file.get(), text.data(), text.size(), 0), "write the input file");
  return file;
}

void read_into(std::string& text, Descriptor& stream) {
  std::array<char, 16 << 10> buffer{};
  const ssize_t size = TEMP_FAILURE_RETRY(read(stream.get(), buffer.data(), buffer.size()));
  if (size > 0) {
    text.append(buffer.data(), size);
  } else {
    stream = {};
  }
}

}  // namespace

Process::Process(std::vector<std::string> command, const ProcessOptions& options)
    : name_(command.at(0)), deadline_(hal::scheduler().now() + options.limit) {
  const Descriptor in = file_holding(options.input);
  const Descriptor out = open_pipe(out_);
  const Descriptor err = open_pipe(err_);
  id_ = hal::spawn(std::move(command), {.environment = options.environment,
                                        .streams = {in.get(), out.get(), err.get()},
                                        .input_file = options.terminal,
                                        .directory = options.directory,
                                        .new_session = true});
}

Process::~Process() {
  if (reaped_) return;
  kill(-id_, SIGKILL);
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

const std::string& Process::await_lines(std::size_t count) {
  while (std::cmp_less(std::ranges::count(result_.out, '\n'), count)) {
    if (!out_) throw std::runtime_error(name_ + " ended early:\n" + result_.out + result_.err);
    collect();
  }
  return result_.out;
}

ProcessResult Process::wait() {
  while (out_ || err_) collect();
  int status = 0;
  while (checked(waitpid(id_, &status, WNOHANG), "wait for a process") == 0) collect();
  reaped_ = true;
  result_.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return result_;
}

void Process::collect() {
  if (hal::scheduler().now() > deadline_) {
    throw std::runtime_error(name_ + " ran past its limit:\n" + result_.out + result_.err);
  }
  std::array streams{pollfd{out_.get(), POLLIN, 0}, pollfd{err_.get(), POLLIN, 0}};
  const int milliseconds = out_ || err_ ? 100 : 1;
  poll(streams.data(), streams.size(), milliseconds);
  if (streams[0].revents != 0) read_into(result_.out, out_);
  if (streams[1].revents != 0) read_into(result_.err, err_);
}

ProcessResult run_process(std::vector<std::string> command, const ProcessOptions& options) {
  return Process(std::move(command), options).wait();
}

std::set<std::string> shared_memory_files() {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/shm")) {
    const std::string name = entry.path().filename();
    if (!name.starts_with("vader_segment") && !name.starts_with("ucx_shm")) names.insert(name);
  }
  return names;
}

}  // namespace belfry::test
