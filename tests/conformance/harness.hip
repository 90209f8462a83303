#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <optional>
#include <set>
#include <string>

#include <belfry/hal/gpu/hip_device.hpp>

#include "tests/conformance/harness.hpp"
#include "tests/conformance/heap_window.hpp"
#include "tests/conformance/launched.hpp"
#include "tests/mlx5/stand_in_gpu.hpp"
#include "tests/support/skip.hpp"

namespace belfry::test {
namespace {

void require_success(hipError_t status) {
  if (status != hipSuccess) throw Error(std::string("HIP error: ") + hipGetErrorString(status));
}

// CUDA reads these when it starts. Loading a kernel at its first launch waits for the running ones,
// and so may a stream that shares a hardware queue with theirs.
[[maybe_unused]] const bool cuda_is_told = setenv("CUDA_MODULE_LOADING", "EAGER", 1) == 0 &&
                                           setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1) == 0;
// The same for AMD: a Cluster has two streams for each PE, beside the null stream.
[[maybe_unused]] const bool hip_is_told = setenv("GPU_MAX_HW_QUEUES", "17", 0) == 0;

/// The first launch that needs a deeper stack, or printf's buffer, waits for the whole device.
__global__ void claim_stack_and_printf(unsigned index) {
  constexpr unsigned count = 2048;
  volatile unsigned words[count];
  for (unsigned i = 0; i < count; ++i) words[(i + index) % count] = i;
  if (words[index] != 0) printf("the stack lost a word\n");
}

/// What one PE uses of its GPU.
struct Equipment {
  std::array<hipStream_t, 2> streams{};
  Verdict* verdict = nullptr;

  void acquire() {
    for (hipStream_t& stream : streams) {
      require_success(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    }
    require_success(hipHostMalloc(&verdict, sizeof *verdict));
    *verdict = {};
  }

  void release() const {
    for (hipStream_t stream : streams) static_cast<void>(hipStreamSynchronize(stream));
    for (hipStream_t stream : streams) static_cast<void>(hipStreamDestroy(stream));
    static_cast<void>(hipHostFree(verdict));
  }
};

/// By PE. A process that is one PE uses the first.
std::array<Equipment, Job::most_pes> equipment;

Equipment& equipment_of(const Runtime& runtime) {
  return equipment.at(launched_rank() ? 0 : runtime.my_pe());
}

/// A real GPU is equipped once, while no kernel runs.
void equip_real_gpu() {
  if (equipment[0].verdict != nullptr) return;
  for (Equipment& each : equipment) each.acquire();
  hipLaunchKernelGGL(claim_stack_and_printf, dim3(1), dim3(1), 0, equipment[0].streams[0], 0U);
  require_success(hipGetLastError());
  require_success(hipDeviceSynchronize());
}

/// An emulated GPU lasts only as long as its PE.
class EquippedPe {
 public:
  explicit EquippedPe(const Runtime& runtime) : equipment_(&equipment_of(runtime)) {
    if (!gpu_is_real()) equipment_->acquire();
    *equipment_->verdict = {};
  }
  ~EquippedPe() {
    if (gpu_is_real()) return;
    // After a throw a kernel may still be waiting, until the Cluster stops it.
    if (std::uncaught_exceptions() == 0) equipment_->release();
  }
  EquippedPe(const EquippedPe&) = delete;
  EquippedPe& operator=(const EquippedPe&) = delete;

 private:
  Equipment* equipment_;
};

const hal::GpuCalls& chosen_gpu() {
#if !defined(__HIP__) && !defined(__CUDACC__)
  const char* kind = std::getenv("CONFORMANCE_STAND_IN");
  if (kind != nullptr && *kind != '\0') return stand_in_gpu(kind);
#endif
  return detail::calls_with_self_test();
}

std::optional<HostRuntime> process_pe;
std::optional<Runtime> process_runtime;

Runtime& join_job() {
  if (!process_runtime) {
    int gpus = 0;
    require_success(hipGetDeviceCount(&gpus));
    require_success(hipSetDevice(launched_rank().value_or(0) % gpus));
    equipment[0].acquire();
    process_pe.emplace(Settings::from_environment(), &chosen_gpu());
    process_runtime.emplace(process_pe->pe());
  }
  const detail::Region& heap = process_runtime->default_context().host->side->heap;
  // Where the host has the heap mapped, a window would hide it from the virtual device too.
  if (heap.opaque && gpu_is_real() &&
      !chosen_gpu().host_reaches_shared(hal::gpu_runtime::current_device())) {
    open_heap_window({heap.base, heap_capacity(*process_runtime)});
  }
  return *process_runtime;
}

/// Finishes the process's PE before main() returns, while its GPU runtime is still there.
struct LeaveJob final : doctest::IReporter {
  explicit LeaveJob(const doctest::ContextOptions&) {}
  void test_run_end(const doctest::TestRunStats&) override {
    if (!process_runtime) return;
    close_heap_window();
    process_runtime.reset();
    process_pe.reset();
    equipment[0].release();
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
};
REGISTER_LISTENER("leave_job", 1, LeaveJob);

void run_as_launched_pe(const Needs& needs, const std::function<void(Runtime&)>& body) {
  Runtime& runtime = join_job();
  if (runtime.n_pes() < needs.least_pes) {
    skip("it needs more PEs");
    return;
  }
  if (runtime.n_pes() > needs.most_pes && needs.most_pes < Job::most_pes) {
    skip("it needs fewer PEs");
    return;
  }
  INFO("PE ", runtime.my_pe());
  try {
    body(runtime);
    return;
  } catch (const std::exception& error) {
    FAIL_CHECK(doctest::String(error.what()));
  } catch (const doctest::detail::TestFailureException&) {
    MESSAGE("the job cannot go on without this PE");
  }
  std::fflush(stdout);
  runtime.exit(EXIT_FAILURE);
}

std::chrono::seconds time_limit() {
  const char* seconds = std::getenv("CONFORMANCE_SECONDS");
  return std::chrono::seconds(seconds != nullptr ? std::stoi(seconds) : gpu_is_real() ? 20 : 120);
}

/// Calls `use(cluster, job)` for each job that is chosen.
template <class Use>
void with_each_cluster(const std::vector<Job>& jobs, Use use) {
  if (launched_rank()) {
    skip("it needs a Cluster; run it without a launcher");
    return;
  }
  if (gpu_is_real()) equip_real_gpu();
  std::set<std::string> done;
  for (Job job : jobs) {
    if (gpu_is_real()) {
      // These steer only the executor.
      job.wave = static_cast<int>(wave_width());
      job.lockstep = false;
      job.scatter_seed = 0;
    }
    if (!is_chosen(job) || !done.insert(job.name()).second) continue;
    INFO("job: ", doctest::String(job.name().c_str()));
    Settings settings = job.settings();
    settings.timeout = time_limit();
    const Settings environment = Settings::from_environment();
    settings.seed = environment.seed;
    settings.queue_order = environment.queue_order;
    settings.faults = environment.faults;
    Cluster cluster(job.pes, settings, job.options());
    use(cluster, job);
  }
  if (done.empty()) skip("CONFORMANCE_JOB chooses none of its jobs");
}

/// Gives the cause of the job's failure, if it failed.
std::optional<std::string> run(Cluster& cluster, const Job& job,
                               const std::function<void(Runtime&)>& body) {
  try {
    cluster.run([&](Runtime& runtime) {
      std::exception_ptr thrown;
      {
        // What doctest says with a failure is kept for each thread. An exception must not unwind
        // through it, because doctest then adds to a list that has no lock.
        INFO("PE ", runtime.my_pe(), " of job: ", doctest::String(job.name().c_str()));
        try {
          const EquippedPe equipped(runtime);
          body(runtime);
        } catch (...) {
          thrown = std::current_exception();
        }
      }
      if (thrown) std::rethrow_exception(thrown);
    });
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

}  // namespace

void for_each_job(const Needs& needs, const std::function<void(Runtime&)>& body) {
  if (launched_rank()) {
    run_as_launched_pe(needs, body);
    return;
  }
  const std::vector<Job> jobs = covering_jobs(needs);
  REQUIRE_FALSE(jobs.empty());
  for_each_cluster(jobs, [&](Runtime& runtime, Cluster&, const Job&) { body(runtime); });
}

void for_each_cluster(const std::vector<Job>& jobs, const ClusterBody& body,
                      const AfterRun& after) {
  with_each_cluster(jobs, [&](Cluster& cluster, const Job& job) {
    const auto cause = run(cluster, job, [&](Runtime& runtime) { body(runtime, cluster, job); });
    if (cause) FAIL("the job failed: ", doctest::String(cause->c_str()));
    if (after) after(cluster, job);
  });
}

void check_each_fails(const std::vector<Job>& jobs, const std::vector<const char*>& parts,
                      const std::function<void(Runtime&)>& body) {
  with_each_cluster(jobs, [&](Cluster& cluster, const Job& job) {
    const std::optional<std::string> cause = run(cluster, job, body);
    REQUIRE(cause.has_value());
    INFO("cause: ", doctest::String(cause->c_str()));
    CHECK(cause->find('\n') == std::string::npos);
    for (const char* part : parts) {
      REQUIRE_MESSAGE(cause->find(part) != std::string::npos, doctest::String(part));
    }
  });
}

bool gpu_is_real() { return hal::Processor{&hal::gpu_calls(), 0}.is_real_gpu(); }

Verdict* verdict_of(const Runtime& runtime) { return equipment_of(runtime).verdict; }

void check_verdict(const Runtime& runtime) {
  Verdict& verdict = *verdict_of(runtime);
  INFO("found ", verdict.found, " instead of ", verdict.wanted);
  CHECK(verdict.checked == 1);
  CHECK(verdict.failed_line == 0);
  verdict = {};
}

hipStream_t stream_of(const Runtime& runtime, int index) {
  settle_heap_window();
  return equipment_of(runtime).streams.at(index);
}

void await_kernels(const Runtime& runtime) {
  require_success(hipGetLastError());
  settle_heap_window();
  for (hipStream_t stream : equipment_of(runtime).streams) {
    require_success(hipStreamSynchronize(stream));
  }
}

unsigned wave_width() {
  int device = 0;
  int lanes = 0;
  require_success(hipGetDevice(&device));
  require_success(hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, device));
  return static_cast<unsigned>(lanes);
}

// The syncs keep every PE's kernels away from the calls that wait for the device.

Bytes::Bytes(Runtime& runtime, std::size_t bytes, Memory memory)
    : runtime_(&runtime), memory_(memory) {
  if (memory == Memory::symmetric) {
    data_ = runtime.allocate_bytes(bytes);
    REQUIRE(data_ != nullptr);
  } else {
    runtime.context().sync();
    require_success(memory == Memory::pinned ? hipHostMalloc(&data_, bytes)
                                             : hipMalloc(&data_, bytes));
  }
  if (memory == Memory::device) {
    require_success(hipMemsetAsync(data_, 0, bytes, stream_of(runtime)));
    await_kernels(runtime);
  } else {
    std::memset(data_, 0, bytes);
  }
  runtime.context().sync();
}

Bytes::~Bytes() noexcept(false) {
  if (std::uncaught_exceptions() != 0) return;  // The other PEs cannot be met.
  if (memory_ == Memory::symmetric) {
    runtime_->free(data_);
    return;
  }
  runtime_->context().sync();
  require_success(memory_ == Memory::pinned ? hipHostFree(data_) : hipFree(data_));
  runtime_->context().sync();
}

}  // namespace belfry::test
