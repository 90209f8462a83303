// Goes ahead of the programs in the file that CMake makes of them. It has every header that they
// include, since each is then put in a namespace.
#pragma once

#include <initializer_list>
#include <string_view>

#include <belfry/belfry.hpp>
#include <belfry/lock.hpp>
#include <belfry/strided.hpp>

struct BundledProgram {
  std::string_view name;
  int (*run)(int, char**);
};

inline int run_chosen(std::initializer_list<BundledProgram> programs, int argc, char** argv) {
  for (const BundledProgram& program : programs) {
    if (argc > 1 && program.name == argv[1]) return program.run(argc - 1, argv + 1);
  }
  return 2;
}
