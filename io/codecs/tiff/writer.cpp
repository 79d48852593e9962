// Writing TIFF: strips or tiles, a directory for each page and for each level of its pyramid.
#include <deque>

#include "io/codecs/tiff/compression.hpp"
#include "io/codecs/tiff/halving.hpp"
#include "io/codecs/tiff/tags.hpp"
#include "io/codecs/tiff/tiff.hpp"
#include "io/metadata/metadata.hpp"
#include "io/row_batches.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

// A level is made a few rows at a time, since the next keeps a copy anyway.
constexpr int halved_rows = 64;

std::vector<ImageSpec> levels_of(ImageSpec page, const TiffCompression& compression, bool pyramid) {
  std::vector<ImageSpec> levels{page};
  while (pyramid && std::max(page.width, page.height) > compression.tile())
    levels.push_back(page = {core::divide_up(page.width, 2), core::divide_up(page.height, 2), page.format});
  return levels;
}

class TiffEncoder final : public Encoder {
 public:
  TiffEncoder(std::FILE* file, const WriteOptions& options) : options_(options), tiff_(file, options.big_tiff) {}

  void begin(const PageInfo& page) override {
    page_ = page;
    rows_left_ = std::int64_t{page.spec.height} * std::max(page.bands, 1);
    const TiffCompression& compression = compression_.emplace(options_, page.spec.format, page.bands);
    for (const ImageSpec& spec : levels_of(page.spec, compression, options_.pyramid))
      levels_.push_back({spec, {spec, compression.batch_rows(spec)}, levels_.empty() ? nullptr : core::scratch_file()});
    start_directory(page.spec);
    write_tags(tiff_, page.metadata);
    if (!std::exchange(has_page_, true))
      write_imagej_description(tiff_, page.metadata, options_.pages, !compression.is_none());
    // OpenSlide looks for levels among the pages. Where there are other pages, or ImageJ counts them, they go below
    // theirs.
    if (levels_.size() > 1 && (options_.pages > 1 || page.metadata.scale)) {
      const std::vector<std::uint64_t> children(levels_.size() - 1);
      tiff_.set(TIFFTAG_SUBIFD, static_cast<int>(children.size()), children.data());
    }
  }

  void add_rows(const ImageView& rows) override {
    add_to_level(0, rows);
    rows_left_ -= rows.height();
    if (rows_left_ > 0) return;
    tiff_.require(TIFFWriteDirectory(tiff_.get()) != 0);
    for (std::size_t index = 1; index < levels_.size(); ++index) write_reduced(levels_[index]);
    levels_.clear();
  }

 private:
  struct Level {
    ImageSpec spec;
    RowBatches batches;
    // libtiff writes one directory at a time, so the blocks of a reduced level wait here, with these lengths.
    core::File waiting;
    std::vector<std::uint32_t> lengths{};
    Image halved{};
  };

  void start_directory(const ImageSpec& spec) {
    compression_->describe(tiff_, spec);
    next_block_ = 0;
  }

  void write_block(std::span<const std::byte> block) {
    tiff_.require((compression_->tile() > 0 ? TIFFWriteRawTile : TIFFWriteRawStrip)(
                      tiff_.get(), next_block_++, const_cast<std::byte*>(block.data()), std::ssize(block)) >= 0);
  }

  void add_to_level(std::size_t index, const ImageView& rows) {
    Level& level = levels_[index];
    level.batches.add(rows, [&](const ImageView& batch) {
      compression_->compress(batch, compression_->block_rows(level.spec), index > 0,
                             [&](std::span<const std::byte> block) {
                               if (index == 0) return write_block(block);
                               put(level.waiting.get(), block);
                               level.lengths.push_back(block.size());
                             });
      if (index + 1 < levels_.size()) reduce(index, batch);
    });
  }

  void reduce(std::size_t index, const ImageView& rows) {
    Image& halved = levels_[index].halved;
    if (halved.empty()) halved = Image({levels_[index + 1].spec.width, halved_rows, rows.format()});
    for (int top = 0; top < rows.height(); top += 2 * halved_rows) {
      const int count = std::min(2 * halved_rows, rows.height() - top);
      const ImageView half = halved.view().region({0, 0, halved.width(), core::divide_up(count, 2)});
      halve(rows.region({0, top, rows.width(), count}), half, page_.metadata.no_data, options_.threads);
      add_to_level(index + 1, half);
    }
  }

  void write_reduced(const Level& level) {
    start_directory(level.spec);
    tiff_.set(TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE);
    const Metadata& full = page_.metadata;
    write_tags(tiff_, rescaled({.x_dpi = full.x_dpi, .y_dpi = full.y_dpi, .no_data = full.no_data, .scale = full.scale},
                               1.0 * level.spec.width / page_.spec.width, 1.0 * level.spec.height / page_.spec.height));
    core::restart(level.waiting.get());
    std::vector<std::byte> block;
    for (const std::uint32_t length : level.lengths) {
      throw_if_stopped();
      block.resize(length);
      if (std::fread(block.data(), 1, length, level.waiting.get()) < length) fail_system();
      write_block(block);
    }
    tiff_.require(TIFFWriteDirectory(tiff_.get()) != 0);
  }

  const WriteOptions& options_;
  TiffFile tiff_;
  bool has_page_ = false;

  // Of the page in hand.
  PageInfo page_;
  std::optional<TiffCompression> compression_;
  std::deque<Level> levels_;
  std::int64_t rows_left_ = 0;
  std::uint32_t next_block_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> tiff_encoder(std::FILE* file, const WriteOptions& options) {
  return std::make_unique<TiffEncoder>(file, options);
}

std::uint64_t tiff_row_memory(const ImageSpec& spec, const WriteOptions& options) {
  const TiffCompression compression(options, spec.format, 0);
  const std::vector<ImageSpec> levels = levels_of(spec, compression, options.pyramid);
  std::uint64_t bytes = compression.memory_needed(spec);
  for (const ImageSpec& level : std::span(levels).subspan(1))
    bytes += one_row(level, options) * (compression.batch_rows(level) + halved_rows);
  return bytes;
}

}  // namespace pixlane::codecs
