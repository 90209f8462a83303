// The ways in which one thread can hand a word to another through a flag. scopes.hip runs each as a
// job, in this order, and scopes_test.cpp knows what the checker must say.
#pragma once

#include <cstdint>
#include <vector>

#include <belfry/hal/base/ordering.hpp>

namespace belfry::test::scopes {

using Scope = hal::MemoryScope;

enum class Apart : std::uint8_t {
  lanes,
  waves,
  blocks,
  streams,
  devices,
  to_host,
  from_host,
  pes,
  by_put
};

/// One side's use of the flag.
struct Side {
  enum class Form : std::uint8_t {
    atomic,    ///< A store or a load with that order and scope.
    update,    ///< The same for an exchange.
    fenced,    ///< A fence with that order and scope, and a volatile access.
    unfenced,  ///< Just the volatile access.
  };

  Form form = Form::atomic;
  int order = __ATOMIC_SEQ_CST;
  Scope scope = Scope::system;
};

struct Case {
  Apart apart;
  bool varies_sender;
  Side varied;

  [[nodiscard]] Side sender() const { return varies_sender ? varied : Side{}; }
  [[nodiscard]] Side receiver() const { return varies_sender ? Side{} : varied; }
};

inline std::vector<Side> every_side(bool sends) {
  using Form = Side::Form;
  const int own_order = sends ? __ATOMIC_RELEASE : __ATOMIC_ACQUIRE;
  std::vector<Side> sides{{Form::unfenced, __ATOMIC_RELAXED}};
  for (const Scope scope :
       {Scope::thread, Scope::wave, Scope::work_group, Scope::device, Scope::system}) {
    for (const int order : {__ATOMIC_RELAXED, own_order, __ATOMIC_SEQ_CST})
      sides.push_back({Form::atomic, order, scope});
    for (const int order : {__ATOMIC_ACQUIRE, __ATOMIC_RELEASE, __ATOMIC_ACQ_REL, __ATOMIC_SEQ_CST})
      sides.insert(sides.end(), {{Form::update, order, scope}, {Form::fenced, order, scope}});
    sides.push_back({Form::update, __ATOMIC_RELAXED, scope});
  }
  return sides;
}

inline std::vector<Case> every_case() {
  std::vector<Case> cases;
  for (int number = 0; number <= static_cast<int>(Apart::by_put); ++number) {
    const auto apart = static_cast<Apart>(number);
    for (const bool sends : {true, false}) {
      // Only a kernel's side has scopes.
      if (sends ? apart == Apart::from_host || apart == Apart::by_put : apart == Apart::to_host)
        continue;
      for (const Side& side : every_side(sends)) {
        // The processor's atomics are not atomic against a put.
        if (apart != Apart::by_put || side.form != Side::Form::update)
          cases.push_back({apart, sends, side});
      }
    }
  }
  return cases;
}

}  // namespace belfry::test::scopes
