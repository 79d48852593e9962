// PNG, through libpng.
#include <png.h>

#include <array>
#include <cmath>
#include <csetjmp>

#include "io/codecs/codec.hpp"
#include "io/codecs/exif.hpp"

namespace pixlane::codecs {
namespace {

constexpr std::string_view signature = "\x89PNG\r\n\x1A\n";

// libpng reports errors by `longjmp`. Each step runs inside `guarded`, and holds nothing that needs a destructor.
class Session {
 public:
  /// Without a source, it writes.
  explicit Session(Source* source = nullptr)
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
  ~Session() {
    source_ != nullptr ? png_destroy_read_struct(&png_, &info_, nullptr) : png_destroy_write_struct(&png_, &info_);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  template <class Step>
  void guarded(const Step& step) {
    if (setjmp(png_jmpbuf(png_)) != 0) ran_short_ ? source_->fail_short() : fail_damaged("PNG", message_.data());
    step(png_, info_);
  }

 private:
  static void fail(png_structp png, png_const_charp message) {
    auto& kept = static_cast<Session*>(png_get_error_ptr(png))->message_;
    std::snprintf(kept.data(), kept.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void read_bytes(png_structp png, png_bytep to, std::size_t count) {
    auto& session = *static_cast<Session*>(png_get_io_ptr(png));
    session.ran_short_ = session.source_->read_some(to, count) < count;
    if (session.ran_short_) png_longjmp(png, 1);
  }

  Source* source_;
  bool ran_short_ = false;
  std::array<char, 256> message_{};
  png_structp png_;
  png_infop info_;
};

class PngDecoder final : public Decoder {
 public:
  // libpng knows nothing of animation, and meets an EXIF chunk that follows the pixels too late.
  PngDecoder(Source& source, const Notify& notify) : Decoder(source, notify) {
    if (source_.take(signature.size()) != signature) fail_damaged("PNG", "the signature is damaged");
    for (std::string type; type != "IEND";) {
      const std::uint64_t length = number_from(source_.take(4), true);
      type = source_.take(4);
      source_.require(length + 4);
      const std::uint64_t next = source_.position() + length + 4;
      if (type == "eXIf") exif_ = source_.take(length);
      if (type == "acTL")
        frames_ = static_cast<int>(std::min<std::uint64_t>(number_from(source_.take(4), true), 1 << 20));
      if (type == "IDAT") compressed_bytes_ += length;
      if (type == "CgBI") fail_unsupported("a PNG in Apple's own variant (CgBI); export it as a standard PNG");
      if (type == "gAMA") gamma_ = static_cast<double>(number_from(source_.take(4), true)) / 1e5;
      overrides_gamma_ = overrides_gamma_ || type == "sRGB" || type == "iCCP";
      has_scale_ = has_scale_ || type == "sCAL" || type == "pCAL";
      source_.seek(next);
    }
    notice_if_followed_by(signature);
  }

  [[nodiscard]] int pages() const override { return std::max(frames_, 1); }

  Header select(int page) override {
    if (page > 0) fail_unsupported("an animated PNG, of which only the still image can be read, with --page 1");
    source_.seek(0);
    session_ = std::make_unique<Session>(&source_);
    Header header;
    std::uint64_t stored_bytes = 0;
    png_bytep profile = nullptr;
    png_uint_32 profile_bytes = 0;
    session_->guarded([&](png_structp png, png_infop info) {
      png_read_info(png, info);
      const int color_type = png_get_color_type(png, info);
      const bool alpha = (color_type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png, info, PNG_INFO_tRNS) != 0;
      header.spec = {static_cast<int>(png_get_image_width(png, info)),
                     static_cast<int>(png_get_image_height(png, info)),
                     format_with(((color_type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1) + (alpha ? 1 : 0),
                                 png_get_bit_depth(png, info) == 16 ? SampleType::u16 : SampleType::u8)};
      stored_bytes = png_get_rowbytes(png, info) * header.spec.height;
      png_charp name = nullptr;
      int method = 0;
      png_get_iCCP(png, info, &name, &method, &profile, &profile_bytes);
      header.metadata.x_dpi = dpi_from_metric(png_get_x_pixels_per_meter(png, info));
      header.metadata.y_dpi = dpi_from_metric(png_get_y_pixels_per_meter(png, info));
    });
    // Deflate shrinks nothing more than this.
    constexpr std::uint64_t best_compression = 1032;
    if (stored_bytes / best_compression > compressed_bytes_) fail_truncated();
    header.metadata.icc_profile = bytes_from(profile, profile_bytes);
    read_exif(exif_, header);
    return header;
  }

  void decode(const ImageView& image) override {
    // Viewers take a file that says nothing to have sRGB's gamma, so that one is no loss.
    if (!overrides_gamma_ && std::abs(gamma_ - usual_gamma) > 0.01)
      notify_(fmt::format("its gamma of {} is dropped, so a viewer will show the result with other tones", gamma_));
    if (has_scale_) notify_("its physical scale is dropped");
    session_->guarded([&](png_structp png, png_infop info) {
      png_set_expand(png);
      png_set_swap(png);
      const int passes = png_set_interlace_handling(png);
      png_read_update_info(png, info);
      if (png_get_rowbytes(png, info) != row_of(image, 0).size()) png_error(png, "its transparency does not suit it");
      for (int pass = 0; pass < passes; ++pass) {
        for (int y = 0; y < image.height(); ++y) {
          throw_if_stopped();
          png_read_row(png, reinterpret_cast<png_bytep>(image.address(0, y)), nullptr);
        }
      }
      png_read_end(png, nullptr);
    });
  }

 private:
  static constexpr double usual_gamma = 1 / 2.2;

  double gamma_ = usual_gamma;
  bool overrides_gamma_ = false;
  bool has_scale_ = false;
  std::string exif_;
  int frames_ = 1;
  std::uint64_t compressed_bytes_ = 0;
  std::unique_ptr<Session> session_;
};

void encode(const ImageView& image, const WriteOptions& options, std::FILE* file) {
  constexpr std::array color_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                   PNG_COLOR_TYPE_RGB_ALPHA};
  const Metadata& metadata = options.metadata;
  const long long x_density = std::llround(metadata.x_dpi * inches_in_a_metre);
  const long long y_density = std::llround(metadata.y_dpi * inches_in_a_metre);
  Session().guarded([&](png_structp png, png_infop info) {
    // A failed write shows when the file is closed, with the system's own reason.
    png_set_write_fn(
        png, file,
        [](png_structp to, png_bytep bytes, std::size_t count) {
          std::fwrite(bytes, 1, count, static_cast<std::FILE*>(png_get_io_ptr(to)));
        },
        nullptr);
    png_set_compression_level(png, compression_level(options));
    png_set_IHDR(png, info, image.width(), image.height(), 8 * size_of(image.format().type),
                 color_types[image.format().channels() - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    if (!metadata.icc_profile.empty()) {
      png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE,
                   reinterpret_cast<png_const_bytep>(metadata.icc_profile.data()), metadata.icc_profile.size());
    }
    if (std::min(x_density, y_density) > 0 && std::max(x_density, y_density) <= INT32_MAX)
      png_set_pHYs(png, info, x_density, y_density, PNG_RESOLUTION_METER);
    png_write_info(png, info);
    png_set_swap(png);
    for (int y = 0; y < image.height(); ++y) {
      throw_if_stopped();
      png_write_row(png, reinterpret_cast<png_const_bytep>(image.address(0, y)));
    }
    png_write_end(png, nullptr);
  });
}

std::string obstacle(const ImageSpec& spec) {
  return picture_obstacle(spec, {.types = {SampleType::u8, SampleType::u16}, .alpha = true});
}

}  // namespace

Codec png() {
  return {.name = "PNG",
          .extensions = {".png"},
          .recognises = [](std::string_view start) { return start.starts_with(signature.substr(0, 4)); },
          .decoder = make_decoder<PngDecoder>,
          .obstacle = obstacle,
          .encoder = make_encoder<encode>,
          .compressions = {"none", "deflate"},
          .has_levels = true};
}

}  // namespace pixlane::codecs
