// AMD's waits, cache operations, and global and flat memory accesses. Cache bits mean what they do
// in the code that LLVM generates for its memory model.
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "src/cli/cc/assembly_instruction.hpp"

namespace belfry::cli::driver::assembly {
namespace {

class AmdTranslator {
 public:
  AmdTranslator(const Instruction& instruction, const Operands& operands)
      : opcode_(instruction.opcode), operands_(operands), arguments_(instruction.arguments) {}

  std::string run() {
    if (is_among(opcode_,
                 "s_nop s_setprio s_wakeup s_icache_inv s_dcache_inv s_dcache_inv_vol s_dcache_wb "
                 "s_dcache_wb_vol")) {
      return "";
    }
    if (opcode_ == "s_sleep") return "belfry_hal::executor::pause();";
    if (opcode_ == "s_barrier") return "::__builtin_amdgcn_s_barrier();";
    if (opcode_.starts_with("s_waitcnt") || opcode_.starts_with("s_wait_")) return wait();
    std::string code = with_operands();
    if (!arguments_.empty()) throw Unsupported("the modifier " + arguments_.front());
    return code;
  }

 private:
  std::string with_operands() {
    if (opcode_ == "s_trap" && take("2")) return "belfry_hal::executor::abort_kernel();";
    if (opcode_ == "s_memtime" || opcode_ == "s_memrealtime") {
      return write(next(), fmt::format("::__builtin_amdgcn_{}()", opcode_), operands_);
    }
    if (const auto scope =
            look_up(opcode_,
                    "buffer_wbinvl1=device buffer_wbinvl1_vol=device buffer_invl2=system "
                    "buffer_gl0_inv=work_group buffer_gl1_inv=device")) {
      return fence("ACQUIRE", *scope);
    }
    // gfx90a's buffer_wbl2 has no bits, and is for the system.
    if (opcode_ == "buffer_wbl2") return fence("RELEASE", take_scope().value_or("system"));
    if (opcode_ == "buffer_inv") return fence("ACQUIRE", take_scope().value_or("wave"));
    if (const auto order =
            look_up(opcode_, "global_inv=ACQUIRE global_wb=RELEASE global_wbinv=ACQ_REL")) {
      return fence(*order, take_scope().value_or("work_group"));
    }
    if (!opcode_.starts_with("global_") && !opcode_.starts_with("flat_")) throw Unsupported();
    const std::string_view name = std::string_view(opcode_).substr(opcode_.find('_') + 1);
    if (name.starts_with("load_")) return load(name.substr(5));
    if (name.starts_with("store_")) return store(name.substr(6));
    if (name.starts_with("atomic_")) return atomic(name.substr(7));
    throw Unsupported();
  }

  bool take(std::string_view modifier) { return std::erase(arguments_, modifier) != 0; }

  /// What follows `prefix` in the modifier that starts with it, which is removed.
  std::optional<std::string> take_value(std::string_view prefix) {
    const auto found = std::ranges::find_if(
        arguments_, [&](const std::string& each) { return each.starts_with(prefix); });
    if (found == arguments_.end()) return std::nullopt;
    std::string value = found->substr(prefix.size());
    arguments_.erase(found);
    return value;
  }

  std::string next() {
    if (arguments_.empty()) throw Unsupported("so few operands");
    return take_value("").value_or("");
  }

  std::optional<std::string_view> take_named_scope() {
    const auto name = take_value("scope:SCOPE_");
    if (!name) return std::nullopt;
    // A shader engine has several work-groups, but a program cannot know which.
    const auto scope = look_up(*name, "CU=work_group SE=work_group DEV=device SYS=system");
    if (!scope) throw Unsupported("the scope " + *name);
    return scope;
  }

  std::optional<std::string_view> take_scope() {
    const bool sc0 = take("sc0");
    if (take("sc1")) return sc0 ? "system" : "device";
    if (sc0) return "work_group";
    // LLVM gives the same bit for the device and for the system.
    if (take("glc")) return "system";
    return take_named_scope();
  }

  void take_cache_hints() {
    for (const char* hint : {"slc", "dlc", "nt"}) take(hint);
    take_value("th:");
  }

  /// Waiting until no vector access is outstanding is all that a work-group's fence does. Any other
  /// wait orders nothing that the checker follows.
  std::string wait() {
    std::optional<std::string> count;
    if (opcode_ == "s_waitcnt") {
      count = take_value("vmcnt(");
      if (count) count = count->substr(0, count->find(')'));
      if (take("0") || take("0x0")) count = "0";
    } else if (is_among(opcode_,
                        "s_waitcnt_vscnt s_waitcnt_vmcnt s_wait_storecnt s_wait_loadcnt "
                        "s_wait_storecnt_dscnt s_wait_loadcnt_dscnt")) {
      take("null");
      count = next();
    } else if (!is_among(
                   opcode_,
                   "s_waitcnt_lgkmcnt s_waitcnt_expcnt s_wait_dscnt s_wait_kmcnt s_wait_expcnt")) {
      throw Unsupported();
    }
    std::string nothing = fence("RELAXED", "wave");
    if (!count) return nothing;
    return fmt::format("if ({} == 0) {} else {}", read(*count, "int", operands_),
                       fence("ACQ_REL", "work_group"), nothing);
  }

  /// `vector` is the register of the address, or of an offset from the scalar that comes next.
  std::string address(const std::string& vector) {
    const std::string wide = integer_type(64);
    const std::string offset = read(take_value("offset:").value_or("0"), wide, operands_);
    if (opcode_.starts_with("flat_") || take("off")) {
      return fmt::format("{} + {}", read(vector, wide, operands_), offset);
    }
    return fmt::format("{} + {} + {}", read(next(), wide, operands_),
                       read(vector, integer_type(32), operands_), offset);
  }

  static std::string data_type(std::string_view size) {
    if (const auto type =
            look_up(size,
                    "ubyte=uint8 u8=uint8 byte=uint8 b8=uint8 sbyte=int8 i8=int8 "
                    "ushort=uint16 u16=uint16 short=uint16 b16=uint16 sshort=int16 i16=int16 "
                    "dword=uint32 b32=uint32 dwordx2=uint64 b64=uint64")) {
      return fmt::format("::std::{}_t", *type);
    }
    const auto count = look_up(size, "dwordx3=3 b96=3 dwordx4=4 b128=4");
    if (!count) throw Unsupported();
    return fmt::format("belfry_asm::Vector<::std::uint32_t, {}>", *count);
  }

  /// The last arguments of a load or a store. One that may stay in a cache is not atomic.
  std::string take_access_ordering() {
    take_cache_hints();
    const auto scope = take_scope();
    return scope ? ", " + ordering("RELAXED", *scope) : "";
  }

  std::string load(std::string_view size) {
    const std::string type = data_type(size);
    const std::string how = take_access_ordering();
    const std::string to = next();
    return write(to, fmt::format("belfry_asm::load<{}>({}{})", type, address(next()), how),
                 operands_);
  }

  std::string store(std::string_view size) {
    const std::string type = data_type(size);
    const std::string how = take_access_ordering();
    const std::string vector = next();
    const std::string data = read(next(), type, operands_);
    return fmt::format("belfry_asm::store({}, {}{});", address(vector), data, how);
  }

  std::string atomic(std::string_view name) {
    const bool wide = name.ends_with("_x2");
    if (wide) name.remove_suffix(3);
    const auto operation =
        look_up(name,
                "swap=exchange add=add sub=sub and=bit_and or=bit_or xor=bit_xor smin=min "
                "umin=min smax=max umax=max inc=inc dec=dec");
    if (!operation && name != "cmpswap") throw Unsupported();
    const std::string type = integer_type(wide ? 64 : 32, name.starts_with("sm"));
    // On an atomic, this bit asks for the old value.
    const bool fetches = take("glc") || take("sc0");
    const std::string how = ordering("RELAXED", take("sc1") ? "system" : "device");
    take_cache_hints();
    const std::string to = fetches ? next() : "";
    const std::string vector = next();
    const std::string data = next();
    const std::string at =
        fmt::format("belfry_asm::aligned({}, {})", address(vector), wide ? 8 : 4);
    // The data of a compare-and-swap is the new value and then the expected one.
    const std::string call =
        operation ? fmt::format("belfry_asm::fetch<belfry_hal::Rmw::{}>({}, {}, {})", *operation,
                                at, read(data, type, operands_), how)
                  : fmt::format(
                        "belfry_asm::compare_swap({0}, {1}.at[1], {1}.at[0], {2})", at,
                        read(data, fmt::format("belfry_asm::Vector<{}, 2>", type), operands_), how);
    return fetches ? write(to, call, operands_) : call + ";";
  }

  const std::string& opcode_;
  const Operands& operands_;
  /// Those that have not been given a meaning yet.
  std::vector<std::string> arguments_;
};

}  // namespace

std::string translate_amd(const Instruction& instruction, const Operands& operands) {
  return AmdTranslator(instruction, operands).run();
}

}  // namespace belfry::cli::driver::assembly
