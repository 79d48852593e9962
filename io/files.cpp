// Reading and writing files: choosing the format, and naming the file in every error.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "api/src/atomic_file.hpp"
#include "api/src/views.hpp"
#include "api/src/words.hpp"
#include "io/codec.hpp"
#include "pixlane/io.hpp"

namespace pixlane {
namespace {

using codecs::Codec;
namespace fs = std::filesystem;

const std::vector<Codec>& all_codecs() {
  static const std::vector<Codec> list{codecs::png(), codecs::jpeg(), codecs::pnm(), codecs::npy()};
  return list;
}

template <class Action>
auto naming(std::string_view verb, const fs::path& path, const Action& action) {
  const auto failure = [&](std::string_view cause) {
    return FileError(fmt::format("cannot {} '{}': {}", verb, path.string(), cause));
  };
  try {
    return action();
  } catch (const std::system_error& error) {
    throw failure(error.code().message());
  } catch (const std::bad_alloc&) {
    throw failure("out of memory");
  } catch (const Error& error) {
    throw failure(error.what());
  }
}

// This reads to the end rather than trusting a size, so that pipes work too.
std::string content_of(const fs::path& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  if (!file) throw std::system_error(errno, std::generic_category());
  std::error_code unknown;
  const std::uintmax_t expected = fs::file_size(path, unknown);
  std::string content(unknown ? BUFSIZ : expected + 1, '\0');
  std::size_t size = 0;
  while ((size += std::fread(&content[size], 1, content.size() - size, file.get())) == content.size())
    content.resize(2 * size);
  if (std::ferror(file.get()) != 0) throw std::system_error(errno, std::generic_category());
  content.resize(size);
  return content;
}

const Codec& codec_to_write(const fs::path& path, const ImageSpec& spec) {
  const std::string extension = core::lowercase(path.extension().string());
  std::vector<std::string> known;
  for (const Codec& codec : all_codecs()) {
    known.insert(known.end(), codec.extensions.begin(), codec.extensions.end());
    if (std::ranges::count(codec.extensions, extension) == 0) continue;
    if (const std::string obstacle = codec.obstacle(spec); !obstacle.empty())
      throw FileError(fmt::format("{} cannot hold {}", codec.name, obstacle));
    if (path.has_parent_path() && !fs::is_directory(path.parent_path()))
      throw FileError(fmt::format("there is no folder '{}'", path.parent_path().string()));
    if (fs::is_directory(path)) throw FileError("it is a folder");
    return codec;
  }
  throw FileError(fmt::format("its extension names no format; use {}", core::one_of(known)));
}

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

}  // namespace

Image io::read(const fs::path& path) {
  return naming("read", path, [&] {
    const std::string content = content_of(path);
    if (content.empty()) throw FileError("the file is empty");
    std::vector<std::string> names;
    for (const Codec& codec : all_codecs()) {
      if (codec.recognises(content)) return codec.decode(content);
      names.push_back(codec.name);
    }
    throw FileError(fmt::format("unsupported format: it is not a {} file", core::one_of(names)));
  });
}

void io::check_writable(const fs::path& path, const ImageSpec& spec) {
  naming("write", path, [&] { codec_to_write(path, spec); });
}

void io::write(const fs::path& path, const ImageView& image) {
  naming("write", path, [&] {
    if (image.empty()) throw FileError("the image is a null view");
    const Codec& codec = codec_to_write(path, image.spec());
    ImageView pixels = codec.keeps_order ? image : red_first(image);
    Image packed;
    if (pixels.format().planes() > 1 || pixels.location().memory == Memory::device || !core::has_plain_rows(pixels)) {
      packed = Image({pixels.width(), pixels.height(), {pixels.format().color, pixels.format().type}});
      copy(pixels, packed);
      pixels = packed;
    }
    core::write_atomically(path, [&](std::FILE* file) { codec.encode(pixels, file); });
  });
}

}  // namespace pixlane
