// PTX's memory accesses, fences, barriers and special registers.
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "src/cli/cc/assembly_instruction.hpp"

namespace belfry::cli::driver::assembly {
namespace {

struct PtxType {
  std::string name;
  /// What a register of it is read as.
  std::string cxx;
  int bytes = 0;
};

class PtxTranslator {
 public:
  PtxTranslator(const Instruction& instruction, const Operands& operands)
      : instruction_(instruction),
        operands_(operands),
        modifiers_(split(instruction.opcode, ".")) {}

  std::string run() {
    const std::string name = instruction_.opcode.substr(0, instruction_.opcode.find('.'));
    take(name);
    std::string code = translation_of(name);
    if (!modifiers_.empty()) throw Unsupported("the modifier ." + modifiers_.front());
    if (used_ != instruction_.arguments.size()) throw Unsupported("that many operands");
    if (!instruction_.guard.empty()) throw Unsupported("a predicate");
    return code;
  }

 private:
  std::string translation_of(const std::string& name) {
    if (name == "ld" || name == "ldu") return load();
    if (name == "st") return store();
    if (name == "atom" || name == "red") return atomic(name == "atom");
    if (name == "fence") {
      const auto order = take_from("sc=SEQ_CST acq_rel=ACQ_REL acquire=ACQUIRE release=RELEASE");
      return fence(order.value_or("ACQ_REL"), required(take_scope()));
    }
    if (name == "membar") {
      return fence("SEQ_CST", required(take_from("cta=work_group gl=device sys=system")));
    }
    if (name == "bar" || name == "barrier") return barrier();
    if (name == "mov") return move();
    if (name == "trap") return "belfry_hal::executor::abort_kernel();";
    if (name == "nanosleep" && take("u32")) {
      return fmt::format("::__nanosleep({});", read(next(), "unsigned", operands_));
    }
    if (name == "activemask" && take("b32")) {
      return "belfry_asm::require_wave_32(); " + write(next(), "::__activemask()", operands_);
    }
    if (name == "prefetch" &&
        (take("L1") || take("L2") || take("L2::evict_last") || take("L2::evict_normal"))) {
      take_state_space();
      return fmt::format("static_cast<void>({});", address(next(), 1));
    }
    throw Unsupported();
  }

  /// Removes the modifier, and gives whether it was there.
  bool take(std::string_view modifier) { return std::erase(modifiers_, modifier) != 0; }

  /// The same for the first modifier that is a key of `table`. Gives its value.
  std::optional<std::string_view> take_from(std::string_view table) {
    for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier) {
      if (const auto value = look_up(*modifier, table)) {
        modifiers_.erase(modifier);
        return value;
      }
    }
    return std::nullopt;
  }

  static std::string_view required(std::optional<std::string_view> value) {
    if (!value) throw Unsupported();
    return *value;
  }

  bool has_next() const { return used_ < instruction_.arguments.size(); }
  const std::string& next() {
    if (!has_next()) throw Unsupported("so few operands");
    return instruction_.arguments[used_++];
  }

  std::optional<std::string_view> take_scope() {
    // Without a launch in clusters, each block is a cluster of its own.
    return take_from("cta=work_group cluster=work_group gpu=device sys=system");
  }

  std::optional<std::string_view> take_order() {
    return take_from("relaxed=RELAXED acquire=ACQUIRE release=RELEASE acq_rel=ACQ_REL");
  }

  /// Only generic and global addresses are pointers. The others are offsets into windows that the
  /// executor does not have.
  void take_state_space() {
    take("global");
    for (const std::string& modifier : modifiers_) {
      if (is_among(modifier.substr(0, modifier.find(':')), "shared local const param")) {
        throw Unsupported(fmt::format("the state space .{}, only with .global or none", modifier));
      }
    }
  }

  /// Caches change no value. Gives whether a last operand holds a cache policy.
  bool take_cache_hints() {
    const bool has_policy = take("L2::cache_hint");
    std::erase_if(modifiers_, [](const std::string& modifier) {
      return modifier.starts_with("L1::") || modifier.starts_with("L2::") ||
             is_among(modifier, "nc ca cg cs lu cv wb wt");
    });
    return has_policy;
  }

  PtxType take_type() {
    const std::string name = modifiers_.empty() ? "" : modifiers_.back();
    const auto bytes =
        look_up(name,
                "b8=1 u8=1 s8=1 b16=2 u16=2 s16=2 f16=2 bf16=2 b32=4 u32=4 s32=4 f32=4 "
                "f16x2=4 bf16x2=4 b64=8 u64=8 s64=8 f64=8 b128=16");
    PtxType type{name, "", std::stoi(std::string(required(bytes)))};
    modifiers_.pop_back();
    type.cxx = name == "f32"    ? "float"
               : name == "f64"  ? "double"
               : name == "b128" ? "belfry_asm::Vector<::std::uint64_t, 2>"
                                : integer_type(8 * type.bytes, name[0] == 's');
    return type;
  }

  int take_count() { return take("v2") ? 2 : take("v4") ? 4 : take("v8") ? 8 : 1; }

  static std::vector<std::string> elements(const std::string& argument, int count) {
    const bool braced = argument.starts_with('{') && argument.ends_with('}');
    std::vector<std::string> all =
        braced ? split(std::string_view(argument).substr(1, argument.size() - 2), ",")
               : std::vector{argument};
    if (std::ssize(all) != count) throw Unsupported("the operand " + argument);
    return all;
  }

  std::string value(const std::string& argument, const PtxType& type) const {
    const bool single = type.name == "f32";
    if ((!single && type.name != "f64") || argument.starts_with('%')) {
      return read(argument, type.cxx, operands_);
    }
    if (argument.size() == (single ? 10 : 18) &&
        is_among(argument.substr(0, 2), single ? "0f 0F" : "0d 0D")) {
      return read("0x" + argument.substr(2), type.cxx, operands_);
    }
    if (std::ranges::count(argument, '.') != 1 ||
        argument.find_first_not_of("0123456789.eE+-") != std::string::npos) {
      throw Unsupported("the operand " + argument);
    }
    return fmt::format("static_cast<{}>({})", type.cxx, argument);
  }

  /// `[%1]` or `[%1 + 8]`, which must be a multiple of `bytes`.
  std::string address(const std::string& argument, int bytes) const {
    if (!argument.starts_with('[') || !argument.ends_with(']')) {
      throw Unsupported("the address " + argument);
    }
    std::string sum = "0";
    for (const std::string& term :
         split(std::string_view(argument).substr(1, argument.size() - 2), "+")) {
      sum += " + " + read(term, integer_type(64), operands_);
    }
    return fmt::format("belfry_asm::aligned({}, {})", sum, bytes);
  }

  /// The last arguments of a load or a store. A weak one has none.
  std::string take_access_ordering(const PtxType& type) {
    take("weak");
    take("mmio");
    const bool is_volatile = take("volatile");
    const auto order = is_volatile ? "RELAXED" : take_order();
    if (!order) return "";
    if (type.bytes > 8) throw Unsupported("128 bits that must not be torn");
    return ", " + ordering(*order, is_volatile ? "system" : required(take_scope()));
  }

  struct Access {
    PtxType type;
    int count;
    bool has_policy;
  };

  Access take_access() {
    take_state_space();
    const bool has_policy = take_cache_hints();
    const int count = take_count();
    return {take_type(), count, has_policy};
  }

  std::string load() {
    const auto [type, count, has_policy] = take_access();
    const std::vector<std::string> registers = elements(next(), count);
    std::string code = fmt::format(
        "[[maybe_unused]] const auto belfry_loaded = belfry_asm::load<belfry_asm::Vector<{}, "
        "{}>>({}{}); ",
        type.cxx, count, address(next(), type.bytes * count), take_access_ordering(type));
    for (int i = 0; i < count; ++i) {
      if (registers[i] != "_")
        code += write(registers[i], fmt::format("belfry_loaded.at[{}]", i), operands_);
    }
    if (has_policy) next();
    return code;
  }

  std::string store() {
    const auto [type, count, has_policy] = take_access();
    const std::string to = address(next(), type.bytes * count);
    std::string values;
    for (const std::string& element : elements(next(), count))
      values += value(element, type) + ", ";
    if (has_policy) next();
    return fmt::format("belfry_asm::store({}, belfry_asm::Vector<{}, {}>{{{{{}}}}}{});", to,
                       type.cxx, count, values, take_access_ordering(type));
  }

  std::string atomic_function(const PtxType& type) {
    const bool is_short = type.name.find("f16") != std::string::npos;
    const bool is_float = is_short || type.name[0] == 'f';
    if (type.bytes > 8) throw Unsupported("128 bits that must not be torn");
    if (is_float) {
      if (!take("add")) throw Unsupported();
      if (is_short && take("noftz")) {
        return fmt::format("add_packed<belfry_hal::{}>", type.name[0] == 'b' ? "Bfloat16" : "Half");
      }
      if (is_short) throw Unsupported();
      return type.bytes == 4 ? "add_flushing" : "fetch<belfry_hal::Rmw::add>";
    }
    if (take("cas")) return "compare_swap";
    return fmt::format("fetch<belfry_hal::Rmw::{}>",
                       required(take_from("exch=exchange add=add and=bit_and or=bit_or xor=bit_xor "
                                          "min=min max=max inc=inc dec=dec")));
  }

  /// Each element of a vector is an atomic of its own.
  std::string atomic(bool fetches) {
    const auto [type, count, has_policy] = take_access();
    const std::string function = atomic_function(type);
    const std::string_view order = take_order().value_or("RELAXED");
    const std::string how = ordering(order, take_scope().value_or("device"));
    const std::vector<std::string> results =
        fetches ? elements(next(), count) : std::vector<std::string>(count, "_");
    std::string code =
        fmt::format("const auto belfry_address = {}; ", address(next(), type.bytes * count));
    const std::string expected = function == "compare_swap" ? value(next(), type) + ", " : "";
    const std::vector<std::string> terms = elements(next(), count);
    if (has_policy) next();
    std::string writes;
    for (int i = 0; i < count; ++i) {
      code += fmt::format(
          "[[maybe_unused]] const auto belfry_old_{} = belfry_asm::{}(belfry_address + {}, {}{}, "
          "{}); ",
          i, function, i * type.bytes, expected, value(terms[i], type), how);
      if (results[i] != "_")
        writes += write(results[i], fmt::format("belfry_old_{}", i), operands_);
    }
    return code + writes;
  }

  std::string barrier() {
    if (take("warp") && take("sync")) {
      return fmt::format("belfry_asm::require_wave_32(); ::__syncwarp({});",
                         read(next(), "unsigned", operands_));
    }
    take("cta");
    take("aligned");
    const bool waits = take("sync");
    if (!waits && !take("arrive")) throw Unsupported();
    if (!modifiers_.empty()) throw Unsupported();
    const std::string id = read(next(), "unsigned", operands_);
    if (waits && !has_next()) return "::__syncthreads();";
    return fmt::format(
        "belfry_hal::executor::{}_named({}, {}, belfry_hal::executor::Site::here());",
        waits ? "sync" : "arrive", id, read(next(), "unsigned", operands_));
  }

  std::string move() {
    const PtxType type = take_type();
    const std::string& to = next();
    const std::string& from = next();
    if (const auto mask =
            look_up(from,
                    "%lanemask_eq=belfry_bit %lanemask_lt=belfry_bit-1 %lanemask_le=2*belfry_bit-1 "
                    "%lanemask_ge=0-belfry_bit %lanemask_gt=0-2*belfry_bit")) {
      return "belfry_asm::require_wave_32(); const unsigned belfry_bit = 1U << ::__lane_id(); " +
             write(to, *mask, operands_);
    }
    const auto special = special_register(from);
    return write(
        to,
        special ? fmt::format("belfry_asm::get<{}>({})", type.cxx, *special) : value(from, type),
        operands_);
  }

  static std::optional<std::string> special_register(std::string_view name) {
    const std::size_t dot = std::min(name.find('.'), name.size());
    if (const auto variable = look_up(
            name.substr(0, dot), "%tid=threadIdx %ntid=blockDim %ctaid=blockIdx %nctaid=gridDim");
        variable && is_among(name.substr(dot), ".x .y .z")) {
      return fmt::format("belfry_hal::executor::{}{}", *variable, name.substr(dot));
    }
    // The executor's clock counts nanoseconds, so it is the timer too.
    const auto call =
        look_up(name,
                "%laneid=lane_id() WARP_SZ=wave_size() "
                "%warpid=thread_in_block()/belfry_hal::executor::wave_size() "
                "%clock=clock_nanoseconds() %clock_hi=clock_nanoseconds()>>32 "
                "%clock64=clock_nanoseconds() %globaltimer=clock_nanoseconds() "
                "%globaltimer_lo=clock_nanoseconds() %globaltimer_hi=clock_nanoseconds()>>32");
    if (!call) return std::nullopt;
    return fmt::format("belfry_hal::executor::{}", *call);
  }

  const Instruction& instruction_;
  const Operands& operands_;
  /// Those that have not been given a meaning yet.
  std::vector<std::string> modifiers_;
  std::size_t used_ = 0;
};

}  // namespace

std::string translate_ptx(const Instruction& instruction, const Operands& operands) {
  return PtxTranslator(instruction, operands).run();
}

}  // namespace belfry::cli::driver::assembly
