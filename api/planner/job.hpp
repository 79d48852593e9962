// A rectangle of output to compute, and the parts of the images that it is computed from.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "pixlane/batch.hpp"
#include "pixlane/image.hpp"

namespace pixlane::core {

/// A part of an image, and where it lies in the whole. The whole image's size is in the program.
struct Patch {
  ImageView view;
  int x = 0;
  int y = 0;
  std::ptrdiff_t step = 0;  ///< In a job for a stack: the bytes to the same part of the next image.

  [[nodiscard]] Rect rect() const { return {x, y, view.width(), view.height()}; }
  /// That of a later image of the stack.
  [[nodiscard]] Patch in_image(std::size_t index) const {
    return {Images::stack(view, index + 1, step)[index], x, y, step};
  }
  /// The part at `rect`, which is in the whole image's coordinates.
  [[nodiscard]] Patch part(const Rect& rect) const {
    return {view.region({rect.x - x, rect.y - y, rect.width, rect.height}), rect.x, rect.y};
  }
};

/// One rectangle of output to compute. The inputs hold at least what it needs.
struct Job {
  std::span<const Patch> inputs;
  Patch output;
  std::span<const Patch> further_outputs{};  ///< Whole, for a program with several results.
  std::size_t images = 1;                    ///< More make it the job of a stack, whose first image the patches show.

  [[nodiscard]] std::size_t outputs() const { return 1 + further_outputs.size(); }
  [[nodiscard]] const Patch& result(std::size_t index) const {
    return index == 0 ? output : further_outputs[index - 1];
  }

  template <class Test>
  [[nodiscard]] bool every_view(const Test& test) const {
    return test(output.view) && std::ranges::all_of(inputs, test, &Patch::view) &&
           std::ranges::all_of(further_outputs, test, &Patch::view);
  }

  /// The job of one image of a stack. It points to patches that are appended to `patches`, which must have room.
  [[nodiscard]] Job of_image(std::size_t index, std::vector<Patch>& patches) const {
    const std::size_t first = patches.size();
    for (const Patch& input : inputs) patches.push_back(input.in_image(index));
    for (const Patch& further : further_outputs) patches.push_back(further.in_image(index));
    const std::span<const Patch> own = std::span(patches).subspan(first);
    return {own.first(inputs.size()), output.in_image(index), own.subspan(inputs.size())};
  }
  [[nodiscard]] std::size_t patches() const { return inputs.size() + further_outputs.size(); }
};

}  // namespace pixlane::core
