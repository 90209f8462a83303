#include <hip/hip_runtime.h>

#include <array>

#include "tests/seeded/support.hpp"

namespace belfry::test {
namespace {

constexpr unsigned lanes = 8;
constexpr unsigned words = 40;

struct Shared {
  std::uint64_t source[words];
  std::uint64_t block[words];
  std::uint64_t fetched[words];
  std::uint64_t each[lanes];
  std::uint64_t signal;
  std::uint32_t count;
  std::uint32_t wrong;
};

__global__ void kernel(Context context, Shared* shared) {
  const int next = (context.my_pe() + 1) % context.n_pes();
  const std::uint64_t previous = (context.my_pe() + context.n_pes() - 1) % context.n_pes();
  const unsigned lane = blockIdx.x * blockDim.x + threadIdx.x;
  if (lane == 0) context.get_nbi(shared->fetched, shared->source, words, next);
  context.atomic_add(&shared->count, 1, 0);
  context.put_signal(shared->each + lane, shared->source + lane, 1, &shared->signal, 1,
                     SignalOp::add, next);
  context.wait_until(&shared->signal, Cmp::eq, lanes);
  if (shared->each[lane] != previous * words + lane) shared->wrong = 1;
}

}  // namespace

void exchange(Runtime& runtime) {
  const Context context = runtime.context();
  const std::uint64_t me = runtime.my_pe();
  const std::uint64_t size = runtime.n_pes();
  const auto next = static_cast<int>((me + 1) % size);
  auto* shared = runtime.allocate<Shared>(1);
  for (unsigned i = 0; i < words; ++i) shared->source[i] = me * words + i;
  std::array<std::uint64_t, words> registered{};
  runtime.register_buffer(registered.data(), sizeof registered);
  context.barrier();

  kernel<<<2, lanes / 2>>>(context, shared);
  context.put_nbi(shared->block, shared->source, words, next);
  context.get(registered.data(), shared->source, words, next);
  bool right = hipDeviceSynchronize() == hipSuccess;
  context.barrier();
  right = right && shared->wrong == 0 && context.atomic_fetch(&shared->count, 0) == lanes * size;
  for (unsigned i = 0; i < words; ++i) {
    right = right && shared->block[i] == (me + size - 1) % size * words + i &&
            shared->fetched[i] == next * words + i && registered.at(i) == shared->fetched[i];
  }
  runtime.unregister_buffer(registered.data());
  if (!right) throw Error("the exchange gave wrong data");
}

std::string run_exchange(int n_pes, const Settings& settings, const sim::Options& options) {
  try {
    Cluster(n_pes, settings, options).run(exchange);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace belfry::test
