// Cutting a rectangle into blocks.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "pixlane/format.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::core {

/// A rectangle cut into equal blocks, numbered along its rows.
struct Grid {
  Rect whole;
  int width = 1;
  int height = 1;

  [[nodiscard]] std::size_t columns() const { return divide_up(whole.width, width); }
  [[nodiscard]] std::size_t blocks() const { return columns() * divide_up(whole.height, height); }
  [[nodiscard]] Rect block(std::size_t index) const {
    const int x = static_cast<int>(index % columns()) * width;
    const int y = static_cast<int>(index / columns()) * height;
    return {whole.x + x, whole.y + y, std::min(width, whole.width - x), std::min(height, whole.height - y)};
  }

  /// The blocks at the corners, the sides and the centre, which stand for all. They come in reading order.
  [[nodiscard]] std::array<Rect, 9> typical_blocks() const {
    const std::size_t rows = blocks() / columns();
    std::array<Rect, 9> found;
    for (std::size_t i = 0; i < found.size(); ++i)
      found[i] = block(i / 3 * (rows - 1) / 2 * columns() + i % 3 * (columns() - 1) / 2);
    return found;
  }
};

}  // namespace pixlane::core
