// Writing files: what is the same for every format.
#include <array>
#include <cstdlib>
#include <utility>

#include "io/formats.hpp"
#include "io/metadata/metadata.hpp"
#include "io/sink.hpp"
#include "support/float_mode.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using codecs::Arrangement;
using codecs::naming;
using codecs::Pages;

// The same memory, seen as planes with red first.
ImageView red_first(const ImageView& image) {
  const Format format = image.format();
  if (format.color != ColorModel::bgr && format.color != ColorModel::bgra) return image;
  std::array<Plane, max_channels> planes;
  for (int c = 0; c < format.channels(); ++c) {
    const int stored = c < 3 ? 2 - c : c;
    planes[c] = image.planes()[format.planes() > 1 ? stored : 0];
    planes[c].data = image.address(0, 0, stored);
  }
  const Format swapped{format.has_alpha() ? ColorModel::rgba : ColorModel::rgb, format.type, Layout::planar};
  return {{image.width(), image.height(), swapped}, std::span(planes).first(format.channels()), image.location()};
}

Format arranged(Format format, Arrangement arrangement) {
  if (arrangement != Arrangement::as_given) format.layout = Layout::interleaved;
  if (arrangement == Arrangement::red_first && (format.color == ColorModel::bgr || format.color == ColorModel::bgra))
    format.color = format.has_alpha() ? ColorModel::rgba : ColorModel::rgb;
  return format;
}

// The image itself if it lies as wanted, and otherwise a copy in `packed`.
ImageView arranged(const ImageView& image, Arrangement arrangement, Image& packed) {
  const ImageView pixels = arrangement == Arrangement::red_first ? red_first(image) : image;
  const ImageSpec wanted{image.width(), image.height(), arranged(image.format(), arrangement)};
  if (wanted == pixels.spec() && pixels.location().memory != Memory::device && pixels.has_plain_rows()) return pixels;
  packed = Image(wanted);
  copy(pixels, packed);
  return packed;
}

}  // namespace

class ImageWriter::State {
 public:
  template <class... To>
  explicit State(WriteOptions options, const To&... to)
      : options_(std::move(options)), sink_(to...), codec_(codecs::codec_to_write(sink_.name(), options_)) {
    options_.compression = core::lowercase(options_.compression);
  }

  [[nodiscard]] const WriteOptions& options() const { return options_; }
  [[nodiscard]] const std::string& name() const { return sink_.name(); }
  [[nodiscard]] const std::string& format() const { return codec_.name; }
  [[nodiscard]] bool holds_pages() const { return codec_.pages != Pages::one; }

  void check(const ImageSpec& spec) const {
    if (spec.format.is_table() && !codec_.holds_tables)
      throw FileError(fmt::format("{} cannot hold a table; write {}", codec_.name,
                                  spec.is_object_table() ? ".csv or .json" : ".csv, .json or .npy"));
    if (const std::string obstacle = codec_.obstacle(spec, options_); !obstacle.empty())
      throw FileError(fmt::format("{} cannot hold {}", codec_.name, obstacle));
  }

  [[nodiscard]] Metadata kept(const Metadata& metadata, Format format) const {
    if (options_.strip) return {};
    Metadata own = codecs::valid_for(metadata, format);
    if (!codec_.holds_gamma) own.gamma = 0;
    if (!codec_.holds_measurements) return {own.icc_profile, own.x_dpi, own.y_dpi, own.gamma};
    if (own.axes && own.axes->pages() != options_.pages) own.axes.reset();
    return own;
  }

  // A format that takes a page whole also makes a copy in its own way, and then the bytes.
  [[nodiscard]] std::uint64_t working_memory(const ImageSpec& spec) const {
    return codec_.row_memory != nullptr ? codec_.row_memory(spec, options_) : 3 * spec.bytes();
  }

  void begin(const PageInfo& page) {
    sink_.attempt([&] {
      const ImageSpec& spec = page.spec;
      spec.check();
      check(spec);
      require_whole_page();
      if (page.bands > 1 && (!codec_.holds_measurements || spec.format.channels() > 1 || page.bands > UINT16_MAX))
        throw FileError("only TIFF holds many bands, up to 65,535 of one channel each");
      if (encoder_ && !holds_pages())
        throw FileError(fmt::format("{} holds one page; write {}a file for each", codec_.name,
                                    codecs::extension_for(spec.format) == ".tif"sv ? ".tif, or " : ""));
      if (encoder_ && codec_.pages == Pages::frames && spec != spec_)
        throw FileError(fmt::format("a frame of {} cannot follow one of {}", spec.name(), spec_.name()));
      spec_ = spec;
      rows_left_ = std::int64_t{spec.height} * std::max(page.bands, 1);
      options_.big_tiff = options_.big_tiff || codecs::needs_big_tiff(spec.bytes() * std::max(page.bands, 1), options_);
      const core::DefaultFloatMode mode;
      if (!encoder_) encoder_ = codec_.encoder(file_ = sink_.open(codec_.pages == Pages::linked), options_);
      encoder_->begin({.spec = {spec.width, spec.height, arranged(spec.format, codec_.arrangement)},
                       .metadata = kept(page.metadata, spec.format),
                       .bands = page.bands});
    });
  }

  void add_rows(const ImageView& rows) {
    sink_.attempt([&] {
      if (rows.empty()) throw FileError("the image is a null view");
      if (rows.spec() != ImageSpec{spec_.width, rows.height(), spec_.format} || rows.height() > rows_left_)
        throw FileError(fmt::format("rows of {} cannot follow, where {} of {} are left", rows.spec().name(), rows_left_,
                                    spec_.name()));
      const core::DefaultFloatMode mode;
      rows_left_ -= rows.height();
      if (codec_.row_memory != nullptr || rows.height() == spec_.height) return encode(rows);
      if (gathered_.empty()) gathered_ = Image(spec_);
      const auto top = static_cast<int>(spec_.height - rows_left_ - rows.height());
      copy(rows, gathered_.view().region({0, top, rows.width(), rows.height()}));
      if (rows_left_ == 0) encode(std::exchange(gathered_, {}));
    });
  }

  void commit() {
    sink_.attempt([&] {
      if (!encoder_) throw FileError("there is no page to write");
      require_whole_page();
      encoder_.reset();
      sink_.commit(options_.sync);
    });
  }

 private:
  void require_whole_page() const {
    if (rows_left_ > 0) throw FileError(fmt::format("a page lacks {} of its rows", rows_left_));
  }

  void encode(const ImageView& rows) {
    Image packed;
    encoder_->add_rows(arranged(rows, codec_.arrangement, packed));
    if (codec_.pages == Pages::frames) core::flush(file_);
  }

  WriteOptions options_;
  codecs::Sink sink_;
  const codecs::Codec& codec_;
  std::FILE* file_ = nullptr;
  std::unique_ptr<codecs::Encoder> encoder_;
  ImageSpec spec_;  // Of the last page.
  std::int64_t rows_left_ = 0;
  Image gathered_;
};

ImageWriter::ImageWriter(const fs::path& path, const WriteOptions& options)
    : state_(naming("write", path.native(), [&] { return std::make_unique<State>(options, path); })) {}
ImageWriter::ImageWriter(std::FILE* stream, std::string_view name, const WriteOptions& options)
    : state_(naming("write", name, [&] { return std::make_unique<State>(options, stream, name); })) {}
ImageWriter::ImageWriter(ImageWriter&& other) noexcept = default;
ImageWriter& ImageWriter::operator=(ImageWriter&& other) noexcept = default;
ImageWriter::~ImageWriter() = default;

const std::string& ImageWriter::format() const { return state_->format(); }

bool ImageWriter::holds_pages() const { return state_->holds_pages(); }

void ImageWriter::check(const ImageSpec& spec) const {
  naming("write", state_->name(), [&] { state_->check(spec); });
}

void ImageWriter::add(const ImageView& page) { add(page, state_->options().metadata); }

void ImageWriter::add(const ImageView& page, const Metadata& metadata) {
  if (!page.empty()) begin({page.spec(), metadata});
  add_rows(page);
}

Metadata ImageWriter::kept(const Metadata& metadata, Format format) const { return state_->kept(metadata, format); }

void ImageWriter::begin(const PageInfo& page) { state_->begin(page); }

void ImageWriter::add_rows(const ImageView& rows) { state_->add_rows(rows); }

std::uint64_t ImageWriter::working_memory(const ImageSpec& spec) const { return state_->working_memory(spec); }

void ImageWriter::commit() { state_->commit(); }

void io::check_writable(const fs::path& path, const ImageSpec& spec, const WriteOptions& options) {
  ImageWriter(path, options).check(spec);
  naming("write", path.native(), [&] { codecs::Sink(path).check_place(); });
}

void io::abandon_writes() { core::AtomicFile::abandon_all(); }

void io::write(const fs::path& path, const ImageView& image, const WriteOptions& options) {
  write_pages(path, {&image, 1}, options);
}

namespace {

template <class... To>
void write_all(std::span<const ImageView> pages, WriteOptions options, const To&... to) {
  std::uint64_t bytes = 0;
  for (const ImageView& page : pages) bytes += page.spec().bytes();
  options.big_tiff = options.big_tiff || codecs::needs_big_tiff(bytes, options);
  options.pages = std::max(static_cast<int>(pages.size()), 1);
  ImageWriter writer(to..., options);
  for (const ImageView& page : pages) writer.add(page);
  writer.commit();
}

}  // namespace

void io::write_pages(const fs::path& path, std::span<const ImageView> pages, const WriteOptions& options) {
  write_all(pages, options, path);
}

std::vector<std::byte> io::encode(const ImageView& image, std::string_view format, const WriteOptions& options) {
  return encode_pages({&image, 1}, format, options);
}

std::vector<std::byte> io::encode_pages(std::span<const ImageView> pages, std::string_view format,
                                        const WriteOptions& options) {
  struct Written {
    ~Written() { std::free(data); }
    char* data = nullptr;
    std::size_t size = 0;
  } written;
  const core::File stream(open_memstream(&written.data, &written.size));
  WriteOptions named = options;
  named.format = format.empty() ? "." : format;
  write_all(pages, named, stream.get(), codecs::name_of_bytes);
  return codecs::bytes_from(written.data, written.size);
}

}  // namespace pixlane
