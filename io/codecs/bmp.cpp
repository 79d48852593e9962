// BMP, in its Windows and OS/2 versions: palettes, run lengths, and channels under bit masks.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "io/codecs/samples.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

constexpr std::size_t file_header_bytes = 14;
// The length of the header that follows tells its version. Each version after the first only adds fields.
constexpr std::size_t oldest_header = 12;
constexpr std::size_t plain_header = 40;
constexpr std::size_t os2_header = 64;
constexpr std::size_t newest_header = 124;
constexpr std::array<std::size_t, 8> header_lengths{oldest_header, 16,  plain_header, 52, 56,
                                                    os2_header,    108, newest_header};

// Offsets in that header.
enum Field : std::uint8_t {
  width_field = 4,
  height_field = 8,
  planes_field = 12,
  bits_field = 14,
  compression_field = 16,
  raster_bytes_field = 20,
  x_density_field = 24,
  y_density_field = 28,
  colors_field = 32,
  masks_field = 40,
  color_space_field = 56,
  intent_field = 108,
  profile_start_field = 112,
  profile_bytes_field = 116,
};
enum Compression : std::uint8_t { plain = 0, runs_of_8 = 1, runs_of_4 = 2, masked = 3, masked_with_alpha = 6 };
constexpr std::uint32_t embedded_profile = 0x4D424544;  // "MBED"
constexpr std::uint32_t standard_rgb = 0x73524742;      // "sRGB"

using Masks = std::array<std::uint32_t, 4>;
constexpr Masks byte_masks{0xFF0000, 0xFF00, 0xFF, 0xFF000000};

std::uint64_t padded_row_bytes(std::uint64_t width, int bits) { return core::divide_up(width * bits, 32) * 4; }

// Text can start with these two letters too.
bool recognises(std::string_view start) {
  if (!start.starts_with("BM")) return false;
  if (start.size() < file_header_bytes + 4) return start.find('\0') != std::string_view::npos;
  return std::ranges::count(header_lengths, number_from(start.substr(file_header_bytes, 4))) > 0;
}

class BmpDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  Header select(int /*page*/) override {
    source_.seek(0);
    const std::uint64_t raster_start = number_from(source_.take(file_header_bytes).substr(10));
    source_.require(4);
    fields_ = source_.take(number_from(source_.peek(4)));
    const bool oldest = fields_.size() == oldest_header;
    const std::int64_t width = oldest ? field(4, 2) : field(width_field);
    const std::int64_t height = oldest ? field(6, 2) : std::int64_t{static_cast<std::int32_t>(field(height_field))};
    bits_ = static_cast<int>(field(oldest ? 10 : bits_field, 2));
    top_down_ = height < 0;
    check_compression();

    Header header;
    const int channels = bits_ <= 8 ? read_palette(raster_start, oldest ? 3 : 4) : read_masks();
    header.spec = checked_spec(width, std::abs(height), format_with(channels, SampleType::u8));
    header.metadata = read_metadata();
    source_.seek(raster_start);
    has_runs() ? source_.require(2) : source_.require(header.spec.height, padded_row_bytes(width, bits_));
    return header;
  }

  void decode(const Rect& /*rect*/, const ImageView& image) override {
    if (has_runs()) return read_runs(image);
    for (int y = 0; y < image.height(); ++y) {
      const std::string_view stored = source_.take(padded_row_bytes(image.width(), bits_));
      if (bits_ > 8) {
        unmask(stored, image.address(0, row_at(image, y)), image.spec());
        continue;
      }
      for (int x = 0; x < image.width(); ++x)
        paint(image, x, y, sample_at(reinterpret_cast<const std::byte*>(stored.data()), x, bits_));
    }
  }

 private:
  // A field that this version lacks is 0.
  [[nodiscard]] std::uint32_t field(std::size_t offset, std::size_t bytes = 4) const {
    return offset + bytes <= fields_.size() ? number_from(std::string_view(fields_).substr(offset, bytes)) : 0;
  }
  [[nodiscard]] std::uint32_t compression() const { return field(compression_field); }
  [[nodiscard]] bool has_runs() const { return compression() == runs_of_8 || compression() == runs_of_4; }
  [[nodiscard]] int row_at(const ImageView& image, int y) const { return top_down_ ? y : image.height() - 1 - y; }

  void check_compression() const {
    constexpr std::array depths{1, 2, 4, 8, 16, 24, 32};
    const bool has_masks = (compression() == masked || compression() == masked_with_alpha) &&
                           (bits_ == 16 || bits_ == 32) && fields_.size() != os2_header;
    const bool known = (compression() == plain && std::ranges::count(depths, bits_) > 0) || has_masks ||
                       (compression() == runs_of_8 && bits_ == 8) || (compression() == runs_of_4 && bits_ == 4);
    if (!known) fail_unsupported(fmt::format("a BMP with {} bits a pixel and compression {}", bits_, compression()));
  }

  // Returns the number of channels. The 256 grays in their order are how BMP stores a gray image.
  int read_palette(std::uint64_t raster_start, std::size_t entry_bytes) {
    const std::uint64_t room = (raster_start - std::min(raster_start, source_.position())) / entry_bytes;
    const std::uint64_t listed = field(colors_field) > 0 ? field(colors_field) : 256;
    palette_.resize(std::min({room, listed, std::uint64_t{1} << bits_}));
    if (palette_.empty()) fail_damaged("BMP", "the palette is missing");
    bool gray = palette_.size() == 256;
    for (std::size_t i = 0; i < palette_.size(); ++i) {
      const std::string_view entry = source_.take(entry_bytes);
      palette_[i] = {entry[2], entry[1], entry[0]};
      if (options_.palette_indices) palette_[i].fill(static_cast<char>(i));
      gray = gray && std::ranges::count(palette_[i], static_cast<char>(i)) == 3;
    }
    return gray || options_.palette_indices ? 1 : 3;
  }

  // Returns the number of channels.
  int read_masks() {
    if (compression() == plain) {
      masks_ = bits_ == 16 ? Masks{0x7C00, 0x3E0, 0x1F} : Masks{byte_masks[0], byte_masks[1], byte_masks[2]};
      return 3;
    }
    if (fields_.size() == plain_header) fields_ += source_.take(compression() == masked ? 12 : 16);
    for (std::size_t c = 0; c < masks_.size(); ++c) masks_[c] = field(masks_field + 4 * c);
    return masks_[3] != 0 ? 4 : 3;
  }

  Metadata read_metadata() {
    Metadata metadata{.x_dpi = dpi_from_metric(field(x_density_field)),
                      .y_dpi = dpi_from_metric(field(y_density_field))};
    if (field(color_space_field) == embedded_profile) {
      source_.seek(file_header_bytes + field(profile_start_field));
      const std::string_view profile = source_.take(field(profile_bytes_field));
      metadata.icc_profile = bytes_from(profile.data(), profile.size());
    }
    return metadata;
  }

  void unmask(std::string_view stored, std::byte* to, const ImageSpec& spec) const {
    const std::size_t pixel_bytes = bits_ / 8;
    const std::size_t channels = spec.format.channels();
    const std::size_t width = spec.width;
    for (std::size_t c = 0; c < channels; ++c) {
      const int shift = std::countr_zero(masks_[c]) % 32;
      const std::uint32_t maximum = masks_[c] >> shift;
      if (maximum == 255 && shift % 8 == 0 && shift < bits_) {
        for (std::size_t x = 0; x < width; ++x)
          to[x * channels + c] = static_cast<std::byte>(stored[x * pixel_bytes + shift / 8]);
        continue;
      }
      for (std::size_t x = 0; x < width; ++x) {
        const std::uint64_t value = number_from(stored.substr(x * pixel_bytes, pixel_bytes)) >> shift & maximum;
        to[x * channels + c] = static_cast<std::byte>(rescale(value, std::max(maximum, 1U), 255));
      }
    }
  }

  // A run may reach into the row's padding, which is not kept.
  void paint(const ImageView& image, std::int64_t x, int y, unsigned index) const {
    if (x >= image.width()) return;
    if (index >= palette_.size()) fail_damaged("BMP", fmt::format("the palette has no colour {}", index));
    std::byte* pixel = image.address(static_cast<int>(x), row_at(image, y));
    for (int c = 0; c < image.format().channels(); ++c) pixel[c] = static_cast<std::byte>(palette_[index][c]);
  }

  // Pairs of bytes: a count and the indices to repeat, or a zero and a command. Skipped pixels take the first colour.
  void read_runs(const ImageView& image) {
    enum Command : std::uint8_t { end_of_row, end_of_image, jump };
    for (int x = 0; x < image.width(); ++x) paint(image, x, row_at(image, 0), 0);
    for (int y = 1; y < image.height(); ++y) std::ranges::copy(row_of(image, 0), image.address(0, y));
    std::int64_t x = 0;
    for (int y = 0; y < image.height();) {
      const unsigned count = source_.byte();
      const unsigned value = source_.byte();
      if (count > 0) {
        const auto indices = static_cast<std::byte>(value);
        for (unsigned i = 0; i < count; ++i) paint(image, x++, y, sample_at(&indices, i % (8 / bits_), bits_));
      } else if (value == end_of_image) {
        return;
      } else if (value == end_of_row) {
        x = 0;
        ++y;
      } else if (value == jump) {
        x += source_.byte();
        y += static_cast<int>(source_.byte());
      } else {
        const auto* indices =
            reinterpret_cast<const std::byte*>(source_.take(core::divide_up(value * bits_, 16) * 2).data());
        for (unsigned i = 0; i < value; ++i) paint(image, x++, y, sample_at(indices, i, bits_));
      }
    }
  }

  std::string fields_;
  int bits_ = 0;
  bool top_down_ = false;
  std::vector<std::array<char, 3>> palette_;
  Masks masks_{};
};

int bits_for(Format format) { return format.has_alpha() ? 32 : 8 * format.channels(); }

// Everything before the pixels. The profile, if there is one, follows them.
std::string headers_for(const ImageSpec& spec, const Metadata& metadata, std::size_t profile_bytes) {
  const bool alpha = spec.format.has_alpha();
  const int bits = bits_for(spec.format);
  std::string fields(alpha || profile_bytes > 0 ? newest_header : plain_header, '\0');
  std::string palette;
  for (int i = 0; bits == 8 && i < 256; ++i) palette += std::string(3, static_cast<char>(i)) + '\0';
  const std::size_t raster_bytes = padded_row_bytes(spec.width, bits) * spec.height;
  const std::size_t raster_start = file_header_bytes + fields.size() + palette.size();
  const auto set = [](std::string& header, std::size_t offset, std::uint64_t value) {
    if (offset < header.size() && value <= UINT32_MAX) std::memcpy(&header[offset], &value, 4);
  };
  std::string start = "BM";
  start.resize(file_header_bytes);
  set(start, 2, raster_start + raster_bytes + profile_bytes);
  set(start, 10, raster_start);
  set(fields, 0, fields.size());
  set(fields, width_field, spec.width);
  set(fields, height_field, spec.height);
  set(fields, planes_field, 1 | bits << 16);
  set(fields, compression_field, alpha ? masked : plain);
  set(fields, raster_bytes_field, raster_bytes);
  set(fields, x_density_field, std::llround(metadata.x_dpi * inches_in_a_metre));
  set(fields, y_density_field, std::llround(metadata.y_dpi * inches_in_a_metre));
  for (std::size_t c = 0; alpha && c < byte_masks.size(); ++c) set(fields, masks_field + 4 * c, byte_masks[c]);
  set(fields, color_space_field, profile_bytes > 0 ? embedded_profile : standard_rgb);
  set(fields, intent_field, 4);  // For photographs.
  set(fields, profile_start_field, profile_bytes > 0 ? raster_start + raster_bytes - file_header_bytes : 0);
  set(fields, profile_bytes_field, profile_bytes);
  return start + fields + palette;
}

void encode(const ImageView& image, const WriteOptions& options, std::FILE* file) {
  const std::size_t channels = image.format().channels();
  const std::size_t pixel_bytes = bits_for(image.format()) / 8;
  // Gray is stored as RGB, which a gray profile does not describe.
  const std::span profile =
      std::span(options.metadata.icc_profile).first(channels < 3 ? 0 : options.metadata.icc_profile.size());
  put(file, headers_for(image.spec(), options.metadata, profile.size()));
  std::vector<std::byte> row(padded_row_bytes(image.width(), bits_for(image.format())));
  for (int y = image.height() - 1; y >= 0; --y) {
    const std::byte* pixels = image.address(0, y);
    for (std::size_t stored = 0; stored < pixel_bytes; ++stored) {
      const std::size_t c = stored == 3 ? channels - 1 : channels < 3 ? 0 : 2 - stored;
      for (int x = 0; x < image.width(); ++x) row[x * pixel_bytes + stored] = pixels[x * channels + c];
    }
    put(file, row);
  }
  put(file, profile);
}

std::string obstacle(const ImageSpec& spec, const WriteOptions& /*options*/) {
  const std::string problem = picture_obstacle(spec, {.types = {SampleType::u8}, .alpha = true});
  const bool too_large = padded_row_bytes(spec.width, bits_for(spec.format)) * spec.height > INT32_MAX;
  return problem.empty() && too_large ? "2 GiB of pixels; end the pipeline with resize, or write .tif" : problem;
}

}  // namespace

Codec bmp() {
  return {.name = "BMP",
          .extensions = {".bmp"},
          .recognises = recognises,
          .decoder = make_decoder<BmpDecoder>,
          .obstacle = obstacle,
          .encoder = make_encoder<encode>};
}

}  // namespace pixlane::codecs
