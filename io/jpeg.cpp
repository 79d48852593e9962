// JPEG, through libjpeg-turbo.
#include <cstdio>
// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <fmt/core.h>
#include <jerror.h>

#include <array>
#include <cerrno>
#include <csetjmp>
#include <system_error>

#include "io/codec.hpp"

namespace pixlane::codecs {
namespace {

constexpr int quality = 90;

// libjpeg reports errors by `longjmp`. Each step runs inside `guarded`, and holds nothing that needs a destructor.
template <class State>
class Session {
 public:
  Session() {
    state.err = jpeg_std_error(&errors_);
    state.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = notice;
  }
  ~Session() { jpeg_destroy(common()); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  template <class Step>
  void guarded(const Step& step) {
    if (setjmp(jump_) != 0) report();
    step();
  }

  State state{};

 private:
  j_common_ptr common() { return reinterpret_cast<j_common_ptr>(&state); }

  [[noreturn]] void report() {
    if (errors_.msg_code == JWRN_JPEG_EOF) fail_truncated();
    if (errors_.msg_code == JERR_FILE_WRITE) throw std::system_error(errno, std::generic_category());
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(common(), message.data());
    throw FileError(fmt::format("bad JPEG data: {}", message.data()));
  }

  [[noreturn]] static void fail(j_common_ptr from) { std::longjmp(static_cast<Session*>(from->client_data)->jump_, 1); }

  // After these warnings the library would fill the lost part of the picture with gray, and carry on.
  static void notice(j_common_ptr from, int /*level*/) {
    const int code = from->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC || code == JWRN_HUFF_BAD_CODE)
      fail(from);
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf jump_{};
};

Image decode(std::string_view content) {
  Session<jpeg_decompress_struct> session;
  jpeg_decompress_struct& jpeg = session.state;
  session.guarded([&] {
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(content.data()), content.size());
    jpeg_read_header(&jpeg, TRUE);
  });
  if (jpeg.out_color_space != JCS_GRAYSCALE && jpeg.out_color_space != JCS_RGB) {
    throw FileError(
        fmt::format("unsupported format: a JPEG with {} channels, such as CMYK; only gray and colour ones are read",
                    jpeg.num_components));
  }
  Image image({static_cast<int>(jpeg.image_width), static_cast<int>(jpeg.image_height),
               format_with(jpeg.num_components, SampleType::u8)});
  session.guarded([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      auto* row = reinterpret_cast<JSAMPROW>(image.view().address(0, static_cast<int>(jpeg.output_scanline)));
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_decompress(&jpeg);
  });
  return image;
}

std::string obstacle(const ImageSpec& spec) {
  if (spec.width > JPEG_MAX_DIMENSION || spec.height > JPEG_MAX_DIMENSION)
    return fmt::format("a side longer than {}; write .png", JPEG_MAX_DIMENSION);
  return picture_obstacle(spec, false, false);
}

void encode(const ImageView& image, std::FILE* file) {
  Session<jpeg_compress_struct> session;
  jpeg_compress_struct& jpeg = session.state;
  session.guarded([&] {
    jpeg_create_compress(&jpeg);
    jpeg_stdio_dest(&jpeg, file);
    jpeg.image_width = image.width();
    jpeg.image_height = image.height();
    jpeg.input_components = image.format().channels();
    jpeg.in_color_space = jpeg.input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, quality, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    for (int y = 0; y < image.height(); ++y) {
      auto* row = reinterpret_cast<JSAMPROW>(image.address(0, y));
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
  });
}

}  // namespace

Codec jpeg() {
  return {"JPEG", {".jpg", ".jpeg"}, [](std::string_view content) { return content.starts_with("\xFF\xD8"); },
          decode, obstacle,          encode};
}

}  // namespace pixlane::codecs
