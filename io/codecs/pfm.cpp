// PFM: gray (Pf) or RGB (PF) floats, from the bottom row up. The header's last number tells the byte order by its sign.
#include <cmath>

#include "io/codecs/netpbm.hpp"
#include "io/codecs/samples.hpp"

namespace pixlane::codecs {
namespace {

class PfmDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  Header select(int /*page*/) override {
    source_.seek(0);
    signature_ = source_.take(2);
    Words words(source_, "PFM");
    const std::uint32_t width = words.number();
    const std::uint32_t height = words.number();
    const auto scale = words.number<double>();
    source_.require(1);
    if (scale == 0 || !std::isfinite(scale)) fail_damaged("PFM", fmt::format("a scale of {}", scale));
    big_endian_ = scale > 0;
    const ImageSpec spec = checked_spec(width, height, format_with(signature_ == "PF" ? 3 : 1, SampleType::f32));
    words.end_header(spec.bytes());
    source_.require(spec.bytes());
    return {{.spec = spec}};
  }

  void decode(const Rect& /*rect*/, const ImageView& image) override {
    for (int y = image.height() - 1; y >= 0; --y) source_.read(row_of(image, y));
    if (big_endian_) swap_bytes(bytes_of(image), sizeof(float));
    notice_if_followed_by(signature_);
  }

 private:
  std::string signature_;
  bool big_endian_ = false;
};

void encode(const ImageView& image, const WriteOptions& /*options*/, std::FILE* file) {
  put(file,
      fmt::format("P{}\n{} {}\n-1.0\n", image.format().channels() == 1 ? 'f' : 'F', image.width(), image.height()));
  for (int y = image.height() - 1; y >= 0; --y) put(file, row_of(image, y));
}

}  // namespace

Codec pfm() {
  return {.name = "PFM",
          .extensions = {".pfm"},
          .recognises = [](std::string_view start) { return has_netpbm_signature(start, "fF"); },
          .decoder = make_decoder<PfmDecoder>,
          .obstacle = [](const ImageSpec& spec,
                         const WriteOptions&) { return picture_obstacle(spec, {.types = {SampleType::f32}}); },
          .encoder = make_encoder<encode>};
}

}  // namespace pixlane::codecs
