// Operations that a host thread queues on a GPU stream. Each returns at once, and runs in the
// stream's order as a kernel of one block that makes the call of the same name.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include <belfry/collectives.hpp>
#include <belfry/context.hpp>
#include <belfry/hal/base/error_channel.hpp>
#include <belfry/hal/gpu/launch.hpp>
#include <belfry/strided.hpp>

namespace belfry {
namespace detail {
inline namespace BELFRY_PLATFORM {
namespace stream_kernels {

// They are all templates, so that a file holds only those that it launches.

template <class C>
__global__ void put(C context, void* dest, const void* source, std::size_t bytes, int pe) {
  context.work_group().put(dest, source, bytes, pe);
}
template <class C>
__global__ void get(C context, void* dest, const void* source, std::size_t bytes, int pe) {
  context.work_group().get(dest, source, bytes, pe);
}
template <class C>
__global__ void put_signal(C context, void* dest, const void* source, std::size_t bytes,
                           std::uint64_t* word, std::uint64_t value, SignalOp op, int pe) {
  context.work_group().put_signal(dest, source, bytes, word, value, op, pe);
}
template <class C>
__global__ void put_nbi(C context, void* dest, const void* source, std::size_t bytes, int pe) {
  context.work_group().put_nbi(dest, source, bytes, pe);
}
template <class C>
__global__ void get_nbi(C context, void* dest, const void* source, std::size_t bytes, int pe) {
  context.work_group().get_nbi(dest, source, bytes, pe);
}
template <class C>
__global__ void put_signal_nbi(C context, void* dest, const void* source, std::size_t bytes,
                               std::uint64_t* word, std::uint64_t value, SignalOp op, int pe) {
  context.work_group().put_signal_nbi(dest, source, bytes, word, value, op, pe);
}
template <class C, class T>
__global__ void p(C context, T* dest, T value, int pe) {
  context.p(dest, value, pe);
}
template <class C, class T>
__global__ void put_strided(C context, T* dest, const T* source, std::ptrdiff_t dest_stride,
                            std::ptrdiff_t source_stride, std::size_t count, int pe) {
  iput(context.work_group(), dest, source, dest_stride, source_stride, count, pe);
}
template <class C, class T>
__global__ void get_strided(C context, T* dest, const T* source, std::ptrdiff_t dest_stride,
                            std::ptrdiff_t source_stride, std::size_t count, int pe) {
  iget(context.work_group(), dest, source, dest_stride, source_stride, count, pe);
}
template <class C>
__global__ void signal(C context, std::uint64_t* word, std::uint64_t value, SignalOp op, int pe) {
  context.signal(word, value, op, pe);
}
template <class C, class T>
__global__ void wait_until(C context, const T* word, Cmp cmp, T value) {
  context.wait_until(word, cmp, value);
}
template <class C, class T>
__global__ void wait_until_all(C context, Conditions<T> wanted) {
  context.wait_until_all(wanted);
}
template <class C>
__global__ void quiet(C context) {
  context.quiet();
}
template <class C>
__global__ void sync(C context, Team team) {
  context.sync(team);
}
template <class C>
__global__ void barrier(C context, Team team) {
  context.barrier(team);
}
template <class C>
__global__ void alltoall(C context, Team team, void* dest, const void* source, std::size_t bytes) {
  belfry::alltoall(context.work_group(), team, dest, source, bytes);
}
template <class C>
__global__ void broadcast(C context, Team team, void* dest, const void* source, std::size_t bytes,
                          int root) {
  belfry::broadcast(context.work_group(), team, dest, source, bytes, root, RootCopy::yes);
}
template <class C>
__global__ void fcollect(C context, Team team, void* dest, const void* source, std::size_t bytes) {
  belfry::fcollect(context.work_group(), team, dest, source, bytes);
}

// These two use the one of `Ops` whose operator_number is `chosen`.
template <class C, class T, class... Ops>
__global__ void reduce(C context, Team team, T* dest, const T* source, std::size_t count,
                       std::uint64_t chosen) {
  ((chosen == operator_number<Ops>
        ? belfry::reduce(context.work_group(), team, dest, source, count, Ops{})
        : void()),
   ...);
}
template <class C, class T, class... Ops>
__global__ void reduce_scatter(C context, Team team, T* dest, const T* source, std::size_t count,
                               std::uint64_t chosen) {
  ((chosen == operator_number<Ops>
        ? belfry::reduce_scatter(context.work_group(), team, dest, source, count, Ops{})
        : void()),
   ...);
}

}  // namespace stream_kernels

template <class C, class T, class... Ops>
struct ReductionKernels {
  static auto reduce() { return stream_kernels::reduce<C, T, Ops...>; }
  static auto reduce_scatter() { return stream_kernels::reduce_scatter<C, T, Ops...>; }
};

/// Belfry's operators on one built-in type share their kernels. NVIDIA's assembler compiles all the
/// posting code again for each kernel, which takes it seconds.
template <class C, class T, class Op>
auto reduction_kernels() {
  constexpr std::uint64_t number = operator_number<Op>;
  if constexpr (number != 0 && std::is_integral_v<T>) {
    return ReductionKernels<C, T, op::Sum, op::Product, op::Min, op::Max, op::And, op::Or,
                            op::Xor>{};
  } else if constexpr (number != 0 && number < operator_number<op::And> &&
                       std::is_floating_point_v<T>) {
    return ReductionKernels<C, T, op::Sum, op::Product, op::Min, op::Max>{};
  } else {
    return ReductionKernels<C, T, Op>{};
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace detail

inline namespace BELFRY_PLATFORM {

/// `OnStream(runtime.context(), stream).put(...)`. The context must be one that kernels can use,
/// and buffers must be memory that they can reach. Streams that run collectives at the same time
/// need a team each.
template <class C = Context>
class OnStream {
 public:
  OnStream(C context, hipStream_t stream) : context_(context), stream_(stream) {}

  void put(void* dest, const void* source, std::size_t bytes, int pe) const {
    launch(detail::stream_kernels::put<C>, copiers, dest, source, bytes, pe);
  }
  void get(void* dest, const void* source, std::size_t bytes, int pe) const {
    launch(detail::stream_kernels::get<C>, copiers, dest, source, bytes, pe);
  }
  void put_signal(void* dest, const void* source, std::size_t bytes, std::uint64_t* word,
                  std::uint64_t value, SignalOp op, int pe) const {
    launch(detail::stream_kernels::put_signal<C>, copiers, dest, source, bytes, word, value, op,
           pe);
  }
  void put_nbi(void* dest, const void* source, std::size_t bytes, int pe) const {
    launch(detail::stream_kernels::put_nbi<C>, copiers, dest, source, bytes, pe);
  }
  void get_nbi(void* dest, const void* source, std::size_t bytes, int pe) const {
    launch(detail::stream_kernels::get_nbi<C>, copiers, dest, source, bytes, pe);
  }
  void put_signal_nbi(void* dest, const void* source, std::size_t bytes, std::uint64_t* word,
                      std::uint64_t value, SignalOp op, int pe) const {
    launch(detail::stream_kernels::put_signal_nbi<C>, copiers, dest, source, bytes, word, value, op,
           pe);
  }
  template <class T>
  void p(T* dest, detail::Same<T> value, int pe) const {
    launch(detail::stream_kernels::p<C, T>, 1, dest, value, pe);
  }
  /// Waits for the stream, and then gets the value on the host's side of the context.
  template <class T>
  [[nodiscard]] T g(const T* source, int pe) const {
    require(hipStreamSynchronize(stream_));
    return context_.g(source, pe);
  }
  template <class T>
  void iput(T* dest, const detail::Same<T>* source, std::ptrdiff_t dest_stride,
            std::ptrdiff_t source_stride, std::size_t count, int pe) const {
    launch(detail::stream_kernels::put_strided<C, T>, copiers, dest, source, dest_stride,
           source_stride, count, pe);
  }
  template <class T>
  void iget(T* dest, const detail::Same<T>* source, std::ptrdiff_t dest_stride,
            std::ptrdiff_t source_stride, std::size_t count, int pe) const {
    launch(detail::stream_kernels::get_strided<C, T>, copiers, dest, source, dest_stride,
           source_stride, count, pe);
  }
  void signal(std::uint64_t* word, std::uint64_t value, SignalOp op, int pe) const {
    launch(detail::stream_kernels::signal<C>, 1, word, value, op, pe);
  }
  template <class T>
  void wait_until(const T* word, Cmp cmp, detail::Same<T> value) const {
    launch(detail::stream_kernels::wait_until<C, T>, 1, word, cmp, value);
  }
  template <class T>
  void wait_until_all(const Conditions<T>& wanted) const {
    launch(detail::stream_kernels::wait_until_all<C, T>, 1, wanted);
  }
  void quiet() const { launch(detail::stream_kernels::quiet<C>, 1); }

  // These two do nothing for the invalid team.
  void sync(Team team = Team::world()) const {
    if (team.valid()) launch(detail::stream_kernels::sync<C>, 1, team);
  }
  void barrier(Team team = Team::world()) const {
    if (team.valid()) launch(detail::stream_kernels::barrier<C>, 1, team);
  }

  void alltoall(Team team, void* dest, const void* source, std::size_t bytes_each) const {
    launch(detail::stream_kernels::alltoall<C>, copiers, team, dest, source, bytes_each);
  }
  /// Fills the root's `dest` too.
  void broadcast(Team team, void* dest, const void* source, std::size_t bytes, int root) const {
    launch(detail::stream_kernels::broadcast<C>, copiers, team, dest, source, bytes, root);
  }
  template <class T, class Op>
  void reduce(Team team, T* dest, const detail::Same<T>* source, std::size_t count,
              Op /*op*/) const {
    launch(detail::reduction_kernels<C, T, Op>().reduce(), copiers, team, dest, source, count,
           detail::operator_number<Op>);
  }
  void fcollect(Team team, void* dest, const void* source, std::size_t bytes_each) const {
    launch(detail::stream_kernels::fcollect<C>, copiers, team, dest, source, bytes_each);
  }
  template <class T, class Op>
  void reduce_scatter(Team team, T* dest, const detail::Same<T>* source, std::size_t count_each,
                      Op /*op*/) const {
    launch(detail::reduction_kernels<C, T, Op>().reduce_scatter(), copiers, team, dest, source,
           count_each, detail::operator_number<Op>);
  }

 private:
  static constexpr unsigned copiers = 256;

  // Peers would wait for ever for a kernel that was not launched, so that ends the job. The call's
  // own status is used because hipGetLastError() may hold an older error of the program's.
  template <class... Parameters>
  void launch(void (*kernel)(C, Parameters...), unsigned threads,
              detail::Same<Parameters>... arguments) const {
    C context = context_;
    void* pointers[] = {&context, &arguments...};
    require(hal::launch_block(kernel, threads, pointers, stream_));
  }

  static void require(hipError_t status) {
    if (status == hipSuccess) return;
    hal::die_on_host((std::string("cannot queue an operation on a stream: ") +
                      hipGetErrorString(status) + "; give it a live stream of the PE's GPU")
                         .c_str());
  }

  C context_;
  hipStream_t stream_;
};

}  // namespace BELFRY_PLATFORM
}  // namespace belfry
