// Moves rectangles between a group's ports and planes in working memory.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/executor/group_kernel.hpp"
#include "backends/cpu/executor/values.hpp"
#include "backends/cpu/kernels/kernels.hpp"
#include "pixlane/stop.hpp"
#include "support/aligned_buffer.hpp"

namespace pixlane::cpu {

/// A rectangle of some planes in working memory. Rows are a multiple of 64 values long, with a cache line to
/// spare; further on they may be read, up to `slack_bytes`.
struct PlaneRows {
  std::byte* first = nullptr;
  std::ptrdiff_t stride = 0;
  std::ptrdiff_t plane_stride = 0;
  int left = 0;
  int top = 0;
  std::byte* unwanted = nullptr;  ///< In a `Loader`'s room: a row for unwanted channels, or one for each to merge.

  [[nodiscard]] std::byte* row(int plane, int y) const { return first + plane * plane_stride + (y - top) * stride; }
  template <class T>
  [[nodiscard]] T* at(int plane, int x, int y) const {
    return reinterpret_cast<T*>(row(plane, y)) + (x - left);
  }
  [[nodiscard]] std::byte* value(int plane, int x, int y, int value_bytes) const {
    return row(plane, y) + std::ptrdiff_t{x - left} * value_bytes;
  }
  /// The same memory, with its first sample at (x, y).
  [[nodiscard]] PlaneRows from(int x, int y) const { return {first, stride, plane_stride, x, y, unwanted}; }
  /// Its rows from `y` on.
  [[nodiscard]] PlaneRows below(int y) const { return {row(0, y), stride, plane_stride, left, y, unwanted}; }
  /// And its columns from `x` on.
  [[nodiscard]] PlaneRows from_value(int x, int y, int value_bytes) const {
    return {value(0, x, y, value_bytes), stride, plane_stride, x, y, unwanted};
  }
};

/// Deals out a thread's working memory. Without any, it only counts how much that takes.
class Scratch {
 public:
  explicit Scratch(std::byte* memory = nullptr) : memory_(memory) {}

  template <class T>
  T* take(std::size_t count) {
    const std::size_t start = used_;
    used_ += core::round_up(count * sizeof(T) + slack_bytes, core::AlignedBuffer::alignment);
    return memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + start);
  }

  /// Rows are an odd number of cache lines apart, so that those of a column fall in different cache sets.
  static std::ptrdiff_t stride_for(std::size_t row_bytes) {
    constexpr std::size_t line = core::AlignedBuffer::alignment;
    return static_cast<std::ptrdiff_t>(((core::divide_up(row_bytes, line) + 1) | 1) * line);
  }

  PlaneRows planes(std::size_t count, std::size_t value_bytes, core::Size size) {
    const std::ptrdiff_t stride = stride_for(core::round_up<std::size_t>(size.width, 64) * value_bytes);
    return {take<std::byte>(count * stride * size.height), stride, stride * size.height};
  }

  [[nodiscard]] std::size_t used() const { return used_; }

 private:
  std::byte* memory_;
  std::size_t used_ = 0;
};

/// Loads planes of one type and size, with a border.
class Loader {
 public:
  /// `fills` may be empty unless the border is constant. With several `channels`, it loads whole pixels as one plane,
  /// and puts them together unless one port has them.
  Loader(const KernelSetup& setup, std::span<const core::PlaneId> planes, bool sampled,
         Border border = Border::replicate, std::span<const float> fills = {}, int channels = 1);

  [[nodiscard]] int planes() const { return static_cast<int>(sources_.size()); }
  [[nodiscard]] SampleType type() const { return type_; }
  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] int value_bytes() const { return channels_ * size_of(type_); }

  [[nodiscard]] PlaneRows room(Scratch& scratch, core::Size size) const;
  /// Returns `to`, with the area's coordinates.
  PlaneRows load(const Part& part, const ops::Area& area,
                 const PlaneRows& to) const;  // NOLINT(modernize-use-nodiscard)

  /// The area where it is, if it is one plane of plain rows and all there.
  [[nodiscard]] std::optional<PlaneRows> in_place(const Part& part, const ops::Area& area) const;

  /// One pixel, slowly.
  [[nodiscard]] ops::Pixel<float, max_channels> pixel(const Part& part, int x, int y) const;
  [[nodiscard]] const ops::Pixel<float, max_channels>& fill() const { return fill_; }

 private:
  struct Source {
    core::PortPlace place;
    std::optional<ValueBytes> constant;
    ValueBytes fill;
    int same_as;  // The first plane that is this one.
  };
  struct Split {
    std::size_t port;
    SplitKernel kernel;
    std::array<int, max_channels> planes;  // -1 for a channel that is not wanted.
  };

  void merge_row(const Part& part, const ops::Area& area, const Rect& held, int y, const PlaneRows& to) const;
  void load_run(const Part& part, int column, int row, int step, int count, const PlaneRows& to) const;
  void load_border(const Part& part, const Rect& held, int from, int until, int y, const PlaneRows& to) const;
  void load_row(const Part& part, const ops::Area& area, const Rect& held, int y, const PlaneRows& to) const;
  [[nodiscard]] const std::byte* value(const Part& part, int plane, int column, int row) const;

  int channels_;
  SampleType type_ = SampleType::u8;
  core::Size size_;
  Border border_;
  ops::Pixel<float, max_channels> fill_{};
  std::vector<Source> sources_;
  std::vector<Split> splits_;
  std::unique_ptr<Loader> apart_;  // Of the planes that it puts together.
  decltype(PixelKernels::merge) merge_ = nullptr;
};

/// Writes rows of planes to a group's stores.
class Writer {
 public:
  /// With several `channels`, rows hold whole pixels.
  Writer(const core::Group& group, Target target, int channels = 1);

  /// Even a large image is then written through the cache.
  void keep_in_cache() { streams_ = false; }

  /// The bytes that `write` needs as `spare`, for each pixel.
  [[nodiscard]] std::size_t spare_bytes() const;

  /// `row_of(store, channel)` is that plane's row at the start of `piece`, which is one row.
  template <class RowOf>
  void write(std::span<const core::Surface> stores, const Rect& piece, std::byte* spare, const RowOf& row_of) const {
    for (std::size_t index = 0; index < ports_.size(); ++index) {
      std::array<const std::byte*, max_channels> rows{};
      for (int c = 0; c < ports_[index].channels; ++c) rows[c] = row_of(index, c);
      write(ports_[index], stores[index], piece, rows.data(), spare);
    }
  }
  /// Other threads see the rows after this.
  void flush() const { ports_[0].kernels.flush(); }

 private:
  struct Port {
    PixelKernels kernels;
    int channels;
    int pixel_bytes;
  };

  void write(const Port& port, const core::Surface& surface, const Rect& piece, const std::byte* const* rows,
             std::byte* spare) const;

  std::vector<Port> ports_;
  bool streams_ = true;
};

}  // namespace pixlane::cpu
