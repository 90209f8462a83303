// Runs a command in a network namespace that has only `lo`, so that nothing that it starts can be
// reached from outside. Where the host allows no such namespace, the command runs as it is.
#define _GNU_SOURCE
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int write_line(const char* path, const char* line) {
  FILE* file = fopen(path, "w");
  return file != NULL && fputs(line, file) >= 0 && fclose(file) == 0;
}

static int map_to_itself(const char* path, unsigned id) {
  char line[64];
  snprintf(line, sizeof line, "%u %u 1", id, id);
  return write_line(path, line);
}

// The second address stands in for that of a RoCE port's interface.
static int bring_up_loopback(void) {
  const int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  struct ifreq up = {.ifr_name = "lo", .ifr_flags = IFF_UP};
  struct ifreq alias = {.ifr_name = "lo:1"};
  *(struct sockaddr_in*)&alias.ifr_addr =
      (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(0xc6130001)}};
  return ioctl(control, SIOCSIFFLAGS, &up) == 0 && ioctl(control, SIOCSIFADDR, &alias) == 0;
}

static int isolate(void) {
  const unsigned user = getuid();
  const unsigned group = getgid();
  return unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 && write_line("/proc/self/setgroups", "deny") &&
         map_to_itself("/proc/self/uid_map", user) && map_to_itself("/proc/self/gid_map", group) &&
         bring_up_loopback();
}

int main(int count, char** words) {
  if (count < 2) return 2;
  // Some hosts allow the namespace but nothing in it, and there is no way back. So a child tries
  // first.
  int status = 1;
  const pid_t child = fork();
  if (child == 0) _exit(isolate() ? 0 : 1);
  waitpid(child, &status, 0);
  if (status != 0) fputs("no network namespace here; servers are bound to 127.0.0.1\n", stderr);
  if (status == 0 && !isolate()) return 1;
  execvp(words[1], words + 1);
  perror(words[1]);
  return 127;
}
