// A finding has a few keys for each cause, and a few for its sites. It joins a group if all its
// causes are known already, or if its sites are.
#include "src/cli/check/groups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <span>

namespace belfry::cli {
namespace {

using sim::check::Finding;
using sim::check::Location;
using sim::check::StackFrame;
using Frames = std::span<const StackFrame>;
using GroupKey = std::set<std::string>;

bool is_hang(const Finding& finding) {
  return finding.kind == Finding::Class::hang || finding.kind == Finding::Class::probable_hang;
}

bool is_in_same_function(const StackFrame& one, const StackFrame& other) {
  return one.function == other.function && one.file == other.file;
}

std::string line_of(const Location& location) {
  return location.text() + (location.file.empty() ? location.callee : "");
}

/// The site's line, and those of its callers among `frames`.
std::string path_of(const Location& location, Frames frames) {
  std::string text = line_of(location);
  for (std::size_t i = 1; i < frames.size(); ++i) text += '\n' + frames[i].text();
  return text;
}

/// A hang is known by its first wait, since which others had got how far depends on the schedule.
GroupKey stacks_of(const Finding& finding) {
  GroupKey stacks;
  for (const Finding::Part& part : finding.parts) {
    stacks.insert(path_of(part.location, part.location.stack));
    if (is_hang(finding)) break;
  }
  return stacks;
}

/// The variable or allocation, without the PE, the bytes and any remarks.
std::string object_of(const Finding& finding) {
  const std::string text = finding.memory.substr(0, finding.memory.find(';'));
  const std::size_t start = text.find(" of ");
  return start == std::string::npos ? text : text.substr(start);
}

/// Which way a recursion took makes no other mistake.
std::vector<StackFrame> without_recursion(const Location& location) {
  std::vector<StackFrame> frames;
  for (const StackFrame& frame : location.stack) {
    const auto inner = std::ranges::find_if(
        frames, [&](const StackFrame& known) { return is_in_same_function(known, frame); });
    if (inner == frames.end()) {
      frames.push_back(frame);
    } else {
      frames.erase(inner + 1, frames.end());
    }
  }
  return frames;
}

/// One of two accesses. Its frames end where the two stacks meet, since the callers beyond that
/// have no part in what is wrong between them.
struct RacingSite {
  const Location& location;
  std::vector<StackFrame> frames = without_recursion(location);

  [[nodiscard]] bool is_in_helper() const { return frames.size() > 1; }
  [[nodiscard]] std::string path() const { return path_of(location, frames); }
  /// The same for the accesses on all the lines of a helper.
  [[nodiscard]] std::string path_to_helper() const {
    if (!is_in_helper()) return path();
    return "in " + location.function + path().substr(line_of(location).size());
  }
  /// The same for all the accesses that one call leads to.
  [[nodiscard]] std::string outermost_call() const {
    return is_in_helper() ? "under " + frames.back().text() : path();
  }
};

std::vector<GroupKey> keys_of_pair(const Finding& finding) {
  RacingSite one{finding.parts[0].location};
  RacingSite other{finding.parts[1].location};
  // Two lines of one function are at odds whoever calls it.
  if (is_in_same_function(one.location, other.location) && one.location.line != other.location.line)
    return {{line_of(one.location), line_of(other.location)}};
  // A line that races with itself keeps its callers, which chose the address.
  if (one.frames == other.frames) {
    // A line that does two things, such as a put and a read, is no mere helper's.
    if (finding.parts[0].what != finding.parts[1].what) return {{one.path()}};
  } else {
    while (one.frames.size() > 1 && other.frames.size() > 1 &&
           one.frames.back() == other.frames.back()) {
      one.frames.pop_back();
      other.frames.pop_back();
    }
  }
  const std::string object = object_of(finding);
  return {{one.path(), other.path()},
          {one.path_to_helper(), other.path_to_helper(), object},
          {one.path(), other.outermost_call(), object},
          {one.outermost_call(), other.path(), object}};
}

/// A cause in a helper is known by its callers too, since they chose the address.
std::vector<GroupKey> keys_of_cause(const Location& cause, const Finding& finding) {
  const auto is_beside = [&](const Location& other) {
    return is_in_same_function(cause, other) && other.line != cause.line &&
           std::ranges::equal(cause.stack | std::views::drop(1), other.stack | std::views::drop(1));
  };
  const auto in_function = [&](const StackFrame& frame) {
    return is_in_same_function(cause, frame);
  };
  const auto holds_access = [&](const Finding::Part& part) {
    return std::ranges::any_of(part.location.stack, in_function);
  };
  std::vector<GroupKey> keys{{"caused at " + path_of(cause, cause.stack)}};
  // A function with several links of the chain in one call, such as a barrier, is mended as a
  // whole.
  if (std::ranges::any_of(finding.chain,
                          [&](const auto& link) { return is_beside(link.part.location); }) &&
      std::ranges::none_of(finding.parts, holds_access))
    keys.push_back({"caused in " + cause.file + ':' + cause.function});
  for (const Finding::Part& part : finding.parts) {
    const std::vector<StackFrame>& other = part.location.stack;
    if (other == cause.stack) continue;
    // The callers that it shares with an access have no part in what is wrong between them.
    std::size_t own = cause.stack.size();
    for (std::size_t theirs = other.size();
         own > 1 && theirs > 1 && cause.stack[own - 1] == other[theirs - 1]; --theirs)
      --own;
    keys.push_back(
        {"caused at " + path_of(cause, Frames(cause.stack)
                                           .first(is_in_same_function(cause, part.location) &&
                                                          cause.line != part.location.line
                                                      ? 0
                                                      : own))});
  }
  return keys;
}

std::vector<GroupKey> keys_of_sites(const Finding& finding) {
  std::vector<GroupKey> keys = finding.parts.size() == 2 && !is_hang(finding)
                                   ? keys_of_pair(finding)
                                   : std::vector{stacks_of(finding)};
  // The class of a race may depend on which access came first.
  if (finding.kind >= Finding::Class::mismatch) {
    for (GroupKey& key : keys) key.insert(finding.class_name());
  }
  return keys;
}

}  // namespace

const Location* FindingGroup::headline() const {
  const Finding& finding = first.finding;
  if (finding.parts.empty()) return nullptr;
  return &(finding.kind >= Finding::Class::hang ? finding.parts.front() : finding.parts.back())
              .location;
}

std::optional<std::size_t> FindingGroups::group_of(const std::vector<Key>& keys) const {
  for (const Key& key : keys) {
    if (const auto known = by_key_.find(key); known != by_key_.end()) return known->second;
  }
  return std::nullopt;
}

bool FindingGroups::add(Finding finding, std::uint64_t seed) {
  std::vector<Key> keys = keys_of_sites(finding);
  const std::optional<std::size_t> by_sites = group_of(keys);
  std::optional<std::size_t> by_cause;
  std::vector<Location> new_causes;
  for (const Location& cause : finding.cause) {
    const std::vector<Key> own = keys_of_cause(cause, finding);
    const std::optional<std::size_t> known = group_of(own);
    if (!known) new_causes.push_back(cause);
    if (!by_cause) by_cause = known;
    for (const Key& key : own) {
      if (known) by_key_.try_emplace(key, *known);
      keys.push_back(key);
    }
  }
  // Each cause is named in one report.
  const std::size_t group =
      (by_cause && new_causes.empty() ? by_cause : by_sites).value_or(groups_.size());
  for (const Key& key : keys) by_key_.try_emplace(key, group);
  const bool has_new_sites = members_.emplace(group, stacks_of(finding)).second;
  const bool is_new = group == groups_.size();
  finding.cause = std::move(new_causes);
  if (is_new) {
    groups_.push_back({{std::move(finding), seed}, {}});
  } else if (has_new_sites || !finding.cause.empty()) {
    groups_[group].further.push_back({std::move(finding), seed});
  }
  return is_new;
}

}  // namespace belfry::cli
