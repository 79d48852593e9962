// The strips or tiles of a TIFF's page, and decompressing one.
#include "io/codecs/tiff/blocks.hpp"

#include <algorithm>

namespace pixlane::codecs {
namespace {

constexpr std::size_t largest_strip_bytes = std::size_t{16} << 20;

// As GDAL leaves out the empty blocks of a sparse file.
bool is_left_out(const TiffFile& tiff, std::uint32_t block) {
  int failed = 0;
  return TIFFGetStrileByteCountWithErr(tiff.get(), block, &failed) == 0 && failed == 0 &&
         TIFFGetStrileOffsetWithErr(tiff.get(), block, &failed) == 0 && failed == 0;
}

}  // namespace

TiffBlocks::TiffBlocks(TiffFile& tiff, Source& source, const TiffPixels& pixels, const ImageSpec& page)
    : is_tiled(TIFFIsTiled(tiff.get()) != 0),
      source_(&source),
      page_height_(page.height),
      sample_bits_(pixels.type.bits),
      is_plain_(tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE) {
  const ImageSpec block =
      is_tiled ? checked_spec(tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH),
                              tiff.field<std::uint32_t>(TIFFTAG_TILELENGTH), page.format)
               : checked_spec(page.width,
                              std::min<std::uint32_t>(tiff.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), page.height),
                              page.format);
  width = block.width;
  strip_height_ = height = block.height;
  row_bytes = is_tiled ? TIFFTileRowSize64(tiff.get()) : TIFFScanlineSize64(tiff.get());
  bytes = is_tiled ? TIFFTileSize64(tiff.get()) : TIFFStripSize64(tiff.get());
  tiff.require(row_bytes > 0 && bytes > 0 && bytes < std::uint64_t{1} << 56);
  check_presence(tiff, pixels, bytes);
  // These decompress a whole strip whatever they are asked for.
  constexpr std::array all_at_once{COMPRESSION_JBIG, COMPRESSION_LERC, COMPRESSION_WEBP};
  cuts_strips_ = !is_tiled && bytes > largest_strip_bytes && !pixels.is_subsampled() &&
                 std::ranges::count(all_at_once, tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION)) == 0;
  if (!cuts_strips_) return;
  height = 1;
  bytes = row_bytes;
}

void TiffBlocks::check_presence(TiffFile& tiff, const TiffPixels& pixels, std::size_t stored_bytes) {
  const std::uint32_t count = is_tiled ? TIFFNumberOfTiles(tiff.get()) : TIFFNumberOfStrips(tiff.get());
  for (std::uint32_t i = 0; i < count; ++i) {
    if (is_left_out(tiff, i)) {
      if (pixels.is_subsampled()) fail_unsupported("a TIFF in YCbCr that leaves blocks out");
      continue;
    }
    if (is_plain_ && stored_bytes > source_->size()) fail_truncated();
    const std::uint64_t own = TIFFGetStrileByteCount(tiff.get(), i);
    if (own == 0) fail_damaged("TIFF", fmt::format("{} {} is missing", is_tiled ? "tile" : "strip", i));
    // Some writers give a short last strip the length of a full one. Reading it tells whether it is all there.
    source_->seek(TIFFGetStrileOffset(tiff.get(), i));
    source_->require(is_plain_ ? 1 : own);
    if (!is_plain_) most_stored_bytes_ = std::max(most_stored_bytes_, own);
  }
}

bool TiffBlocks::decompress(TiffFile& tiff, int left, int top, int plane, std::byte* to) const {
  const std::uint32_t block =
      is_tiled ? TIFFComputeTile(tiff.get(), left, top, 0, plane) : TIFFComputeStrip(tiff.get(), top, plane);
  if (is_left_out(tiff, block)) return false;
  const int rows = std::min(height, page_height_ - top);
  if (!cuts_strips_) {
    const tmsize_t got =
        (is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff.get(), block, to, static_cast<tmsize_t>(bytes));
    tiff.require_decoded(got >= static_cast<tmsize_t>(rows * row_bytes));
  } else if (is_in_order()) {
    tiff.require_decoded(TIFFReadScanline(tiff.get(), to, top, plane) == 1);
  } else {
    read_plain_row(tiff, TIFFGetStrileOffset(tiff.get(), block) + top % strip_height_ * row_bytes, {to, bytes});
  }
  return true;
}

// libtiff would read the whole strip for one row.
void TiffBlocks::read_plain_row(TiffFile& tiff, std::uint64_t offset, std::span<std::byte> to) const {
  if (source_->read_at(offset, to.data(), to.size()) < to.size()) source_->fail_short();
  if (tiff.field<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB)
    TIFFReverseBits(reinterpret_cast<std::uint8_t*>(to.data()), std::ssize(to));
  if (TIFFIsByteSwapped(tiff.get()) != 0 && sample_bits_ % 16 == 0) swap_bytes(to, sample_bits_ / 8);
}

}  // namespace pixlane::codecs
