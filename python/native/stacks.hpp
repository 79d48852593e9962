// The pages of one file, as the stacks that `project` folds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "python/native/bindings.hpp"
#include "python/native/encoded.hpp"

namespace pixlane::python {

class PageStacks {
 public:
  PageStacks(nb::handle given, const std::string& axis, std::optional<std::uint64_t> max_pixels, bool keeps_integers);

  [[nodiscard]] std::size_t size() const { return stacks_.size(); }
  [[nodiscard]] const std::vector<int>& pages(std::size_t stack) const { return stacks_.at(stack); }
  /// Of its first page.
  [[nodiscard]] ImageSpec spec(std::size_t stack) { return reader_->info(pages(stack)[0]).spec; }
  [[nodiscard]] Image read(int page) { return reader_->read(page); }
  nb::list take_notices() { return notices_.take(); }

 private:
  File file_;
  Notices notices_;
  std::optional<ImageReader> reader_;
  std::vector<std::vector<int>> stacks_;
};

}  // namespace pixlane::python
