// Which GPU platform this translation unit is for. Device code lives in an inline namespace named
// after it, so the library's copy of a function is never mistaken for a program's.
#pragma once

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define BELFRY_PLATFORM on_hip
#define BELFRY_REAL_GPU 1
// CUDA source sees nvcc's macros on the CPU executor too, so no other header may test them.
#elif defined(__CUDACC__) && !defined(BELFRY_GPU_CPU)
#define BELFRY_PLATFORM on_cuda
#define BELFRY_REAL_GPU 1
#define BELFRY_NVCC 1
#else
#define BELFRY_PLATFORM on_cpu
#endif

// A GPU compiler reads each file twice. In its host pass, and always on the CPU platform, neither
// of these is set: host threads and the CPU executor's lanes run the same machine code.
#if defined(__HIP_DEVICE_COMPILE__)
#define BELFRY_AMD_PASS 1
#elif defined(BELFRY_NVCC) && defined(__CUDA_ARCH__)
#define BELFRY_NVIDIA_PASS 1
#endif

#if defined(BELFRY_REAL_GPU)
/// For functions that host threads and kernels both call.
#define BELFRY_HD __host__ __device__
#elif defined(BELFRY_CC_REWRITE) && defined(__clang__)
// `belfry cc` makes every basic block a point of pre-emption. Belfry's own code gives way at its
// atomics and waits, and is much faster without.
#define BELFRY_HD __attribute__((no_sanitize("coverage")))
#elif defined(BELFRY_CC_REWRITE) && __GNUC__ >= 12
#define BELFRY_HD __attribute__((no_sanitize_coverage))
#else
#define BELFRY_HD
#endif

/// Gives `on_gpu` in code for a real GPU, and otherwise `on_host`, which may call the library.
#if defined(BELFRY_AMD_PASS) || defined(BELFRY_NVIDIA_PASS)
#define BELFRY_GPU_OR_HOST(on_gpu, on_host) (on_gpu)
#else
#define BELFRY_GPU_OR_HOST(on_gpu, on_host) (on_host)
#endif

/// Goes before a BELFRY_HD template that host code may use with types that only the host has.
#if defined(BELFRY_NVCC) && !defined(__clang__)
#define BELFRY_ANY_TYPES _Pragma("nv_exec_check_disable")
#else
#define BELFRY_ANY_TYPES
#endif

/// For a lambda on a hot path. The compiler would not inline it into a function that is pre-empted
/// less than it is.
#if defined(BELFRY_CC_REWRITE)
#define BELFRY_LAMBDA __attribute__((always_inline))
#else
#define BELFRY_LAMBDA
#endif

#define BELFRY_RARELY(condition) __builtin_expect(static_cast<bool>(condition), false)

/// Goes before a loop that a GPU's compiler would unroll at the cost of its kernel's registers.
#if defined(BELFRY_AMD_PASS) || defined(BELFRY_NVIDIA_PASS)
#define BELFRY_ROLLED _Pragma("unroll 1")
#else
#define BELFRY_ROLLED
#endif

#define BELFRY_INLINE BELFRY_HD inline __attribute__((always_inline))

/// BELFRY_INLINE, for a long function. Without optimization it is called instead, since each
/// inlined copy would take its own part of an emulated lane's small stack.
#if defined(BELFRY_REAL_GPU) || defined(__OPTIMIZE__)
#define BELFRY_LONG_INLINE BELFRY_INLINE
#else
#define BELFRY_LONG_INLINE BELFRY_HD inline
#endif

// BELFRY_OUTLINED is for the workers of an operation. GPU compilers would otherwise copy the whole
// posting code into every call, and take minutes over a file of kernels.
#if defined(BELFRY_NVCC)
#define BELFRY_OUTLINED BELFRY_HD inline __noinline__
#elif defined(BELFRY_AMD_PASS)
// Unlike `noinline`, this spelling is not one of HIP's macros.
#define BELFRY_OUTLINED [[clang::noinline]] BELFRY_HD inline
#else
#define BELFRY_OUTLINED BELFRY_HD inline
#endif

/// For the posting code of the common put. A call would add many instructions to it on NVIDIA's
/// GPUs, where a called function sets a descriptor up again for each access to memory.
#if defined(BELFRY_NVCC)
#define BELFRY_SHORT_PATH BELFRY_INLINE
#else
#define BELFRY_SHORT_PATH BELFRY_OUTLINED
#endif

// These versions of clang overwrite the values of inactive lanes when they reload spilt scalar
// registers. No source can turn that off, or see the option that does, so a macro goes with it.
#if defined(BELFRY_AMD_PASS) && __clang_major__ >= 17 && __clang_major__ <= 19 && \
    !defined(BELFRY_SAFE_SPILLS)
#error \
    "clang 17 to 19 miscompile Belfry's kernels. Take pkg-config's flags for belfry-hip, or add: -mllvm -amdgpu-spill-sgpr-to-vgpr=0 -DBELFRY_SAFE_SPILLS"
#endif
