// The pages of an input that are wanted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "pixlane/convert.hpp"

namespace pixlane::converting {

class PageRange {
 public:
  /// All of so many.
  explicit PageRange(int count = 1) : count_(count), spans_(1) {}
  PageRange(const InputReader& input, const BatchOptions& options) : PageRange(input.pages ? input.pages->pages() : 0) {
    if (!options.pages.empty()) spans_ = options.pages;
    if (options.page) spans_ = {{*options.page, options.page}};
  }

  /// Of the input. A video's is unknown, and is 0.
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int first() const { return std::ranges::min(spans_, {}, &PageSpan::first).first; }
  /// The last page that is asked for by its number, and so must be there.
  [[nodiscard]] int last_named() const {
    int last = 0;
    for (const PageSpan& span : spans_)
      last = std::max(last, span.first + (span.last.value_or(span.first) - span.first) / span.step * span.step);
    return last;
  }
  /// No page from here on is wanted.
  [[nodiscard]] int end() const {
    const bool is_open = std::ranges::any_of(spans_, [](const PageSpan& span) { return !span.last; });
    return std::min(is_open ? INT32_MAX : last_named() + 1, count_ > 0 ? count_ : INT32_MAX);
  }
  [[nodiscard]] bool has(int page) const {
    return std::ranges::any_of(spans_, [&](const PageSpan& span) {
      return page >= span.first && page <= span.last.value_or(page) && (page - span.first) % span.step == 0;
    });
  }
  /// Of a video, only the first is known.
  [[nodiscard]] std::vector<int> listed() const {
    std::vector<int> pages;
    for (int page = first(), stop = count_ > 0 ? end() : page + 1; page < stop; ++page) {
      if (has(page)) pages.push_back(page);
    }
    return pages;
  }

 private:
  int count_;
  std::vector<PageSpan> spans_;
};

}  // namespace pixlane::converting
