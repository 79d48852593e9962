// Making sure that no output of a call shares memory with anything else in it.
#pragma once

#include <cstdint>
#include <vector>

#include "pixlane/image.hpp"

namespace pixlane::core {

/// It points at its views, and keeps its memory for the next call.
class OverlapCheck {
 public:
  void clear();
  void add_input(const ImageView& view) { inputs_.push_back(extent_of(view)); }
  void add_output(const ImageView& view) { outputs_.push_back(extent_of(view)); }

  /// Throws `ImageError` if there is an overlap.
  void run();

 private:
  // The addresses that a view lies within.
  struct Extent {
    std::uintptr_t begin;
    std::uintptr_t end;
    const ImageView* view;
  };

  static Extent extent_of(const ImageView& view);

  std::vector<Extent> inputs_;
  std::vector<Extent> outputs_;
};

}  // namespace pixlane::core
