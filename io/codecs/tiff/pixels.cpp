// What the samples of a TIFF's page mean, and how they become pixels.
#include "io/codecs/tiff/pixels.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace pixlane::codecs {

using Kind = StoredType::Kind;

TiffPixels::TiffPixels(TiffFile& tiff, const ReadOptions& options, Metadata& metadata, const Notify& notify) {
  read_sample_type(tiff);
  type.keeps_integers = options.type.has_value();
  format_ = read_format(tiff, options);
  set_up(tiff);
  if (colors_ == StoredColors::cmyk) ink_profile_ = take_ink_profile(metadata, options.to_srgb, notify);
  const bool keeps_samples = photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_RGB;
  if (metadata.no_data && !keeps_samples && !gives_indices_) {
    notify(fmt::format("its no-data value, {}, is dropped, since its samples become other colours", *metadata.no_data));
    metadata.no_data.reset();
  }
  if (!options.no_data_as_nan || !metadata.no_data) return;
  type.no_data = std::exchange(metadata.no_data, std::numeric_limits<double>::quiet_NaN());
  format_.type = SampleType::f32;
  if (gives_indices_) photometric = PHOTOMETRIC_MINISBLACK;
}

void TiffPixels::set_up(TiffFile& tiff) const {
  if (is_jpeg_in_ycbcr_) tiff.set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
}

void TiffPixels::read_sample_type(const TiffFile& tiff) {
  const int kind = tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  if (kind > SAMPLEFORMAT_VOID) fail_unsupported("a TIFF of complex numbers");
  type = {kind == SAMPLEFORMAT_IEEEFP ? Kind::real
          : kind == SAMPLEFORMAT_INT  ? Kind::signed_integer
                                      : Kind::unsigned_integer,
          tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)};
  samples = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  planes = tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples : 1;
  std::uint16_t extras = 0;
  std::uint16_t* meanings = nullptr;
  TIFFGetFieldDefaulted(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &meanings);
  const int last = extras > 0 ? meanings[extras - 1] : EXTRASAMPLE_UNSPECIFIED;
  ends_in_alpha_ = last != EXTRASAMPLE_UNSPECIFIED;
  premultiplied_ = last == EXTRASAMPLE_ASSOCALPHA;
}

// A sample beyond the gray or the colours is alpha only if the file says so.
Format TiffPixels::format_of(int channels, bool rgb) const {
  const Format picture = format_with(channels, type.read_as());
  if (picture.has_alpha() ? ends_in_alpha_ : channels == 1 || rgb) return picture;
  return {.color = ColorModel::bands,
          .type = picture.type,
          .bands = static_cast<std::uint8_t>(channels),
          .rgb_first = rgb && channels == max_channels};
}

Format TiffPixels::read_format(const TiffFile& tiff, const ReadOptions& options) {
  const int scheme = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION);
  if (TIFFIsCODECConfigured(scheme) == 0) fail_unsupported(fmt::format("a TIFF with compression {}", scheme));
  if (tiff.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1) fail_unsupported("a TIFF whose page is a volume");
  photometric = tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  is_jpeg_in_ycbcr_ = photometric == PHOTOMETRIC_YCBCR && scheme == COMPRESSION_JPEG && planes == 1;
  if (is_jpeg_in_ycbcr_) photometric = PHOTOMETRIC_RGB;
  const SampleType read_as = type.read_as();
  const bool levels = read_as == SampleType::u8 || read_as == SampleType::u16;
  const auto within = [&](int least, int most) { return samples >= least && samples <= most; };
  if ((photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_RGB) && samples >= 1) {
    has_many_bands_ = samples > max_channels;
    return has_many_bands_ ? format_with(1, read_as) : format_of(samples, photometric == PHOTOMETRIC_RGB);
  }
  if (photometric == PHOTOMETRIC_MINISWHITE && within(1, 2) && (levels || type.kind != Kind::unsigned_integer)) {
    // Signed and real samples are measurements, and this only says how to show them.
    if (!levels) photometric = PHOTOMETRIC_MINISBLACK;
    return format_of(samples, false);
  }
  if (photometric == PHOTOMETRIC_PALETTE && within(1, 2) && levels) {
    gives_indices_ = options.palette_indices;
    return gives_indices_ ? format_of(samples, false) : read_palette(tiff);
  }
  if (photometric == PHOTOMETRIC_SEPARATED && within(4, 5) && levels &&
      tiff.field<std::uint16_t>(TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK) {
    colors_ = StoredColors::cmyk;
    return format_of(samples - 1, true);
  }
  if (photometric == PHOTOMETRIC_YCBCR && samples == 3 && type.bits == 8 && levels) return rgb8;
  if ((photometric == PHOTOMETRIC_CIELAB || photometric == PHOTOMETRIC_ICCLAB) && within(3, 4) &&
      (type.bits == 8 || type.bits == 16) && type.kind != Kind::real) {
    if (!options.to_srgb) throw FileError("it is a TIFF in Lab colour, which only --to-srgb reads");
    colors_ = photometric == PHOTOMETRIC_CIELAB ? StoredColors::cie_lab : StoredColors::icc_lab;
    type.kind = Kind::unsigned_integer;
    return format_of(samples, true);
  }
  fail_unsupported(fmt::format("a TIFF with {} channel(s) of {} in photometric interpretation {}", samples,
                               to_string(read_as), photometric));
}

Format TiffPixels::read_palette(const TiffFile& tiff) {
  std::array<std::uint16_t*, 3> colors{};
  if (TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &colors[0], &colors[1], &colors[2]) == 0)
    fail_damaged("TIFF", "the palette is missing");
  const std::size_t count = std::size_t{1} << type.bits;
  const auto is_gray = [&](const std::uint16_t* color) { return std::equal(color, color + count, colors[0]); };
  // Microscopes store counts so, and the palette only says how to show them.
  if (type.read_as() == SampleType::u16 && std::ranges::all_of(colors, is_gray)) {
    photometric = PHOTOMETRIC_MINISBLACK;
    return format_of(samples, false);
  }
  // Entries have 16 bits, but some old writers filled only the low 8.
  const bool wide =
      std::ranges::any_of(colors, [&](auto* color) { return std::ranges::max(std::span(color, count)) > 255; });
  palette_.resize(3 * count);
  for (std::size_t i = 0; i < palette_.size(); ++i) palette_[i] = colors[i % 3][i / 3] * (wide ? 1 : 257);
  return format_of(samples + 2, true);
}

void TiffPixels::prepare() {
  if (colors_ && !conversion_) conversion_.emplace(*colors_, ink_profile_, format_);
}

void TiffPixels::convert(const Row& row, std::span<std::byte> to, std::vector<std::byte>& scratch) const {
  const int sample_bytes = size_of(format_.type);
  if (has_many_bands_) return convert_samples(type, row.samples, row.width * samples / planes, to.data(), sample_bytes);
  if (photometric == PHOTOMETRIC_PALETTE) {
    sample_bytes == 1 ? look_up<std::uint8_t>(row, to) : look_up<std::uint16_t>(row, to);
  } else if (conversion_) {
    scratch.resize(row.width * samples * sample_bytes);
    interleave(row, scratch.data());
    conversion_->convert(scratch.data(), to);
  } else {
    interleave(row, to.data());
  }
  // Premultiplied inks give a picture on white, which dividing would not undo.
  const bool divides = premultiplied_ && format_.has_alpha() && !colors_ && !gives_indices_ && !type.no_data;
  if (divides && !type.is_wide_integer()) undo_premultiplication(to, format_);
  if (photometric == PHOTOMETRIC_MINISWHITE) invert_gray(to, format_);
}

void TiffPixels::interleave(const Row& row, std::byte* to) const {
  const int sample_bytes = size_of(format_.type);
  for (int plane = 0; plane < planes; ++plane) {
    convert_samples(type, row.samples + plane * row.plane_step, row.width * samples / planes, to + plane * sample_bytes,
                    planes * sample_bytes);
  }
}

template <class T>
void TiffPixels::look_up(const Row& row, std::span<std::byte> to) const {
  const auto sample = [&](std::size_t x, int index) {
    return planes > 1 ? sample_at(row.samples + index * row.plane_step, x, type.bits)
                      : sample_at(row.samples, x * samples + index, type.bits);
  };
  const int channels = format_.channels();
  for (std::size_t x = 0; x < row.width; ++x) {
    T* pixel = reinterpret_cast<T*>(to.data()) + x * channels;
    if (gives_indices_) {
      pixel[0] = sample(x, 0);
    } else {
      const std::uint16_t* color = &palette_[3 * sample(x, 0)];
      for (int c = 0; c < 3; ++c) pixel[c] = color[c] >> (16 - 8 * sizeof(T));
    }
    if (samples == 2) pixel[channels - 1] = rescale(sample(x, 1), (1U << type.bits) - 1, std::numeric_limits<T>::max());
  }
}

}  // namespace pixlane::codecs
