/* Stops a build that finds another library's header before Belfry's. Such a program may link and
 * then compute wrongly: Open MPI's <shmem.h> gives SHMEM_CMP_GE the value of SHMEM_CMP_LE.
 *
 * `belfry cc`, pkg-config and CMake put this file before every source. It takes one name that each
 * header must declare, and only Belfry's header gives the name back. */
#pragma once

/* NOLINTBEGIN(readability-identifier-naming) */
#define BELFRY_GUARD_PRAGMA(words) _Pragma(#words)
/* clang-format off */
#define shmem_addr_accessible BELFRY_GUARD_PRAGMA(GCC error "this <shmem.h> is another library's, not Belfry's; put Belfry's flags or CMake target before that library's") shmem_addr_accessible
#define rocshmem_query_thread BELFRY_GUARD_PRAGMA(GCC error "this <rocshmem/rocshmem.hpp> is not Belfry's; put Belfry's flags or CMake target before ROCm's") rocshmem_query_thread
#define nvshmem_query_thread BELFRY_GUARD_PRAGMA(GCC error "this <nvshmem.h> is not Belfry's; put Belfry's flags or CMake target before NVSHMEM's") nvshmem_query_thread
/* clang-format on */
/* NOLINTEND(readability-identifier-naming) */
