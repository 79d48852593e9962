// PBM, PGM and PPM, as text (P1 to P3) or as bytes (P4 to P6), and PAM (P7). Images that follow the first are pages.
#include <algorithm>
#include <array>
#include <cstring>

#include "io/codecs/netpbm.hpp"
#include "io/codecs/samples.hpp"
#include "pixlane/advice.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

bool recognises(std::string_view start) { return has_netpbm_signature(start, "1234567"); }

class PnmDecoder final : public Decoder {
 public:
  PnmDecoder(Source& source, const Notify& notify) : Decoder(source, notify), words_(source, "PNM") {
    do {
      starts_.push_back(source_.position());
      read_header();
      if (text_) break;  // A file of text holds one image.
      source_.seek(source_.position() + raster_bytes());
      while (source_.peek(1).find_first_of(" \t\r\n") == 0) source_.byte();
    } while (source_.peek(1) == "P");
  }

  [[nodiscard]] int pages() const override { return static_cast<int>(starts_.size()); }

  Header select(int page) override {
    source_.seek(starts_[page]);
    read_header();
    return {{.spec = spec_}};
  }

  void decode(const ImageView& image) override {
    if (bitmap_) return read_bits(image);
    maximum_ > 255 ? read_samples<std::uint16_t>(bytes_of(image)) : read_samples<std::uint8_t>(bytes_of(image));
  }

 private:
  struct Fields {
    std::uint32_t width = 0;
    std::uint32_t height = 0;
    std::uint32_t channels = 0;
  };

  // The fewest that a file of text could have.
  [[nodiscard]] std::uint64_t raster_bytes() const {
    return bitmap_ && !text_ ? core::divide_up<std::uint64_t>(spec_.width, 8) * spec_.height : spec_.bytes();
  }

  Fields read_named_fields() {
    Fields fields;
    for (std::string key; (key = words_.word()) != "ENDHDR";) {
      if (key == "TUPLTYPE") {
        if (words_.word().starts_with("CMYK")) fail_unsupported("a PAM file of CMYK");
        words_.skip_line();
        continue;
      }
      std::uint32_t* field = key == "WIDTH"    ? &fields.width
                             : key == "HEIGHT" ? &fields.height
                             : key == "DEPTH"  ? &fields.channels
                             : key == "MAXVAL" ? &maximum_
                                               : nullptr;
      source_.require(1);
      if (field == nullptr) fail_damaged("PNM", fmt::format("'{}' is no field of a PAM header", key));
      *field = words_.number();
    }
    return fields;
  }

  void read_header() {
    const char kind = source_.take(2)[1];
    if (kind < '1' || kind > '7') fail_damaged("PNM", "what follows an image is not another");
    text_ = kind <= '3';
    bitmap_ = kind == '1' || kind == '4';
    maximum_ = bitmap_ ? 1 : 0;
    const Fields fields = kind == '7' ? read_named_fields()
                                      : Fields{words_.number(), words_.number(), kind == '3' || kind == '6' ? 3U : 1U};
    if (kind != '7' && !bitmap_) maximum_ = words_.number();
    source_.require(1);
    if (maximum_ < 1 || maximum_ > 65535) fail_damaged("PNM", fmt::format("a maximum of {}", maximum_));
    if (fields.channels < 1 || fields.channels > max_channels)
      fail_unsupported(fmt::format("a PAM file with {} channels", fields.channels));
    spec_ =
        checked_spec(fields.width, fields.height,
                     format_with(static_cast<int>(fields.channels), maximum_ > 255 ? SampleType::u16 : SampleType::u8));
    words_.end_header(raster_bytes());
    source_.require(raster_bytes());
  }

  // A set bit is black.
  void read_bits(const ImageView& image) {
    for (int y = 0; y < image.height(); ++y) {
      const std::span<std::byte> row = row_of(image, y);
      if (text_) {
        for (std::byte& sample : row) {
          const std::string_view bit = words_.word(1);
          if (bit != "0" && bit != "1") fail_damaged("PNM", "a bit is neither 0 nor 1");
          sample = bit == "1" ? std::byte{255} : std::byte{0};
        }
      } else {
        const std::string_view bits = source_.take(core::divide_up(row.size(), 8));
        convert_samples({.bits = 1}, reinterpret_cast<const std::byte*>(bits.data()), row.size(), row.data(), 1);
      }
      invert_gray(row, gray8);
    }
  }

  // Samples are scaled from the file's maximum to full scale.
  template <class T>
  void read_samples(std::span<std::byte> bytes) {
    constexpr unsigned full = std::numeric_limits<T>::max();
    if (!text_) {
      source_.read(bytes);
      if (sizeof(T) == 2) swap_bytes(bytes, 2);
      if (maximum_ == full) return;
    }
    for (T& sample : std::span(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T))) {
      const unsigned value = text_ ? words_.number() : sample;
      if (value > maximum_)
        fail_damaged("PNM", fmt::format("a sample of {} is above the maximum, {}", value, maximum_));
      sample = static_cast<T>(rescale(value, maximum_, full));
    }
  }

  Words words_;
  std::vector<std::uint64_t> starts_;
  ImageSpec spec_;
  std::uint32_t maximum_ = 0;
  bool text_ = false;
  bool bitmap_ = false;
};

void put_samples(const ImageView& image, std::FILE* file) {
  std::vector<std::byte> row;
  for (int y = 0; y < image.height(); ++y) {
    row.assign(row_of(image, y).begin(), row_of(image, y).end());
    if (image.format().type == SampleType::u16) swap_bytes(row, 2);
    put(file, row);
  }
}

void encode_pnm(const ImageView& image, const WriteOptions& /*options*/, std::FILE* file) {
  put(file, fmt::format("P{}\n{} {}\n{}\n", image.format().channels() == 1 ? 5 : 6, image.width(), image.height(),
                        full_scale(image.format().type)));
  put_samples(image, file);
}

void encode_pam(const ImageView& image, const WriteOptions& /*options*/, std::FILE* file) {
  const Format format = image.format();
  put(file, fmt::format("P7\nWIDTH {}\nHEIGHT {}\nDEPTH {}\nMAXVAL {}\nTUPLTYPE {}{}\nENDHDR\n", image.width(),
                        image.height(), format.channels(), full_scale(format.type),
                        format.channels() < 3 ? "GRAYSCALE" : "RGB", format.has_alpha() ? "_ALPHA" : ""));
  put_samples(image, file);
}

void encode_pbm(const ImageView& image, const WriteOptions& /*options*/, std::FILE* file) {
  put(file, fmt::format("P4\n{} {}\n", image.width(), image.height()));
  std::vector<std::byte> bits;
  for (int y = 0; y < image.height(); ++y) {
    bits.assign(core::divide_up(image.width(), 8), std::byte{0});
    for (int x = 0; x < image.width(); ++x) {
      const auto sample = static_cast<int>(*image.address(x, y));
      if (sample != 0 && sample != 255)
        throw FileError("PBM cannot hold shades of gray; end the pipeline with threshold(50%), or write .pgm");
      if (sample == 0) bits[x / 8] |= std::byte{0x80} >> (x % 8);
    }
    put(file, bits);
  }
}

template <bool Alpha>
std::string obstacle(const ImageSpec& spec) {
  return picture_obstacle(spec, {.types = {SampleType::u8, SampleType::u16}, .alpha = Alpha});
}

std::string bitmap_obstacle(const ImageSpec& spec) {
  const Format format = spec.format;
  if (format == gray8) return {};
  return fmt::format("{} pixels; end the pipeline with {}, or write {}", format.name(),
                     advice::chain_of({advice::stages_to_computable(format),
                                       format.channels() > 1 ? advice::stages_to_gray(format) : "", "threshold(50%)",
                                       format.type != SampleType::u8 ? "convert(u8)" : ""}),
                     extension_for(format));
}

}  // namespace

Codec pnm() {
  return {.name = "PNM",
          .extensions = {".pgm", ".ppm", ".pnm"},
          .recognises = recognises,
          .decoder = make_decoder<PnmDecoder>,
          .obstacle = obstacle<false>,
          .encoder = make_encoder<encode_pnm>};
}

Codec pbm() {
  return {.name = "PBM", .extensions = {".pbm"}, .obstacle = bitmap_obstacle, .encoder = make_encoder<encode_pbm>};
}

Codec pam() {
  return {.name = "PAM", .extensions = {".pam"}, .obstacle = obstacle<true>, .encoder = make_encoder<encode_pam>};
}

}  // namespace pixlane::codecs
