// AVIF, through libavif. The frames of a sequence are pages.
#include "io/codecs/boxes.hpp"
#include "io/codecs/codec.hpp"

#ifdef PIXLANE_WITH_AVIF
#include <avif/avif.h>

#include <cmath>
#include <utility>

#include "io/codecs/colors.hpp"
#include "io/codecs/samples.hpp"
#include "io/parallel.hpp"

namespace pixlane::codecs {
namespace {

template <class T>
using Owner = std::unique_ptr<T, void (*)(T*)>;

// libavif has no gray. Its RGB is of the full range of its depth.
avifRGBImage rgb_for(const avifImage& coded, const ImageView& pixels) {
  avifRGBImage rgb;
  avifRGBImageSetDefaults(&rgb, &coded);
  rgb.depth = 8 * size_of(pixels.format().type);
  rgb.format = pixels.format().has_alpha() ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
  rgb.pixels = reinterpret_cast<std::uint8_t*>(pixels.address(0, 0));
  rgb.rowBytes = pixels.planes()[0].row_stride;
  return rgb;
}

Format in_color(Format format) { return format_with(format.has_alpha() ? 4 : 3, format.type); }

// The field was renamed in 1.0. 0 swaps top and bottom, and 1 left and right.
int mirror_of(const auto& box) {
  if constexpr (requires { box.axis; }) {
    return box.axis;
  } else {
    return box.mode;
  }
}

// The image is turned anticlockwise, and then mirrored.
int orientation_of(const avifImage& image) {
  constexpr std::array<std::array<int, 4>, 3> orientations{{{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}}};
  return orientations[(image.transformFlags & AVIF_TRANSFORM_IMIR) != 0 ? 1 + mirror_of(image.imir) % 2 : 0]
                     [(image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle % 4 : 0];
}

class AvifDecoder final : public Decoder {
 public:
  explicit AvifDecoder(const Opened& file) : Decoder(file) {
    if (!decoder_) throw std::bad_alloc();
    require_whole_boxes(source_);
    const std::span<const std::byte> content = source_.all(content_);
    decoder_->maxThreads = thread_count(options_.threads);
    decoder_->strictFlags = AVIF_STRICT_DISABLED;
    decoder_->ignoreExif = decoder_->ignoreXMP = AVIF_TRUE;
    require(
        avifDecoderSetIOMemory(decoder_.get(), reinterpret_cast<const std::uint8_t*>(content.data()), content.size()));
    require(avifDecoderParse(decoder_.get()));
    read_header(*decoder_->image);
  }

  [[nodiscard]] int pages() const override { return decoder_->imageCount; }

  Header select(int page) override {
    page_ = page;
    return header_;
  }

  void decode(const Rect& /*rect*/, const ImageView& to) override {
    require(avifDecoderNthImage(decoder_.get(), page_));
    const avifImage& coded = *decoder_->image;
    if (std::cmp_not_equal(coded.width, coded_.width) || std::cmp_not_equal(coded.height, coded_.height))
      fail_damaged("AVIF", "a picture is not of the size that its header says");
    const Image colors = to.spec() == coded_ ? Image() : Image(coded_);
    avifRGBImage rgb = rgb_for(coded, colors.empty() ? to : colors.view());
    require(avifImageYUVToRGB(&coded, &rgb));
    if (!colors.empty()) copy_colors(colors.view().region(shown_), to);
  }

 private:
  void read_header(const avifImage& image) {
    const int colors = image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ? 1 : 3;
    const Format format =
        format_with(colors + (decoder_->alphaPresent != 0 ? 1 : 0), image.depth > 8 ? SampleType::u16 : SampleType::u8);
    coded_ = checked_spec(image.width, image.height, in_color(format));
    shown_ = whole(coded_);
    if ((image.transformFlags & AVIF_TRANSFORM_CLAP) != 0) crop_to(image.clap);
    header_.spec = {shown_.width, shown_.height, format};
    header_.orientation = orientation_of(image);
    header_.metadata.icc_profile =
        image.icc.size > 0 ? bytes_from(image.icc.data, image.icc.size)
                           : profile_for_codes(image.colorPrimaries, image.transferCharacteristics, notify_);
    header_.working_bytes = source_.size() + 3 * coded_.bytes();
  }

  // The box gives a size, and how far its centre is from the image's. One that does not fit is ignored, as in browsers.
  void crop_to(const avifCleanApertureBox& box) {
    const auto ratio = [](std::uint32_t top, double bottom) { return static_cast<std::int32_t>(top) / bottom; };
    const double width = ratio(box.widthN, box.widthD);
    const double height = ratio(box.heightN, box.heightD);
    const double left = std::floor((coded_.width - width) / 2 + ratio(box.horizOffN, box.horizOffD));
    const double top = std::floor((coded_.height - height) / 2 + ratio(box.vertOffN, box.vertOffD));
    if (width >= 1 && height >= 1 && left >= 0 && top >= 0 && left + width <= coded_.width &&
        top + height <= coded_.height)
      shown_ = {static_cast<int>(left), static_cast<int>(top), static_cast<int>(width), static_cast<int>(height)};
  }

  void require(avifResult result) const {
    if (result == AVIF_RESULT_OK) return;
    if (result == AVIF_RESULT_TRUNCATED_DATA) fail_truncated();
    if (result == AVIF_RESULT_NOT_IMPLEMENTED || result == AVIF_RESULT_NO_CODEC_AVAILABLE ||
        result == AVIF_RESULT_REFORMAT_FAILED)
      fail_unsupported(fmt::format("a kind of AVIF that libavif does not decode ({})", avifResultToString(result)));
    fail_damaged("AVIF", decoder_->diag.error[0] != '\0' ? decoder_->diag.error : avifResultToString(result));
  }

  std::vector<std::byte> content_;
  Owner<avifDecoder> decoder_{avifDecoderCreate(), avifDecoderDestroy};
  ImageSpec coded_;
  Rect shown_;
  Header header_;
  int page_ = 0;
};

void require_encoded(avifResult result) {
  if (result != AVIF_RESULT_OK) throw FileError(fmt::format("libavif failed: {}", avifResultToString(result)));
}

avifPixelFormat planes_for(Format format, const WriteOptions& options) {
  if (format.channels() < 3) return AVIF_PIXEL_FORMAT_YUV400;
  const Rect unit = chroma_unit(options);
  if (options.compression == "lossless" || unit.width == 1) return AVIF_PIXEL_FORMAT_YUV444;
  return unit.height == 1 ? AVIF_PIXEL_FORMAT_YUV422 : AVIF_PIXEL_FORMAT_YUV420;
}

// u16 keeps 10 bits, which browsers and phones all decode.
void encode(const ImageView& image, const WriteOptions& options, std::FILE* file) {
  // It is what avifenc uses. Slower ones save a few percent of the bytes, and take many times as long.
  constexpr int usual_speed = 6;
  const Format format = image.format();
  const bool lossless = options.compression == "lossless";
  const bool gray = format.channels() < 3;
  const Owner<avifImage> coded(avifImageCreate(image.width(), image.height(), format.type == SampleType::u8 ? 8 : 10,
                                               planes_for(format, options)),
                               avifImageDestroy);
  const Owner<avifEncoder> encoder(avifEncoderCreate(), avifEncoderDestroy);
  if (!coded || !encoder) throw std::bad_alloc();
  coded->matrixCoefficients = lossless && !gray ? AVIF_MATRIX_COEFFICIENTS_IDENTITY : AVIF_MATRIX_COEFFICIENTS_BT601;
  if (const std::vector<std::byte>& profile = options.metadata.icc_profile; profile.empty()) {
    coded->colorPrimaries = AVIF_COLOR_PRIMARIES_BT709;
    coded->transferCharacteristics = AVIF_TRANSFER_CHARACTERISTICS_SRGB;
  } else {
    static_cast<void>(
        avifImageSetProfileICC(coded.get(), reinterpret_cast<const std::uint8_t*>(profile.data()), profile.size()));
    if (coded->icc.size == 0) throw std::bad_alloc();
  }
  const Image colors = gray ? Image({image.width(), image.height(), in_color(format)}) : Image();
  if (gray) copy_colors(image, colors);
  const avifRGBImage rgb = rgb_for(*coded, gray ? colors.view() : image);
  require_encoded(avifImageRGBToYUV(coded.get(), &rgb));
  // libaom's bytes are the same for any number of threads but one.
  encoder->maxThreads = std::max(thread_count(options.threads), 2);
  encoder->speed = usual_speed;
  encoder->minQuantizer = encoder->maxQuantizer =
      lossless ? AVIF_QUANTIZER_LOSSLESS : ((100 - options.quality) * AVIF_QUANTIZER_WORST_QUALITY + 50) / 100;
  encoder->minQuantizerAlpha = encoder->maxQuantizerAlpha = AVIF_QUANTIZER_LOSSLESS;
  avifRWData bytes = AVIF_DATA_EMPTY;
  const Owner<avifRWData> owner(&bytes, avifRWDataFree);
  require_encoded(avifEncoderWrite(encoder.get(), coded.get(), &bytes));
  put(file, std::as_bytes(std::span(bytes.data, bytes.size)));
}

std::string obstacle(const ImageSpec& spec, const WriteOptions& options) {
  // libavif reads nothing larger.
  constexpr int longest_side = 16384;
  if (options.compression == "lossless" && spec.format.type == SampleType::u16)
    return "all 16 bits of a sample; end the pipeline with convert(u8), or write .png";
  return picture_obstacle(spec,
                          {.types = {SampleType::u8, SampleType::u16}, .alpha = true, .longest_side = longest_side});
}

}  // namespace
}  // namespace pixlane::codecs
#endif

pixlane::codecs::Codec pixlane::codecs::avif() {
  Codec codec{.name = "AVIF",
              .extensions = {".avif"},
              .recognises = [](std::string_view start) { return has_brand(start, {"avif", "avis"}); },
              .compressions = {"lossy", "lossless"},
              .has_subsampling = true};
#ifdef PIXLANE_WITH_AVIF
  codec.decoder = make_decoder<AvifDecoder>;
  codec.obstacle = obstacle;
  codec.encoder = make_encoder<encode>;
#else
  codec.missing = "libavif-dev";
#endif
  return codec;
}
