// Dispatch and combine for a mixture of experts. A gate picks each token's top k experts. The token
// goes once to every PE that has any of them, each such PE replies with the weighted sum of its
// experts' outputs, and the token's owner adds up the replies. The kernels are in moe.hpp.
//
//   belfry cc -O2 moe.hip -o moe
//   belfry run -n 8 ./moe --tokens 128 --hidden 7168 --top 8 --experts 32 --rounds 2
//
// Two rounds are under way at once, on two sets of buffers, so that one round's tokens travel while
// the experts work on the last one's. A PE's stream runs
//
//   ... receive(r), send(r + 1), run_experts(r), combine(r), receive(r + 1), send(r + 2) ...
//
// There is no barrier. Round r + 2 may overwrite what round r used because:
//
//   outbox, results  receive(r + 1) has called quiet
//   inbox            the sender's combine(r) had a reply to every message, so each has been read
//   announced        the sender's receive(r + 1) heard from each PE, which was then past receive(r)
//   replies          they answer send(r + 2), which the owner does after combine(r)
#include "moe.hpp"

#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdio>

#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;
using namespace example;
using namespace example::moe;

namespace {

long run(const Model& model, int rounds, int blocks) {
  Arrays arrays;
  const Buffers sets[2] = {allocate(arrays, model), allocate(arrays, model)};
  const std::size_t hidden = model.hidden;
  const Rows<float> gains{arrays.local<float>(model.experts_per_pe * hidden), hidden};
  load_experts<<<blocks, block_size>>>(model, gains);

  const auto send = [&](int round) {
    gate<<<blocks, block_size>>>(model, sets[round % 2], round);
    dispatch<<<blocks, block_size>>>(model, sets[round % 2], round);
    announce<<<1, block_size>>>(model, sets[round % 2], round);
  };
  long differences = 0;
  long messages = 0;
  int peak = 0;
  send(0);
  for (int round = 0; round < rounds; ++round) {
    const Buffers& buffers = sets[round % 2];
    receive<<<1, block_size>>>(model, buffers, round);
    if (round + 1 < rounds) send(round + 1);
    run_experts<<<blocks, block_size>>>(model, buffers, round, gains);
    combine<<<blocks, block_size>>>(model, buffers, round);
    differences += count_differences(model, buffers, round);
    const int load = fetch(buffers.received, 1)[0];
    messages += load;
    peak = std::max(peak, load);
  }

  const long mean = over_pes(messages).sum / rounds / model.pes;
  const long most = over_pes(peak).most;
  if (rocshmem_my_pe() == 0) {
    std::printf("moe on %d PEs: %d rounds, top %d of %d experts; a PE's mean load %ld, peak %ld\n",
                model.pes, rounds, model.top, model.experts(), mean, most);
  }
  return differences;
}

}  // namespace

int main(int argc, char** argv) {
  Model model;
  int rounds = 20;
  int blocks = 4;
  start(argc, argv,
        {{"--tokens", &model.tokens, 1, 4096, "tokens in a PE's full batch"},
         {"--hidden", &model.hidden, 1, 65536, "bf16 values in a token"},
         {"--top", &model.top, 1, max_top, "experts that each token goes to"},
         {"--experts", &model.experts_per_pe, 1, 1024, "experts on each PE"},
         {"--skew", &model.skew, 0, 1000, "percent by which the gate favours its first expert"},
         {"--rounds", &rounds, 1, 1'000'000, "batches"},
         {"--blocks", &blocks, 1, 1024, "blocks in a grid"}});
  model.pes = rocshmem_n_pes();
  require(model.experts() <= 0x10000, "the job may have at most 65536 experts; lower --experts");
  require(model.top <= model.experts(), "--top is more than the job's " +
                                            std::to_string(model.experts()) +
                                            " experts; lower it or raise --experts");
  return finish(run(model, rounds, blocks));
}
