# The library as programs link it. Included once the library's target is complete.

# What the debug information of the libraries that go into programs calls the source tree, wherever
# they were compiled. The checker knows Belfry's own frames by it. The build tree is mapped too,
# because ccache makes paths relative to it.
set(belfry_source_name /belfry-source)

add_library(belfry_fmt OBJECT ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
target_link_libraries(belfry_fmt PRIVATE fmt::fmt-header-only)

foreach(library belfry belfry_check_hooks belfry_fmt)
  target_compile_options(${library} PRIVATE
    -ffile-prefix-map=${PROJECT_SOURCE_DIR}=${belfry_source_name}
    -ffile-prefix-map=${PROJECT_BINARY_DIR}=${belfry_source_name}/build/tree
    -fno-lto) # Sealing needs machine code.
endforeach()

set(belfry_sealed_library ${PROJECT_BINARY_DIR}/sealed/libbelfry.a)
set(belfry_sealed_hooks ${PROJECT_BINARY_DIR}/sealed/libbelfry_check_hooks.a)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/sealed)
add_custom_command(OUTPUT ${belfry_sealed_library} ${belfry_sealed_hooks}
  COMMAND ${CMAKE_COMMAND}
          -DLIBRARY=$<TARGET_FILE:belfry> -DHOOKS=$<TARGET_FILE:belfry_check_hooks>
          "-DEMBEDDED=$<TARGET_OBJECTS:belfry_fmt>;$<TARGET_FILE:Boost::context>"
          -DSEALED_LIBRARY=${belfry_sealed_library} -DSEALED_HOOKS=${belfry_sealed_hooks}
          -P ${CMAKE_CURRENT_LIST_DIR}/seal.cmake
  DEPENDS belfry belfry_check_hooks belfry_fmt $<TARGET_OBJECTS:belfry_fmt>
          ${CMAKE_CURRENT_LIST_DIR}/seal.cmake ${CMAKE_CURRENT_LIST_DIR}/exports.txt
  COMMENT "Hiding the library's private symbols"
  VERBATIM)
add_custom_target(belfry_sealed DEPENDS ${belfry_sealed_library} ${belfry_sealed_hooks})

# What the sealed library still needs: the dependencies that are linked by path.
get_target_property(belfry_system_libraries belfry LINK_LIBRARIES)
list(FILTER belfry_system_libraries INCLUDE REGEX "^/")

if(PROJECT_IS_TOP_LEVEL)
  # The tests use private symbols, and developers want debug information.
  add_library(belfry::belfry ALIAS belfry)
else()
  add_library(belfry_public INTERFACE)
  add_library(belfry::belfry ALIAS belfry_public)
  add_dependencies(belfry_public belfry_sealed)
  target_include_directories(belfry_public SYSTEM INTERFACE
    $<TARGET_PROPERTY:belfry,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(belfry_public INTERFACE
    ${belfry_sealed_library} ${belfry_system_libraries} -lstdc++ -lm -pthread)
endif()
