// What PNG's reader and writer share: libpng's state, with its errors as exceptions.
#pragma once

#include <png.h>

#include <array>
#include <csetjmp>

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {

/// libpng reports errors by `longjmp`. Each step runs inside `guarded`, and holds nothing that needs a destructor.
class PngSession {
 public:
  /// Without a source, it writes.
  explicit PngSession(Source* source = nullptr)
      : source_(source),
        png_((source != nullptr ? png_create_read_struct : png_create_write_struct)(
            PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_user_limits(png_, max_side, max_side);
    // A profile that libpng dislikes is then left out, and does not cost the picture.
    png_set_benign_errors(png_, 1);
    png_set_option(png_, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    if (source != nullptr) png_set_read_fn(png_, this, read_bytes);
  }
  ~PngSession() {
    source_ != nullptr ? png_destroy_read_struct(&png_, &info_, nullptr) : png_destroy_write_struct(&png_, &info_);
  }
  PngSession(const PngSession&) = delete;
  PngSession& operator=(const PngSession&) = delete;

  template <class Step>
  void guarded(const Step& step) {
    if (setjmp(png_jmpbuf(png_)) != 0) ran_short_ ? source_->fail_short() : fail_damaged("PNG", message_.data());
    step(png_, info_);
  }

 private:
  static void fail(png_structp png, png_const_charp message) {
    auto& kept = static_cast<PngSession*>(png_get_error_ptr(png))->message_;
    std::snprintf(kept.data(), kept.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void read_bytes(png_structp png, png_bytep to, std::size_t count) {
    auto& session = *static_cast<PngSession*>(png_get_io_ptr(png));
    session.ran_short_ = session.source_->read_some(to, count) < count;
    if (session.ran_short_) png_longjmp(png, 1);
  }

  Source* source_;
  bool ran_short_ = false;
  std::array<char, 256> message_{};
  png_structp png_;
  png_infop info_;
};

std::unique_ptr<Encoder> png_encoder(std::FILE* file, const WriteOptions& options);
std::uint64_t png_row_memory(const ImageSpec& spec, const WriteOptions& options);

}  // namespace pixlane::codecs
