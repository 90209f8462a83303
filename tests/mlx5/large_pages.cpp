// Preloaded, it makes a process see pages of 64 KiB, and stops one that counts on smaller ones.
#include <pthread.h>  // For __sysconf().
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr std::size_t page_bytes = 64 << 10;

void require_aligned(const char* call, std::uintptr_t place) {
  if (place % page_bytes == 0) return;
  std::fprintf(stderr, "%s was given %#zx, which starts no page\n", call, place);
  std::abort();
}

std::size_t whole_pages(std::size_t bytes) {
  return (bytes + page_bytes - 1) / page_bytes * page_bytes;
}

}  // namespace

// These get their symbols by label, since the C library's headers declare them in their own way.
namespace interposed {

int getpagesize() asm("getpagesize");
long sysconf(int name) asm("sysconf");
long mmap(std::uintptr_t address, std::size_t bytes, int rights, int flags, int file,
          off_t offset) asm("mmap");
long munmap(std::uintptr_t address, std::size_t bytes) asm("munmap");
int msync(std::uintptr_t address, std::size_t bytes, int flags) asm("msync");

int getpagesize() { return page_bytes; }

long sysconf(int name) { return name == _SC_PAGESIZE ? page_bytes : __sysconf(name); }

long mmap(std::uintptr_t address, std::size_t bytes, int rights, int flags, int file,
          off_t offset) {
  require_aligned("mmap", offset);
  if ((flags & MAP_FIXED) == 0) {
    address = whole_pages(syscall(SYS_mmap, 0, whole_pages(bytes) + page_bytes, PROT_NONE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  }
  require_aligned("mmap", address);
  return syscall(SYS_mmap, address, whole_pages(bytes), rights, flags | MAP_FIXED, file, offset);
}

long munmap(std::uintptr_t address, std::size_t bytes) {
  require_aligned("munmap", address);
  return syscall(SYS_munmap, address, whole_pages(bytes));
}

/// The stack and the C library's heap still start at small pages, so this cannot ask the kernel.
int msync(std::uintptr_t address, std::size_t /*bytes*/, int /*flags*/) {
  require_aligned("msync", address);
  return 0;
}

}  // namespace interposed
