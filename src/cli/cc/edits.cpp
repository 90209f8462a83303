#include "src/cli/cc/edits.hpp"

#include <algorithm>
#include <utility>

namespace belfry::cli::driver {

void Edits::prepend(std::string_view place, std::string text) {
  edits_.push_back({offset_of(place), Rank::first, 0, std::move(text)});
}

void Edits::insert_before(std::string_view place, std::string text) {
  edits_.push_back({offset_of(place), Rank::before_next, 0, std::move(text)});
}

void Edits::insert_after(std::string_view place, std::string text) {
  edits_.push_back({offset_of(place) + place.size(), Rank::after_previous, 0, std::move(text)});
}

void Edits::insert_between(std::string_view place, std::string text) {
  edits_.push_back({offset_of(place) + place.size(), Rank::between, 0, std::move(text)});
}

void Edits::replace(std::string_view place, std::string text) {
  edits_.push_back({offset_of(place), Rank::replacement, place.size(), std::move(text)});
}

void Edits::blank(std::string_view place) {
  std::string spaces(place);
  std::ranges::replace_if(spaces, [](char c) { return c != '\n'; }, ' ');
  replace(place, std::move(spaces));
}

std::string Edits::apply() {
  std::ranges::stable_sort(edits_, {},
                           [](const Edit& edit) { return std::pair(edit.offset, edit.rank); });
  std::string result;
  result.reserve(source_.size());
  std::size_t done = 0;
  for (const Edit& edit : edits_) {
    if (edit.offset < done) continue;
    result += source_.substr(done, edit.offset - done);
    result += edit.text;
    done = edit.offset + edit.length;
  }
  result += source_.substr(done);
  return result;
}

}  // namespace belfry::cli::driver
