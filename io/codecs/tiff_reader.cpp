// Reading TIFF. libtiff decompresses blocks, which are strips or tiles; their samples get their meaning here.
#include <algorithm>
#include <limits>

#include "io/codecs/samples.hpp"
#include "io/codecs/tiff.hpp"
#include "support/aligned_buffer.hpp"

namespace pixlane::codecs {
namespace {

using Kind = StoredType::Kind;

// What a page's samples are, and how they lie in its blocks.
struct Storage {
  StoredType type;
  int samples = 1;  // In a pixel.
  int planes = 1;
  int photometric = PHOTOMETRIC_MINISBLACK;
  bool ends_in_alpha = false;
  bool premultiplied = false;
  int block_width = 0;
  int block_height = 0;
  std::size_t block_row_bytes = 0;
  std::size_t block_bytes = 0;
};

class TiffDecoder final : public Decoder {
 public:
  TiffDecoder(Source& source, const Notify& notify)
      : Decoder(source, notify), tiff_(source, notify), directories_(list_pages(tiff_, source, notify)) {}

  [[nodiscard]] int pages() const override { return static_cast<int>(directories_.size()); }

  [[nodiscard]] std::optional<StackLengths> stack_lengths() const override { return imagej_lengths(tiff_); }

  Header select(int page) override {
    tiff_.require(TIFFSetSubDirectory(tiff_.get(), directories_[page]) != 0);
    Header header;
    const Format format = read_format();
    header.spec = checked_spec(tiff_.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                               tiff_.field<std::uint32_t>(TIFFTAG_IMAGELENGTH), format);
    read_blocks(header.spec);
    header.wide_integers = storage_.type.is_wide_integer() && !keeps_integers_;
    header.working_bytes = storage_.block_bytes * storage_.planes;
    if (storage_.photometric == PHOTOMETRIC_YCBCR) header.working_bytes += header.spec.bytes() / 3 * 4;
    header.orientation = std::clamp<int>(tiff_.field<std::uint16_t>(TIFFTAG_ORIENTATION), 1, 8);
    header.metadata = read_metadata();
    if (storage_.photometric == PHOTOMETRIC_SEPARATED) notice_cmyk(header.metadata, notify_);
    return header;
  }

  // libtiff sets a codec up only for the first block. That can be a whole page, so pages that are alike share one try.
  void probe() override {
    const std::array<int, 4> kind{tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION), storage_.photometric,
                                  storage_.type.bits, storage_.samples};
    if (kind == supported_kind_) return;
    std::array<char, 1024> reason{};
    if (storage_.photometric == PHOTOMETRIC_YCBCR && TIFFRGBAImageOK(tiff_.get(), reason.data()) == 0)
      fail_unsupported(fmt::format("a TIFF in YCbCr that libtiff does not decode ({})", reason.data()));
    std::vector<std::byte> row(storage_.block_row_bytes);
    (TIFFIsTiled(tiff_.get()) != 0 ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff_.get(), 0, row.data(),
                                                                                 std::ssize(row));
    tiff_.require_supported();
    supported_kind_ = kind;
  }

  void decode(const ImageView& image) override {
    notice_lost_meaning(tiff_, pages() > 1, notify_);
    if (storage_.photometric == PHOTOMETRIC_YCBCR) return decode_ycbcr(image);
    storage_.type.notice_rounding(notify_);
    core::AlignedBuffer blocks;
    blocks.reserve(storage_.block_bytes * storage_.planes);
    for (int top = 0; top < image.height(); top += storage_.block_height) {
      for (int left = 0; left < image.width(); left += storage_.block_width) {
        throw_if_stopped();
        const ImageView part = image.region({left, top, std::min(storage_.block_width, image.width() - left),
                                             std::min(storage_.block_height, image.height() - top)});
        for (int plane = 0; plane < storage_.planes; ++plane)
          decompress(left, top, part.height(), plane, blocks.data() + plane * storage_.block_bytes);
        for (int y = 0; y < part.height(); ++y)
          interpret(blocks.data() + y * storage_.block_row_bytes, row_of(part, y), part.width(), image.format());
      }
    }
  }

 private:
  void read_sample_type() {
    const int kind = tiff_.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
    if (kind > SAMPLEFORMAT_VOID) fail_unsupported("a TIFF of complex numbers");
    storage_.type = {kind == SAMPLEFORMAT_IEEEFP ? Kind::real
                     : kind == SAMPLEFORMAT_INT  ? Kind::signed_integer
                                                 : Kind::unsigned_integer,
                     tiff_.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE), keeps_integers_};
    storage_.samples = tiff_.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    storage_.planes = tiff_.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? storage_.samples : 1;
    std::uint16_t extras = 0;
    std::uint16_t* meanings = nullptr;
    TIFFGetFieldDefaulted(tiff_.get(), TIFFTAG_EXTRASAMPLES, &extras, &meanings);
    const int last = extras > 0 ? meanings[extras - 1] : EXTRASAMPLE_UNSPECIFIED;
    storage_.ends_in_alpha = last != EXTRASAMPLE_UNSPECIFIED;
    storage_.premultiplied = last == EXTRASAMPLE_ASSOCALPHA;
  }

  // A sample beyond the gray or the colours is alpha only if the file says so.
  [[nodiscard]] Format format_of(int channels, SampleType type, bool rgb) const {
    const Format picture = format_with(channels, type);
    if (picture.has_alpha() ? storage_.ends_in_alpha : channels == 1 || rgb) return picture;
    return {.color = ColorModel::bands,
            .type = type,
            .bands = static_cast<std::uint8_t>(channels),
            .rgb_first = rgb && channels == max_channels};
  }

  Format read_format() {
    read_sample_type();
    const int scheme = tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION);
    if (TIFFIsCODECConfigured(scheme) == 0) fail_unsupported(fmt::format("a TIFF with compression {}", scheme));
    if (tiff_.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1) fail_unsupported("a TIFF whose page is a volume");
    int& photometric = storage_.photometric = tiff_.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    if (photometric == PHOTOMETRIC_YCBCR && scheme == COMPRESSION_JPEG && storage_.planes == 1) {
      tiff_.set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      photometric = PHOTOMETRIC_RGB;
    }
    const int samples = storage_.samples;
    const SampleType type = storage_.type.read_as();
    const bool levels = type == SampleType::u8 || type == SampleType::u16;
    const auto within = [&](int least, int most) { return samples >= least && samples <= most; };
    if ((photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_RGB) && within(1, max_channels))
      return format_of(samples, type, photometric == PHOTOMETRIC_RGB);
    if (photometric == PHOTOMETRIC_MINISWHITE && within(1, 2) &&
        (levels || storage_.type.kind != Kind::unsigned_integer)) {
      // Signed and real samples are measurements, and this only says how to show them.
      if (!levels) photometric = PHOTOMETRIC_MINISBLACK;
      return format_of(samples, type, false);
    }
    if (photometric == PHOTOMETRIC_PALETTE && within(1, 2) && levels) return read_palette();
    if (photometric == PHOTOMETRIC_SEPARATED && within(4, 5) && levels &&
        tiff_.field<std::uint16_t>(TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK) {
      return format_of(samples - 1, type, true);
    }
    if (photometric == PHOTOMETRIC_YCBCR && samples == 3 && storage_.type.bits == 8 && levels) return rgb8;
    const bool lab = photometric >= PHOTOMETRIC_CIELAB && photometric <= PHOTOMETRIC_ITULAB;
    fail_unsupported(lab ? "a TIFF in Lab colour"
                         : fmt::format("a TIFF with {} channel(s) of {} in photometric interpretation {}", samples,
                                       to_string(type), photometric));
  }

  Format read_palette() {
    std::array<std::uint16_t*, 3> colors{};
    if (TIFFGetField(tiff_.get(), TIFFTAG_COLORMAP, &colors[0], &colors[1], &colors[2]) == 0)
      fail_damaged("TIFF", "the palette is missing");
    const std::size_t count = std::size_t{1} << storage_.type.bits;
    const SampleType type = storage_.type.read_as();
    const auto is_gray = [&](const std::uint16_t* color) { return std::equal(color, color + count, colors[0]); };
    // Microscopes store counts so, and the palette only says how to show them.
    if (type == SampleType::u16 && std::ranges::all_of(colors, is_gray)) {
      storage_.photometric = PHOTOMETRIC_MINISBLACK;
      return format_of(storage_.samples, type, false);
    }
    // Entries have 16 bits, but some old writers filled only the low 8.
    const bool wide =
        std::ranges::any_of(colors, [&](auto* color) { return std::ranges::max(std::span(color, count)) > 255; });
    palette_.resize(3 * count);
    for (std::size_t i = 0; i < palette_.size(); ++i) palette_[i] = colors[i % 3][i / 3] * (wide ? 1 : 257);
    return format_of(storage_.samples + 2, type, true);
  }

  void read_blocks(const ImageSpec& spec) {
    TIFF* tiff = tiff_.get();
    const bool tiled = TIFFIsTiled(tiff) != 0;
    const ImageSpec block =
        tiled ? checked_spec(tiff_.field<std::uint32_t>(TIFFTAG_TILEWIDTH),
                             tiff_.field<std::uint32_t>(TIFFTAG_TILELENGTH), spec.format)
              : checked_spec(spec.width,
                             std::min<std::uint32_t>(tiff_.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), spec.height),
                             spec.format);
    storage_.block_width = block.width;
    storage_.block_height = block.height;
    storage_.block_row_bytes = tiled ? TIFFTileRowSize64(tiff) : TIFFScanlineSize64(tiff);
    storage_.block_bytes = tiled ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    tiff_.require(storage_.block_bytes > 0 && storage_.block_bytes < std::uint64_t{1} << 56);
    const bool plain = tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
    for (std::uint32_t i = 0, count = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff); i < count; ++i) {
      if (is_left_out(i)) {
        if (storage_.photometric == PHOTOMETRIC_YCBCR) fail_unsupported("a TIFF in YCbCr that leaves blocks out");
        continue;
      }
      if (plain && storage_.block_bytes > source_.size()) fail_truncated();
      const std::uint64_t bytes = TIFFGetStrileByteCount(tiff, i);
      if (bytes == 0) fail_damaged("TIFF", fmt::format("{} {} is missing", tiled ? "tile" : "strip", i));
      // Some writers give a short last strip the length of a full one. Reading it tells whether it is all there.
      source_.seek(TIFFGetStrileOffset(tiff, i));
      source_.require(plain ? 1 : bytes);
    }
  }

  // As GDAL leaves out the empty blocks of a sparse file.
  [[nodiscard]] bool is_left_out(std::uint32_t block) const {
    int failed = 0;
    return TIFFGetStrileByteCountWithErr(tiff_.get(), block, &failed) == 0 && failed == 0 &&
           TIFFGetStrileOffsetWithErr(tiff_.get(), block, &failed) == 0 && failed == 0;
  }

  [[nodiscard]] Metadata read_metadata() const {
    Metadata metadata;
    std::uint32_t bytes = 0;
    void* profile = nullptr;
    if (TIFFGetField(tiff_.get(), TIFFTAG_ICCPROFILE, &bytes, &profile) != 0)
      metadata.icc_profile = bytes_from(profile, bytes);
    const int unit = tiff_.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT);
    const double scale = unit == RESUNIT_INCH ? 1 : unit == RESUNIT_CENTIMETER ? 2.54 : 0;
    metadata.x_dpi = tiff_.field<float>(TIFFTAG_XRESOLUTION) * scale;
    metadata.y_dpi = tiff_.field<float>(TIFFTAG_YRESOLUTION) * scale;
    return metadata;
  }

  void decompress(int left, int top, int rows, int plane, std::byte* to) {
    TIFF* tiff = tiff_.get();
    const bool tiled = TIFFIsTiled(tiff) != 0;
    const std::uint32_t block = tiled ? TIFFComputeTile(tiff, left, top, 0, plane) : TIFFComputeStrip(tiff, top, plane);
    if (is_left_out(block)) {
      const double value = no_data_value(tiff_).value_or(0);
      notify_(fmt::format("it leaves out some {}, which are read as {}", tiled ? "tiles" : "strips", value));
      return fill_samples(storage_.type, value, {to, storage_.block_bytes});
    }
    const tmsize_t got = (tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
        tiff, block, to, static_cast<tmsize_t>(storage_.block_bytes));
    tiff_.require_decoded(got >= static_cast<tmsize_t>(rows * storage_.block_row_bytes));
  }

  // `stored` is a row of the first plane's block.
  void interpret(const std::byte* stored, std::span<std::byte> row, std::size_t width, Format format) {
    if (storage_.photometric == PHOTOMETRIC_PALETTE) {
      format.type == SampleType::u8 ? look_up<std::uint8_t>(stored, row, width)
                                    : look_up<std::uint16_t>(stored, row, width);
    } else if (storage_.photometric == PHOTOMETRIC_SEPARATED) {
      inks_.resize(width * storage_.samples * size_of(format.type));
      interleave(stored, inks_.data(), width, size_of(format.type));
      cmyk_to_rgb(inks_.data(), row, format, false);
    } else {
      interleave(stored, row.data(), width, size_of(format.type));
    }
    // Premultiplied inks give a picture on white, which dividing would not undo.
    const bool divides = storage_.premultiplied && format.has_alpha() && storage_.photometric != PHOTOMETRIC_SEPARATED;
    if (divides && !storage_.type.is_wide_integer()) undo_premultiplication(row, format);
    if (storage_.photometric == PHOTOMETRIC_MINISWHITE) invert_gray(row, format);
  }

  void interleave(const std::byte* stored, std::byte* to, std::size_t width, int sample_bytes) const {
    for (int plane = 0; plane < storage_.planes; ++plane) {
      convert_samples(storage_.type, stored + plane * storage_.block_bytes, width * storage_.samples / storage_.planes,
                      to + plane * sample_bytes, storage_.planes * sample_bytes);
    }
  }

  template <class T>
  void look_up(const std::byte* stored, std::span<std::byte> row, std::size_t width) const {
    const int bits = storage_.type.bits;
    const auto sample = [&](std::size_t x, int index) {
      return storage_.planes > 1 ? sample_at(stored + index * storage_.block_bytes, x, bits)
                                 : sample_at(stored, x * storage_.samples + index, bits);
    };
    for (std::size_t x = 0; x < width; ++x) {
      T* pixel = reinterpret_cast<T*>(row.data()) + x * (storage_.samples + 2);
      const std::uint16_t* color = &palette_[3 * sample(x, 0)];
      for (int c = 0; c < 3; ++c) pixel[c] = color[c] >> (16 - 8 * sizeof(T));
      if (storage_.samples == 2) pixel[3] = rescale(sample(x, 1), (1U << bits) - 1, std::numeric_limits<T>::max());
    }
  }

  // libtiff knows the subsamplings and coefficients. Asking for the stored orientation keeps it from flipping rows.
  void decode_ycbcr(const ImageView& image) {
    Image packed({image.width(), image.height(), rgba8});
    tiff_.require_decoded(TIFFReadRGBAImageOriented(tiff_.get(), image.width(), image.height(),
                                                    reinterpret_cast<std::uint32_t*>(packed.bytes().data()),
                                                    tiff_.field<std::uint16_t>(TIFFTAG_ORIENTATION), 1) != 0);
    copy(ImageView(image.spec(), packed.view().planes()), image);
  }

  TiffFile tiff_;
  std::vector<std::uint64_t> directories_;
  Storage storage_;
  std::array<int, 4> supported_kind_{};
  std::vector<std::uint16_t> palette_;
  std::vector<std::byte> inks_;
};

}  // namespace

std::unique_ptr<Decoder> tiff_decoder(Source& source, const Notify& notify) {
  return std::make_unique<TiffDecoder>(source, notify);
}

}  // namespace pixlane::codecs
