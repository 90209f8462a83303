#include "src/bootstrap/mpi_use.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <map>
#include <span>
#include <string_view>

#include <belfry/hal/base/error.hpp>

#include "src/bootstrap/inheritance.hpp"

namespace belfry::launch {
namespace {

bool (*seeded_mpi_query)() = nullptr;

bool needs_world(std::string_view function) {
  for (const char* harmless : {"MPI_Abort", "MPI_Wtime", "MPI_Initialized", "MPI_Finalized"}) {
    if (function == harmless) return false;
  }
  return function.starts_with("MPI_");
}

/// Looks through what the executable asks the dynamic linker for.
std::string imported_mpi_call() {
  const link_map* program = _r_debug.r_map;
  if (program == nullptr || program->l_ld == nullptr) return "";
  // The C library has already turned the addresses among these into real ones.
  std::map<ElfW(Sxword), ElfW(Addr)> entries;
  for (const ElfW(Dyn)* entry = program->l_ld; entry->d_tag != DT_NULL; ++entry) {
    entries[entry->d_tag] = entry->d_un.d_ptr;
  }
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(entries[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(entries[DT_STRTAB]);
  for (const auto& [table, bytes] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    const std::span relocations(reinterpret_cast<const ElfW(Rela)*>(entries[table]),
                                entries[bytes] / sizeof(ElfW(Rela)));
    for (const ElfW(Rela) & relocation : relocations) {
      const char* name = names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
      if (needs_world(name)) return name;
    }
  }
  return "";
}

}  // namespace

bool mpi_has_started() {
  int started = 0;
  if (void* query = dlsym(RTLD_DEFAULT, "MPI_Initialized")) {
    reinterpret_cast<int (*)(int*)>(query)(&started);
  }
  return started != 0;
}

// The first test catches a program whose calls to MPI are in a shared library.
std::string mpi_call_of_program() { return mpi_has_started() ? "MPI_Init" : imported_mpi_call(); }

bool has_seeded_mpi() { return seeded_mpi_query != nullptr && seeded_mpi_query(); }

void set_seeded_mpi_query(bool (*query)()) { seeded_mpi_query = query; }

void refuse_separate_mpi_worlds() {
  if (!belfry_run_socket() || has_seeded_mpi()) return;
  const int pes = launcher_placement().size;
  const std::string call = mpi_call_of_program();
  if (pes == 1 || call.empty()) return;
  throw Error(
      fmt::format("this program calls {}, and under `belfry run` each PE would be an MPI world of "
                  "its own; start it with `mpirun -n {} PROGRAM`, or give it a --seed",
                  call, pes));
}

}  // namespace belfry::launch
