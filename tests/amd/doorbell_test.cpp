// No AMD GPU runs these tests, so they read what the compiler made of the barriers.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "tests/amd/disassembly.hpp"

namespace belfry::test::doorbell_test {
namespace {

/// How far the last queue store has got towards the NIC.
enum class Stage : std::uint8_t { stored, written_back, published };

/// `judged` is the kind of store that must find the others published.
Stage after(const Instruction& instruction, Stage stage, const std::string& architecture,
            QueueStore judged) {
  const std::string& text = instruction.text;
  // Lanes that ring in turn ring different queues, so one's doorbell need not precede the next's.
  if (instruction.store == QueueStore::doorbell && judged == QueueStore::doorbell) return stage;
  if (instruction.store != QueueStore::none || instruction.is_call()) return Stage::stored;
  // RDNA has no write-back instruction, and counts its stores apart from its loads.
  if (architecture.starts_with("gfx10")) {
    return text == "s_waitcnt_vscnt null, 0x0" ? Stage::published : stage;
  }
  // On gfx942 the two bits give system scope.
  if (text == (architecture == "gfx90a" ? "buffer_wbl2" : "buffer_wbl2 sc0 sc1")) {
    return std::max(stage, Stage::written_back);
  }
  const bool waits = text.starts_with("s_waitcnt ") && text.find("vmcnt(0)") != std::string::npos;
  return waits && stage == Stage::written_back ? Stage::published : stage;
}

/// The stores of one kind that some path reaches with a queue store unpublished.
std::vector<Instruction> early_stores(const Function& function, const std::string& architecture,
                                      QueueStore judged) {
  const std::vector<Instruction>& code = function.code;
  std::map<std::size_t, Stage> worst;
  std::vector<std::pair<std::size_t, Stage>> paths{{0, Stage::stored}};
  while (!paths.empty()) {
    const auto [at, stage] = paths.back();
    paths.pop_back();
    if (at == code.size() || (worst.contains(at) && worst[at] <= stage)) continue;
    worst[at] = stage;
    const Stage next = after(code[at], stage, architecture, judged);
    if (code[at].falls_through()) paths.emplace_back(at + 1, next);
    if (code[at].target && !code[at].is_call()) {
      const auto target =
          std::ranges::lower_bound(code, *code[at].target, {}, &Instruction::address);
      if (target != code.end() && target->address == *code[at].target) {
        paths.emplace_back(target - code.begin(), next);
      }
    }
  }
  std::vector<Instruction> early;
  for (std::size_t at = 0; at < code.size(); ++at) {
    // One that no path reached shows that a jump was misread.
    if (code[at].store == judged && (!worst.contains(at) || worst[at] != Stage::published))
      early.push_back(code[at]);
  }
  return early;
}

/// Likewise for records and doorbells.
std::vector<Instruction> early_stores(const Function& function, const std::string& architecture) {
  std::vector<Instruction> early = early_stores(function, architecture, QueueStore::dbrec);
  const std::vector<Instruction> doorbells =
      early_stores(function, architecture, QueueStore::doorbell);
  early.insert(early.end(), doorbells.begin(), doorbells.end());
  return early;
}

/// The kinds of queue store in a kernel and in all that it calls.
std::set<QueueStore> stores_under(const std::vector<Function>& functions, const Function& kernel) {
  std::set<QueueStore> kinds;
  std::vector<const Function*> reached{&kernel};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const Instruction& instruction : reached[i]->code) {
      kinds.insert(instruction.store);
      if (!instruction.is_call()) continue;
      for (const Function& callee : functions) {
        if (callee.code.at(0).address == instruction.target &&
            std::ranges::count(reached, &callee) == 0) {
          reached.push_back(&callee);
        }
      }
    }
  }
  return kinds;
}

TEST_CASE("each kind of kernel stores WQEs, a record and a doorbell") {
  for (const auto& program : programs()) {
    for (const std::string kernel : {"put_kernel", "put_signal_kernel", "fetch_add_kernel"}) {
      INFO(program.first, " ", kernel);
      const auto kinds = stores_under(program.second, named(program.second, kernel));
      CHECK(kinds.contains(QueueStore::segment));
      CHECK(kinds.contains(QueueStore::dbrec));
      CHECK(kinds.contains(QueueStore::doorbell));
    }
  }
}

TEST_CASE("on every path a write-back and its wait precede each record and doorbell") {
  for (const auto& [architecture, functions] : programs()) {
    std::string faults;
    std::ptrdiff_t doorbells = 0;
    for (const Function& function : functions) {
      if (function.name.starts_with("control_")) continue;
      doorbells += std::ranges::count(function.code, QueueStore::doorbell, &Instruction::store);
      for (const Instruction& store : early_stores(function, architecture)) {
        faults += fmt::format("{} {} {:#x}: {}\n", architecture, function.name, store.address,
                              store.text);
      }
    }
    fmt::print("{}: {} doorbell stores\n", architecture, doorbells);
    CHECK(doorbells > 0);
    CHECK_MESSAGE(faults.empty(), faults);
  }
}

TEST_CASE("a doorbell that lacks its barrier, even on one path only, is rejected") {
  for (const auto& program : programs()) {
    for (const std::string kernel :
         {"control_without_barrier", "control_with_barrier_on_one_path"}) {
      INFO(program.first, " ", kernel);
      const auto early = early_stores(named(program.second, kernel), program.first);
      REQUIRE(early.size() == 1);
      CHECK(early[0].store == QueueStore::doorbell);
    }
  }
}

TEST_CASE("the library's records and doorbells are rejected without the write-back or the wait") {
  for (const auto& program : programs()) {
    for (const std::string half : {"buffer_wbl2", "s_waitcnt"}) {
      if (half == "buffer_wbl2" && program.first.starts_with("gfx10")) continue;
      for (Function function : program.second) {
        INFO(program.first, " ", function.name, " without ", half);
        for (Instruction& instruction : function.code) {
          if (instruction.text.starts_with(half)) instruction.text = "s_nop 0";
        }
        for (const QueueStore kind : {QueueStore::dbrec, QueueStore::doorbell}) {
          CHECK(std::ssize(early_stores(function, program.first, kind)) ==
                std::ranges::count(function.code, kind, &Instruction::store));
        }
      }
    }
  }
}

}  // namespace
}  // namespace belfry::test::doorbell_test
