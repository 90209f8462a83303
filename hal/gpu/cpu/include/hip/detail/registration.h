// What `belfry cc` adds to kernels and device variables, so that the executor knows their
// addresses.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace belfry::hal::executor {

struct ParameterLayout {
  std::size_t size;
  std::size_t alignment;
};

struct KernelSignature {
  const ParameterLayout* parameters;
  std::size_t count;
  /// `arguments` points to a value for each parameter.
  void (*call)(const void* kernel, void* const* arguments);
};

/// How a launch holds an argument, and how a lane gets its own.
template <class T>
struct Argument {
  static constexpr ParameterLayout layout{sizeof(T), alignof(T)};  // NOLINT(bugprone-sizeof-*)
  using Source = std::conditional_t<std::is_copy_constructible_v<T>, T&, T&&>;
  static Source at(void* bytes) { return static_cast<Source>(*static_cast<T*>(bytes)); }
};

template <class T>
struct Argument<T&> : Argument<T*> {
  static T& at(void* bytes) { return **static_cast<T**>(bytes); }
};

template <class T>
struct Argument<T&&> : Argument<T*> {
  static T&& at(void* bytes) { return static_cast<T&&>(**static_cast<T**>(bytes)); }
};

template <class Indices, class... Parameters>
struct Unpacker;

template <std::size_t... Index, class... Parameters>
struct Unpacker<std::index_sequence<Index...>, Parameters...> {
  static void call(const void* kernel, [[maybe_unused]] void* const* arguments) {
    reinterpret_cast<void (*)(Parameters...)>(const_cast<void*>(kernel))(
        Argument<Parameters>::at(arguments[Index])...);
  }
  static constexpr ParameterLayout layouts[]{Argument<Parameters>::layout..., {}};
  static constexpr KernelSignature signature{layouts, sizeof...(Parameters), call};
};

/// The first signature that is given for an address holds.
void add_kernel(const void* kernel, const KernelSignature& signature);

/// Gives the address by which the executor then knows the kernel.
template <class... Parameters>
const void* known_kernel(void (*kernel)(Parameters...)) {
  const void* address = reinterpret_cast<const void*>(kernel);
  add_kernel(address, Unpacker<std::index_sequence_for<Parameters...>, Parameters...>::signature);
  return address;
}

/// Naming add() is enough to have it run, ahead of the constructors of the program's objects.
template <class Function, Function* Kernel>
struct KernelEntry {
  [[gnu::constructor(101), gnu::used]] static void add() { known_kernel(Kernel); }
};

/// Fails the kernel if its blocks have over `most_threads`. The other bounds only tune a GPU's
/// code.
void require_launch_bounds(const char* kernel, long most_threads, long least_blocks = 0,
                           long most_blocks_in_cluster = 0);

/// The copy of a variable that belongs to the device whose stream calls this. Other threads get
/// `original`. `size` is 0 where the variable is only declared. `holds_addresses`: its initializer
/// may point into device variables. `local`: it is a static variable of a function.
void* device_copy(const volatile void* original, std::size_t size, bool holds_addresses, bool local,
                  bool is_const) noexcept;

/// For a static variable that has no copies: fails a kernel if one of another device has used it.
/// Gives `variable`.
void* require_one_device(const volatile void* variable, const char* name);

/// A constant or managed variable, which all devices share. Gives true.
bool add_single_variable(const volatile void* variable, std::size_t size, bool writable);

/// `binder` makes a file's calls of device_copy() for the calling thread. Gives true.
bool add_binder(bool (*binder)());
/// Gives true, which no compiler can foresee.
bool begin_binding() noexcept;

/// The length of an array or a std::array. 0 for other types.
template <class T, class = void>
inline constexpr std::size_t fixed_size = std::extent_v<T>;
template <class T>
inline constexpr std::size_t fixed_size<T, std::void_t<typename std::tuple_size<T>::type>> =
    std::tuple_size_v<T>;

struct FunctionProbe {
  template <class T>
  std::is_function<T> operator()(T& entity) const;
};

}  // namespace belfry::hal::executor
