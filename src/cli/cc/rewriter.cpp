#include "src/cli/cc/rewriter.hpp"

#include <algorithm>

#include "src/cli/cc/assembly.hpp"
#include "src/cli/cc/device_variables.hpp"
#include "src/cli/cc/edits.hpp"
#include "src/cli/cc/kernel_entries.hpp"
#include "src/cli/cc/launches.hpp"
#include "src/cli/cc/positions/pass.hpp"
#include "src/cli/cc/shared_memory.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {
namespace {

/// g++ warns about these hints, which kernels are full of.
bool is_unroll_hint(std::string_view pragma) {
  pragma.remove_prefix(pragma.find("pragma") + 6);
  pragma.remove_prefix(std::min(pragma.find_first_not_of(" \t"), pragma.size()));
  const std::string_view word = pragma.substr(0, pragma.find_first_of(" \t\r("));
  return word == "unroll" || word == "nounroll";
}

}  // namespace

Rewritten rewrite(std::string_view source, std::string_view path,
                  const std::vector<std::string>& own_directories, bool relocatable) {
  const Tokens tokens(source, path);
  Edits edits(source);
  rewrite_assembly(tokens, edits);
  rewrite_launches(tokens, edits);
  rewrite_shared_memory(tokens, edits);
  rewrite_device_variables(tokens, edits);
  register_kernels(tokens, edits);
  for (const std::string_view pragma : tokens.pragmas()) {
    if (is_unroll_hint(pragma)) edits.blank(pragma);
  }

  const std::vector<bool> own = tokens.files_in(own_directories);
  Rewritten result;
  for (Index i = 0; i < tokens.size(); ++i) {
    if (!tokens.is(i, "__belfry_global__") && !tokens.is(i, "__belfry_device__")) continue;
    edits.blank(tokens[i].text);
    result.has_device_code |= !own[tokens[i].file];
  }
  if (result.has_device_code) positions::note_positions(tokens, own, relocatable, edits);
  result.text = edits.apply();
  return result;
}

}  // namespace belfry::cli::driver
