// Moves rectangles between a group's ports and planes in working memory.
#include "backends/cpu/executor/ports.hpp"

#include <algorithm>
#include <cstring>

#include "api/program/sample_types.hpp"

namespace pixlane::cpu {

namespace {

// Short rows end before the hardware's prefetcher has noticed them.
void prefetch(const core::Surface& surface, const ops::Area& area, int y) {
  constexpr std::ptrdiff_t longest = 1024;
  const Rect row = core::intersect(surface.held, core::between(area.left, y, area.right, std::min(y + 1, area.bottom)));
  const std::ptrdiff_t bytes = row.width * surface.pixel_stride;
  if (row.empty() || bytes > longest) return;
  for (std::ptrdiff_t at = 0; at < bytes + 63; at += 64) __builtin_prefetch(surface.at(row.x, y) + at);
}

}  // namespace

Loader::Loader(const KernelSetup& setup, std::span<const core::PlaneId> planes, bool sampled, Border border,
               std::span<const float> fills)
    : border_(border) {
  std::ranges::copy(fills, fill_.samples);
  const std::vector<core::Port>& loads = setup.group.loads;
  for (const core::PlaneId plane : planes) {
    const core::PlaneInfo& info = setup.program.planes[plane];
    type_ = info.type;
    size_ = info.size;
    const auto first = static_cast<int>(std::ranges::find(planes, plane) - planes.begin());
    const core::PortPlace place = core::place_of(loads, plane, sampled);
    sources_.push_back({place, info.constant, first});
    if (info.constant) continue;
    auto split = std::ranges::find(splits_, place.port, &Split::port);
    if (split == splits_.end())
      split = splits_.insert(
          split, {place.port, pixel_kernels(setup.target, type_, loads[place.port].channels).split, {-1, -1, -1, -1}});
    split->planes.at(place.channel) = first;
  }
}

PlaneRows Loader::room(Scratch& scratch, core::Size size) const {
  PlaneRows rows = scratch.planes(sources_.size(), size_of(type_), size);
  rows.unwanted = scratch.take<std::byte>(rows.stride);
  return rows;
}

// A footprint may have a margin that no result reads, and that the surface need not hold.
template <class T>
T Loader::sample(const Part& part, int plane, int column, int row) const {
  const Source& source = sources_[plane];
  if (column < 0 || row < 0) return static_cast<T>(fill_.samples[plane]);
  if (source.constant) return static_cast<T>(*source.constant);
  const core::Surface& surface = part.loads[source.place.port];
  const Rect& held = surface.held;
  T value{};
  std::memcpy(&value,
              surface.at(std::clamp(column, held.x, held.right() - 1), std::clamp(row, held.y, held.bottom() - 1)) +
                  source.place.channel * sizeof(T),
              sizeof value);
  return value;
}

template <class T>
void Loader::load_row(const Part& part, const ops::Area& area, int y, const PlaneRows& to) const {
  const int row = ops::source_index(y, size_.height, border_);
  Rect held = core::whole(size_);
  for (const Split& split : splits_) held = core::intersect(held, part.loads[split.port].held);
  const int begin = std::clamp(held.x, area.left, area.right);
  const int end = row < held.y || row >= held.bottom() ? begin : std::clamp(held.right(), begin, area.right);
  // Splitting a few more pixels is quicker than ending on less than a vector.
  constexpr int vector_bytes = 64;
  const int count = std::min(core::round_up(end - begin, vector_bytes / sizeof(T)), held.right() - begin);
  for (const Split& split : end > begin ? std::span(splits_) : std::span<const Split>()) {
    std::array<std::byte*, max_channels> rows{};
    for (int c = 0; c < max_channels; ++c)
      rows[c] = split.planes[c] < 0 ? to.unwanted : reinterpret_cast<std::byte*>(to.at<T>(split.planes[c], begin, y));
    const core::Surface& surface = part.loads[split.port];
    split.kernel(surface.at(begin, row), surface.pixel_stride, rows.data(), count);
  }
  for (int plane = 0; plane < planes(); ++plane) {
    const Source& source = sources_[plane];
    T* inside = to.at<T>(plane, begin, y);
    if (source.constant) std::fill_n(inside, end - begin, static_cast<T>(*source.constant));
    if (source.same_as != plane) std::copy_n(to.at<T>(source.same_as, begin, y), end - begin, inside);
    for (const auto& [from, until] : {std::pair{area.left, begin}, {end, area.right}}) {
      if (border_ == Border::constant && (row < 0 || until <= 0 || from >= size_.width)) {
        std::fill_n(to.at<T>(plane, from, y), until - from, static_cast<T>(fill_.samples[plane]));
        continue;
      }
      for (int x = from; x < until; ++x)
        *to.at<T>(plane, x, y) = sample<T>(part, plane, ops::source_index(x, size_.width, border_), row);
    }
  }
}

PlaneRows Loader::load(const Part& part, const ops::Area& area, const PlaneRows& to) const {
  const PlaneRows placed = to.from(area.left, area.top);
  constexpr int rows_ahead = 8;
  const std::atomic<bool>* stop = StopScope::flag();
  with_sample_type(type_, [&]<class T>() {
    for (int y = area.top; y < area.bottom; ++y) {
      throw_if_stopped(stop);
      for (const Split& split : splits_) prefetch(part.loads[split.port], area, y + rows_ahead);
      load_row<T>(part, area, y, placed);
    }
  });
  return placed;
}

ops::Pixel<float, max_channels> Loader::pixel(const Part& part, int x, int y) const {
  const int column = ops::source_index(x, size_.width, border_);
  const int row = ops::source_index(y, size_.height, border_);
  ops::Pixel<float, max_channels> found{};
  with_sample_type(type_, [&]<class T>() {
    for (int plane = 0; plane < planes(); ++plane) found.samples[plane] = sample<T>(part, plane, column, row);
  });
  return found;
}

Writer::Writer(const core::Group& group, Target target) {
  for (const core::Port& port : group.stores)
    ports_.push_back({pixel_kernels(target, port.type, port.channels), port.channels, port.pixel_bytes()});
}

std::size_t Writer::spare_bytes() const {
  return std::ranges::max_element(ports_, {}, &Port::pixel_bytes)->pixel_bytes;
}

void Writer::write(const Port& port, const core::Surface& surface, const Rect& piece, const std::byte* const* rows,
                   std::byte* spare) const {
  // An output larger than this would not stay in cache for its reader anyway, so it is written past the cache.
  constexpr std::size_t largest_cached_bytes = std::size_t{8} << 20;
  std::byte* to = surface.at(piece.x, piece.y);
  const std::size_t image_bytes = ports_.size() * surface.held.width * surface.held.height * port.pixel_bytes;
  if (image_bytes <= largest_cached_bytes || surface.pixel_stride != port.pixel_bytes) {
    port.kernels.merge(rows, to, surface.pixel_stride, piece.width);
    return;
  }
  if (port.channels > 1) port.kernels.merge(rows, spare, port.pixel_bytes, piece.width);
  port.kernels.stream(port.channels > 1 ? spare : rows[0], to,
                      static_cast<std::size_t>(piece.width) * port.pixel_bytes);
}

}  // namespace pixlane::cpu
