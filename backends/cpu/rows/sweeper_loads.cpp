// The sweeper's steps that bring a row of a port into its rings, as the port's view sees it.
#include <algorithm>
#include <array>

#include "backends/cpu/executor/surfaces.hpp"
#include "backends/cpu/kernels/prefetch.hpp"
#include "backends/cpu/rows/sweeper.hpp"

namespace pixlane::cpu {
namespace {

using RowStarts = std::array<std::byte*, max_channels>;

// The hardware prefetcher needs a few lines to notice each new row, and loses it at every page. In narrow blocks
// that is most of the row, so the row this far below is asked for in advance. On longer rows that only gets in its way.
constexpr int prefetch_rows = 2;
constexpr std::ptrdiff_t most_prefetched_bytes = 2048;

// Chroma is split into planes a piece at a time, and each sample then serves two pixels. `odd` is 1 if the first
// pixel is the second of its pair.
void load_doubled(const Step& step, const std::byte* pixels, std::ptrdiff_t pixel_stride, const RowStarts& planes,
                  int value_bytes, int odd, int count) {
  constexpr int piece = 1024;
  alignas(ops::u16) std::array<std::array<std::byte, (piece / 2 + 1) * sizeof(ops::u16)>, max_channels> halves;
  const std::array rows{halves[0].data(), halves[1].data(), halves[2].data(), halves[3].data()};
  for (int done = 0; done < count; done += piece) {
    const int length = std::min(piece, count - done);
    step.split(pixels + done / 2 * pixel_stride, pixel_stride, rows.data(), (odd + length + 1) / 2);
    for (std::size_t c = 0; c < step.outputs.size(); ++c)
      step.widen({.in = {rows[c]}, .out = {planes[c] + done * value_bytes}, .x = odd, .count = length});
  }
}

// `count` pixels from (x, y) of an image of `size`. A ring's values are `value_bytes` long.
void load_neighbours(const Step& step, const core::Surface& surface, core::Size size, int value_bytes, RowStarts planes,
                     int x, int y, int count) {
  const auto [right, down, border] = step.view.neighbour;
  const int row = ops::source_index(y + down, size.height, border);
  for (int column = x + right, end = column + count; column < end;) {
    const int source = ops::source_index(column, size.width, border);
    const bool is_outside = row < 0 || source < 0;
    const int length = source == column && !is_outside ? std::min(end, size.width) - column : (row < 0 ? count : 1);
    if (is_outside) {
      for (std::size_t c = 0; c < step.outputs.size(); ++c)
        fill_values(planes[c], &step.outside[c * value_bytes], value_bytes, length);
    } else {
      step.split(surface.at(source, row), surface.pixel_stride, planes.data(), length);
    }
    for (std::size_t c = 0; c < step.outputs.size(); ++c) planes[c] += std::ptrdiff_t{length} * value_bytes;
    column += length;
  }
}

}  // namespace

void Sweeper::prefetch(const Step& step, const Rect& rect, int y) const {
  const core::Surface& surface = loads_[step.port];
  const std::ptrdiff_t bytes = rect.width * surface.pixel_stride;
  const int ahead = y + prefetch_rows;
  if (bytes > most_prefetched_bytes || ahead < 0 || ahead >= std::min(rect.bottom(), plan_->size.height)) return;
  const std::byte* first = surface.at(step.view.column(std::max(rect.x, 0)), step.view.row(ahead));
  prefetch_lines<Prefetch::to_second_level>(first, bytes);
}

void Sweeper::load(const Step& step, const Rect& rect, int y) {
  if (!step.view.spreads() && !step.view.is_neighbour()) prefetch(step, rect, y);
  if (in_place_[step.outputs[0]] != 0) return;
  const core::Surface& surface = loads_[step.port];
  const core::Size size = plan_->size;
  const int value_bytes = plan_->rings[step.outputs[0]].value_bytes;
  const int own_y = ops::source_index(y, size.height, Border::wrap);
  for (int x = rect.x, count = 0; x < rect.right(); x += count) {
    const int own_x = ops::source_index(x, size.width, Border::wrap);
    count = std::min(rect.right() - x, size.width - own_x);
    RowStarts planes{};
    for (std::size_t c = 0; c < step.outputs.size(); ++c) planes[c] = rows_from(step.outputs[c], x).at(y);
    if (step.view.is_neighbour()) {
      load_neighbours(step, surface, size, value_bytes, planes, own_x, own_y, count);
      continue;
    }
    const std::byte* first = surface.at(step.view.column(own_x), step.view.row(own_y));
    if (step.view.spreads_x) {
      for (std::size_t c = 0; c < step.outputs.size(); ++c)
        fill_values(planes[c], first + c * value_bytes, value_bytes, count);
    } else if (step.widen != nullptr) {
      load_doubled(step, first, surface.pixel_stride, planes, value_bytes, (own_x + step.view.x) % 2, count);
    } else {
      step.split(first, surface.pixel_stride, planes.data(), count);
    }
  }
}

// What is spread along a row stays from its first piece. Neighbours that need no border are read where they are.
void Sweeper::load_piece(const Step& step, int y, bool is_first) {
  const RingId id = step.outputs[0];
  if (!is_first && (in_place_[id] != 0 || step.view.spreads_x)) return;
  if (step.view.is_neighbour()) {
    const core::Surface& surface = loads_[step.port];
    const int column = block_.x + step.view.neighbour.x;
    const int row = ops::source_index(y + step.view.neighbour.y, plan_->size.height, step.view.neighbour.border);
    const bool is_there = row >= 0 && column >= 0 && column + block_.width <= plan_->size.width &&
                          step.outputs.size() == 1 &&
                          has_plain_rows(surface, plan_->rings[id].value_bytes, plan_->channels);
    rows_[id].first = is_there ? surface.at(column, row) : own_rows_[id];
    if (is_there) return;
  }
  load(step, block_, y);
}

}  // namespace pixlane::cpu
