// Writing JPEG, through libjpeg-turbo.
#include <cmath>

#include "io/codecs/jpeg_session.hpp"

namespace pixlane::codecs {
namespace {

class JpegEncoder final : public Encoder {
 public:
  JpegEncoder(std::FILE* file, const WriteOptions& options) : file_(file), options_(options) {}

  void begin(const PageInfo& page) override {
    const Metadata& metadata = page.metadata;
    const long long x_dpi = std::llround(metadata.x_dpi);
    const long long y_dpi = std::llround(metadata.y_dpi);
    jpeg_compress_struct& jpeg = session_.state;
    session_.guarded([&] {
      jpeg_create_compress(&jpeg);
      jpeg_stdio_dest(&jpeg, file_);
      jpeg.image_width = page.spec.width;
      jpeg.image_height = page.spec.height;
      jpeg.input_components = page.spec.format.channels();
      jpeg.in_color_space = jpeg.input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
      jpeg_set_defaults(&jpeg);
      jpeg_set_quality(&jpeg, options_.quality, TRUE);
      if (jpeg.input_components > 1) {
        jpeg.comp_info[0].h_samp_factor = chroma_unit(options_).width;
        jpeg.comp_info[0].v_samp_factor = chroma_unit(options_).height;
      }
      if (options_.progressive) jpeg_simple_progression(&jpeg);
      if (std::min(x_dpi, y_dpi) > 0 && std::max(x_dpi, y_dpi) <= UINT16_MAX) {
        jpeg.density_unit = 1;
        jpeg.X_density = x_dpi;
        jpeg.Y_density = y_dpi;
      }
      // A progressive file's scans are all made when it is finished.
      progress_.progress_monitor = [](j_common_ptr from) {
        if (is_stopped()) from->err->error_exit(from);
      };
      jpeg.progress = &progress_;
      jpeg_start_compress(&jpeg, TRUE);
      if (!metadata.icc_profile.empty())
        jpeg_write_icc_profile(&jpeg, reinterpret_cast<const JOCTET*>(metadata.icc_profile.data()),
                               metadata.icc_profile.size());
    });
  }

  void add_rows(const ImageView& rows) override {
    jpeg_compress_struct& jpeg = session_.state;
    session_.guarded([&] {
      for (int y = 0; y < rows.height(); ++y) {
        auto* row = reinterpret_cast<JSAMPROW>(rows.address(0, y));
        jpeg_write_scanlines(&jpeg, &row, 1);
      }
      if (jpeg.next_scanline == jpeg.image_height) jpeg_finish_compress(&jpeg);
    });
  }

 private:
  std::FILE* file_;
  const WriteOptions& options_;
  jpeg_progress_mgr progress_{};
  JpegSession<jpeg_compress_struct> session_;
};

}  // namespace

std::unique_ptr<Encoder> jpeg_encoder(std::FILE* file, const WriteOptions& options) {
  return std::make_unique<JpegEncoder>(file, options);
}

// A progressive file keeps every coefficient until its end.
std::uint64_t jpeg_row_memory(const ImageSpec& spec, const WriteOptions& options) {
  const Rect unit = chroma_unit(options);
  const std::uint64_t pixels = std::uint64_t{1} * spec.width * (options.progressive ? spec.height : 2 * DCTSIZE);
  return sizeof(JCOEF) * (pixels + pixels * (spec.format.channels() - 1) / unit.width / unit.height);
}

}  // namespace pixlane::codecs
