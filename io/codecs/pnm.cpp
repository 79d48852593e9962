// PBM, PGM and PPM, as text (P1 to P3) or as bytes (P4 to P6), and PAM (P7). Images that follow the first are pages.
#include <algorithm>
#include <array>
#include <cstring>

#include "io/codecs/netpbm.hpp"
#include "io/codecs/samples.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

bool recognises(std::string_view start) { return has_netpbm_signature(start, "1234567"); }

class PnmDecoder final : public Decoder {
 public:
  explicit PnmDecoder(const Opened& file) : Decoder(file), words_(source_, "PNM") {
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
    raster_start_ = source_.position();
    Header header{{.spec = spec_}};
    header.access = text_ || bitmap_ ? Access::rows_in_order : Access::any_rectangle;
    return header;
  }

  void decode(const Rect& rect, const ImageView& to) override {
    if (bitmap_) return read_bits(to);
    const std::uint64_t pixel_bytes = spec_.format.plane_pixel_bytes();
    each_run(rect, spec_.width, to, [&](std::uint64_t first_pixel, std::span<std::byte> bytes) {
      if (!text_) source_.seek(raster_start_ + first_pixel * pixel_bytes);
      maximum_ > 255 ? read_samples<std::uint16_t>(bytes) : read_samples<std::uint8_t>(bytes);
    });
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
  std::uint64_t raster_start_ = 0;
  ImageSpec spec_;
  std::uint32_t maximum_ = 0;
  bool text_ = false;
  bool bitmap_ = false;
};

std::string pnm_header(const ImageSpec& spec) {
  return fmt::format("P{}\n{} {}\n{}\n", spec.format.channels() == 1 ? 5 : 6, spec.width, spec.height,
                     full_scale(spec.format.type));
}

std::string pam_header(const ImageSpec& spec) {
  const Format format = spec.format;
  return fmt::format("P7\nWIDTH {}\nHEIGHT {}\nDEPTH {}\nMAXVAL {}\nTUPLTYPE {}{}\nENDHDR\n", spec.width, spec.height,
                     format.channels(), full_scale(format.type), format.channels() < 3 ? "GRAYSCALE" : "RGB",
                     format.has_alpha() ? "_ALPHA" : "");
}

std::string pbm_header(const ImageSpec& spec) { return fmt::format("P4\n{} {}\n", spec.width, spec.height); }

template <std::string (*HeaderOf)(const ImageSpec&), bool Bits = false>
class PnmEncoder final : public Encoder {
 public:
  PnmEncoder(std::FILE* file, const WriteOptions& /*options*/) : file_(file) {}

  void begin(const PageInfo& page) override { put(file_, HeaderOf(page.spec)); }

  void add_rows(const ImageView& rows) override {
    if (!Bits && rows.format().type == SampleType::u8) return put_rows(file_, rows);
    for (int y = 0; y < rows.height(); ++y) {
      const std::span<const std::byte> row = row_of(rows, y);
      if constexpr (Bits) {
        stored_.resize(core::divide_up(row.size(), 8));
        if (!pack_black_bits(row, stored_.data()))
          throw FileError("PBM cannot hold shades of gray; end the pipeline with threshold(50%), or write .pgm");
      } else {
        stored_.assign(row.begin(), row.end());
        swap_bytes(stored_, 2);
      }
      put(file_, stored_);
    }
  }

 private:
  std::FILE* file_;
  std::vector<std::byte> stored_;
};

template <bool Alpha>
std::string obstacle(const ImageSpec& spec, const WriteOptions& /*options*/) {
  return picture_obstacle(spec, {.types = {SampleType::u8, SampleType::u16}, .alpha = Alpha});
}

std::string bitmap_obstacle(const ImageSpec& spec, const WriteOptions& /*options*/) {
  const Format format = spec.format;
  if (format == gray8) return {};
  return fmt::format("{} pixels; {}, or write {}", format.name(), advice_for_bitmap(format), extension_for(format));
}

}  // namespace

Codec pnm() {
  return {.name = "PNM",
          .extensions = {".pgm", ".ppm", ".pnm"},
          .recognises = recognises,
          .decoder = make_decoder<PnmDecoder>,
          .obstacle = obstacle<false>,
          .encoder = make_row_encoder<PnmEncoder<pnm_header>>,
          .row_memory = one_row};
}

Codec pbm() {
  return {.name = "PBM",
          .extensions = {".pbm"},
          .obstacle = bitmap_obstacle,
          .encoder = make_row_encoder<PnmEncoder<pbm_header, true>>,
          .row_memory = one_row};
}

Codec pam() {
  return {.name = "PAM",
          .extensions = {".pam"},
          .obstacle = obstacle<true>,
          .encoder = make_row_encoder<PnmEncoder<pam_header>>,
          .row_memory = one_row};
}

}  // namespace pixlane::codecs
