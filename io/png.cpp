// PNG, through libpng.
#include <png.h>

#include <array>
#include <csetjmp>
#include <cstring>

#include "io/codec.hpp"

namespace pixlane::codecs {
namespace {

// libpng reports errors by `longjmp`. Each step runs inside `guarded`, and holds nothing that needs a destructor.
class Session {
 public:
  explicit Session(bool reading)
      : reading_(reading),
        png_((reading ? png_create_read_struct : png_create_write_struct)(PNG_LIBPNG_VER_STRING, this, fail,
                                                                          [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_user_limits(png_, max_side, max_side);
  }
  ~Session() { reading_ ? png_destroy_read_struct(&png_, &info_, nullptr) : png_destroy_write_struct(&png_, &info_); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  template <class Step>
  void guarded(const Step& step) {
    if (setjmp(png_jmpbuf(png_)) != 0) throw FileError(message_.data());
    step(png_, info_);
  }

 private:
  static void fail(png_structp png, png_const_charp message) {
    auto& kept = static_cast<Session*>(png_get_error_ptr(png))->message_;
    std::snprintf(kept.data(), kept.size(), "%s%s",
                  std::strstr(message, "truncated") != nullptr ? "" : "bad PNG data: ", message);
    png_longjmp(png, 1);
  }

  bool reading_;
  std::array<char, 256> message_{};
  png_structp png_;
  png_infop info_;
};

void read_bytes(png_structp png, png_bytep to, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "the file is truncated");
  std::memcpy(to, rest.data(), count);
  rest.remove_prefix(count);
}

Image decode(std::string_view content) {
  // Deflate shrinks nothing more than this, so a small file that claims a huge image is refused before allocating.
  constexpr std::size_t best_compression = 1032;
  const std::size_t most_bytes = content.size() * best_compression;
  Session session(true);
  ImageSpec spec;
  int passes = 1;
  session.guarded([&](png_structp png, png_infop info) {
    png_set_read_fn(png, &content, read_bytes);
    png_read_info(png, info);
    spec.width = static_cast<int>(png_get_image_width(png, info));
    spec.height = static_cast<int>(png_get_image_height(png, info));
    if (png_get_rowbytes(png, info) * spec.height > most_bytes) png_error(png, "the file is truncated");
    png_set_expand(png);
    png_set_swap(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    spec.format =
        format_with(png_get_channels(png, info), png_get_bit_depth(png, info) == 16 ? SampleType::u16 : SampleType::u8);
  });
  Image image(spec);
  session.guarded([&](png_structp png, png_infop /*info*/) {
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < spec.height; ++y)
        png_read_row(png, reinterpret_cast<png_bytep>(image.view().address(0, y)), nullptr);
    }
    png_read_end(png, nullptr);
  });
  return image;
}

void encode(const ImageView& image, std::FILE* file) {
  constexpr std::array color_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                   PNG_COLOR_TYPE_RGB_ALPHA};
  Session(false).guarded([&](png_structp png, png_infop info) {
    // A failed write shows when the file is closed, with the system's own reason.
    png_set_write_fn(
        png, file,
        [](png_structp to, png_bytep bytes, std::size_t count) {
          std::fwrite(bytes, 1, count, static_cast<std::FILE*>(png_get_io_ptr(to)));
        },
        nullptr);
    png_set_IHDR(png, info, image.width(), image.height(), 8 * size_of(image.format().type),
                 color_types[image.format().channels() - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    for (int y = 0; y < image.height(); ++y) png_write_row(png, reinterpret_cast<png_const_bytep>(image.address(0, y)));
    png_write_end(png, nullptr);
  });
}

}  // namespace

Codec png() {
  return {"PNG",
          {".png"},
          [](std::string_view content) { return content.starts_with("\x89PNG"); },
          decode,
          [](const ImageSpec& spec) { return picture_obstacle(spec, true, true); },
          encode};
}

}  // namespace pixlane::codecs
