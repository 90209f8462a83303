// A finding has a few keys, and joins the group of the first key that is known already.
#include "src/cli/check/groups.hpp"

#include <fmt/core.h>

#include <algorithm>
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
    const auto inner = std::ranges::find_if(frames, [&](const StackFrame& known) {
      return known.function == frame.function && known.file == frame.file;
    });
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
  if (one.location.function == other.location.function &&
      one.location.file == other.location.file && one.location.line != other.location.line)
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

std::vector<GroupKey> keys_of(const Finding& finding) {
  if (!finding.cause.empty()) {
    GroupKey key{fmt::format("the cause of {}", finding.class_name())};
    for (const Location& location : finding.cause) key.insert(line_of(location));
    return {key};
  }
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

bool FindingGroups::add(const Finding& finding, std::uint64_t seed) {
  const std::vector<Key> keys = keys_of(finding);
  const auto known =
      std::ranges::find_if(keys, [&](const Key& key) { return by_key_.contains(key); });
  const bool is_new = known == keys.end();
  const std::size_t group = is_new ? groups_.size() : by_key_.at(*known);
  for (const Key& key : keys) by_key_.try_emplace(key, group);
  const bool has_new_sites = members_.emplace(group, stacks_of(finding)).second;
  if (is_new) {
    groups_.push_back({{finding, seed}, {}});
  } else if (has_new_sites) {
    groups_[group].further.push_back({finding, seed});
  }
  return is_new;
}

}  // namespace belfry::cli
