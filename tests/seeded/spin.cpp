void spin_until_set(const volatile long* flag) {
  while (*flag == 0) {
  }
}

namespace {

/// Every call goes through the same states, and its frame is long.
[[gnu::noinline]] void idle() {
  volatile int frame[512];
  for (frame[0] = 0; frame[0] < 3;) frame[0] = frame[0] + 1;
}

}  // namespace

void count_in_outer_frame() {
  for (volatile int round = 0; round < 8'000'000;) {
    round = round + 1;
    idle();
  }
}
