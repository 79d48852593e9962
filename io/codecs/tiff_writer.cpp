// Writing TIFF: interleaved strips, a directory for each page.
#include <algorithm>
#include <cstring>

#include "io/codecs/tiff.hpp"

namespace pixlane::codecs {
namespace {

// Large enough to compress well, and small enough that a reader of one region wastes little.
constexpr std::size_t strip_bytes = std::size_t{256} << 10;

int scheme_for(const WriteOptions& options) {
  if (options.compression == "lzw") return COMPRESSION_LZW;
  if (options.compression == "packbits") return COMPRESSION_PACKBITS;
  if (options.compression == "zstd") return COMPRESSION_ZSTD;
  return compression_level(options) == 0 ? COMPRESSION_NONE : COMPRESSION_ADOBE_DEFLATE;
}

class TiffEncoder final : public Encoder {
 public:
  TiffEncoder(std::FILE* file, const WriteOptions& options)
      : tiff_(file, options.big_tiff), scheme_(scheme_for(options)), level_(compression_level(options)) {}

  void add(const ImageView& image, const Metadata& metadata) override {
    const std::size_t row_bytes = row_of(image, 0).size();
    const int rows = static_cast<int>(std::clamp<std::size_t>(strip_bytes / row_bytes, 1, image.height()));
    describe_pixels(image.spec());
    describe(metadata);
    tiff_.set(TIFFTAG_ROWSPERSTRIP, rows);
    std::vector<std::byte> strip;  // libtiff may change what it is given.
    for (int top = 0; top < image.height(); top += rows) {
      throw_if_stopped();
      strip.clear();
      for (int y = top; y < std::min(top + rows, image.height()); ++y)
        strip.insert(strip.end(), row_of(image, y).begin(), row_of(image, y).end());
      tiff_.require(TIFFWriteEncodedStrip(tiff_.get(), top / rows, strip.data(), std::ssize(strip)) >= 0);
    }
    tiff_.require(TIFFWriteDirectory(tiff_.get()) != 0);
  }

 private:
  void describe_pixels(const ImageSpec& spec) {
    const Format format = spec.format;
    const bool real = format.type == SampleType::f32;
    const bool is_signed = format.type == SampleType::i16 || format.type == SampleType::i32;
    tiff_.set(TIFFTAG_IMAGEWIDTH, spec.width);
    tiff_.set(TIFFTAG_IMAGELENGTH, spec.height);
    tiff_.set(TIFFTAG_SAMPLESPERPIXEL, format.channels());
    tiff_.set(TIFFTAG_BITSPERSAMPLE, 8 * size_of(format.type));
    tiff_.set(TIFFTAG_SAMPLEFORMAT, real ? SAMPLEFORMAT_IEEEFP : is_signed ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT);
    const bool rgb = format.is_bands() ? format.rgb_first : format.channels() >= 3;
    tiff_.set(TIFFTAG_PHOTOMETRIC, rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    tiff_.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    const std::vector<std::uint16_t> extras(format.channels() - (rgb ? 3 : 1),
                                            format.has_alpha() ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED);
    if (!extras.empty()) tiff_.set(TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
    tiff_.set(TIFFTAG_COMPRESSION, scheme_);
    if (scheme_ == COMPRESSION_ADOBE_DEFLATE) tiff_.set(TIFFTAG_ZIPQUALITY, level_);
    // Floats go without their predictor, which many readers lack.
    if (scheme_ != COMPRESSION_NONE && scheme_ != COMPRESSION_PACKBITS && !real)
      tiff_.set(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
  }

  void describe(const Metadata& metadata) {
    if (!metadata.icc_profile.empty())
      tiff_.set(TIFFTAG_ICCPROFILE, static_cast<std::uint32_t>(metadata.icc_profile.size()),
                metadata.icc_profile.data());
    if (metadata.x_dpi > 0) {
      tiff_.set(TIFFTAG_XRESOLUTION, metadata.x_dpi);
      tiff_.set(TIFFTAG_YRESOLUTION, metadata.y_dpi);
      tiff_.set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    }
  }

  TiffFile tiff_;
  int scheme_;
  int level_;
};

}  // namespace

std::unique_ptr<Encoder> tiff_encoder(std::FILE* file, const WriteOptions& options) {
  return std::make_unique<TiffEncoder>(file, options);
}

}  // namespace pixlane::codecs
