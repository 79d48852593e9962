// Turning an image upright.
#include "io/orientation.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "io/metadata/metadata.hpp"

namespace pixlane::codecs {
namespace {

bool swaps_sides(int orientation) { return orientation >= 5; }
// Which stored corner is the upright image's top left.
bool starts_right(int orientation) {
  return orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
}
bool starts_below(int orientation) {
  return orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
}

// A quarter turn reads a column for each row that it writes. In squares, what it reads stays in the first-level cache.
constexpr int square_side = 64;

template <int PixelBytes>
void gather(const Plane& from, const ImageView& to) {
  for (int top = 0; top < to.height(); top += square_side) {
    for (int left = 0; left < to.width(); left += square_side) {
      const int width = std::min(square_side, to.width() - left);
      const std::ptrdiff_t step = from.pixel_stride;
      for (int y = top; y < std::min(top + square_side, to.height()); ++y) {
        const std::byte* source = static_cast<const std::byte*>(from.data) + y * from.row_stride + left * step;
        std::byte* target = to.address(left, y);
        for (int x = 0; x < width; ++x) std::memcpy(target + x * PixelBytes, source + x * step, PixelBytes);
      }
    }
  }
}

template <int... Sizes>
void gather_any(const Plane& from, const ImageView& to) {
  ((to.format().plane_pixel_bytes() == Sizes ? gather<Sizes>(from, to) : void()), ...);
}

}  // namespace

PageInfo upright(PageInfo stored) {
  if (stored.orientation == 1) return stored;
  const std::array<double, 3> column{starts_right(stored.orientation) ? -1.0 : 1.0, 0,
                                     starts_right(stored.orientation) ? 1.0 * stored.spec.width : 0};
  const std::array<double, 3> row{0, starts_below(stored.orientation) ? -1.0 : 1.0,
                                  starts_below(stored.orientation) ? 1.0 * stored.spec.height : 0};
  const auto [x, y] = swaps_sides(stored.orientation) ? std::pair(row, column) : std::pair(column, row);
  stored.metadata = moved(std::move(stored.metadata), {x[0], x[1], x[2], y[0], y[1], y[2], 0, 0, 1});
  if (swaps_sides(stored.orientation)) {
    std::swap(stored.spec.width, stored.spec.height);
    std::swap(stored.metadata.x_dpi, stored.metadata.y_dpi);
  }
  return stored;
}

ImageView part_from_rows(const ImageView& image, int orientation, int top, int count) {
  const int rows = swaps_sides(orientation) ? image.width() : image.height();
  const int start = starts_below(orientation) ? rows - top - count : top;
  return image.region(swaps_sides(orientation) ? Rect{start, 0, count, image.height()}
                                               : Rect{0, start, image.width(), count});
}

void copy_upright(const ImageView& stored, int orientation, const ImageView& to) {
  if (orientation == 1) return copy(stored, to);
  const bool from_right = starts_right(orientation);
  const bool from_bottom = starts_below(orientation);
  Plane walk = stored.planes()[0];
  walk.data = stored.address(from_right ? stored.width() - 1 : 0, from_bottom ? stored.height() - 1 : 0);
  if (from_right) walk.pixel_stride = -walk.pixel_stride;
  if (from_bottom) walk.row_stride = -walk.row_stride;
  if (swaps_sides(orientation)) std::swap(walk.pixel_stride, walk.row_stride);
  gather_any<1, 2, 3, 4, 6, 8, 12, 16>(walk, to);
}

}  // namespace pixlane::codecs
