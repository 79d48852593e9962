// A page of an open file as the input of a run.
#pragma once

#include "pixlane/io.hpp"
#include "support/large_buffer.hpp"

namespace pixlane::converting {

/// It is decoded into `buffer`, which serves file after file.
class PageSource final : public ImageSource {
 public:
  PageSource(ImageReader& reader, int page, core::LargeBuffer& buffer)
      : reader_(&reader), page_(page), buffer_(&buffer), info_(reader.source_info(page)) {}

  [[nodiscard]] SourceInfo info() const override { return info_; }
  void decode(const Rect& part, int shrink, const ImageView& to) const override {
    reader_->decode(page_, part, shrink, to);
  }
  [[nodiscard]] std::span<const std::byte> content(std::vector<std::byte>& room) const override {
    return reader_->content(room);
  }
  [[nodiscard]] std::byte* memory_for(std::size_t bytes) const override { return buffer_->reserve(bytes); }

 private:
  ImageReader* reader_;
  int page_;
  core::LargeBuffer* buffer_;
  SourceInfo info_;
};

}  // namespace pixlane::converting
