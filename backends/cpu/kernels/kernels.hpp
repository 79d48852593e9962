// The row kernels: what the executor tells them, and how it finds them for a target.
#pragma once

#include "backends/cpu/executor/targets.hpp"

#include <array>
#include <cstddef>
#include <memory>
#include <optional>

#include "api/program/program.hpp"

namespace pixlane::cpu {

/// Every row in working memory can be read and written this far past its end, so stencils need no tail loops.
/// It is eight of the widest vectors. Point kernels may be given the caller's rows, and keep within them.
constexpr int slack_bytes = 512;

/// A kernel that works in strips writes a multiple of this many pixels, and reads less than this many beyond their
/// windows. So it can be given the caller's rows, but for their ends.
constexpr int strip_pixels = 64;
/// The most rows that such a kernel is asked for at once.
constexpr int most_batch_rows = 16;

/// The most rows that a kernel reads, or writes.
constexpr int most_task_rows = 8;

/// The recent rows of a plane, continued above and below the image by a border.
struct Rows {
  std::byte* first = nullptr;  ///< The row `top`, at the kernel's first column.
  std::ptrdiff_t stride = 0;
  int top = 0;
  int count = 1;  ///< Row y is kept in slot (y - top) % count.
  int height = 0;
  Border border = Border::wrap;  ///< With `wrap`, rows past the edge have been computed like any other.
  bool repeats = false;          ///< Or else they are the image's own, which are all kept.
  std::byte* fill = nullptr;     ///< A row of a constant border.

  template <class T = std::byte>
  [[nodiscard]] T* at(int y) const {
    const int row = border == Border::wrap && !repeats ? y : ops::source_index(y, height, border);
    if (border == Border::constant && row < 0) return reinterpret_cast<T*>(fill);
    return reinterpret_cast<T*>(first + (count == 1 ? 0 : (row - top) % count) * stride);
  }
};

/// Rows of an image that will soon be loaded or stored. A kernel that computes for long asks for as many bytes of them
/// as it handles of its own rows, so that the memory works meanwhile.
struct Upcoming {
  const std::byte* first = nullptr;
  std::ptrdiff_t stride = 0;
};

/// One row's work, or that of a batch of rows in strips.
struct RowTask {
  const void* parameters = nullptr;  ///< The point operation or the `core::Stencil`.
  std::array<const std::byte*, most_task_rows> in{};
  std::array<std::byte*, most_task_rows> out{};
  int x = 0;      ///< The image column of the first sample.
  int count = 0;  ///< Of samples.
  // For stencils:
  int y = 0;
  int channels = 1;        ///< How many samples apart a window's columns are.
  bool first_row = false;  ///< Whether `state` is yet to be set up.
  Rows window{};           ///< The input of a `down` kernel.
  Rows state{};            ///< Rows that the kernel keeps between calls.
  const std::byte** taps =
      nullptr;  ///< Room for a pointer to each row of the windows, and for those that the kernel asked for.
  // For strips:
  int rows = 1;
  Rows results{};
  const void* prepared = nullptr;  ///< That of `StencilKernels`, or a `Relay`.
  Upcoming loads{};                ///< For a point operation, the next piece of interleaved colours, or null.
  Upcoming stores{};
};

using RowKernel = void (*)(const RowTask&);

inline const void* parameters_of(const core::PointOperation& operation) {
  return std::visit([](const auto& held) -> const void* { return &held; }, operation);
}

RowKernel point_kernel(Target target, const core::PointOperation& operation, SampleType from, SampleType to);

/// A stencil as four steps. The executor adds the border between the first two.
struct StencilKernels {
  RowKernel convert = nullptr;  ///< From samples to working values. If null, they are the same.
  RowKernel across = nullptr;   ///< Along a row. If null, `down` sees the padded rows themselves.
  RowKernel down = nullptr;
  RowKernel finish = nullptr;  ///< From working values to samples. If null, `down` gives samples.
  int value_bytes = 0;
  int rows_behind = 0;            ///< Those above its window that `down` reads too, except for its first result.
  int state_rows = 0;             ///< It is given fewer if the image is short, but three more than it has results.
  int state_bytes = value_bytes;  ///< For each sample.
  bool state_has_halo = false;    ///< Whether those rows are as wide as the stencil's input, rather than its result.
  int taps = 0;                   ///< The pointers that it lists beside those of its rows.
  bool in_strips = false;         ///< Whether `down` works in strips. There is then no `across`.
  bool takes_pixels = in_strips;  ///< Whether it does as well on interleaved channels.
  std::shared_ptr<const void> prepared{};
};

/// For any weights.
StencilKernels weighted_kernels(Target target, const core::Stencil& stencil, SampleType from, SampleType to);
/// For separable ones, unless the window is very tall or its sums could outgrow an int.
std::optional<StencilKernels> separable_kernels(Target target, const core::Stencil& stencil, SampleType from,
                                                SampleType to);
/// For bytes, where 16 bits hold every sum exactly.
std::optional<StencilKernels> whole_weight_kernels(Target target, const core::Stencil& stencil, SampleType from,
                                                   SampleType to);
StencilKernels box_kernels(Target target, const core::Stencil& stencil, SampleType type);
StencilKernels float_box_kernels(Target target, const core::Stencil& stencil);
StencilKernels extremum_kernels(Target target, const core::Stencil& stencil, SampleType type);
/// For a median of 3x3.
StencilKernels small_median_kernels(Target target, SampleType type);

using SplitKernel = void (*)(const std::byte* pixels, std::ptrdiff_t pixel_stride, std::byte* const* planes, int count);

/// Splits u8 pixels of three or four channels into one plane, their luma.
SplitKernel luma_kernel(Target target, int channels, bool blue_first);

/// Doubles the u8 or u16 samples of `in[0]` into the `count` of `out[0]`, leaving out the first if `x` is 1.
RowKernel widen_kernel(Target target, SampleType type);

/// Moves rows between the caller's pixels and planes in working memory.
struct PixelKernels {
  SplitKernel split;
  void (*merge)(const std::byte* const* planes, std::byte* pixels, std::ptrdiff_t pixel_stride, int count);
  /// Copies past the cache. Other threads see the bytes after `flush`.
  void (*stream)(const std::byte* from, std::byte* to, std::size_t bytes);
  void (*flush)();
};

PixelKernels pixel_kernels(Target target, SampleType type, int channels);
/// These copy pixels of `bytes` as they are, as one plane.
PixelKernels whole_pixel_kernels(Target target, int bytes);

/// What a reduction keeps of a tile whose columns have not all been added.
struct TileTotal {
  int columns = 0;
  ops::u64 whole = 0;  ///< A sum of ordinals, or the best one.
  double real = 0;
};

/// Each writes a row of tiles, as a plane in working memory.
struct TileKernels {
  /// Ranks, for tiles side by side in `rows` of `width` samples. `scratch` holds `tile_scratch_bytes`.
  void (*select)(const ops::Tile& tile, const std::byte* const* rows, int width, int height, std::byte* scratch,
                 std::byte* out) = nullptr;
  /// Counts, among samples whose ordinal starts with `prefix`, the values of the byte at `shift`.
  void (*count_digits)(const std::byte* row, int width, ops::u32 prefix, int shift, ops::u64* counts) = nullptr;
  /// The other statistics: adds a row to the running result of each column, which takes at most 8 bytes. It asks
  /// for the `upcoming` row meanwhile.
  void (*add_row)(const std::byte* row, const std::byte* upcoming, int width, bool first, std::byte* columns) = nullptr;
  /// Folds the columns of some whole tiles, which it overwrites, as it does as many bytes of `spare`. Null for a size
  /// that `add_columns` does as well.
  void (*fold_tiles)(int size, int height, std::byte* columns, int tiles, std::byte* spare, std::byte* out) = nullptr;
  /// Folds the columns from `x` to `width` into `total`, and writes out each tile that this completes. `remaining` is
  /// where the last tile ends.
  void (*add_columns)(int size, const std::byte* columns, int x, int width, int remaining, int height, TileTotal& total,
                      std::byte* out) = nullptr;
};

/// The largest tile that `select` takes; a larger one would outgrow the second-level cache.
constexpr int largest_selected_tile_bytes = 64 << 10;
constexpr int tile_scratch_bytes = largest_selected_tile_bytes + slack_bytes;
/// `count_digits` spreads its counts over this many tables of 256, so that runs of equal samples do not wait on one.
constexpr int digit_tables = 4;

TileKernels tile_kernels(Target target, const ops::Tile& tile, SampleType type);

}  // namespace pixlane::cpu
