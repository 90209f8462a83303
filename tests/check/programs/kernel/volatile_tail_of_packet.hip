// Each word of a packet is its own flag, but the last is read only once. The twin polls that too.
// The others are polled in the ways that people write, whose first try often succeeds.
// check: -n 2 => memory-order|missing-order
// remedy: poll each word
#include "pair.hpp"

constexpr int words = 10;

__device__ int load(const volatile int* word) { return *word; }

__device__ int poll(const volatile int* word) {
  int value = 0;
  do {
    value = load(word);
  } while (value == 0);
  return value;
}

__device__ int try_then_call(const volatile int* word) {
  const int value = load(word);
  return value != 0 ? value : poll(word);
}

__device__ int try_then_loop(const volatile int* word) {
  int value = *word;
  while (value == 0) value = *word;
  return value;
}

__device__ int poll_with_limit(const volatile int* word) {
  for (long tries = 0; tries < 1'000'000'000; ++tries) {
    if (const int value = load(word); value != 0) return value;
  }
  return 0;
}

__device__ int poll_in_head(const volatile int* word) {
  int value = 0;
  for (value = *word; value == 0; value = *word) {
  }
  return value;
}

__device__ int poll_and_count(const volatile int* word) {
  long tries = 0;
  for (; load(word) == 0; ++tries) {
  }
  return *word;
}

__device__ int poll_by_jump(const volatile int* word) {
again:
  if (load(word) == 0) goto again;
  return *word;
}

__device__ int poll_in_step(const volatile int* word) {
  for (int seen = 0; seen < 1; seen += word[0]) {
  }
  return 1;
}

__device__ int poll_by_stepping_back(const volatile int* word) {
  for (int i = 0; i < 1; ++i) {
    if (word[i] == 0) --i;
  }
  return 1;
}

__global__ void exchange(Pe pe, int* inbox, int* outbox) {
  for (int i = 0; i < words; ++i) outbox[i] = 1;
  rocshmem_int_put(inbox, outbox, words, pe.next);  // here
  const volatile int* packet = inbox;
  int sum = poll(&packet[0]) + try_then_call(&packet[1]) + try_then_loop(&packet[2]) +
            poll_with_limit(&packet[3]) + poll_in_head(&packet[4]) + poll_and_count(&packet[5]) +
            poll_by_jump(&packet[6]) + poll_in_step(&packet[7]) + poll_by_stepping_back(&packet[8]);
  if (pe.fixed) poll(&packet[9]);
  sum += packet[9];  // here
  expect(pe, sum == words);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(words);
  exchange<<<1, 1>>>(pe, inbox, symmetric<int>(words));
  return finish();
}
