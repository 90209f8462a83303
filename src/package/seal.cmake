# Makes, in FOLDER, what other projects link. An archive's members reach each other through global
# symbols, so the library's OBJECTS are first linked into one. Then every symbol becomes local but
# those of exports.txt and those that the checker's HOOKS share with it. It needs GNU binutils 2.39
# or later.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGV} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" lines "${output}")
  set(lines "${lines}" PARENT_SCOPE)
endfunction()

set(object ${FOLDER}/libbelfry.o)
# Left in their groups, inline functions would be dropped in favour of a program's copies, which
# local references cannot reach.
run(ld --relocatable --force-group-allocation --strip-debug -o ${object} ${OBJECTS})

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/exports.txt patterns REGEX "^[^#]")
run(nm --extern-only --format=just-symbols ${HOOKS})
set(hook_symbols ${lines})
list(FILTER hook_symbols INCLUDE REGEX "^_Z[A-Z]+6belfry")
set(list_symbols nm --extern-only --defined-only --no-sort ${object})
run(${list_symbols})
set(mangled_lines "${lines}")
run(${list_symbols} --demangle --format=just-symbols)

set(local "")
set(unique "")
foreach(line name IN ZIP_LISTS mangled_lines lines)
  string(REGEX MATCH "(.) ([^ ]+)$" line "${line}")
  set(symbol ${CMAKE_MATCH_2})
  if(CMAKE_MATCH_1 STREQUAL "u")
    string(APPEND unique "${symbol}\n")
  elseif(CMAKE_MATCH_1 STREQUAL "W" AND name MATCHES "\\(")
    # An inline function. A program's copy may be instrumented for the checker, and must not be used.
    string(APPEND local "${symbol}\n")
    continue()
  endif()
  if(symbol IN_LIST hook_symbols)
    continue()
  endif()
  string(REGEX REPLACE "^(typeinfo|typeinfo name|guard variable) for |\\[abi:cxx11]" "" name "${name}")
  string(REGEX REPLACE "\\(.*" "" name "${name}")
  set(exported FALSE)
  foreach(pattern IN LISTS patterns)
    if(name MATCHES "^(${pattern})$")
      set(exported TRUE)
      break()
    endif()
  endforeach()
  if(NOT exported)
    string(APPEND local "${symbol}\n")
  endif()
endforeach()

# A unique symbol cannot be made local, and outside its group it would clash with a program's copy.
file(WRITE ${object}.unique "# Made weak\n${unique}")
file(WRITE ${object}.local "${local}")
run(objcopy --weaken-symbols=${object}.unique ${object})
run(objcopy --localize-symbols=${object}.local ${object})
file(REMOVE ${FOLDER}/libbelfry.a)
run(ar qcs ${FOLDER}/libbelfry.a ${object})
run(objcopy --strip-debug ${HOOKS} ${FOLDER}/libbelfry_check_hooks.a)
run(objcopy --strip-debug ${SHIM} ${FOLDER}/libbelfry_libc_shim.a)

# Device code is in the headers, so a program fits only a library that was built from the same ones.
# Their digest is the symbols' version, and the loader then refuses any other library.
set(digests "")
foreach(header IN LISTS HEADERS)
  file(SHA256 ${header} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 12 digest)
file(WRITE ${FOLDER}/libbelfry.map "BELFRY_HEADERS_${digest} { global: *; };\n")
