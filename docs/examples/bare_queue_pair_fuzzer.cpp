// A libFuzzer target for a WQE builder of your own: whatever it is asked to write must arrive.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <belfry/sim/bare_queue_pair.hpp>

using belfry::sim::BareQueuePair;

namespace {

/// The code under test: a signalled inline write, for RC or DC.
std::vector<std::byte> build_inline_write(const BareQueuePair& queue, std::uint32_t address,
                                          std::uint32_t key, const std::vector<std::byte>& data) {
  const std::vector<std::byte> vector = queue.address_vector();
  const auto bytes = static_cast<std::uint32_t>(data.size());
  const auto segments = static_cast<std::uint32_t>(2 + (vector.size() + 4 + bytes + 15) / 16);
  std::vector<std::byte> wqe;
  const auto append = [&](std::initializer_list<std::uint32_t> words) {
    for (const std::uint32_t word : words) {
      for (const int shift : {24, 16, 8, 0}) wqe.push_back(static_cast<std::byte>(word >> shift));
    }
  };
  append({std::uint32_t{queue.next_index()} << 8 | 0x08, queue.number() << 8 | segments, 0x08, 0});
  wqe.insert(wqe.end(), vector.begin(), vector.end());
  append({0, address, key, 0, 0x80000000 | bytes});
  wqe.insert(wqe.end(), data.begin(), data.end());
  return wqe;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  std::array<std::byte, 256> target{};
  std::array<std::byte, 256> expected{};

  belfry::sim::Options options;
  options.roce = input.ConsumeBool();
  options.first_count = 65530;  // The index wraps after six WQEBBs.
  options.seed = input.ConsumeIntegral<std::uint8_t>();
  BareQueuePair queue(
      input.ConsumeBool() ? BareQueuePair::Transport::dc : BareQueuePair::Transport::rc, 8,
      options);
  const std::uint32_t key = queue.register_remote(target.data(), target.size(), 0);

  while (input.remaining_bytes() != 0) {
    const auto offset = input.ConsumeIntegralInRange<std::uint32_t>(0, 128);
    const auto payload = input.ConsumeBytes<std::byte>(input.ConsumeIntegralInRange(0, 128));
    const std::vector<std::byte> wqe = build_inline_write(queue, offset, key, payload);
    queue.post(wqe.data(), wqe.size());
    std::copy(payload.begin(), payload.end(), expected.begin() + offset);

    const auto completion = queue.poll();
    if (!completion || completion->syndrome != 0 || target != expected) {
      std::fprintf(stderr, "the write went wrong. %s\n", queue.errors().c_str());
      std::abort();
    }
  }
  return 0;
}
