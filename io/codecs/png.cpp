// Reading PNG, through libpng.
#include <cmath>

#include "io/codecs/exif.hpp"
#include "io/codecs/png_session.hpp"

namespace pixlane::codecs {
namespace {

constexpr std::string_view signature = "\x89PNG\r\n\x1A\n";

class PngDecoder final : public Decoder {
 public:
  // libpng knows nothing of animation, and meets an EXIF chunk that follows the pixels too late.
  explicit PngDecoder(const Opened& file) : Decoder(file) {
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
    session_ = std::make_unique<PngSession>(&source_);
    Header header;
    std::uint64_t stored_bytes = 0;
    png_bytep profile = nullptr;
    png_uint_32 profile_bytes = 0;
    session_->guarded([&](png_structp png, png_infop info) {
      png_read_info(png, info);
      const int color_type = png_get_color_type(png, info);
      const bool alpha = (color_type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png, info, PNG_INFO_tRNS) != 0;
      gives_indices_ = options_.palette_indices && color_type == PNG_COLOR_TYPE_PALETTE;
      if (png_get_interlace_type(png, info) == PNG_INTERLACE_NONE) header.access = Access::rows_in_order;
      header.spec = {static_cast<int>(png_get_image_width(png, info)),
                     static_cast<int>(png_get_image_height(png, info)),
                     format_with(((color_type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1) + (alpha ? 1 : 0),
                                 png_get_bit_depth(png, info) == 16 ? SampleType::u16 : SampleType::u8)};
      if (gives_indices_) header.spec.format = gray8;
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
    // Viewers take a file that says nothing to have sRGB's gamma, so that one need not be kept.
    if (!overrides_gamma_ && !gives_indices_ && std::abs(gamma_ - usual_gamma) > 0.01) header.metadata.gamma = gamma_;
    read_exif(exif_, header);
    height_ = header.spec.height;
    return header;
  }

  void decode(const Rect& rect, const ImageView& to) override {
    if (has_scale_) notify_("its physical scale is dropped");
    session_->guarded([&](png_structp png, png_infop info) {
      if (rect.y == 0) {
        gives_indices_ ? png_set_packing(png) : png_set_expand(png);
        png_set_swap(png);
        passes_ = png_set_interlace_handling(png);
        png_read_update_info(png, info);
        if (png_get_rowbytes(png, info) != row_of(to, 0).size()) png_error(png, "its transparency does not suit it");
      }
      for (int pass = 0; pass < passes_; ++pass) {
        for (int y = 0; y < to.height(); ++y) {
          throw_if_stopped();
          png_read_row(png, reinterpret_cast<png_bytep>(to.address(0, y)), nullptr);
        }
      }
      if (rect.bottom() == height_) png_read_end(png, nullptr);
    });
  }

 private:
  static constexpr double usual_gamma = 1 / 2.2;

  double gamma_ = usual_gamma;
  bool overrides_gamma_ = false;
  bool has_scale_ = false;
  std::string exif_;
  bool gives_indices_ = false;
  int height_ = 0;
  int passes_ = 1;
  int frames_ = 1;
  std::uint64_t compressed_bytes_ = 0;
  std::unique_ptr<PngSession> session_;
};

std::string obstacle(const ImageSpec& spec, const WriteOptions& /*options*/) {
  return picture_obstacle(spec, {.types = {SampleType::u8, SampleType::u16}, .alpha = true});
}

}  // namespace

Codec png() {
  return {.name = "PNG",
          .extensions = {".png"},
          .recognises = [](std::string_view start) { return start.starts_with(signature.substr(0, 4)); },
          .decoder = make_decoder<PngDecoder>,
          .obstacle = obstacle,
          .encoder = png_encoder,
          .row_memory = png_row_memory,
          .compressions = {"none", "deflate"},
          .has_levels = true,
          .holds_gamma = true};
}

}  // namespace pixlane::codecs
