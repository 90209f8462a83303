// A PE that does what its arguments say, in order. Each is [RANK:]STEP[=VALUE].
#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>

#include <belfry/hal/base/error.hpp>
#include <belfry/settings.hpp>

#include "hal/base/scheduler.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/bootstrap/tree.hpp"

namespace {

using namespace belfry;

[[noreturn]] void hang() {
  for (;;) pause();
}

class Actor {
 public:
  explicit Actor(const char* program) : program_(program) {}

  void perform(std::string step) {
    if (step.size() > 1 && step[1] == ':') {
      if (step[0] - '0' != launcher_placement().rank) return;
      step.erase(0, 2);
    }
    const std::size_t equals = step.find('=');
    value_ = equals == std::string::npos ? "" : step.substr(equals + 1);
    steps_.at(step.substr(0, equals))();
  }

 private:
  [[nodiscard]] int number() const { return std::stoi(value_); }

  void gather(std::size_t size) {
    const auto pattern = [&](std::size_t rank, std::size_t i) {
      return static_cast<std::byte>((31 * rank + 7 * round_ + i) % 251);
    };
    const Placement place = job_->placement();
    std::vector<std::byte> mine(size);
    for (std::size_t i = 0; i < size; ++i) mine[i] = pattern(place.rank, i);
    const std::vector<std::byte> all = job_->allgather(mine);
    if (all.size() != size * place.size) throw Error("allgather gave the wrong size");
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i] != pattern(i / size, i % size)) throw Error("allgather gave the wrong bytes");
    }
    ++round_;
  }

  /// Joins as PEs on several hosts do, but on loopback. The value is RANK/SIZE, and standard input
  /// has a unique ID, which stands in for the launcher until the tree is up.
  void join_tree() {
    Invitation place{{}, number(), std::stoi(value_.substr(value_.find('/') + 1))};
    if (std::fread(place.id.data(), place.id.size(), 1, stdin) != 1) throw Error("no unique ID");
    const std::unique_ptr<Bootstrap> group = join_group(place, {});
    const auto allgather = [](void* state, const void* mine, void* all, std::size_t bytes) {
      auto& launcher = *static_cast<Bootstrap*>(state);
      const auto every = launcher.allgather({static_cast<const std::byte*>(mine), bytes});
      std::memcpy(all, every.data(), every.size());
      launcher.leave();
      return true;
    };
    // Two ways lead to each parent, as on a host with two networks.
    std::vector<launch::SocketAddress> ways(2);
    for (std::uint32_t i = 0; i < ways.size(); ++i) {
      ways[i].v4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK + i)}, {}};
    }
    job_ = launch::join_tree({place.rank, place.size, group.get(), allgather}, ways,
                             Settings::from_environment());
  }

  static void in_background(std::function<void()> body) {
    static auto* const tasks = new std::vector<std::unique_ptr<hal::TaskHandle>>;
    tasks->push_back(hal::scheduler().spawn("background", {}, std::move(body)));
  }

  static void in_child(const std::function<void()>& body) {
    const pid_t child = fork();
    if (child == 0) {
      body();
      std::fflush(stdout);
      _exit(0);
    }
    waitpid(child, nullptr, 0);
  }

  void end() { job_->end_job(number(), fmt::format("PE {} gave up", job_->placement().rank)); }

  /// As a thread that is blocked in a read from it would.
  static void hold_a_stream() {
    std::FILE* stream = std::fopen("/dev/null", "w");
    std::fputs("unflushed", stream);
    static hal::Event held;
    in_background([stream] {
      flockfile(stream);
      hal::scheduler().notify(held);
      hang();
    });
    hal::wait_until(held, [] { return held.count != 0; });
  }

  const char* program_;
  std::string value_;
  std::unique_ptr<Bootstrap> job_;
  std::size_t round_ = 0;
  const std::map<std::string, std::function<void()>> steps_{
      {"join", [this] { job_ = join_launcher(); }},
      {"join-tree", [this] { join_tree(); }},
      {"join-twice", [] { join_launcher(); }},
      {"join-limited",
       [this] {
         Settings settings;
         settings.timeout = std::chrono::milliseconds{number()};
         job_ = join_launcher(settings);
       }},
      {"leave", [this] { job_->leave(); }},
      {"gather", [this] { gather(number()); }},
      {"gathers",
       [this] {
         for (int i = 0; i < number(); ++i) gather(i % 3 == 0 ? 0 : 32);
       }},
      {"heap-in-use", [] { fmt::print("{}\n", mallinfo2().uordblks); }},
      {"gather-behind", [this] { in_background([this, size = number()] { gather(size); }); }},
      {"end", [this] { end(); }},
      {"global-exit", [this] { job_->end_job(number(), ""); }},
      {"exit", [this] { std::exit(number()); }},
      {"raise",
       [this] {
         const rlimit no_core{0, 0};
         setrlimit(RLIMIT_CORE, &no_core);
         std::signal(number(), SIG_DFL);
         std::raise(number());
       }},
      {"ignore", [this] { std::signal(number(), SIG_IGN); }},
      {"hang", hang},
      {"hold-a-stream", hold_a_stream},
      {"say", [this] { std::puts(value_.c_str()); }},
      {"mutter", [this] { std::fputs(value_.c_str(), stdout); }},
      {"place",
       [] { fmt::print("{} of {}\n", launcher_placement().rank, launcher_placement().size); }},
      {"pid", [] { fmt::print("{}\n", getpid()); }},
      {"wave", [] { fmt::print("{}\n", hal::executor::process_options().wave_size); }},
      {"exec-child",
       [this] {
         in_child([this] { execl(program_, program_, "join", "place", "leave", nullptr); });
       }},
      {"fork-child",
       [this] {
         in_child([this] {
           job_->leave();
           perform("join");
           perform("place");
         });
       }},
  };
};

}  // namespace

int main(int argc, char** argv) {
  // Never destroyed, as a background step may still be using it.
  static auto* const actor = new Actor(argv[0]);
  try {
    for (int i = 1; i < argc; ++i) actor->perform(argv[i]);
  } catch (const Error& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 70;
  }
  return 0;
}
