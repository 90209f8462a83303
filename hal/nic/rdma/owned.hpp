// Owners of libibverbs objects, and errors for the calls that make them.
#pragma once

#include <infiniband/verbs.h>

#include <cerrno>
#include <memory>
#include <string_view>

namespace belfry::hal::rdma {

struct Destroy {
  void operator()(ibv_device** list) const { ibv_free_device_list(list); }
  void operator()(ibv_context* context) const { ibv_close_device(context); }
  void operator()(ibv_pd* domain) const { ibv_dealloc_pd(domain); }
  void operator()(ibv_mr* region) const { ibv_dereg_mr(region); }
  void operator()(ibv_comp_channel* channel) const { ibv_destroy_comp_channel(channel); }
  void operator()(ibv_cq* queue) const { ibv_destroy_cq(queue); }
  void operator()(ibv_srq* queue) const { ibv_destroy_srq(queue); }
  void operator()(ibv_qp* pair) const { ibv_destroy_qp(pair); }
  void operator()(ibv_ah* handle) const { ibv_destroy_ah(handle); }
};

/// An object must be destroyed before those that it was made from.
template <class T>
using Owned = std::unique_ptr<T, Destroy>;

/// Throws Error: "cannot <action>", the cause that `error` (an errno value) stands for, and a
/// remedy where one is known.
[[noreturn]] void fail(std::string_view action, int error);

/// For a call that returns an errno value.
inline void check(int error, std::string_view action) {
  if (error != 0) fail(action, error < 0 ? errno : error);
}

/// For a call that returns null and sets errno.
template <class T>
Owned<T> own(T* object, std::string_view action) {
  if (object == nullptr) fail(action, errno);
  return Owned<T>(object);
}

}  // namespace belfry::hal::rdma
