// The layer of moe.hip: its buffers, its kernels, and the serial result that checks them.
#pragma once

#include <hip/hip_bfloat16.h>
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include <rocshmem/rocshmem.hpp>

#include "example.hpp"

namespace example::moe {

constexpr int block_size = 256;
constexpr int max_top = 16;

/// The layer and its made-up input. Values, gains and weights are such short binary fractions that
/// sums of their products are exact in a float, in any order. So results can be compared exactly.
struct Model {
  int tokens = 16;
  int hidden = 512;
  int top = 4;
  int experts_per_pe = 4;
  int skew = 30;
  int pes = 0;

  __host__ __device__ int experts() const { return experts_per_pe * pes; }
  __host__ __device__ int home_of(int expert) const { return expert / experts_per_pe; }

  /// One batch in four is short, and may be empty.
  __host__ __device__ int batch_size(int round, int pe) const {
    return (round + pe) % 4 == 3 ? static_cast<int>(hash(round, pe) % tokens) : tokens;
  }

  __host__ __device__ static float value(std::uint64_t token_id, int i) {
    return static_cast<float>(static_cast<int>(hash(token_id, i) % 255) - 127) / 16;
  }

  /// An expert multiplies each element by a gain of its own, in place of a real one's matrices.
  __host__ __device__ static float gain(int expert, int i) {
    return static_cast<float>(static_cast<int>(hash(expert, i) % 31) - 15) / 8;
  }

  /// The gate's score above the expert's number, so that no two are equal. All PEs favour the
  /// same run of experts, which starts somewhere else in each round.
  __host__ __device__ unsigned bid(int round, std::uint64_t token_id, int expert) const {
    const std::uint64_t rank = (hash(round) % experts() + expert) % experts();
    const std::uint64_t noise = hash(token_id, expert, 0) % 0xffff;
    const std::uint64_t score = 1 + noise * 100 / (100 + skew * rank / experts());
    return static_cast<unsigned>(score << 16 | expert);
  }
};

/// What the gate decided for a token. It travels in front of the token's values.
struct alignas(16) Route {
  int token;
  int experts[max_top];
  float weights[max_top];

  Route() = default;
  __host__ __device__ Route(int index, const unsigned* best_bids, int top)
      : token(index), experts{}, weights{} {
    unsigned total = 0;
    for (int k = 0; k < top; ++k) total += best_bids[k] >> 16;
    for (int k = 0; k < top; ++k) {
      const unsigned share = 256 * (best_bids[k] >> 16) / total;
      experts[k] = static_cast<int>(best_bids[k] & 0xffff);
      weights[k] = static_cast<float>(share) / 256;
    }
  }

  /// The first choice that lives on `pe`. It stands for all of them, and numbers that PE's reply.
  __device__ int first_on(const Model& model, int pe) const {
    int k = 0;
    while (model.home_of(experts[k]) != pe) ++k;
    return k;
  }
  __device__ bool leads(const Model& model, int k) const {
    return first_on(model, model.home_of(experts[k])) == k;
  }

  __device__ hip_bfloat16* values() { return reinterpret_cast<hip_bfloat16*>(this + 1); }
};

/// An array of routes, each followed by its token's values.
struct Messages {
  char* start;
  std::size_t bytes_each;

  __device__ Route* operator[](int i) const {
    return reinterpret_cast<Route*>(start + i * bytes_each);
  }
};

/// An array of vectors of the hidden size.
template <class T>
struct Rows {
  T* start;
  std::size_t length;

  __device__ T* operator[](int i) const { return start + i * length; }
};

/// All that one round uses. Signals carry the round's number, so nothing has to clear them.
struct Buffers {
  Messages outbox;             ///< [token]
  Messages inbox;              ///< [sender][slot]
  std::uint64_t* announced;    ///< [sender]: round + 1 in the high half, messages in the low
  Rows<hip_bfloat16> results;  ///< [sender][slot]: where replies leave from
  Rows<hip_bfloat16> replies;  ///< [token][choice]
  std::uint64_t* replied;      ///< [token][choice]: round + 1

  // The rest are not symmetric.
  int* slots;     ///< [token][choice]: the place in the receiver's inbox, or -1 if another leads
  int* sent;      ///< [receiver]: slots given out in this round
  int* work;      ///< The indices of the inbox's messages, from all senders.
  int* received;  ///< The length of `work`.
  Rows<hip_bfloat16> output;  ///< [token]
};

inline Buffers allocate(Arrays& arrays, const Model& model) {
  const std::size_t hidden = model.hidden;
  const std::size_t tokens = model.tokens;
  // At worst, every token of every PE comes here.
  const std::size_t arrivals = tokens * model.pes;
  const std::size_t choices = tokens * model.top;
  const std::size_t bytes = sizeof(Route) + (hidden * sizeof(hip_bfloat16) + 15) / 16 * 16;
  return {{arrays.symmetric<char>(tokens * bytes), bytes},
          {arrays.symmetric<char>(arrivals * bytes), bytes},
          arrays.symmetric<std::uint64_t>(model.pes),
          {arrays.symmetric<hip_bfloat16>(arrivals * hidden), hidden},
          {arrays.symmetric<hip_bfloat16>(choices * hidden), hidden},
          arrays.symmetric<std::uint64_t>(choices),
          arrays.local<int>(choices),
          arrays.local<int>(model.pes),
          arrays.local<int>(arrivals),
          arrays.local<int>(1),
          {arrays.local<hip_bfloat16>(tokens * hidden), hidden}};
}

/// Only an expert's own PE has its gains.
static __global__ void load_experts(Model model, Rows<float> gains) {
  const int first = rocshmem_my_pe() * model.experts_per_pe;
  for (int e = blockIdx.x; e < model.experts_per_pe; e += gridDim.x) {
    for (int i = threadIdx.x; i < model.hidden; i += block_size) {
      gains[e][i] = Model::gain(first + e, i);
    }
  }
}

/// A block a token: makes it up, picks its experts and reserves a slot on each of their PEs.
static __global__ void gate(Model model, Buffers buffers, int round) {
  __shared__ unsigned best[max_top];
  const int me = rocshmem_my_pe();
  const int thread = threadIdx.x;
  for (int token = blockIdx.x; token < model.batch_size(round, me); token += gridDim.x) {
    const std::uint64_t id = hash(round, me, token);
    Route* route = buffers.outbox[token];
    for (int i = thread; i < model.hidden; i += block_size) {
      route->values()[i] = hip_bfloat16(Model::value(id, i));
    }

    if (thread < model.top) best[thread] = 0;
    __syncthreads();
    for (int k = 0; k < model.top; ++k) {
      for (int expert = thread; expert < model.experts(); expert += block_size) {
        const unsigned bid = model.bid(round, id, expert);
        if (k == 0 || bid < best[k - 1]) atomicMax(&best[k], bid);
      }
      __syncthreads();
    }
    if (thread == 0) *route = Route(token, best, model.top);
    __syncthreads();

    if (thread < model.top) {
      int* sent = &buffers.sent[model.home_of(route->experts[thread])];
      buffers.slots[token * model.top + thread] =
          route->leads(model, thread) ? atomicAdd(sent, 1) : -1;
    }
  }
}

/// A wave a message.
static __global__ void dispatch(Model model, Buffers buffers, int round) {
  const int me = rocshmem_my_pe();
  const int choices = model.batch_size(round, me) * model.top;
  const int waves = threads_in_grid() / warpSize;
  for (int choice = thread_in_grid() / warpSize; choice < choices; choice += waves) {
    const int slot = buffers.slots[choice];
    if (slot < 0) continue;
    const Route* route = buffers.outbox[choice / model.top];
    rocshmem_putmem_nbi_wave(buffers.inbox[me * model.tokens + slot], route,
                             buffers.outbox.bytes_each,
                             model.home_of(route->experts[choice % model.top]));
  }
}

/// Tells every PE how many messages it was sent, even if none. This is a kernel of its own so that
/// all of dispatch's blocks have posted theirs.
static __global__ void announce(Model model, Buffers buffers, int round) {
  for (int pe = threadIdx.x; pe < model.pes; pe += block_size) {
    const std::uint64_t news = (round + 1ULL) << 32 | buffers.sent[pe];
    buffers.sent[pe] = 0;
    rocshmem_fence(pe);  // Keeps the messages ahead of the count that receive() waits for.
    rocshmem_signal_set(&buffers.announced[rocshmem_my_pe()], news, pe);
  }
}

/// One block: waits for every PE's messages, and lists them so that blocks can share them evenly.
static __global__ void receive(Model model, Buffers buffers, int round) {
  if (threadIdx.x == 0) {
    rocshmem_quiet();  // The outbox and the last round's results are free again.
    *buffers.received = 0;
  }
  __syncthreads();
  for (int pe = threadIdx.x; pe < model.pes; pe += block_size) {
    const std::uint64_t news =
        rocshmem_signal_wait_until(&buffers.announced[pe], ROCSHMEM_CMP_GE, (round + 1ULL) << 32);
    const auto count = static_cast<int>(news & 0xffffffff);
    int* work = buffers.work + atomicAdd(buffers.received, count);
    for (int slot = 0; slot < count; ++slot) work[slot] = pe * model.tokens + slot;
  }
}

/// A block a message: applies the chosen experts that live here, and replies.
static __global__ void run_experts(Model model, Buffers buffers, int round, Rows<float> gains) {
  __shared__ Route route;
  const int me = rocshmem_my_pe();
  for (int job = blockIdx.x; job < *buffers.received; job += gridDim.x) {
    const int index = buffers.work[job];
    if (threadIdx.x == 0) route = *buffers.inbox[index];
    __syncthreads();

    const hip_bfloat16* values = buffers.inbox[index]->values();
    const int lead = route.first_on(model, me);
    for (int i = threadIdx.x; i < model.hidden; i += block_size) {
      const auto value = static_cast<float>(values[i]);
      float sum = 0;
      for (int k = lead; k < model.top; ++k) {
        const int e = route.experts[k] - me * model.experts_per_pe;
        if (e >= 0 && e < model.experts_per_pe) sum += route.weights[k] * gains[e][i] * value;
      }
      buffers.results[index][i] = hip_bfloat16(sum);
    }
    const int choice = route.token * model.top + lead;
    __syncthreads();  // The result is whole, and `route` may be replaced.

    rocshmem_putmem_signal_nbi_wg(buffers.replies[choice], buffers.results[index],
                                  model.hidden * sizeof(hip_bfloat16), &buffers.replied[choice],
                                  round + 1, ROCSHMEM_SIGNAL_SET, index / model.tokens);
  }
}

/// A block a token. Each reply has its own signal, so a token waits for no other's.
static __global__ void combine(Model model, Buffers buffers, int round) {
  const int batch = model.batch_size(round, rocshmem_my_pe());
  const int thread = threadIdx.x;
  for (int token = blockIdx.x; token < batch; token += gridDim.x) {
    const int first = token * model.top;
    if (thread < model.top && buffers.slots[first + thread] >= 0) {
      rocshmem_signal_wait_until(&buffers.replied[first + thread], ROCSHMEM_CMP_EQ, round + 1);
    }
    __syncthreads();  // Passes on to the block what those threads have seen.

    for (int i = thread; i < model.hidden; i += block_size) {
      float sum = 0;
      for (int choice = first; choice < first + model.top; ++choice) {
        if (buffers.slots[choice] >= 0) sum += static_cast<float>(buffers.replies[choice][i]);
      }
      buffers.output[token][i] = hip_bfloat16(sum);
    }
  }
}

/// One token through the whole layer, on the host. Each PE's share is rounded, as its reply is.
inline std::vector<float> serial_output(const Model& model, int round, int pe, int token) {
  const std::uint64_t id = hash(round, pe, token);
  std::vector<unsigned> bids(model.experts());
  for (int expert = 0; expert < model.experts(); ++expert) {
    bids[expert] = model.bid(round, id, expert);
  }
  std::partial_sort(bids.begin(), bids.begin() + model.top, bids.end(), std::greater<>());
  const Route route(token, bids.data(), model.top);

  std::vector<float> output(model.hidden);
  std::vector<float> shares(model.pes);
  for (int i = 0; i < model.hidden; ++i) {
    const float value = Model::value(id, i);
    for (int k = 0; k < model.top; ++k) {
      const int expert = route.experts[k];
      shares[model.home_of(expert)] += route.weights[k] * Model::gain(expert, i) * value;
    }
    float sum = 0;
    for (float& share : shares) {
      sum += static_cast<float>(hip_bfloat16(share));
      share = 0;
    }
    output[i] = static_cast<float>(hip_bfloat16(sum));
  }
  return output;
}

inline long count_differences(const Model& model, const Buffers& buffers, int round) {
  const int me = rocshmem_my_pe();
  const int batch = model.batch_size(round, me);
  const std::vector<hip_bfloat16> output =
      fetch(buffers.output.start, batch * buffers.output.length);
  auto got = output.begin();
  long differences = 0;
  for (int token = 0; token < batch; ++token) {
    for (const float expected : serial_output(model, round, me, token)) {
      differences += static_cast<float>(*got++) != expected;
    }
  }
  return differences;
}

}  // namespace example::moe
