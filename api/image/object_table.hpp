// How an image of f64 holds the table of `regions`. Each of its rows is one of the table's columns: a cell of the head,
// then a cell for each object, and then zeros.
#pragma once

#include <cstdint>

#include "pixlane/format.hpp"

namespace pixlane::core {

enum class ObjectColumn : std::uint8_t { label, area, x, y, width, height, center_x, center_y, major, minor, angle };
constexpr int shape_columns = 11;

/// They follow those, each once for every channel.
enum class IntensityColumn : std::uint8_t { mean, min, max, sum };
constexpr int intensity_columns = 4;

constexpr int column_of(IntensityColumn column, int channel, int channels) {
  return shape_columns + static_cast<int>(column) * channels + channel;
}

/// The first pixel of each of the image's first rows. Where the objects do not fit, the table has none.
struct TableHead {
  enum Cell : std::uint8_t { objects_cell, room_cell, color_cell };

  std::uint32_t objects = 0;
  std::uint32_t sure_room = 0;  ///< 0 if they fit. Else their greatest label, since there cannot be more of them.
  int color_code = 0;           ///< The intensities' `ColorModel`.

  [[nodiscard]] constexpr double cell(int column) const {
    return column == objects_cell ? objects : column == room_cell ? sure_room : column == color_cell ? color_code : 0;
  }
};

constexpr ImageSpec object_table_spec(int room, int channels) {
  return {room + 1, shape_columns + intensity_columns * channels, {ColorModel::gray, SampleType::f64}};
}

}  // namespace pixlane::core
