#include "hal/gpu/cpu/machine.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <utility>

#include <fmt/core.h>

#include <belfry/hal/base/checker_hooks.hpp>
#include <belfry/hal/base/error.hpp>

#include "hal/gpu/cpu/kernel.hpp"
#include "hal/gpu/cpu/variables.hpp"

namespace belfry::hal::executor {
namespace {

Options checked(const Options& options) {
  constexpr std::size_t smallest_stack = std::size_t{8} << 10;
  if (options.wave_size != 0 && options.wave_size != 32 && options.wave_size != 64) {
    throw Error(fmt::format("a wave cannot have {} lanes. Use 32 or 64.", options.wave_size));
  }
  if (const char* refusal = wave_refusal(options)) throw Error(refusal);
  if (options.stack_size < smallest_stack) {
    throw Error(
        fmt::format("a stack of {} bytes is too small. Set BELFRY_STACK_SIZE to {} or more.",
                    options.stack_size, smallest_stack));
  }
  return options;
}

Machine& process_machine();

// Kernels must not run on while static objects are destroyed. The wait is bounded because a stream
// may be the one that called exit(). Later exit handlers find the machine usable again.
void stop_kernels_at_exit() {
  using namespace std::chrono_literals;
  if (in_kernel()) return;
  Machine::State& machine = process_machine().state();
  const std::vector<Mark> marks = machine.marks_of_device(std::nullopt);
  if (machine.reached(marks)) return;
  const bool was_cancelled = machine.cancelled.exchange(true);
  const auto deadline = scheduler().now() + 1s;
  while (scheduler().now() < deadline) {
    const std::uint32_t seen = machine.progress.count.load();
    if (machine.reached(marks)) {
      machine.synchronize(marks);
      machine.cancelled = was_cancelled;
      return;
    }
    scheduler().wait(machine.progress, seen, 100ms);
  }
}

Options (*options_source)() = nullptr;

Machine& process_machine() {
  // Never destroyed: exit handlers may still call HIP.
  static Machine* const machine = [] {
    auto* made = new Machine(process_options());
    std::atexit(stop_kernels_at_exit);
    return made;
  }();
  return *machine;
}

}  // namespace

Options process_options() { return options_source != nullptr ? options_source() : Options{}; }

void set_process_options_source(Options (*source)()) { options_source = source; }

Machine::Machine(const Options& options) : state_(std::make_unique<State>(checked(options))) {}

Machine::~Machine() { state_->shut_down(); }

// No stream needs waking: each either has work, which it now drops, or nothing to drop.
void Machine::cancel() { state_->cancelled = true; }

Machine::State& this_machine() {
  const Machine* machine = current_task().machine;
  return (machine != nullptr ? *machine : process_machine()).state();
}

hipError_t record(hipError_t error) {
  if (error != hipSuccess && error != hipErrorNotReady) {
    this_machine().host_thread().last_error = error;
  }
  return error;
}

HostThread& Machine::State::host_thread() {
  // The system reuses the ids and addresses of threads, so number them.
  static std::atomic<std::uint64_t> threads{0};
  thread_local const std::uint64_t number = ++threads;
  const std::scoped_lock lock(mutex_);
  return host_threads_[number];
}

std::shared_ptr<Stream> Machine::State::add_stream(int device, unsigned flags) {
  auto stream = std::make_shared<Stream>();
  stream->device = device;
  stream->flags = flags;
  return streams_.emplace_back(std::move(stream));
}

hipStream_t Machine::State::create_stream(unsigned flags) {
  const int device = host_thread().device;
  const std::scoped_lock lock(mutex_);
  return reinterpret_cast<hipStream_t>(add_stream(device, flags).get());
}

std::shared_ptr<Stream> Machine::State::find(hipStream_t handle) {
  if (handle == nullptr || handle == hipStreamPerThread) {
    HostThread& thread = host_thread();
    const std::scoped_lock lock(mutex_);
    auto& stream = (handle == nullptr ? null_streams_ : thread.own_streams)[thread.device];
    if (!stream) {
      stream = add_stream(thread.device, hipStreamDefault);
      stream->is_null = handle == nullptr;
    }
    return stream;
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& stream : streams_) {
    if (reinterpret_cast<hipStream_t>(stream.get()) == handle && !stream->closed) return stream;
  }
  return nullptr;
}

std::shared_ptr<Stream> Machine::State::branch(Stream& owner, int device, std::size_t number) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Stream>& stream = owner.branches[{device, number}];
  if (!stream) stream = add_stream(device, hipStreamNonBlocking);
  return stream;
}

bool Machine::State::set_peer_access(int device, int peer, bool enabled) {
  const std::scoped_lock lock(mutex_);
  return enabled ? peer_access_.emplace(device, peer).second
                 : peer_access_.erase({device, peer}) != 0;
}

// A closed stream finishes its work. Its task is joined by the first close() that finds it idle.
void Machine::State::close(Stream& stream) {
  std::vector<std::shared_ptr<Stream>> idle;
  decltype(stream.branches) branches;
  {
    const std::scoped_lock lock(mutex_);
    stream.closed = true;
    branches.swap(stream.branches);
    for (const auto& [key, branch] : branches) branch->closed = true;
    std::erase_if(streams_, [&](const auto& other) {
      const bool done = other->closed && other->finished == other->submitted && !other->failed;
      if (done) idle.push_back(other);
      return done;
    });
  }
  scheduler().notify(stream.wake);
  for (const auto& [key, branch] : branches) scheduler().notify(branch->wake);
  for (const auto& other : idle) other->task.reset();
}

// The null stream and the blocking streams of a device wait for each other.
std::vector<Mark> Machine::State::implicit_marks(const Stream& stream) {
  std::vector<Mark> marks;
  const auto null_stream = null_streams_.find(stream.device);
  if (stream.flags == hipStreamNonBlocking || null_stream == null_streams_.end()) return marks;
  const Stream* null = null_stream->second.get();
  for (const auto& other : streams_) {
    if (other.get() != &stream && other->device == stream.device &&
        other->flags != hipStreamNonBlocking && (&stream == null || other.get() == null) &&
        (other->finished != other->submitted || other->failed)) {
      marks.push_back({other, other->submitted});
    }
  }
  return marks;
}

Mark Machine::State::submit(const std::shared_ptr<Stream>& stream, Work work) {
  const TaskLocals locals = current_task();
  work.locals = locals;
  Mark mark{stream};
  {
    const std::scoped_lock lock(mutex_);
    for (Mark& other : implicit_marks(*stream)) work.after.push_back(std::move(other));
    stream->queue.push_back(std::move(work));
    mark.ticket = ++stream->submitted;
    tell_checker([&](CheckerHooks& checker) {
      checker.release(&stream->queue, mark.ticket, /*queues=*/true);
    });
  }
  if (mark.ticket == 1) {
    auto task = scheduler().spawn("belfry-stream", locals, [this, &own = *stream] { serve(own); });
    const std::scoped_lock lock(mutex_);
    stream->task = std::move(task);
  } else {
    scheduler().notify(stream->wake);
  }
  return mark;
}

void Machine::State::receive_through(std::weak_ptr<WithheldWrites> writes) {
  const std::scoped_lock lock(mutex_);
  withheld_ = std::move(writes);
}

void Machine::State::land_withheld_writes() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<WithheldWrites> writes = withheld_.lock();
  lock.unlock();
  if (writes) writes->land_all();
}

void Machine::State::land_withheld_writes(std::span<const std::byte> bytes) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<WithheldWrites> writes = withheld_.lock();
  lock.unlock();
  if (writes) writes->will_read(bytes);
}

void Machine::State::serve(Stream& stream) {
  serve_device(stream.device);
  FiberPool fibers(options.stack_size, run_lanes);
  for (;;) {
    std::optional<Work> work;
    bool behind_failure = false;
    wait_until(stream.wake, [&] {
      const std::scoped_lock lock(mutex_);
      if (stream.queue.empty()) return stream.closed;
      work = std::move(stream.queue.front());
      stream.queue.pop_front();
      behind_failure = stream.failed;
      return true;
    });
    if (!work) return;

    wait(work->after);
    static_cast<TaskLocals&>(current_task()) = work->locals;
    const std::uint64_t ticket = stream.finished + 1;  // Only this task changes it.
    tell_checker([&](CheckerHooks& checker) {
      checker.serve_device(stream.device);
      checker.acquire(&stream.queue, ticket);
    });
    land_withheld_writes();
    const bool dropped = behind_failure || cancelled || lost;
    const bool failed = !dropped && !work->run(fibers);
    if (failed && !cancelled && acts_as_nvidia()) lost = true;
    work.reset();
    tell_checker([&](CheckerHooks& checker) { checker.release(&stream, ticket); });
    {
      const std::scoped_lock lock(mutex_);
      stream.failed |= failed;
      ++stream.finished;
    }
    scheduler().notify(progress);
  }
}

std::vector<Mark> Machine::State::marks_of(const std::shared_ptr<Stream>& stream) {
  const std::scoped_lock lock(mutex_);
  std::vector<Mark> marks = stream->is_null ? implicit_marks(*stream) : std::vector<Mark>{};
  marks.push_back({stream, stream->submitted});
  return marks;
}

std::vector<Mark> Machine::State::marks_before_new_work(const std::shared_ptr<Stream>& stream) {
  const std::scoped_lock lock(mutex_);
  std::vector<Mark> marks = implicit_marks(*stream);
  marks.push_back({stream, stream->submitted});
  return marks;
}

std::vector<Mark> Machine::State::marks_of_device(std::optional<int> device) {
  const std::scoped_lock lock(mutex_);
  std::vector<Mark> marks;
  for (const auto& stream : streams_) {
    if (!device || stream->device == *device) marks.push_back({stream, stream->submitted});
  }
  return marks;
}

bool Machine::State::reached(const std::vector<Mark>& marks) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(marks,
                             [](const Mark& mark) { return mark.stream->finished >= mark.ticket; });
}

void Machine::State::wait(const std::vector<Mark>& marks) {
  wait_until(progress, [&] { return reached(marks); });
  tell_checker([&](CheckerHooks& checker) {
    for (const Mark& mark : marks) {
      if (mark.ticket != 0) checker.acquire(mark.stream.get(), mark.ticket);
    }
  });
}

hipError_t Machine::State::synchronize(const std::vector<Mark>& marks) {
  wait(marks);
  bool failed = cancelled || lost;
  const std::scoped_lock lock(mutex_);
  for (const Mark& mark : marks) failed |= std::exchange(mark.stream->failed, false);
  return failed ? hipErrorLaunchFailure : hipSuccess;
}

hipError_t Machine::State::query(const std::vector<Mark>& marks) {
  if (reached(marks)) return synchronize(marks);
  // The caller may be polling, and under a seeded scheduler the stream would never get to run.
  scheduler().pause(0);
  return hipErrorNotReady;
}

void Machine::State::shut_down() {
  const std::vector<Mark> marks = marks_of_device(std::nullopt);
  synchronize(marks);
  for (const Mark& mark : marks) close(*mark.stream);
}

}  // namespace belfry::hal::executor
