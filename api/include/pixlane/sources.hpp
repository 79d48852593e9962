// Inputs that have yet to be decoded. `EncodedImage`, in pixlane/encoded.hpp, is the kind for files and their bytes.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "pixlane/image.hpp"

namespace PIXLANE_PUBLIC pixlane {

enum class Coding : std::uint8_t {
  other,
  jpeg,             ///< It can be decoded at a half, a quarter or an eighth of its size.
  sequential_jpeg,  ///< The same, and a GPU may try to decode it.
};

/// What a header says.
struct SourceInfo {
  ImageSpec spec{};  ///< Upright.
  Coding coding = Coding::other;
  std::size_t coded_bytes = 0;
  int orientation = 1;        ///< How the stored pixels are turned upright, as in EXIF.
  bool lists_others = false;  ///< Whether it announces further JPEGs after its own.

  friend bool operator==(const SourceInfo&, const SourceInfo&) = default;
};

/// Where a part of an upright image lies among the stored pixels.
Rect stored_part(const Rect& part, const ImageSpec& upright, int orientation);

/// An engine calls these from any of its threads, and from several at once if a call lists the source twice.
class ImageSource {
 public:
  virtual ~ImageSource() = default;

  /// It is asked more than once, and always gives the same answer.
  [[nodiscard]] virtual SourceInfo info() const = 0;
  /// Decodes `part` of the image into host memory without padding. For a JPEG, `shrink` can be 2, 4 or 8: the part is
  /// then of the image at that fraction of its sides, rounded up.
  virtual void decode(const Rect& part, int shrink, const ImageView& to) const = 0;
  /// The bytes of a `Coding::sequential_jpeg`, which may be read into `room`. Whatever is wrong with them is left to
  /// `decode` to report.
  [[nodiscard]] virtual std::span<const std::byte> content(std::vector<std::byte>& room) const = 0;
  /// Host memory of its own to be decoded into, which lasts until the call returns. Null leaves that to the engine.
  [[nodiscard]] virtual std::byte* memory_for(std::size_t /*bytes*/) const { return nullptr; }

 protected:
  ImageSource() = default;
  ImageSource(const ImageSource&) = default;
  ImageSource& operator=(const ImageSource&) = default;
};

/// One source or several. It owns nothing, so they must outlive it.
class Sources {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a call takes any of them as it is.
  Sources(const ImageSource& source) : all_{&source} {}
  template <class List>
    requires std::derived_from<typename List::value_type, ImageSource>
  Sources(const List& sources) {
    for (const ImageSource& source : sources) all_.push_back(&source);
  }
  // NOLINTEND(google-explicit-constructor)
  /// None may be null.
  explicit Sources(std::vector<const ImageSource*> sources) : all_(std::move(sources)) {}

  [[nodiscard]] std::size_t size() const { return all_.size(); }
  /// Unchecked.
  [[nodiscard]] const ImageSource& operator[](std::size_t index) const { return *all_[index]; }

 private:
  std::vector<const ImageSource*> all_;
};

}  // namespace PIXLANE_PUBLIC pixlane
