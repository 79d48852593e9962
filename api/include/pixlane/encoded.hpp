// Image files, or their bytes, as the inputs of a run. Link `pixlane::io`.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "pixlane/io.hpp"
#include "pixlane/sources.hpp"

namespace PIXLANE_PUBLIC pixlane {
inline namespace PIXLANE_PUBLIC io {

/// A file of one page, in any format that `read` takes. Nothing is read until an engine asks, and a regular file is
/// open only while it does. `ReadOptions::notice` is then called from the engine's threads, for several images at once.
class EncodedImage final : public ImageSource {
 public:
  explicit EncodedImage(std::filesystem::path path, ReadOptions options = {});
  /// The bytes must outlive it and its copies.
  explicit EncodedImage(std::span<const std::byte> content, ReadOptions options = {});
  EncodedImage(std::vector<std::byte>&& content, ReadOptions options = {}) = delete;

  [[nodiscard]] SourceInfo info() const override;
  void decode(const Rect& part, int shrink, const ImageView& to) const override;
  [[nodiscard]] std::span<const std::byte> content(std::vector<std::byte>& room) const override;

 private:
  class PIXLANE_PRIVATE State;
  std::shared_ptr<State> state_;
};

}  // namespace PIXLANE_PUBLIC io
}  // namespace PIXLANE_PUBLIC pixlane
