# The .deb and the tarball.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_VENDOR Belfry)
set(CPACK_PACKAGE_CONTACT "The Belfry developers")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME belfry-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION
  "Builds rocSHMEM-style HIP kernels and OpenSHMEM programs, and runs them on RDMA
cards or on a machine with no InfiniBand and no GPU.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# dpkg-shlibdeps adds what the tool loads. These are what it runs, and what programs link.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, binutils, libibverbs-dev, libpmix-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "cmake, pkgconf, clang-19, clang-tools-19, lld-19, libamdhip64-dev, rocm-device-libs | rocm-device-libs-17")

include(CPack)
