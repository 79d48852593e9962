// The list of file formats, and choosing one.
#include "io/formats.hpp"

#include <algorithm>
#include <array>

#include "support/words.hpp"

namespace pixlane {
namespace codecs {
namespace {

using namespace std::string_view_literals;

const std::vector<Codec>& all_codecs() {
  static const auto& list = core::lasting(std::vector{png(), jpeg(), tiff(), webp(), gif(), avif(), heif(), bmp(),
                                                      pnm(), pbm(), pam(), pfm(), npy(), y4m(), raw(), csv(), json()});
  return list;
}

// Images that people have and that are not read. Knowing them turns a puzzle into a clear refusal.
struct Foreign {
  std::size_t offset;
  std::string_view signature;
  std::string_view name;
};
constexpr auto foreign_formats = std::to_array<Foreign>({
    {4, "ftypcrx", "camera raw"},
    {8, "CR\x02\0"sv, "camera raw"},
    {0, "FUJIFILMCCD-RAW", "camera raw"},
    {0, "IIRO", "camera raw"},
    {0, "IIU\0"sv, "camera raw"},
    {0, "\xFF\x0A", "JPEG XL"},
    {4, "JXL \r\n", "JPEG XL"},
    {4, "jP  \r\n", "JPEG 2000"},
    {0, "\xFF\x4F\xFF\x51", "JPEG 2000"},
    {0, "v/1\x01", "OpenEXR"},
    {0, "8BPS", "Photoshop"},
    {0, "SIMPLE  =", "FITS"},
});

std::string_view foreign_name(std::string_view start) {
  const auto* found = std::ranges::find_if(foreign_formats, [&](const Foreign& format) {
    return start.substr(std::min(format.offset, start.size())).starts_with(format.signature);
  });
  return found != foreign_formats.end() ? found->name : "";
}

const Codec* recognised(std::string_view start) {
  const auto found = std::ranges::find_if(
      all_codecs(), [&](const Codec& codec) { return codec.recognises != nullptr && codec.recognises(start); });
  return found != all_codecs().end() ? &*found : nullptr;
}

const Codec* with_extension(std::string_view extension) {
  const std::string wanted = core::lowercase(extension);
  const auto found = std::ranges::find_if(
      all_codecs(), [&](const Codec& codec) { return std::ranges::count(codec.extensions, wanted) > 0; });
  return found != all_codecs().end() ? &*found : nullptr;
}

void require_built(const Codec& codec) {
  if (codec.missing.empty()) return;
  fail_unsupported(
      fmt::format("this build of pixlane has no {}; install {}, and build it again", codec.name, codec.missing));
}

void check_options(const Codec& codec, const WriteOptions& options) {
  if (options.quality < 1 || options.quality > 100)
    throw FileError(fmt::format("the quality must be from 1 to 100, not {}", options.quality));
  constexpr int tile_unit = 16;
  constexpr int largest_tile = 8192;
  if (options.tile < 0 || options.tile > largest_tile || options.tile % tile_unit != 0)
    throw FileError(fmt::format("a tile's side is a multiple of {} up to {}, such as 256, not {}", tile_unit,
                                largest_tile, options.tile));
  if (options.threads < 0 || options.pages < 1) throw FileError("threads are counted from 0, and pages from 1");
  if (!codec.has_tiles && (options.tile > 0 || options.pyramid))
    throw FileError(fmt::format("{} has neither tiles nor pyramids; write .tif", codec.name));
  if (!codec.has_progression && options.progressive)
    throw FileError(fmt::format("{} is not written progressively; only JPEG is", codec.name));
  if (!codec.has_subsampling && options.subsampling)
    throw FileError(fmt::format("{} has no choice of subsampling; JPEG and AVIF have", codec.name));
  const std::string word = core::lowercase(options.compression);
  const bool level = word.size() == 1 && word[0] >= '0' && word[0] <= '9';
  if (word.empty() || (level && codec.has_levels) || std::ranges::count(codec.compressions, word) > 0) return;
  std::vector<std::string> choices = codec.compressions;
  if (codec.has_levels) choices.emplace_back("a level from 0 to 9");
  throw FileError(fmt::format("{} has no compression '{}'; it takes {}", codec.name, word, core::one_of(choices)));
}

}  // namespace

const Codec& codec_to_read(Source& source) {
  const std::string_view start = source.peek(signature_bytes);
  if (start.empty()) throw FileError("the file is empty");
  if (start.starts_with("YUV4MPEG2")) fail_unsupported("it is a Y4M video, not an image");
  const Codec* codec = recognised(start);
  // Canon's raw files are also TIFF files, whose first page is only a preview.
  const std::string_view foreign = foreign_name(start);
  if (codec != nullptr && (foreign.empty() || codec->name != "TIFF")) {
    require_built(*codec);
    return *codec;
  }
  if (!foreign.empty()) fail_unsupported(fmt::format("{} files are not read; convert it to PNG or TIFF", foreign));
  std::vector<std::string> names;
  for (const Codec& known : all_codecs()) {
    if (known.recognises != nullptr) names.push_back(known.name);
  }
  fail_unsupported(fmt::format("it is not a {} file", core::one_of(names)));
}

const Codec& codec_named(const std::filesystem::path& name, const std::string& format) {
  const Codec* codec = with_extension(format.empty()            ? name.extension().string()
                                      : format.starts_with('.') ? format
                                                                : fmt::format(".{}", format));
  if (codec != nullptr) {
    require_built(*codec);
    if (codec->encoder != nullptr) return *codec;
    throw FileError(
        fmt::format("{} is read, but not written; name the output .jpg or .png, or give --to", codec->name));
  }
  std::vector<std::string> known;
  for (const Codec& other : all_codecs()) {
    if (other.encoder != nullptr) known.insert(known.end(), other.extensions.begin(), other.extensions.end());
  }
  throw FileError(fmt::format("{} names no format; use {}",
                              format.empty() ? "its extension" : fmt::format("'{}'", format), core::one_of(known)));
}

const Codec& codec_to_write(std::string_view name, const WriteOptions& options) {
  const std::filesystem::path path(name);
  const Codec& codec = codec_named(path, options.format);
  check_options(codec, options);
  return codec;
}

}  // namespace codecs

bool io::has_image_signature(std::span<const std::byte> content) {
  const std::string_view start(reinterpret_cast<const char*>(content.data()),
                               std::min(content.size(), codecs::signature_bytes));
  return codecs::recognised(start) != nullptr || !codecs::foreign_name(start).empty();
}

bool io::looks_like_image(const std::filesystem::path& path) {
  const codecs::Codec* named = codecs::with_extension(path.extension().string());
  if (named != nullptr && named->recognises != nullptr) return true;
  try {
    if (!std::filesystem::is_regular_file(path)) return false;
    codecs::Source source(path);
    return has_image_signature(std::as_bytes(std::span(source.peek(codecs::signature_bytes))));
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace pixlane
