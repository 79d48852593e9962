// Reading files: what is the same for every format.
#include <map>
#include <set>

#include "io/codecs/samples.hpp"
#include "io/formats.hpp"
#include "io/metadata.hpp"
#include "io/orientation.hpp"
#include "io/pages.hpp"
#include "pixlane/engine.hpp"
#include "pixlane/stages.hpp"
#include "support/arithmetic.hpp"
#include "support/float_mode.hpp"

namespace pixlane {

namespace fs = std::filesystem;
using codecs::naming;

namespace {

Rect whole(const ImageSpec& spec) { return {0, 0, spec.width, spec.height}; }

ImageSpec shrunk(const ImageSpec& spec, int shrink) {
  return {core::divide_up(spec.width, shrink), core::divide_up(spec.height, shrink), spec.format};
}

void check_shrink(int shrink) {
  if (shrink != 1 && shrink != 2 && shrink != 4 && shrink != 8)
    throw FileError(fmt::format("shrink is {}; give 1, 2, 4 or 8", shrink));
}

// Whether a decoder can write there by itself.
bool takes_rows(const ImageView& to, const ImageSpec& spec) {
  return !to.empty() && to.writable() && to.spec() == spec && to.location().memory != Memory::device &&
         to.has_plain_rows() && to.planes()[0].row_stride == std::ssize(codecs::row_of(to, 0));
}

}  // namespace

class ImageReader::State {
 public:
  template <class From>
  static std::unique_ptr<State> open(const From& from, std::string_view name, const ReadOptions& options) {
    return naming("read", name, [&] { return std::make_unique<State>(from, name, options); });
  }

  template <class From>
  State(const From& from, std::string_view name, ReadOptions options)
      : name_(name), options_(std::move(options)), source_(from), codec_(codecs::codec_to_read(source_)) {
    check_shrink(options_.shrink);
    if (options_.type.value_or(SampleType::i32) != SampleType::i32)
      throw FileError(
          fmt::format("type is {}; only i32 can be asked for, and convert makes any other", to_string(*options_.type)));
    source_.load();
    decoder_ = codec_.decoder(source_, [this](const std::string& message) { notice(message); });
    if (options_.type) decoder_->keep_integers();
  }

  [[nodiscard]] const std::string& format() const { return codec_.name; }
  [[nodiscard]] int pages() const { return decoder_->pages(); }

  [[nodiscard]] std::optional<codecs::StackLengths> stack_lengths() const { return decoder_->stack_lengths(); }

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
    result.spec = shrunk(result.spec, options_.shrink);
    result.metadata.x_dpi /= options_.shrink;
    result.metadata.y_dpi /= options_.shrink;
    return options_.orient ? codecs::upright(std::move(result)) : result;
  }

  SourceInfo source_info(int page, const codecs::Header& header) {
    check_claim(header);
    return {info(page, header).spec, options_.shrink == 1 ? header.coding : Coding::other, source_.size(),
            orientation_of(header), header.lists_others};
  }

  std::span<const std::byte> content(std::vector<std::byte>& room) {
    return naming("read", name_, [&] { return source_.all(room); });
  }

  void check_limits(const codecs::Header& header) const {
    check_limits(header, header.coding == Coding::other ? header.spec : shrunk(header.spec, options_.shrink));
  }

  void check_readable(const codecs::Header& header) const {
    check_limits(header);
    decoder_->probe();
  }

  Image read(int page, const codecs::Header& header) {
    if (!turns(header) && options_.shrink == 1) return decode(page, header);
    check_limits(header);
    if (header.coding == Coding::other) return averaged(read_upright(page, header));
    Image result(info(page, header).spec);
    decoder_->decode_part({whole(result.spec()), options_.shrink, orientation_of(header)}, result);
    return result;
  }

  void read(int page, const codecs::Header& header, const Rect& part, int shrink, const ImageView& to) {
    check_shrink(shrink);
    if (shrink > 1 && (header.coding == Coding::other || options_.shrink > 1))
      throw FileError("only a JPEG can be decoded at a smaller size, and only by one factor");
    const ImageSpec spec = header.wide_integers ? ImageSpec{} : shrunk(info(page, header).spec, shrink);
    const ImageSpec of_part{part.width, part.height, spec.format};
    const bool is_inside = !part.empty() && part.x >= 0 && part.y >= 0 && part.x <= spec.width - part.width &&
                           part.y <= spec.height - part.height;
    if (is_inside && header.coding != Coding::other && takes_rows(to, of_part)) {
      check_limits(header, of_part);
      decoder_->decode_part({part, shrink * options_.shrink, orientation_of(header)}, to);
    } else if (shrink > 1) {
      throw FileError(fmt::format("the part must lie inside {}, and go to host rows of its size", spec.name()));
    } else if (part == whole(spec) && options_.shrink == 1 && takes_rows(to, spec)) {
      check_limits(header);
      if (!turns(header)) return decoder_->decode(to);
      codecs::copy_upright(decode(page, header), header.orientation, to);
    } else {
      copy(read(page, header).view().region(part), to);
    }
  }

 private:
  [[nodiscard]] int orientation_of(const codecs::Header& header) const {
    return options_.orient ? header.orientation : 1;
  }
  [[nodiscard]] bool turns(const codecs::Header& header) const { return orientation_of(header) != 1; }

  void check_claim(const codecs::Header& header) const {
    codecs::require_pixels(header.spec, options_.max_pixels);
    if (!options_.max_pixels)
      codecs::require_plausible(std::max<std::uint64_t>(header.spec.bytes(), header.working_bytes), source_.size());
  }

  void check_limits(const codecs::Header& header, const ImageSpec& decoded) const {
    check_claim(header);
    const std::uint64_t second_image = turns(header) || header.wide_integers ? decoded.bytes() : 0;
    codecs::require_memory(decoded.bytes() + std::max(header.working_bytes, second_image), header.spec.name());
  }

  Image read_upright(int page, const codecs::Header& header) {
    if (!turns(header)) return decode(page, header);
    const Image stored = decode(page, header);
    Image result(codecs::upright({stored.spec(), {}, header.orientation}).spec);
    codecs::copy_upright(stored, header.orientation, result);
    return result;
  }

  [[nodiscard]] Image averaged(Image image) const {
    if (options_.shrink == 1) return image;
    const auto [width, height, format] = shrunk(image.spec(), options_.shrink);
    const Filter filter = format.type == SampleType::i32 ? Filter::nearest : Filter::area;
    Pipeline pipeline = resize({.width = width, .height = height, .filter = filter});
    if (format.type == SampleType::f16) pipeline = convert(SampleType::f32) | pipeline | convert(SampleType::f16);
    return Engine({.backend = Backend::cpu, .threads = 1}).run(pipeline, image);
  }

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
  state_->with_page(page, [&](const codecs::Header& header) {
    state_->read(page, header, whole(state_->info(page, header).spec), 1, to);
  });
}

std::vector<std::vector<int>> ImageReader::stacks(std::string_view axis) {
  return state_->with_page(0, [&](const codecs::Header& /*header*/) {
    return codecs::stacks_along(axis, state_->stack_lengths(), pages());
  });
}

SourceInfo ImageReader::source_info(int page) {
  return state_->with_page(page, [&](const codecs::Header& header) { return state_->source_info(page, header); });
}

void ImageReader::decode(int page, const Rect& part, int shrink, const ImageView& to) {
  state_->with_page(page, [&](const codecs::Header& header) { state_->read(page, header, part, shrink, to); });
}

std::span<const std::byte> ImageReader::content(std::vector<std::byte>& room) { return state_->content(room); }

}  // namespace pixlane
