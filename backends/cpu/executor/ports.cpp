// Moves rectangles between a group's ports and planes in working memory.
#include "backends/cpu/executor/ports.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "api/program/sample_types.hpp"
#include "backends/cpu/executor/surfaces.hpp"
#include "backends/cpu/kernels/prefetch.hpp"
#include "backends/cpu/rows/whole_pixels.hpp"

namespace pixlane::cpu {

namespace {

// Short rows end before the hardware's prefetcher has noticed them.
constexpr std::ptrdiff_t longest_prefetched_row = 2048;
constexpr int rows_ahead = 8;

void prefetch(const core::Surface& surface, const Rect& rect, int y) {
  const std::ptrdiff_t bytes = rect.width * surface.pixel_stride;
  if (y >= rect.bottom() || bytes > longest_prefetched_row) return;
  prefetch_lines(surface.at(rect.x, y), bytes + cache_line - 1);
}

// How many columns from this one, in steps of 1 or -1, lie in the image, and all in `held` or all beside it.
int run_length(int column, int step, const Rect& held, int width) {
  if (step > 0) return (column < held.x ? held.x : (column < held.right() ? held.right() : width)) - column;
  return column + 1 - (column >= held.right() ? held.right() : (column >= held.x ? held.x : 0));
}

}  // namespace

Loader::Loader(const KernelSetup& setup, std::span<const core::PlaneId> planes, bool sampled, Border border,
               std::span<const float> fills, int channels)
    : channels_(channels), border_(border) {
  std::ranges::copy(fills, fill_.samples);
  const std::vector<core::Port>& loads = setup.group.loads;
  for (const core::PlaneId plane : planes.first(planes.size() / channels)) {
    const core::PlaneInfo& info = setup.program.planes[plane];
    type_ = info.type;
    size_ = info.size;
    const auto first = static_cast<int>(std::ranges::find(planes, plane) - planes.begin());
    const core::PortPlace place = core::place_of(loads, plane, sampled);
    sources_.push_back(
        {place, {}, bytes_of(std::span(fill_.samples).subspan(sources_.size(), channels), type_), first});
    if (info.constant) {
      sources_.back().constant = bytes_of({&*info.constant, 1}, type_);
      continue;
    }
    auto split = std::ranges::find(splits_, place.port, &Split::port);
    if (split == splits_.end()) {
      const PixelKernels kernels = channels > 1 ? whole_pixel_kernels(setup.target, value_bytes())
                                                : pixel_kernels(setup.target, type_, loads[place.port].channels);
      split = splits_.insert(split, {place.port, kernels.split, {-1, -1, -1, -1}});
    }
    split->planes.at(place.channel) = first;
  }
  const auto has_pixels = [&](const core::Port& port) {
    return !port.view.enlarges() && !port.view.spreads() && std::ranges::equal(planes_of(port), planes);
  };
  if (channels == 1 || std::ranges::any_of(loads, has_pixels)) return;
  apart_ = std::make_unique<Loader>(setup, planes, sampled, border, fills);
  merge_ = pixel_kernels(setup.target, type_, channels).merge;
}

PlaneRows Loader::room(Scratch& scratch, core::Size size) const {
  PlaneRows rows = scratch.planes(sources_.size(), value_bytes(), size);
  rows.unwanted = scratch.take<std::byte>(rows.stride * (apart_ ? channels_ + 1 : 1));
  return rows;
}

// A footprint may have a margin that no result reads, and that the surface need not hold.
const std::byte* Loader::value(const Part& part, int plane, int column, int row) const {
  const Source& source = sources_[plane];
  if (column < 0 || row < 0) return source.fill.data();
  if (source.constant) return source.constant->data();
  const core::Surface& surface = part.loads[source.place.port];
  const Rect& held = surface.held;
  return surface.at(std::clamp(column, held.x, held.right() - 1), std::clamp(row, held.y, held.bottom() - 1)) +
         std::ptrdiff_t{source.place.channel} * size_of(type_);
}

// The columns of a row from `column` on, in steps of 1 or -1.
void Loader::load_run(const Part& part, int column, int row, int step, int count, const PlaneRows& to) const {
  const int bytes = value_bytes();
  for (const Split& split : splits_) {
    std::array<std::byte*, max_channels> rows{};
    for (int c = 0; c < max_channels; ++c)
      rows[c] = split.planes[c] < 0 ? to.unwanted : to.row(split.planes[c], to.top);
    const core::Surface& surface = part.loads[split.port];
    split.kernel(surface.at(column, row), step * surface.pixel_stride, rows.data(), count);
  }
  for (int plane = 0; plane < planes(); ++plane) {
    const Source& source = sources_[plane];
    if (source.constant) fill_values(to.row(plane, to.top), source.constant->data(), bytes, count);
    if (source.same_as != plane) std::copy_n(to.row(source.same_as, to.top), count * bytes, to.row(plane, to.top));
  }
}

// The columns from `from` to `until`, which the surfaces do not hold as they are. Those that are a mirror or a repeat
// of held ones are copied in runs. Any other run is of one value: a flat border, or a margin that no result reads.
void Loader::load_border(const Part& part, const Rect& held, int from, int until, int y, const PlaneRows& to) const {
  const int bytes = value_bytes();
  const int row = ops::source_index(y, size_.height, border_);
  for (int x = from, count = 0; x < until; x += count) {
    const int column = ops::source_index(x, size_.width, border_);
    const bool is_flat = (x < 0 || x >= size_.width) && (border_ == Border::constant || border_ == Border::replicate);
    const int step = ops::source_index(x + 1, size_.width, border_) - column;
    const bool is_run = !is_flat && std::abs(step) == 1;
    count = is_run ? run_length(column, step, held, size_.width) : 1;
    if (is_flat) count = x < 0 ? -x : until - x;
    count = std::min(count, until - x);
    if (is_run && !core::intersect(held, {column, row, 1, 1}).empty()) {
      load_run(part, column, row, step, count, to.from_value(x, y, bytes));
      continue;
    }
    for (int plane = 0; plane < planes(); ++plane)
      fill_values(to.value(plane, x, y, bytes), value(part, plane, column, row), bytes, count);
  }
}

void Loader::load_row(const Part& part, const ops::Area& area, const Rect& held, int y, const PlaneRows& to) const {
  const int row = ops::source_index(y, size_.height, border_);
  const int begin = std::clamp(held.x, area.left, area.right);
  const int end = row < held.y || row >= held.bottom() ? begin : std::clamp(held.right(), begin, area.right);
  // Splitting a few more pixels is quicker than ending on less than a vector.
  constexpr int vector_pixels = 64;
  const int end_of_room = std::min(area.left + core::round_up(area.right - area.left, vector_pixels), held.right());
  const int count =
      planes() == 1 ? end - begin : std::min(core::round_up(end - begin, vector_pixels), end_of_room - begin);
  if (end > begin) load_run(part, begin, row, 1, count, to.from_value(begin, y, value_bytes()));
  if (area.left < begin) load_border(part, held, area.left, begin, y, to);
  if (end < area.right) load_border(part, held, end, area.right, y, to);
}

void Loader::merge_row(const Part& part, const ops::Area& area, const Rect& held, int y, const PlaneRows& to) const {
  const PlaneRows apart{to.unwanted + to.stride, 0, to.stride, area.left, y, to.unwanted};
  apart_->load_row(part, area, held, y, apart);
  std::array<const std::byte*, max_channels> rows{};
  for (int c = 0; c < channels_; ++c) rows[c] = apart.row(c, y);
  merge_(rows.data(), to.row(0, y), value_bytes(), area.right - area.left);
}

PlaneRows Loader::load(const Part& part, const ops::Area& area, const PlaneRows& to) const {
  const PlaneRows placed = to.from(area.left, area.top);
  const std::vector<Split>& splits = apart_ ? apart_->splits_ : splits_;
  Rect held = core::whole(size_);
  for (const Split& split : splits) held = core::intersect(held, part.loads[split.port].held);
  const Rect inside = core::intersect(held, core::between(area.left, area.top, area.right, area.bottom));
  const std::atomic<bool>* stop = StopScope::flag();
  for (int y = area.top, asked = inside.y + 1; y < area.bottom; ++y) {
    throw_if_stopped(stop);
    for (; asked <= y + rows_ahead && !inside.empty(); ++asked) {
      for (const Split& split : splits) prefetch(part.loads[split.port], inside, asked);
    }
    apart_ ? merge_row(part, area, held, y, placed) : load_row(part, area, held, y, placed);
  }
  return placed;
}

std::optional<PlaneRows> Loader::in_place(const Part& part, const ops::Area& area) const {
  if (planes() != 1 || splits_.empty() || apart_) return std::nullopt;
  const core::Surface& surface = part.loads[splits_[0].port];
  const Rect rect = core::between(area.left, area.top, area.right, area.bottom);
  const bool in_image = area.left >= 0 && area.top >= 0 && area.right <= size_.width && area.bottom <= size_.height;
  if (!in_image || sources_[0].place.channel != 0 || !holds(surface, rect) ||
      !has_plain_rows(surface, value_bytes(), channels_))
    return std::nullopt;
  return PlaneRows{surface.at(rect.x, rect.y), surface.row_stride, 0, rect.x, rect.y};
}

ops::Pixel<float, max_channels> Loader::pixel(const Part& part, int x, int y) const {
  if (apart_) return apart_->pixel(part, x, y);
  const int column = ops::source_index(x, size_.width, border_);
  const int row = ops::source_index(y, size_.height, border_);
  ops::Pixel<float, max_channels> found{};
  with_sample_type(type_, [&]<class T>() {
    for (int plane = 0; plane < planes(); ++plane) {
      const std::byte* first = value(part, plane, column, row);
      for (int c = 0; c < channels_; ++c) {
        T sample{};
        std::memcpy(&sample, first + c * sizeof sample, sizeof sample);
        found.samples[plane + c] = sample;
      }
    }
  });
  return found;
}

Writer::Writer(const core::Group& group, Target target, int channels) {
  for (const core::Port& port : group.stores) {
    const int planes = port.channels / channels;
    ports_.push_back(
        {planes == 1 ? whole_pixel_kernels(target, port.pixel_bytes()) : pixel_kernels(target, port.type, planes),
         planes, port.pixel_bytes()});
  }
}

std::size_t Writer::spare_bytes() const {
  return std::ranges::max_element(ports_, {}, &Port::pixel_bytes)->pixel_bytes;
}

void Writer::write(const Port& port, const core::Surface& surface, const Rect& piece, const std::byte* const* rows,
                   std::byte* spare) const {
  std::byte* to = surface.at(piece.x, piece.y);
  const std::size_t image_bytes = ports_.size() * surface.held.width * surface.held.height * port.pixel_bytes;
  const bool cached = !streams_ || image_bytes <= largest_cached_bytes || surface.pixel_stride != port.pixel_bytes;
  const std::ptrdiff_t bytes = piece.width * surface.pixel_stride;
  if (bytes > 0 && bytes <= longest_prefetched_row && piece.width < surface.held.width &&
      piece.y + rows_ahead < surface.held.bottom()) {
    // Only the lines at the ends of a row are read before it is written past the cache.
    const std::byte* below = to + rows_ahead * surface.row_stride;
    if (cached) prefetch_lines<Prefetch::for_writing>(below, bytes);
    for (const std::byte* end : {below, below + bytes}) {
      if (reinterpret_cast<std::uintptr_t>(end) % cache_line != 0) __builtin_prefetch(end, 1);
    }
  }
  if (cached) {
    port.kernels.merge(rows, to, surface.pixel_stride, piece.width);
    return;
  }
  if (port.channels > 1) port.kernels.merge(rows, spare, port.pixel_bytes, piece.width);
  port.kernels.stream(port.channels > 1 ? spare : rows[0], to,
                      static_cast<std::size_t>(piece.width) * port.pixel_bytes);
}

}  // namespace pixlane::cpu
