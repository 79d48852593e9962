// Writing files: what is the same for every format.
#include <array>
#include <cstdlib>

#include "io/formats.hpp"
#include "io/metadata.hpp"
#include "io/pages.hpp"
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

// The image itself if it lies as wanted, and otherwise a copy in `packed`.
ImageView arranged(const ImageView& image, Arrangement arrangement, Image& packed) {
  const ImageView pixels = arrangement == Arrangement::red_first ? red_first(image) : image;
  ImageSpec wanted = pixels.spec();
  if (arrangement != Arrangement::as_given) wanted.format.layout = Layout::interleaved;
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
    if (const std::string obstacle = codec_.obstacle(spec); !obstacle.empty())
      throw FileError(fmt::format("{} cannot hold {}", codec_.name, obstacle));
  }

  void add(const ImageView& page, const Metadata& metadata) {
    sink_.attempt([&] {
      if (page.empty()) throw FileError("the image is a null view");
      check(page.spec());
      if (encoder_ && !holds_pages())
        throw FileError(fmt::format("{} holds one page; write {}a file for each", codec_.name,
                                    codecs::extension_for(page.format()) == ".tif"sv ? ".tif, or " : ""));
      if (encoder_ && codec_.pages == Pages::frames && page.spec() != last_)
        throw FileError(fmt::format("a frame of {} cannot follow one of {}", page.spec().name(), last_.name()));
      last_ = page.spec();
      Image packed;
      const ImageView pixels = arranged(page, codec_.arrangement, packed);
      options_.big_tiff = options_.big_tiff || page.spec().bytes() >= big_tiff_bytes;
      const core::DefaultFloatMode mode;
      if (!encoder_) encoder_ = codec_.encoder(file_ = sink_.open(codec_.pages == Pages::linked), options_);
      encoder_->add(pixels, codecs::valid_for(metadata, pixels.format()));
      if (codec_.pages == Pages::frames) core::flush(file_);
    });
  }

  void commit() {
    sink_.attempt([&] {
      if (!encoder_) throw FileError("there is no page to write");
      encoder_.reset();
      sink_.commit(options_.sync);
    });
  }

 private:
  WriteOptions options_;
  codecs::Sink sink_;
  const codecs::Codec& codec_;
  std::FILE* file_ = nullptr;
  std::unique_ptr<codecs::Encoder> encoder_;
  ImageSpec last_;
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

void ImageWriter::add(const ImageView& page, const Metadata& metadata) { state_->add(page, metadata); }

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
  options.big_tiff = options.big_tiff || bytes >= big_tiff_bytes;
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
