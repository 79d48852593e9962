// Compressing a TIFF's blocks on several threads. A tile has the bytes of a strip of its size.
#include "io/codecs/tiff/compression.hpp"

#include <algorithm>

#include "io/codecs/samples.hpp"
#include "io/parallel.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

// Large enough to compress well, and small enough that a reader of one region wastes little.
constexpr std::size_t strip_bytes = std::size_t{256} << 10;
// Setting a codec up takes as long as JPEG does for a third of a tile of 256.
constexpr std::size_t task_bytes = std::size_t{1} << 20;
constexpr int jpeg_unit = 16;
constexpr int longest_jpeg_strip = 1 << 15;

// Several for each thread even their loads out.
std::size_t tasks_in_a_round(const WriteOptions& options) {
  const int threads = thread_count(options.threads);
  return threads > 1 ? 4 * threads : 1;
}

int scheme_for(const WriteOptions& options) {
  if (options.compression == "lzw") return COMPRESSION_LZW;
  if (options.compression == "packbits") return COMPRESSION_PACKBITS;
  if (options.compression == "zstd") return COMPRESSION_ZSTD;
  if (options.compression == "jpeg") return COMPRESSION_JPEG;
  if (options.compression == "group4") return COMPRESSION_CCITTFAX4;
  return compression_level(options) == 0 ? COMPRESSION_NONE : COMPRESSION_ADOBE_DEFLATE;
}

}  // namespace

TiffCompression::TiffCompression(const WriteOptions& options, Format format, int bands)
    : options_(options), format_(format), bands_(bands), scheme_(scheme_for(options)) {}

int TiffCompression::block_rows(const ImageSpec& page) const {
  if (tile() > 0) return tile();
  // Group 4 starts afresh in each strip, and its pixels take a bit each.
  const std::size_t bytes = scheme_ == COMPRESSION_CCITTFAX4 ? 8 * strip_bytes : strip_bytes;
  const auto rows = static_cast<int>(std::clamp<std::size_t>(bytes / one_row(page, options_), 1, page.height));
  return scheme_ == COMPRESSION_JPEG ? std::min(core::round_up(rows, jpeg_unit), longest_jpeg_strip) : rows;
}

int TiffCompression::batch_rows(const ImageSpec& page) const {
  const std::size_t rows = block_rows(page);
  const std::size_t wanted = task_bytes * tasks_in_a_round(options_);
  return static_cast<int>(
      std::min<std::size_t>(rows * std::max<std::size_t>(wanted / one_row(page, options_) / rows, 1), page.height));
}

// The batch, and what the tasks of one round make of it.
std::uint64_t TiffCompression::memory_needed(const ImageSpec& page) const {
  const std::uint64_t block = ImageSpec{tile() > 0 ? tile() : page.width, block_rows(page), format_}.bytes();
  const std::uint64_t batch = one_row(page, options_) * batch_rows(page);
  const std::uint64_t a_task = std::max<std::uint64_t>(block, task_bytes);
  const std::uint64_t tasks = std::min<std::uint64_t>(core::divide_up(batch, a_task), tasks_in_a_round(options_));
  return batch + tasks * a_task + 2 * a_task * std::min<std::uint64_t>(tasks, thread_count(options_.threads));
}

void TiffCompression::describe_samples(TiffFile& tiff, int bands) const {
  const bool real = format_.type == SampleType::f32;
  const bool is_signed = format_.type == SampleType::i16 || format_.type == SampleType::i32;
  const bool is_fax = scheme_ == COMPRESSION_CCITTFAX4;
  const bool rgb = format_.is_bands() ? format_.rgb_first : format_.channels() >= 3;
  const int samples = std::max(bands, format_.channels());
  tiff.set(TIFFTAG_SAMPLESPERPIXEL, samples);
  tiff.set(TIFFTAG_BITSPERSAMPLE, is_fax ? 1 : 8 * size_of(format_.type));
  tiff.set(TIFFTAG_SAMPLEFORMAT, real ? SAMPLEFORMAT_IEEEFP : is_signed ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT);
  tiff.set(TIFFTAG_PHOTOMETRIC, is_fax       ? PHOTOMETRIC_MINISWHITE
                                : is_ycbcr() ? PHOTOMETRIC_YCBCR
                                : rgb        ? PHOTOMETRIC_RGB
                                             : PHOTOMETRIC_MINISBLACK);
  tiff.set(TIFFTAG_PLANARCONFIG, bands > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
  const std::vector<std::uint16_t> extras(samples - (rgb ? 3 : 1),
                                          format_.has_alpha() ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED);
  if (!extras.empty()) tiff.set(TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
  tiff.set(TIFFTAG_COMPRESSION, scheme_);
  if (scheme_ == COMPRESSION_ADOBE_DEFLATE) tiff.set(TIFFTAG_ZIPQUALITY, compression_level(options_));
  if (scheme_ == COMPRESSION_JPEG) tiff.set(TIFFTAG_JPEGQUALITY, options_.quality);
  if (is_ycbcr()) {
    const Rect unit = chroma_unit(options_);
    std::array<float, 6> full_range{0, 255, 128, 255, 128, 255};
    tiff.set(TIFFTAG_YCBCRSUBSAMPLING, unit.width, unit.height);
    tiff.set(TIFFTAG_REFERENCEBLACKWHITE, full_range.data());
    tiff.set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
  // Floats go without their predictor, which many readers lack.
  if (!real && (scheme_ == COMPRESSION_ADOBE_DEFLATE || scheme_ == COMPRESSION_LZW || scheme_ == COMPRESSION_ZSTD))
    tiff.set(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
}

void TiffCompression::describe_strips(TiffFile& tiff, int width, int height, int rows) const {
  tiff.set(TIFFTAG_IMAGEWIDTH, width);
  tiff.set(TIFFTAG_IMAGELENGTH, height);
  describe_samples(tiff, 0);
  tiff.set(TIFFTAG_ROWSPERSTRIP, rows);
}

void TiffCompression::describe(TiffFile& tiff, const ImageSpec& page) const {
  tiff.set(TIFFTAG_IMAGEWIDTH, page.width);
  tiff.set(TIFFTAG_IMAGELENGTH, page.height);
  describe_samples(tiff, bands_);
  if (tile() > 0) tiff.set(TIFFTAG_TILEWIDTH, tile());
  tiff.set(tile() > 0 ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, block_rows(page));
  if (scheme_ != COMPRESSION_JPEG) return;
  const std::vector<std::byte> tables = jpeg_tables();
  tiff.set(TIFFTAG_JPEGTABLES, static_cast<std::uint32_t>(tables.size()), tables.data());
}

// They depend on the settings alone, so all blocks share them.
std::vector<std::byte> TiffCompression::jpeg_tables() const {
  std::vector<std::byte> file;
  std::vector<std::byte> blank(ImageSpec{jpeg_unit, jpeg_unit, format_}.bytes());
  TiffFile tiff(file);
  describe_strips(tiff, jpeg_unit, jpeg_unit, jpeg_unit);
  std::uint32_t size = 0;
  void* tables = nullptr;
  tiff.require(TIFFWriteEncodedStrip(tiff.get(), 0, blank.data(), std::ssize(blank)) >= 0 &&
               TIFFGetField(tiff.get(), TIFFTAG_JPEGTABLES, &size, &tables) != 0);
  return bytes_from(tables, size);
}

// Past the page's edge a tile repeats the last pixels, which costs few bytes and gives JPEG no edge to ring at.
void TiffCompression::gather(const ImageView& part, int width, int height, bool rounds_shades,
                             std::vector<std::byte>& to) const {
  const std::size_t pixel_bytes = format_.plane_pixel_bytes();
  const bool is_fax = scheme_ == COMPRESSION_CCITTFAX4;
  const std::size_t row_bytes = is_fax ? core::divide_up(width, 8) : pixel_bytes * width;
  if (is_fax) to.clear();
  to.resize(row_bytes * height);
  for (int y = 0; y < height; ++y) {
    const std::span<const std::byte> row = row_of(part, std::min(y, part.height() - 1));
    std::byte* const place = &to[y * row_bytes];
    if (!is_fax) {
      std::ranges::copy(row, place);
      for (std::size_t i = row.size(); i < row_bytes; ++i) place[i] = place[i - pixel_bytes];
    } else if (!pack_black_bits(row, place) && !rounds_shades) {
      throw FileError(
          "Group 4 cannot hold shades of gray; end the pipeline with threshold(50%), or choose another compression");
    }
  }
}

TiffCompression::Compressed TiffCompression::compressed(std::span<const ImageView> parts, int rows_in_a_block,
                                                        bool rounds_shades) const {
  const int width = tile() > 0 ? tile() : parts[0].width();
  const auto height_of = [&](const ImageView& part) { return tile() > 0 ? tile() : part.height(); };
  const int height = rows_in_a_block * static_cast<int>(parts.size() - 1) + height_of(parts.back());
  Compressed made;
  made.file.reserve(ImageSpec{width, height, format_}.bytes() + 4096);
  {
    TiffFile tiff(made.file);
    describe_strips(tiff, width, height, rows_in_a_block);
    std::vector<std::byte> samples;  // libtiff may change what it is given.
    for (std::uint32_t i = 0; i < parts.size(); ++i) {
      gather(parts[i], width, height_of(parts[i]), rounds_shades, samples);
      tiff.require(TIFFWriteEncodedStrip(tiff.get(), i, samples.data(), std::ssize(samples)) >= 0);
      made.blocks.emplace_back(TIFFGetStrileOffset(tiff.get(), i), TIFFGetStrileByteCount(tiff.get(), i));
    }
  }
  return made;
}

void TiffCompression::compress(const ImageView& rows, int rows_in_a_block, bool rounds_shades, const Put& put) const {
  const int width = tile() > 0 ? tile() : rows.width();
  std::vector<ImageView> parts;
  for (int top = 0; top < rows.height(); top += rows_in_a_block) {
    for (int left = 0; left < rows.width(); left += width)
      parts.push_back(rows.region(
          {left, top, std::min(width, rows.width() - left), std::min(rows_in_a_block, rows.height() - top)}));
  }
  const std::size_t a_task = std::max<std::size_t>(task_bytes / ImageSpec{width, rows_in_a_block, format_}.bytes(), 1);
  const std::size_t a_round = a_task * tasks_in_a_round(options_);
  for (std::span<const ImageView> left = parts; !left.empty(); left = left.subspan(std::min(a_round, left.size()))) {
    std::vector<Compressed> made(core::divide_up(std::min(a_round, left.size()), a_task));
    in_parallel(options_.threads, made.size(), [&](std::size_t task, int /*slot*/) {
      made[task] = compressed(left.subspan(task * a_task, std::min(a_task, left.size() - task * a_task)),
                              rows_in_a_block, rounds_shades);
    });
    for (const Compressed& each : made) {
      for (const auto& [start, length] : each.blocks) put(std::span(each.file).subspan(start, length));
    }
  }
}

}  // namespace pixlane::codecs
