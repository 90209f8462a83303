// The dispatch and the combine of the mixture-of-experts example, with the example's own kernels.
//
// The PEs take each step in turn, and the figures are PE 0's. So no kernel waits for another PE's,
// and PEs that share a GPU do not time each other's turns on it.
#include "docs/examples/moe.hpp"

#include "tests/bench/gpu.hpp"
#include "tests/bench/suites.hpp"

namespace belfry::bench {
namespace {

namespace moe = example::moe;

__global__ void complete_sends() { rocshmem::rocshmem_quiet(); }

class Layer {
 public:
  struct Seconds {
    double dispatch;
    double combine;
  };

  Layer(HostRuntime& runtime, const moe::Model& model, unsigned blocks)
      : context_(runtime.default_context()),
        model_(model),
        blocks_(blocks),
        buffers_(moe::allocate(arrays_, model)),
        gains_{arrays_.local<float>(std::size_t{1} * model.experts_per_pe * model.hidden),
               static_cast<std::size_t>(model.hidden)} {
    in_turn([&](hipStream_t stream) {
      moe::load_experts<<<blocks_, moe::block_size, 0, stream>>>(model_, gains_);
    });
  }

  /// Takes one full batch of PE 0's through the layer, and checks every PE's output.
  Seconds run_round() {
    constexpr int size = moe::block_size;
    round_ += 4;  // One batch in four is short.
    Seconds seconds{};
    in_turn([&](hipStream_t stream) {
      moe::gate<<<blocks_, size, 0, stream>>>(model_, buffers_, round_);
    });
    seconds.dispatch = in_turn([&](hipStream_t stream) {
      moe::dispatch<<<blocks_, size, 0, stream>>>(model_, buffers_, round_);
      moe::announce<<<1, size, 0, stream>>>(model_, buffers_, round_);
      complete_sends<<<1, 1, 0, stream>>>();
    });
    seconds.dispatch += in_turn([&](hipStream_t stream) {
      moe::receive<<<1, size, 0, stream>>>(model_, buffers_, round_);
    });
    seconds.combine = in_turn([&](hipStream_t stream) {
      moe::run_experts<<<blocks_, size, 0, stream>>>(model_, buffers_, round_, gains_);
      complete_sends<<<1, 1, 0, stream>>>();
    });
    seconds.combine += in_turn([&](hipStream_t stream) {
      moe::combine<<<blocks_, size, 0, stream>>>(model_, buffers_, round_);
    });
    require(moe::count_differences(model_, buffers_, round_) == 0,
            "the mixture of experts differs from its serial result");
    context_.barrier();
    return seconds;
  }

 private:
  /// Gives the seconds of the caller's own turn.
  template <class Enqueue>
  double in_turn(Enqueue enqueue) {
    double seconds = 0;
    for (int pe = 0; pe < context_.n_pes(); ++pe) {
      if (pe == context_.my_pe()) {
        // A real GPU's kernels have one current PE for the whole process.
        rocshmem::detail::set_unit_root(detail::current_pe().default_context().kernel);
        check(hipDeviceSynchronize());
        seconds = stream_.seconds_of(enqueue);
      }
      context_.barrier();
    }
    return seconds;
  }

  Context context_;
  moe::Model model_;
  unsigned blocks_;
  example::Arrays arrays_;
  moe::Buffers buffers_;
  moe::Rows<float> gains_;
  TimedStream stream_;
  int round_ = 0;
};

}  // namespace

void measure_moe(Report& report, HostRuntime& runtime, const std::string& conditions) {
  report.begin("moe", gpu_name() + ", " + conditions);
  const moe::Model model{.tokens = static_cast<int>(report.rounds(128)),
                         .hidden = report.is_quick() ? 300 : 7168,
                         .top = 8,
                         .experts_per_pe = report.is_quick() ? 4 : 32,
                         .pes = runtime.n_pes()};
  const unsigned blocks = hal::gpu_calls().emulated ? 2 : 128;
  Layer layer(runtime, model, blocks);
  std::vector<Layer::Seconds> rounds;
  const double dispatch =
      median_of(report, [&] { return rounds.emplace_back(layer.run_round()).dispatch; });
  const double combine =
      median_of(report, [&, next = std::size_t{0}]() mutable { return rounds.at(next++).combine; });
  const std::vector<std::pair<std::string, double>> sizes{
      {"tokens", model.tokens}, {"hidden", model.hidden}, {"top", model.top}};
  report.add({"dispatch", 1e6 * dispatch, "us", sizes});
  report.add({"experts and combine", 1e6 * combine, "us", sizes});
}

}  // namespace belfry::bench
