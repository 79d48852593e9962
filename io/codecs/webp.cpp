// WebP, through libwebp. The frames of an animation are pages, each composed as a viewer would show it.
#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include <algorithm>
#include <array>

#include "io/codecs/codec.hpp"
#include "io/codecs/exif.hpp"
#include "io/codecs/samples.hpp"

namespace pixlane::codecs {
namespace {

template <class T>
using Owner = std::unique_ptr<T, void (*)(T*)>;

class WebpDecoder final : public Decoder {
 public:
  explicit WebpDecoder(const Opened& file) : Decoder(file) {
    source_.require(12);
    content_ = source_.take(number_from(source_.peek(8).substr(4)) + 8);
    notice_if_followed_by("RIFF");
    data_ = {reinterpret_cast<const std::uint8_t*>(content_.data()), content_.size()};
    chunks_.reset(WebPDemux(&data_));
    if (!chunks_ || WebPGetFeatures(data_.bytes, data_.size, &features_) != VP8_STATUS_OK || pages() < 1)
      fail_damaged("WebP", "its chunks do not make an image");
  }

  [[nodiscard]] int pages() const override {
    return static_cast<int>(WebPDemuxGetI(chunks_.get(), WEBP_FF_FRAME_COUNT));
  }

  Header select(int page) override {
    page_ = page;
    Header header;
    header.spec = checked_spec(features_.width, features_.height, features_.has_alpha != 0 ? rgba8 : rgb8);
    // An animation keeps two canvases, and the lossless decoder one, of four bytes a pixel.
    header.working_bytes =
        ImageSpec{features_.width, features_.height, rgba8}.bytes() * (features_.has_animation != 0 ? 3 : 1);
    const std::string_view profile = chunk("ICCP");
    header.metadata.icc_profile = bytes_from(profile.data(), profile.size());
    read_exif(chunk("EXIF"), header);
    return header;
  }

  void decode(const Rect& /*rect*/, const ImageView& image) override {
    if (features_.has_animation != 0) return compose_frame(image);
    const Owner<WebPIDecoder> decoder(WebPINewRGB(image.format().has_alpha() ? MODE_RGBA : MODE_RGB,
                                                  reinterpret_cast<std::uint8_t*>(bytes_of(image).data()),
                                                  bytes_of(image).size(), static_cast<int>(row_of(image, 0).size())),
                                      WebPIDelete);
    if (!decoder) throw std::bad_alloc();
    // It is shown more of the file each time, so that it can be stopped in between.
    constexpr std::size_t step = std::size_t{512} << 10;
    VP8StatusCode status = VP8_STATUS_SUSPENDED;
    for (std::size_t shown = 0; status == VP8_STATUS_SUSPENDED && shown < data_.size;) {
      throw_if_stopped();
      shown = std::min(shown + step, data_.size);
      status = WebPIUpdate(decoder.get(), data_.bytes, shown);
    }
    if (status != VP8_STATUS_OK) fail_damaged("WebP", "the picture cannot be decoded");
  }

 private:
  [[nodiscard]] std::string_view chunk(const char* name) const {
    WebPChunkIterator found{};
    WebPDemuxGetChunk(chunks_.get(), name, 1, &found);
    const std::string_view content(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
    WebPDemuxReleaseChunkIterator(&found);
    return content;
  }

  // A frame is drawn over those before it, so going back means starting again.
  void compose_frame(const ImageView& image) {
    if (!animation_ || page_ < frames_drawn_) {
      animation_.reset(WebPAnimDecoderNew(&data_, nullptr));
      frames_drawn_ = 0;
    }
    std::uint8_t* canvas = nullptr;
    for (int time = 0; frames_drawn_ <= page_; ++frames_drawn_) {
      if (!animation_ || WebPAnimDecoderGetNext(animation_.get(), &canvas, &time) == 0)
        fail_damaged("WebP", fmt::format("frame {} cannot be decoded", frames_drawn_));
    }
    copy(ImageView(image.spec(), ImageView(canvas, {image.width(), image.height(), rgba8}).planes()), image);
  }

  std::string content_;
  WebPData data_{};
  Owner<WebPDemuxer> chunks_{nullptr, WebPDemuxDelete};
  WebPBitstreamFeatures features_{};
  Owner<WebPAnimDecoder> animation_{nullptr, WebPAnimDecoderDelete};
  int page_ = 0;
  int frames_drawn_ = 0;
};

void put_with_profile(const WebPData& picture, std::span<const std::byte> profile, std::FILE* file) {
  const Owner<WebPMux> chunks(WebPMuxCreate(&picture, 0), WebPMuxDelete);
  const WebPData chunk{reinterpret_cast<const std::uint8_t*>(profile.data()), profile.size()};
  WebPData whole{};
  const Owner<WebPData> owner(&whole, WebPDataClear);
  if (!chunks || WebPMuxSetChunk(chunks.get(), "ICCP", &chunk, 0) != WEBP_MUX_OK ||
      WebPMuxAssemble(chunks.get(), &whole) != WEBP_MUX_OK) {
    throw FileError("the ICC profile cannot be added to the picture");
  }
  put(file, std::as_bytes(std::span(whole.bytes, whole.size)));
}

void encode(const ImageView& image, const WriteOptions& options, std::FILE* file) {
  WebPConfig config;
  WebPPicture picture;
  if (WebPConfigInit(&config) == 0 || WebPPictureInit(&picture) == 0) throw FileError("libwebp is of another version");
  const Owner<WebPPicture> picture_owner(&picture, WebPPictureFree);
  if (options.compression == "lossless") {
    config.lossless = config.exact = picture.use_argb = 1;  // `exact` keeps the colour of transparent pixels.
  } else {
    config.quality = static_cast<float>(options.quality);
  }
  WebPMemoryWriter encoded;
  WebPMemoryWriterInit(&encoded);
  const Owner<WebPMemoryWriter> encoded_owner(&encoded, WebPMemoryWriterClear);
  picture.width = image.width();
  picture.height = image.height();
  picture.writer = WebPMemoryWrite;
  picture.custom_ptr = &encoded;
  picture.progress_hook = [](int /*percent*/, const WebPPicture* /*picture*/) { return is_stopped() ? 0 : 1; };

  // WebP has no gray, and libwebp's row stride is an int.
  const bool alpha = image.format().has_alpha();
  const bool gray = image.format().channels() < 3;
  Image colors({image.width(), image.height(), alpha ? rgba8 : rgb8});
  copy_colors(image, colors);
  const auto import = alpha ? WebPPictureImportRGBA : WebPPictureImportRGB;
  if (import(&picture, reinterpret_cast<const std::uint8_t*>(colors.bytes().data()),
             static_cast<int>(row_of(colors, 0).size())) == 0)
    throw std::bad_alloc();
  if (WebPEncode(&config, &picture) == 0) {
    throw_if_stopped();
    throw FileError(fmt::format("libwebp failed with error {}; a lower quality or a smaller image may help",
                                static_cast<int>(picture.error_code)));
  }
  if (gray || options.metadata.icc_profile.empty())
    return put(file, std::as_bytes(std::span(encoded.mem, encoded.size)));
  put_with_profile({encoded.mem, encoded.size}, options.metadata.icc_profile, file);
}

bool recognises(std::string_view start) {
  return start.starts_with("RIFF") && (start.size() < 12 || start.substr(8, 4) == "WEBP");
}

std::string obstacle(const ImageSpec& spec, const WriteOptions& /*options*/) {
  return picture_obstacle(spec, {.types = {SampleType::u8}, .alpha = true, .longest_side = WEBP_MAX_DIMENSION});
}

}  // namespace

Codec webp() {
  return {.name = "WebP",
          .extensions = {".webp"},
          .recognises = recognises,
          .decoder = make_decoder<WebpDecoder>,
          .obstacle = obstacle,
          .encoder = make_encoder<encode>,
          .compressions = {"lossy", "lossless"}};
}

}  // namespace pixlane::codecs
