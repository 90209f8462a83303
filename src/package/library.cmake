# The library as programs link it. Included once every layer is defined.

get_property(belfry_layers GLOBAL PROPERTY BELFRY_LAYERS)
list(REVERSE belfry_layers)
list(TRANSFORM belfry_layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE belfry_objects)

# What the library needs of the system: the dependencies that are linked by path.
set(belfry_system_libraries "")
foreach(layer IN LISTS belfry_layers)
  get_target_property(libraries ${layer} LINK_LIBRARIES)
  list(FILTER libraries INCLUDE REGEX "^/")
  list(APPEND belfry_system_libraries ${libraries})
endforeach()
set(belfry_context_switch "")
if(TARGET Boost::context)
  set(belfry_context_switch $<TARGET_FILE:Boost::context>)
endif()

# belfry_add_shared(TARGET OBJECTS...): a libbelfry.so.
function(belfry_add_shared target)
  add_library(${target} SHARED EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME belfry LINKER_LANGUAGE CXX)
  target_link_libraries(${target} PRIVATE ${belfry_system_libraries} Threads::Threads)
  # It must not call a program's copy of an inline function, which may be instrumented for the
  # checker. Its threads and exit handlers would outlive a dlclose().
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions,-z,nodelete)
endfunction()

# The build tree's own hides nothing, because the tests use private symbols.
belfry_add_shared(belfry ${belfry_objects})
target_link_libraries(belfry PRIVATE ${belfry_context_switch} PUBLIC belfry_own_headers)

# Other projects get the sealed library: one object, of which both an archive and a .so are made.
belfry_add_part(belfry_fmt OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
set_target_properties(belfry_fmt PROPERTIES LINK_LIBRARIES fmt::fmt-header-only UNITY_BUILD OFF)

set(belfry_sealed ${PROJECT_BINARY_DIR}/sealed)
set(belfry_sealed_files libbelfry.o libbelfry.a libbelfry.map libbelfry_check_hooks.a libbelfry_libc_shim.a)
list(TRANSFORM belfry_sealed_files PREPEND ${belfry_sealed}/)
list(TRANSFORM belfry_public_headers APPEND /* OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE belfry_header_files CONFIGURE_DEPENDS ${patterns} ${PROJECT_SOURCE_DIR}/hal/gpu/cpu/include/*)
file(MAKE_DIRECTORY ${belfry_sealed})
add_custom_command(OUTPUT ${belfry_sealed_files}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${belfry_sealed} "-DHEADERS=${belfry_header_files}"
          "-DOBJECTS=${belfry_objects};$<TARGET_OBJECTS:belfry_fmt>;${belfry_context_switch}"
          -DHOOKS=$<TARGET_FILE:belfry_check_hooks> -DSHIM=$<TARGET_FILE:belfry_libc_shim>
          -P ${CMAKE_CURRENT_LIST_DIR}/seal.cmake
  DEPENDS ${belfry_layers} belfry_check_hooks belfry_libc_shim belfry_fmt $<TARGET_OBJECTS:belfry_fmt>
          ${belfry_header_files} ${CMAKE_CURRENT_LIST_DIR}/seal.cmake ${CMAKE_CURRENT_LIST_DIR}/exports.txt
  COMMENT "Hiding the library's private symbols"
  VERBATIM)
belfry_add_shared(belfry_sealed ${belfry_sealed}/libbelfry.o)
set_target_properties(belfry_sealed PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${belfry_sealed})
target_link_options(belfry_sealed PRIVATE LINKER:--version-script=${belfry_sealed}/libbelfry.map)
target_include_directories(belfry_sealed SYSTEM INTERFACE ${belfry_public_headers})
set(belfry_header_guard "$<$<COMPILE_LANGUAGE:C,CXX,CUDA,HIP>:SHELL:-include belfry/header_guard.h>")
# clang 17 to 19 miscompile AMD kernels otherwise: see docs/amd.md. With -fgpu-rdc the link makes
# the machine code, so it needs the option too.
set(belfry_spill_option "-mllvm -amdgpu-spill-sgpr-to-vgpr=0")
set(belfry_spill_link_option "--start-no-unused-arguments ${belfry_spill_option} --end-no-unused-arguments")
set(belfry_spills_badly
  "$<VERSION_GREATER_EQUAL:$<HIP_COMPILER_VERSION>,17>,$<VERSION_LESS:$<HIP_COMPILER_VERSION>,20>")
set(belfry_compile_options "${belfry_header_guard}"
  "$<$<AND:$<COMPILE_LANG_AND_ID:HIP,Clang>,${belfry_spills_badly}>:SHELL:${belfry_spill_option} -DBELFRY_SAFE_SPILLS>")
set(belfry_link_options
  "$<$<AND:$<LINK_LANG_AND_ID:HIP,Clang>,${belfry_spills_badly}>:SHELL:${belfry_spill_link_option}>")
target_compile_options(belfry_sealed INTERFACE ${belfry_compile_options})
target_link_options(belfry_sealed INTERFACE ${belfry_link_options})

# An executable that the ordinary compiler links gets the shim here. `belfry cc` decides by itself.
set(belfry_needs_shim
  "$<AND:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,$<NOT:$<BOOL:$<TARGET_PROPERTY:BELFRY_PLATFORM>>>>")
if(PROJECT_IS_TOP_LEVEL)
  set(belfry_linked belfry)
else()
  set(belfry_linked belfry_sealed)
endif()
target_link_libraries(${belfry_linked} INTERFACE $<${belfry_needs_shim}:belfry_libc_shim>)
target_link_options(${belfry_linked} INTERFACE $<${belfry_needs_shim}:-ubelfry_divert_libc>)
add_library(belfry::belfry ALIAS ${belfry_linked})
