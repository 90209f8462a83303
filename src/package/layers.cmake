# How the library's and the tool's targets are made.

# What the debug information of the libraries that go into programs calls the source tree, wherever
# they were compiled. The checker knows Belfry's own frames by it. The build tree is mapped too,
# because ccache makes paths relative to it.
set(belfry_source_name /belfry-source)

option(BELFRY_BUNDLES "Compile the files of a target as one unit, which is three times quicker" ON)
set(BELFRY_CACHE "" CACHE PATH "A ccache folder, through which trees in build/ share the library")

set(belfry_public_headers
  ${PROJECT_SOURCE_DIR}/hal/include ${PROJECT_SOURCE_DIR}/sim/include ${PROJECT_SOURCE_DIR}/src/include)
add_library(belfry_own_headers INTERFACE)
target_include_directories(belfry_own_headers INTERFACE ${PROJECT_SOURCE_DIR} ${belfry_public_headers})
target_link_libraries(belfry_own_headers INTERFACE fmt::fmt)

# belfry_cache_objects(TARGETS...): presets that compile these alike compile them once.
function(belfry_cache_objects)
  if(BELFRY_CACHE)
    set_property(TARGET ${ARGN} PROPERTY CXX_COMPILER_LAUNCHER
      env CCACHE_DIR=${BELFRY_CACHE} CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=locale ccache)
  endif()
endfunction()

# belfry_add_part(NAME STATIC|OBJECT|MODULE [EXCLUDE_FROM_ALL] SOURCES...): a library of Belfry's own.
function(belfry_add_part name)
  add_library(${name} ${ARGN})
  target_link_libraries(${name} PUBLIC belfry_own_headers)
  target_compile_options(${name} PRIVATE
    -ffile-prefix-map=${PROJECT_SOURCE_DIR}=${belfry_source_name}
    -ffile-prefix-map=${PROJECT_BINARY_DIR}=${belfry_source_name}/build/tree
    # Nobody replaces one of its functions with another library's, so they may be inlined.
    -fno-semantic-interposition
    # The executor reads its thread-local variables in every basic block of a kernel.
    -ftls-model=initial-exec
    # Sealing needs machine code.
    -fno-lto)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${BELFRY_BUNDLES} UNITY_BUILD_BATCH_SIZE 0)
  belfry_cache_objects(${name})
endfunction()

# belfry_add_layer(NAME ON LAYERS... SOURCES SOURCES...): the target belfry_NAME, a layer of the
# library. It may call only the layers that it is on; tests/layout/ links it with no others.
function(belfry_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ON;SOURCES")
  belfry_add_part(belfry_${name} STATIC ${arg_SOURCES})
  list(TRANSFORM arg_ON PREPEND belfry_)
  target_link_libraries(belfry_${name} PUBLIC ${arg_ON})
  set_property(GLOBAL APPEND PROPERTY BELFRY_LAYERS belfry_${name})
endfunction()
