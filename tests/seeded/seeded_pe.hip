// An OpenSHMEM program that knows nothing of seeds. Its argument names what it does.
#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <pthread.h>
#include <semaphore.h>
#include <shmem.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <latch>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#include <rocshmem/rocshmem.hpp>

// In a file of its own, since `belfry cc` pre-empts all the code of one that has kernels.
void spin_until_set(const volatile long* flag);
void count_in_outer_frame();

namespace {

using namespace std::chrono_literals;

long counter = 0;
long flag = 0;

int next_pe() { return (shmem_my_pe() + 1) % shmem_n_pes(); }

void take_ticket(const char* who) {
  std::printf("PE %d %s got %ld\n", shmem_my_pe(), who, shmem_long_atomic_fetch_inc(&counter, 0));
}

__global__ void take_tickets(long* word) {
  printf("PE %d block %u lane %u got %ld\n", rocshmem::rocshmem_my_pe(), blockIdx.x, threadIdx.x,
         rocshmem::rocshmem_long_atomic_fetch_inc(word, 0));
}

void race() {
  auto* word = static_cast<long*>(shmem_calloc(1, sizeof(long)));
  std::array<hipStream_t, 2> streams{};
  for (hipStream_t& stream : streams) {
    if (hipStreamCreate(&stream) != hipSuccess) std::abort();
    take_tickets<<<2, 2, 0, stream>>>(word);
  }
  take_ticket("host");
  std::vector<long> private_source(100, shmem_my_pe());
  auto* inbox = static_cast<long*>(shmem_malloc(sizeof(long) * private_source.size()));
  shmem_long_put(inbox, private_source.data(), private_source.size(), next_pe());
  if (hipDeviceSynchronize() != hipSuccess) std::abort();
}

void use_threads() {
  constexpr int count = 3;
  std::mutex mutex;
  std::shared_mutex shared;
  std::condition_variable changed;
  int arrived = 0;
  std::latch latch(count);
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, count);
  sem_t semaphore;
  sem_init(&semaphore, 0, 1);
  const auto work = [&](const char* name) {
    {
      std::unique_lock lock(mutex);
      take_ticket(name);
      ++arrived;
      changed.notify_all();
      changed.wait(lock, [&] { return arrived == count; });
    }
    pthread_barrier_wait(&barrier);
    sem_wait(&semaphore);
    take_ticket(name);
    sem_post(&semaphore);
    latch.arrive_and_wait();
    const std::scoped_lock lock(shared);
    std::this_thread::sleep_for(1h);
    take_ticket(name);
  };
  std::future<void> first = std::async(std::launch::async, work, "first");
  const std::jthread second(work, "second");
  work("main");
  first.get();
}

void pass_token(void (*await)()) {
  if (shmem_my_pe() != 0) await();
  take_ticket("token");
  shmem_long_p(&flag, 1, next_pe());
}

void block_on_pipe() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) std::abort();
  char byte = 0;
  const std::jthread writer([&] {
    std::this_thread::sleep_for(1ms);
    if (write(ends[1], "x", 1) != 1) std::abort();
  });
  if (read(ends[0], &byte, 1) != 1) std::abort();
}

void cancel_sleeper() {
  const auto nap = [](void*) -> void* {
    for (;;) usleep(10);
  };
  pthread_t thread{};
  pthread_create(&thread, nullptr, nap, nullptr);
  take_ticket("canceller");
  pthread_cancel(thread);
  pthread_join(thread, nullptr);
}

void use_openmp() {
#pragma omp parallel num_threads(2)
  take_ticket("worker");
}

void start_child() {
  const pid_t child = fork();
  if (child == 0) {
    usleep(1);
    _exit(7);
  }
  int status = 0;
  waitpid(child, &status, 0);
  std::printf("child gave %d\n", WEXITSTATUS(status));
}

/// A look-up between the failure and dlerror() would clear it.
void fail_a_look_up() {
  const bool missing = dlsym(RTLD_DEFAULT, "no such function") == nullptr;
  std::thread(use_threads).join();
  sched_yield();
  sleep(0);
  std::printf("dlerror is %s\n", missing && dlerror() != nullptr ? "kept" : "lost");
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::map<std::string, void (*)()> modes{
      {"race", race},
      {"threads", use_threads},
      {"spin", [] { pass_token([] { spin_until_set(&flag); }); }},
      {"nap",
       [] {
         pass_token([] {
           while (shmem_long_g(&flag, shmem_my_pe()) == 0) usleep(100);
         });
       }},
      {"count",
       [] {
         count_in_outer_frame();
         race();
       }},
      {"hang",
       [] {
         if (shmem_my_pe() == 1) shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
       }},
      {"spin-hang", [] { spin_until_set(&flag); }},
      {"clock", [] { std::ignore = std::chrono::steady_clock::now(); }},
      {"pipe", block_on_pipe},
      {"openmp", use_openmp},
      {"cancel", cancel_sleeper},
      {"dlerror", fail_a_look_up},
      {"fork", start_child},
  };
  std::printf("PE %s starts\n", std::getenv("BELFRY_RANK"));
  int provided = 0;
  shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
  const int me = shmem_my_pe();
  modes.at(argv[1])();
  shmem_finalize();
  std::printf("PE %d ends\n", me);
}
