// Reading files: what is the same for every format.
#include <map>
#include <set>

#include "io/codecs/samples.hpp"
#include "io/formats.hpp"
#include "io/metadata.hpp"
#include "io/orientation.hpp"
#include "support/float_mode.hpp"

namespace pixlane {

namespace fs = std::filesystem;
using codecs::naming;

class ImageReader::State {
 public:
  template <class From>
  static std::unique_ptr<State> open(const From& from, std::string_view name, const ReadOptions& options) {
    return naming("read", name, [&] { return std::make_unique<State>(from, name, options); });
  }

  template <class From>
  State(const From& from, std::string_view name, ReadOptions options)
      : name_(name), options_(std::move(options)), source_(from), codec_(codecs::codec_to_read(source_)) {
    source_.load();
    decoder_ = codec_.decoder(source_, [this](const std::string& message) { notice(message); });
  }

  [[nodiscard]] const std::string& format() const { return codec_.name; }
  [[nodiscard]] int pages() const { return decoder_->pages(); }

  /// Calls `action` with the page's header.
  template <class Action>
  auto with_page(int page, const Action& action) {
    return naming("read", name_, [&] {
      if (page < 0 || page >= pages())
        throw FileError(fmt::format("it has {} page(s), counted from 0, so there is no page {}", pages(), page));
      const core::DefaultFloatMode mode;
      return action(decoder_->select(page));
    });
  }

  PageInfo info(int page, const codecs::Header& header) {
    PageInfo result = header;
    if (header.wide_integers)
      result.spec.format.type = narrowed_.contains(page) ? narrowed_[page] : decode(page, header).format().type;
    result.metadata = codecs::valid_for(std::move(result.metadata), result.spec.format);
    return options_.orient ? codecs::upright(std::move(result)) : result;
  }

  void check_limits(const codecs::Header& header) const {
    codecs::require_pixels(header.spec, options_.max_pixels);
    const std::uint64_t bytes = header.spec.bytes();
    if (!options_.max_pixels) codecs::require_plausible(std::max(bytes, header.working_bytes), source_.size());
    const std::uint64_t second_image = turns(header) || header.wide_integers ? bytes : 0;
    codecs::require_memory(bytes + std::max(header.working_bytes, second_image), header.spec.name());
  }

  void check_readable(const codecs::Header& header) const {
    check_limits(header);
    decoder_->probe();
  }

  Image read(int page, const codecs::Header& header) {
    if (!turns(header)) return decode(page, header);
    check_limits(header);
    if (header.wide_integers) {
      const Image stored = decode(page, header);
      Image result(info(page, header).spec);
      codecs::copy_upright(stored, header.orientation, result);
      return result;
    }
    Image result(info(page, header).spec);
    decoder_->decode_upright(header, result);
    return result;
  }

  void read(int page, const codecs::Header& header, const ImageView& to) {
    const bool direct = !header.wide_integers && !to.empty() && to.writable() && to.spec() == info(page, header).spec &&
                        to.location().memory != Memory::device && to.has_plain_rows() &&
                        to.planes()[0].row_stride == std::ssize(codecs::row_of(to, 0));
    if (!direct) return copy(read(page, header), to);
    check_limits(header);
    turns(header) ? decoder_->decode_upright(header, to) : decoder_->decode(to);
  }

 private:
  [[nodiscard]] bool turns(const codecs::Header& header) const { return options_.orient && header.orientation != 1; }

  Image decode(int page, const codecs::Header& header) {
    check_limits(header);
    Image image(header.spec);
    decoder_->decode(image);
    if (header.wide_integers) {
      image = codecs::narrowed(std::move(image));
      narrowed_[page] = image.format().type;
      notice(fmt::format("its wide integers are read as {}, which holds them all", to_string(image.format().type)));
    }
    return image;
  }

  void notice(const std::string& message) {
    if (options_.notice && noticed_.insert(message).second)
      options_.notice(core::printable(fmt::format("'{}': {}", name_, message)));
  }

  std::string name_;
  ReadOptions options_;
  std::set<std::string> noticed_;
  std::map<int, SampleType> narrowed_;
  codecs::Source source_;
  const codecs::Codec& codec_;
  std::unique_ptr<codecs::Decoder> decoder_;
};

ImageReader::ImageReader(const fs::path& path, const ReadOptions& options)
    : state_(State::open(path, path.native(), options)) {}
ImageReader::ImageReader(std::FILE* stream, std::string_view name, const ReadOptions& options)
    : state_(State::open(stream, name, options)) {}
ImageReader::ImageReader(std::span<const std::byte> content, std::string_view name, const ReadOptions& options)
    : state_(State::open(content, name, options)) {}
ImageReader::ImageReader(ImageReader&& other) noexcept = default;
ImageReader& ImageReader::operator=(ImageReader&& other) noexcept = default;
ImageReader::~ImageReader() = default;

const std::string& ImageReader::format() const { return state_->format(); }

int ImageReader::pages() const { return state_->pages(); }

PageInfo ImageReader::info(int page) {
  return state_->with_page(page, [&](const codecs::Header& header) { return state_->info(page, header); });
}

void ImageReader::check_limits(int page) {
  state_->with_page(page, [&](const codecs::Header& header) { state_->check_limits(header); });
}

void ImageReader::check_readable(int page) {
  state_->with_page(page, [&](const codecs::Header& header) { state_->check_readable(header); });
}

Image ImageReader::read(int page) {
  return state_->with_page(page, [&](const codecs::Header& header) { return state_->read(page, header); });
}

void ImageReader::read(int page, const ImageView& to) {
  state_->with_page(page, [&](const codecs::Header& header) { state_->read(page, header, to); });
}

Image io::read(const fs::path& path, const ReadOptions& options) {
  ImageReader reader(path, options);
  naming("read", path.native(), [&] {
    if (reader.pages() == 1) return;
    throw FileError(fmt::format("it has {} pages or frames, where one image is wanted; use read_page or read_pages",
                                reader.pages()));
  });
  return reader.read();
}

Image io::read_page(const fs::path& path, int page, const ReadOptions& options) {
  return ImageReader(path, options).read(page);
}

std::vector<Image> io::read_pages(const fs::path& path, const ReadOptions& options) {
  ImageReader reader(path, options);
  std::uint64_t bytes = 0;
  for (int page = 0; page < reader.pages(); ++page) {
    reader.check_limits(page);
    bytes += reader.info(page).spec.bytes();
  }
  naming("read", path.native(), [&] { codecs::require_memory(bytes, "holding all its pages"); });
  std::vector<Image> pages;
  pages.reserve(reader.pages());
  for (int page = 0; page < reader.pages(); ++page) pages.push_back(reader.read(page));
  return pages;
}

}  // namespace pixlane
