// A PE for the mlx5 backend's tests: mlx5_scenario WHAT
//
//   a kind of stand-in GPU   kernels exchange words; it prints the doorbells that each step took
//   large-bar                the same, and the host then looks for its words in the heap
//   wait                     it prints its rank and process id, and waits for ever
//   revoked-wait             PE 0 puts to PE 1, whose keys have been revoked, and waits on a flag
//   revoked-get              PE 0 gets from it instead
//   revoked-kernel           a kernel of PE 0, on a stand-in GPU, makes the puts and ends
//   orphan                   with no launcher to notice, one of two NICs dies; the other says so
#include <hip/hip_runtime.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include <belfry/runtime.hpp>

#include "hal/nic/mlx5/nic.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "tests/mlx5/stand_in_driver.hpp"
#include "tests/mlx5/stand_in_gpu.hpp"

namespace {

using belfry::Cmp;
using belfry::Context;
namespace stand_in = belfry::test::stand_in;

struct Words {
  std::uint64_t data;
  std::uint64_t flag;
  std::uint64_t fetched;
};

enum class Step : std::uint8_t { put, wait, test, get, get_nbi, fetch };

__global__ void take(Context context, Step step, Words* words, bool* right) {
  const int me = context.my_pe();
  const int next = (me + 1) % context.n_pes();
  const std::uint64_t mine = 100 + me;
  words->fetched = 0;
  switch (step) {
    case Step::put:
      context.put_signal(&words->data, &mine, 1, &words->flag, 1, belfry::SignalOp::set, next);
      return;
    case Step::wait: context.wait_until(&words->flag, Cmp::eq, 1); return;
    case Step::test: *right = *right && context.test(&words->flag, Cmp::eq, 1); return;
    case Step::fetch: words->fetched = context.atomic_fetch(&words->data, next); break;
    case Step::get: context.get(&words->fetched, &words->data, 1, next); break;
    case Step::get_nbi:
      context.get_nbi(&words->fetched, &words->data, 1, next);
      context.quiet();
      break;
  }
  *right = *right && words->fetched == mine;
}

int exchange(std::string_view gpu) {
  belfry::Settings settings = belfry::Settings::from_environment();
  settings.stats = true;
  belfry::HostRuntime runtime(settings, &belfry::test::stand_in_gpu(gpu));
  auto* words = runtime.allocate<Words>(1);
  const Context context(runtime.default_context());
  bool right = true;
  std::string doorbells;
  for (const Step step :
       {Step::put, Step::wait, Step::test, Step::get, Step::get_nbi, Step::fetch}) {
    runtime.reset_stats();
    hipLaunchKernelGGL(take, dim3(1), dim3(1), 0, nullptr, context, step, words, &right);
    right = hipDeviceSynchronize() == hipSuccess && right;
    std::uint64_t count = 0;
    for (const belfry::PeerStats& peer : runtime.stats().peers) count += peer.doorbells;
    doorbells += ' ' + std::to_string(count);
  }
  if (gpu == "large-bar") {
    const int previous = (runtime.my_pe() + runtime.n_pes() - 1) % runtime.n_pes();
    right = right && stand_in::owns(words) && context.ptr(words, runtime.my_pe()) == words &&
            context.test(&words->data, Cmp::eq, 100 + previous);
  }
  std::printf("doorbells%s\n", doorbells.c_str());
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

/// Those after the first are flushed.
__host__ __device__ void put_four_times(Context context, Words* words) {
  for (int i = 0; i < 4; ++i) context.p(&words->data, 1, 1);
}

__global__ void put_and_leave(Context context, Words* words) { put_four_times(context, words); }

void wait_for_ever(std::string_view what) {
  constexpr int wqes_before_revoking = 500;
  const bool revoked = what != "wait";
  if (revoked && belfry::launcher_placement().rank == 1) {
    setenv("BELFRY_VNIC_FAULT", ("revoke:wqe=" + std::to_string(wqes_before_revoking)).c_str(), 1);
  }
  belfry::HostRuntime runtime(belfry::Settings::from_environment(),
                              what == "revoked-kernel" ? &belfry::test::stand_in_gpu("ordered")
                                                       : &belfry::hal::gpu_calls());
  const Context context(runtime.default_context());
  auto* words = runtime.allocate<Words>(1);
  if (!revoked) {
    std::printf("%d %d\n", runtime.my_pe(), getpid());
    std::fflush(stdout);
  } else if (runtime.my_pe() == 1) {
    for (int i = 0; i < wqes_before_revoking; ++i) context.p(&words->data, 1, 0);
    context.quiet();
    context.p(&words->flag, 1, 0);
  } else if (runtime.my_pe() == 0) {
    context.wait_until(&words->flag, Cmp::eq, 1);
    if (what == "revoked-get") context.get(&words->fetched, &words->data, 1, 1);
    if (what == "revoked-kernel") {
      put_and_leave<<<1, 1>>>(context, words);
    } else {
      put_four_times(context, words);
    }
  }
  context.wait_until(&words->flag, Cmp::eq, 2);
}

int outlive_peer() {
  namespace mlx5 = belfry::hal::mlx5;
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return EXIT_FAILURE;
  const pid_t child = fork();
  if (child < 0) return EXIT_FAILURE;
  const int rank = child == 0 ? 1 : 0;
  close(ends[1 - rank]);
  const auto trade = [&](const std::vector<std::byte>& mine) {
    std::vector<std::byte> all(2 * mine.size());
    std::copy(mine.begin(), mine.end(), &all[rank * mine.size()]);
    if (write(ends[rank], mine.data(), mine.size()) < 0 ||
        recv(ends[rank], &all[(1 - rank) * mine.size()], mine.size(), MSG_WAITALL) <= 0) {
      std::_Exit(EXIT_FAILURE);
    }
    return all;
  };
  const auto nic =
      mlx5::open_nic(mlx5::choose_path({}, false), {.rank = rank}, [](const std::string& cause) {
        std::puts(cause.c_str());
        std::fflush(stdout);
        std::_Exit(EXIT_SUCCESS);
      });
  nic->set_peers(trade(nic->address()));
  trade({std::byte{}});
  if (rank == 1) std::raise(SIGKILL);
  nic->watch_peers(true);
  for (;;) pause();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string_view what = argv[1];
  if (what == "orphan") return outlive_peer();
  if (what != "wait" && !what.starts_with("revoked")) return exchange(what);
  wait_for_ever(what);
  return EXIT_FAILURE;
}
