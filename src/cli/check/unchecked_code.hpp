// Finds the code in a program that was built without --check. A symbol table lists each source
// file and then its local symbols, and the compiler gives every instrumented file a constructor.
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "hal/base/descriptor.hpp"
#include "hal/base/symbols.hpp"
#include "src/cli/cc/installation.hpp"

namespace belfry::cli {

/// What the symbols of an executable, a library or an archive say. Nothing if it cannot be read.
class LinkedFiles {
 public:
  explicit LinkedFiles(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_) return;
    size_ = static_cast<std::uint64_t>(std::max<off_t>(lseek(file_.get(), 0, SEEK_END), 0));
    constexpr std::string_view archive = "!<arch>\n";
    if (text_at(0, archive.size()) != archive) {
      add_object(0);
      return;
    }
    constexpr std::uint64_t header_bytes = 60;
    constexpr std::uint64_t length_field = 48;
    for (std::uint64_t at = archive.size(); at + header_bytes < size_;) {
      const std::uint64_t length =
          std::strtoul(text_at(at + length_field, 10).c_str(), nullptr, 10);
      add_object(at + header_bytes);
      at += header_bytes + std::min(length, size_) + length % 2;
    }
  }

  std::multiset<std::string> uninstrumented_sources;
  bool has_instrumented_code = false;
  bool imports_belfry = false;

 private:
  template <class T>
  [[nodiscard]] std::vector<T> array_at(std::uint64_t offset, std::uint64_t count) const {
    std::vector<T> items(count <= size_ / sizeof(T) ? count : 0);
    const std::size_t bytes = items.size() * sizeof(T);
    if (!std::cmp_equal(pread(file_.get(), items.data(), bytes, static_cast<off_t>(offset)), bytes))
      items.clear();
    return items;
  }

  [[nodiscard]] std::string text_at(std::uint64_t offset, std::uint64_t bytes) const {
    const std::vector<char> text = array_at<char>(offset, bytes);
    return {text.begin(), text.end()};
  }

  void add_object(std::uint64_t start) {
    const auto header = array_at<Elf64_Ehdr>(start, 1);
    if (header.empty() || text_at(start, SELFMAG) != ELFMAG) return;
    const auto sections = array_at<Elf64_Shdr>(start + header[0].e_shoff, header[0].e_shnum);
    for (const Elf64_Shdr& table : sections) {
      if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) ||
          table.sh_link >= sections.size())
        continue;
      const Elf64_Shdr& names = sections[table.sh_link];
      add_symbols(array_at<Elf64_Sym>(start + table.sh_offset, table.sh_size / sizeof(Elf64_Sym)),
                  text_at(start + names.sh_offset, names.sh_size));
    }
  }

  void add_symbols(const std::vector<Elf64_Sym>& symbols, const std::string& names) {
    auto source = uninstrumented_sources.end();
    for (const Elf64_Sym& symbol : symbols) {
      if (symbol.st_name >= names.size()) continue;
      const std::string_view name = names.c_str() + symbol.st_name;
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FILE) {
        source =
            is_source(name) ? uninstrumented_sources.emplace(name) : uninstrumented_sources.end();
      } else if (name.starts_with("_sub_I_00099_") || name.starts_with("tsan.module_ctor")) {
        if (source != uninstrumented_sources.end()) uninstrumented_sources.erase(source);
        source = uninstrumented_sources.end();
      } else if (name == "__tsan_init") {
        has_instrumented_code = true;
      } else if (symbol.st_shndx == SHN_UNDEF && !imports_belfry) {
        imports_belfry = name.find("shmem") != std::string_view::npos ||
                         name.find("belfry") != std::string_view::npos;
      }
    }
  }

  /// Leaves out the toolchain's start-up files.
  static bool is_source(std::string_view name) {
    constexpr std::array suffixes{".c", ".cc", ".cpp", ".cxx", ".C", ".hip", ".cu"};
    return !name.starts_with("crtstuff.") && !name.starts_with("crtfastmath.") &&
           name != "offloadstuff.c" &&
           std::ranges::any_of(suffixes, [&](const char* end) { return name.ends_with(end); });
  }

  hal::Descriptor file_;
  std::uint64_t size_ = 0;
};

/// Those of `modules` that call Belfry and have no instrumented code, and the uninstrumented
/// source files of the rest.
inline std::set<std::string> unchecked_code(const std::set<std::string>& modules) {
  const driver::Installation& installation = driver::installation();
  std::set<std::string> names;
  for (const std::string& module : modules) {
    if (module.starts_with("/proc/") ||  // The preloaded shim.
        std::filesystem::path(module).filename().string().starts_with("libbelfry"))
      continue;
    LinkedFiles linked(module);
    if (!linked.has_instrumented_code) {
      if (linked.imports_belfry) names.insert(hal::nearby_path(module));
      continue;
    }
    std::vector<std::string> archives{installation.check_hooks, installation.libc_shim};
    if (!linked.imports_belfry) {
      archives.insert(archives.end(), installation.static_libraries.begin(),
                      installation.static_libraries.end());
    }
    std::multiset<std::string>& sources = linked.uninstrumented_sources;
    for (const std::string& archive : archives) {
      const LinkedFiles own(archive);
      for (const std::string& source : own.uninstrumented_sources) sources.extract(source);
    }
    names.insert(sources.begin(), sources.end());
  }
  return names;
}

}  // namespace belfry::cli
