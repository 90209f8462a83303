void spin_until_set(const volatile long* flag) {
  while (*flag == 0) {
  }
}
