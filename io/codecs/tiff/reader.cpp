// Reading TIFF: any rectangle of a page, from the blocks that it touches. Each thread has a handle of its own.
#include <algorithm>
#include <deque>

#include "io/codecs/tiff/blocks.hpp"
#include "io/codecs/tiff/dialects.hpp"
#include "io/codecs/tiff/tags.hpp"
#include "io/codecs/tiff/tiff.hpp"
#include "io/metadata/metadata.hpp"
#include "io/parallel.hpp"
#include "support/aligned_buffer.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

// So much of a page repays starting a thread.
constexpr std::size_t bytes_for_a_thread = std::size_t{1} << 20;

class TiffDecoder final : public Decoder {
 public:
  explicit TiffDecoder(const Opened& file)
      : Decoder(file),
        tiff_(handles_.emplace_back(source_, notify_).file),
        imagej_(tiff_),
        pages_(list_pages(tiff_, source_, options_.level == 0 ? notify_ : [](const std::string&) {})) {}

  [[nodiscard]] int pages() const override { return static_cast<int>(pages_.size()); }

  [[nodiscard]] std::optional<StackAxes> stack_axes() const override { return imagej_.axes; }

  Header select(int page) override {
    const Levels& levels = pages_[page];
    require_level(options_.level, static_cast<int>(levels.size()));
    Header header;
    header.levels = static_cast<int>(levels.size());
    header.spec = go_to(levels[0]);
    header.metadata = read_tags(tiff_);
    header.metadata.scale = imagej_.scale;
    if (imagej_.names_axes && pages() > 1) header.metadata.axes = imagej_.axes;
    header.orientation = std::clamp<int>(tiff_.field<std::uint16_t>(TIFFTAG_ORIENTATION), 1, 8);
    losses_.clear();
    notice_lost_meaning(tiff_, pages() > 1, [&](const std::string& loss) { losses_.push_back(loss); });
    if (options_.level > 0) {
      const ImageSpec full = std::exchange(header.spec, go_to(levels[options_.level]));
      header.metadata = rescaled(std::move(header.metadata), 1.0 * header.spec.width / full.width,
                                 1.0 * header.spec.height / full.height);
    }
    no_data_ = header.metadata.no_data.value_or(0);
    const TiffPixels& pixels = pixels_.emplace(tiff_, options_, header.metadata, notify_);
    header.spec.format = pixels.format();
    header.bands = pixels.bands();
    header.wide_integers = pixels.type.is_wide_integer() && !options_.type;
    spec_ = header.spec;
    blocks_.emplace(tiff_, source_, pixels, spec_);
    describe_access(header);
    return header;
  }

  // libtiff sets a codec up only for the first block. That can be a whole page, so pages that are alike share one try.
  void probe() override {
    const std::array<int, 4> kind{tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION), pixels_->photometric,
                                  pixels_->type.bits, pixels_->samples};
    if (kind == supported_kind_) return;
    std::array<char, 1024> reason{};
    if (pixels_->is_subsampled() && TIFFRGBAImageOK(tiff_.get(), reason.data()) == 0)
      fail_unsupported(fmt::format("a TIFF in YCbCr that libtiff does not decode ({})", reason.data()));
    std::vector<std::byte> row(blocks_->row_bytes);
    (blocks_->is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff_.get(), 0, row.data(), std::ssize(row));
    tiff_.require_supported();
    supported_kind_ = kind;
  }

  void decode(const Rect& rect, const ImageView& to) override {
    if (pixels_->is_subsampled()) return decode_subsampled(to);
    const std::size_t pixel_bytes = to.format().plane_pixel_bytes();
    each_row(rect, 0, pixels_->planes, [&](const TiffPixels::Row& row, int left, int y, Handle& own) {
      if (left >= rect.x)
        return pixels_->convert(row, {to.address(left - rect.x, y - rect.y), row.width * pixel_bytes}, own.scratch);
      // Packed samples cannot be entered in the middle.
      own.row.resize(row.width * pixel_bytes);
      pixels_->convert(row, own.row, own.scratch);
      std::ranges::copy(std::span(own.row).subspan((rect.x - left) * pixel_bytes), to.address(0, y - rect.y));
    });
  }

  void decode_bands(const Rect& rect, std::span<const int> bands, const ImageView& to) override {
    const int in_a_plane = pixels_->samples / pixels_->planes;
    const std::ptrdiff_t sample_bytes = size_of(to.format().type);
    const auto take = [&](int plane, std::size_t first, std::size_t end) {
      each_row(rect, plane, 1, [&](const TiffPixels::Row& row, int left, int y, Handle& own) {
        own.row.resize(row.width * in_a_plane * sample_bytes);
        pixels_->convert(row, own.row, own.scratch);
        const int skipped = std::max(rect.x - left, 0);
        const ImageSpec line{static_cast<int>(row.width) - skipped, 1, to.format()};
        for (std::size_t i = first; i < end; ++i) {
          const Plane band{&own.row[(std::ptrdiff_t{skipped} * in_a_plane + bands[i] - plane) * sample_bytes],
                           std::ssize(own.row), in_a_plane * sample_bytes};
          copy_channel(
              {line, {&band, 1}}, 0,
              to.region({left + skipped - rect.x, static_cast<int>(i) * rect.height + y - rect.y, line.width, 1}), 0);
        }
      });
    };
    if (pixels_->planes == 1) return take(0, 0, bands.size());
    for (std::size_t i = 0; i < bands.size(); ++i) take(bands[i], i, i + 1);
  }

 private:
  struct Handle {
    Handle(Source& source, const Notify& notify) : file(source, notify) {}

    TiffFile file;
    std::uint64_t selection = 0;  // The one that it is set up for.
    int plane = -1;               // With the next, where it stands in blocks that come in order.
    int next_row = 0;
    core::AlignedBuffer blocks;
    std::vector<std::byte> row;
    std::vector<std::byte> scratch;
  };

  ImageSpec go_to(std::uint64_t directory) {
    directory_ = directory;
    tiff_.require(TIFFSetSubDirectory(tiff_.get(), directory) != 0);
    handles_[0].selection = ++selection_;
    handles_[0].plane = -1;
    return checked_spec(tiff_.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH), tiff_.field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                        gray8);
  }

  [[nodiscard]] int threads_for(std::uint64_t bytes, std::uint64_t blocks) const {
    const std::uint64_t most = blocks_->is_in_order() ? 1 : std::min(bytes / bytes_for_a_thread, blocks);
    return static_cast<int>(std::clamp<std::uint64_t>(most, 1, thread_count(options_.threads)));
  }

  void describe_access(Header& header) const {
    const TiffBlocks& blocks = *blocks_;
    const std::uint64_t count =
        std::uint64_t{1} * core::divide_up(spec_.width, blocks.width) * core::divide_up(spec_.height, blocks.height);
    const int planes = header.bands > 0 ? 1 : pixels_->planes;
    const int handles = blocks.is_in_order() ? (header.bands > 0 ? std::min(pixels_->planes, max_channels) : planes)
                                             : threads_for(count * blocks.bytes * planes, count);
    // Each handle also has the offset and the length of every block.
    header.working_bytes =
        handles * (blocks.bytes * planes + blocks.most_stored_bytes() + 16 * count * pixels_->planes);
    header.mixes_bands = header.bands > 0 && pixels_->planes == 1;
    if (pixels_->is_subsampled()) {
      header.working_bytes += spec_.bytes() / 3 * 4;
      return;
    }
    header.access = blocks.is_in_order() ? Access::rows_in_order : Access::any_rectangle;
    header.block_width = blocks.width;
    header.block_height = blocks.height;
  }

  // Handles are added before the threads start.
  Handle& handle(std::size_t index) {
    Handle& own = handles_[index];
    if (std::exchange(own.selection, selection_) == selection_) return own;
    own.file.require(TIFFSetSubDirectory(own.file.get(), directory_) != 0);
    pixels_->set_up(own.file);
    own.plane = -1;
    return own;
  }

  // Each plane that comes in order keeps a handle while it is being read. Of many bands, up to four take turns.
  Handle& handle_in_order(int plane, int row) {
    const auto stands_there = [&](const Handle& own) {
      return own.selection == selection_ && own.plane == plane && own.next_row == row;
    };
    auto index = static_cast<std::size_t>(std::ranges::find_if(handles_, stands_there) - handles_.begin());
    if (index == handles_.size()) index = next_in_turn_++ % std::min(pixels_->planes, max_channels + 1);
    while (handles_.size() <= index) handles_.emplace_back(source_, notify_);
    const bool is_in_place = stands_there(handles_[index]);
    Handle& own = handle(index);
    std::vector<std::byte> passed(is_in_place ? 0 : blocks_->bytes);
    for (int y = 0; !is_in_place && y < row; ++y) blocks_->decompress(own.file, 0, y, plane, passed.data());
    own.plane = plane;
    own.next_row = row + 1;
    return own;
  }

  // Calls `use(row, left, y, handle)` with each row of each block, from the block's left edge to the rectangle's right.
  template <class Use>
  void each_row(const Rect& rect, int first_plane, int planes, const Use& use) {
    start_decoding();
    const TiffBlocks& blocks = *blocks_;
    const int first_column = rect.x / blocks.width;
    const int first_row = rect.y / blocks.height;
    const std::size_t columns = core::divide_up(rect.right(), blocks.width) - first_column;
    const std::size_t count = columns * (core::divide_up(rect.bottom(), blocks.height) - first_row);
    const int threads = threads_for(count * blocks.bytes * planes, count);
    while (std::ssize(handles_) < threads) handles_.emplace_back(source_, notify_);
    in_parallel(threads, count, [&](std::size_t task, int slot) {
      const int left = (first_column + static_cast<int>(task % columns)) * blocks.width;
      const int top = (first_row + static_cast<int>(task / columns)) * blocks.height;
      Handle& own = handle(slot);
      std::byte* const stored = own.blocks.reserve(blocks.bytes * planes);
      for (int i = 0; i < planes; ++i) {
        const int plane = first_plane + i;
        decompress((blocks.is_in_order() ? handle_in_order(plane, top) : own).file, left, top, plane,
                   stored + i * blocks.bytes);
      }
      const std::size_t width = std::min(blocks.width, rect.right() - left);
      for (int y = std::max(top, rect.y); y < std::min(top + blocks.height, rect.bottom()); ++y)
        use(TiffPixels::Row{stored + (y - top) * blocks.row_bytes, blocks.bytes, width}, left, y, own);
    });
  }

  void start_decoding() {
    std::ranges::for_each(std::exchange(losses_, {}), notify_);
    pixels_->type.notice_rounding(notify_);
    pixels_->prepare();
  }

  void decompress(TiffFile& file, int left, int top, int plane, std::byte* to) const {
    if (blocks_->decompress(file, left, top, plane, to)) return;
    notify_(fmt::format("it leaves out some {}, which are read as {}", blocks_->is_tiled ? "tiles" : "strips",
                        pixels_->type.no_data ? "NaN" : fmt::format("{}", no_data_)));
    fill_samples(pixels_->type, no_data_, {to, blocks_->bytes});
  }

  // libtiff knows the subsamplings and coefficients. Asking for the stored orientation keeps it from flipping rows.
  void decode_subsampled(const ImageView& image) {
    start_decoding();
    Image packed({image.width(), image.height(), rgba8});
    tiff_.require_decoded(TIFFReadRGBAImageOriented(tiff_.get(), image.width(), image.height(),
                                                    reinterpret_cast<std::uint32_t*>(packed.bytes().data()),
                                                    tiff_.field<std::uint16_t>(TIFFTAG_ORIENTATION), 1) != 0);
    copy(ImageView(image.spec(), packed.view().planes()), image);
  }

  std::deque<Handle> handles_;
  TiffFile& tiff_;  // The first.
  ImagejStack imagej_;
  std::vector<Levels> pages_;
  std::array<int, 4> supported_kind_{};
  int next_in_turn_ = 0;

  // Of the page that is selected.
  std::uint64_t selection_ = 0;
  std::uint64_t directory_ = 0;
  ImageSpec spec_;
  double no_data_ = 0;
  std::vector<std::string> losses_;
  std::optional<TiffPixels> pixels_;
  std::optional<TiffBlocks> blocks_;
};

}  // namespace

std::unique_ptr<Decoder> tiff_decoder(const Opened& file) { return std::make_unique<TiffDecoder>(file); }

}  // namespace pixlane::codecs
