// Images: views of the caller's memory, and images that own theirs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

#include "pixlane/format.hpp"

namespace PIXLANE_PUBLIC pixlane {

enum class Memory : std::uint8_t { pageable, pinned, device };

std::string_view to_string(Memory memory);

/// Where pixels live.
struct Location {
  Memory memory = Memory::pageable;
  int device = 0;  ///< The GPU that holds device memory.
};

/// One plane of a view: all channels of an interleaved image, or one channel of a planar image.
struct Plane {
  void* data = nullptr;             ///< The top left pixel. It needs no alignment.
  std::ptrdiff_t row_stride = 0;    ///< Bytes to the pixel below; may be negative.
  std::ptrdiff_t pixel_stride = 0;  ///< Bytes to the pixel on the right; may be negative.
};

struct ViewOptions {
  std::ptrdiff_t row_stride = 0;  ///< In bytes; 0 means that rows have no padding.
  Location location{};
};

/// The caller's memory, seen as an image. A view is cheap to copy and owns nothing.
/// Its constructors throw `ImageError` for a null pointer, a bad size or strides that are too short.
class ImageView {
 public:
  ImageView() = default;

  /// Pixels in one block; the planes follow one another. Rows of U and V have half the row stride in `i420` and
  /// `i422`, and otherwise all of it.
  ImageView(void* data, const ImageSpec& spec, const ViewOptions& options = {});
  /// The same, as a view that cannot be an output.
  ImageView(const void* data, const ImageSpec& spec, const ViewOptions& options = {});
  /// The same, after checking that the block is large enough.
  template <class T, std::size_t Extent>
  ImageView(std::span<T, Extent> data, const ImageSpec& spec, const ViewOptions& options = {})
      : ImageView(data.data(), spec, options) {
    require_fit(data.size_bytes());
  }
  /// Any arrangement: one `Plane` for an interleaved image, one a channel for a planar image, and those that
  /// `ColorModel` lists for a camera frame.
  ImageView(const ImageSpec& spec, std::span<const Plane> planes, Location location = {});

  [[nodiscard]] const ImageSpec& spec() const { return spec_; }
  [[nodiscard]] int width() const { return spec_.width; }
  [[nodiscard]] int height() const { return spec_.height; }
  [[nodiscard]] Format format() const { return spec_.format; }
  [[nodiscard]] Location location() const { return location_; }
  [[nodiscard]] bool empty() const { return planes_[0].data == nullptr; }
  [[nodiscard]] bool writable() const { return writable_; }
  [[nodiscard]] std::span<const Plane> planes() const {
    return {planes_.data(), static_cast<std::size_t>(spec_.format.planes())};
  }

  /// Whether pixels are adjacent and rows run downward, so that a 2-D memory copy can take it.
  [[nodiscard]] bool has_plain_rows() const;

  /// The address of one sample, unchecked. In a camera frame, neighbouring pixels share their U and V.
  [[nodiscard]] std::byte* address(int x, int y, int channel = 0) const {
    if (spec_.format.is_camera() && channel > 0) return chroma_address(x, y, channel);
    const bool planar = spec_.format.layout == Layout::planar;
    const Plane& plane = planes_[planar ? channel : 0];
    return static_cast<std::byte*>(plane.data) + y * plane.row_stride + x * plane.pixel_stride +
           (planar ? 0 : channel * size_of(spec_.format.type));
  }

  /// A part of this view, sharing its memory. In a camera frame it starts where a chroma sample does.
  [[nodiscard]] ImageView region(const Rect& rect) const;
  /// One plane as an image of its own, sharing its memory: see `ImageSpec::plane`.
  [[nodiscard]] ImageView plane(int index) const;
  /// This view, refused as an output.
  [[nodiscard]] ImageView read_only() const;

 private:
  friend class Images;

  [[nodiscard]] std::byte* chroma_address(int x, int y, int channel) const;
  void validate(int index) const;
  void require_fit(std::size_t bytes) const;

  ImageSpec spec_;
  std::array<Plane, max_channels> planes_{};
  Location location_;
  bool writable_ = true;
};

/// An image that owns its memory. It converts to an `ImageView`, and moves but does not copy: see `to`.
class Image {
 public:
  Image() = default;
  /// Allocates rows without padding, and leaves them unset. Pinned and device memory need a GPU.
  explicit Image(const ImageSpec& spec, Location location = {});

  Image(Image&& other) noexcept;
  Image& operator=(Image&& other) noexcept;
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image() = default;

  [[nodiscard]] const ImageView& view() const { return view_; }
  operator const ImageView&() const { return view_; }  // NOLINT(google-explicit-constructor)

  [[nodiscard]] const ImageSpec& spec() const { return view_.spec(); }
  [[nodiscard]] int width() const { return view_.width(); }
  [[nodiscard]] int height() const { return view_.height(); }
  [[nodiscard]] Format format() const { return view_.format(); }
  [[nodiscard]] Location location() const { return view_.location(); }
  [[nodiscard]] bool empty() const { return view_.empty(); }

  /// Every sample, plane after plane and row after row.
  [[nodiscard]] std::span<std::byte> bytes() { return {view_.address(0, 0), spec().bytes()}; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {view_.address(0, 0), spec().bytes()}; }

  /// A copy in the given kind of memory.
  [[nodiscard]] Image to(Location location) const;

 private:
  std::shared_ptr<void> memory_;
  ImageView view_;
};

/// Copies pixels between views of one size, colour model and sample type, in any layouts and kinds of memory.
void copy(const ImageView& from, const ImageView& to);

/// Throws `ImageError` if an output shares memory with an input or another output. Every run checks its own views;
/// this is for a job that takes several runs.
void refuse_overlaps(std::span<const ImageView> inputs, std::span<const ImageView> outputs);

}  // namespace PIXLANE_PUBLIC pixlane
