// Reading a file, or its bytes, in one call.
#include "io/reading/pages.hpp"

#include "io/errors.hpp"
#include "io/limits.hpp"

namespace pixlane {

namespace fs = std::filesystem;
using codecs::name_of_bytes;

void codecs::require_one_page(const ImageReader& reader, std::string_view name) {
  naming("read", name, [&] {
    if (reader.pages() == 1) return;
    throw FileError(fmt::format("it has {} pages or frames, where one image is wanted; use read_page or read_pages",
                                reader.pages()));
  });
}

namespace {

Image only_page(ImageReader reader, std::string_view name) {
  codecs::require_one_page(reader, name);
  return reader.read();
}

std::vector<Image> all_pages(ImageReader reader, std::string_view name) {
  std::uint64_t bytes = 0;
  for (int page = 0; page < reader.pages(); ++page) {
    reader.check_limits(page);
    bytes += reader.info(page).spec.bytes();
  }
  codecs::naming("read", name, [&] { codecs::require_memory(bytes, "holding all its pages"); });
  std::vector<Image> pages;
  pages.reserve(reader.pages());
  for (int page = 0; page < reader.pages(); ++page) pages.push_back(reader.read(page));
  return pages;
}

}  // namespace

Image io::read(const fs::path& path, const ReadOptions& options) {
  return only_page(ImageReader(path, options), path.native());
}

Image io::read(std::span<const std::byte> content, const ReadOptions& options) {
  return only_page(ImageReader(content, name_of_bytes, options), name_of_bytes);
}

Image io::read_page(const fs::path& path, int page, const ReadOptions& options) {
  return ImageReader(path, options).read(page);
}

Image io::read_page(std::span<const std::byte> content, int page, const ReadOptions& options) {
  return ImageReader(content, name_of_bytes, options).read(page);
}

std::vector<Image> io::read_pages(const fs::path& path, const ReadOptions& options) {
  return all_pages(ImageReader(path, options), path.native());
}

std::vector<Image> io::read_pages(std::span<const std::byte> content, const ReadOptions& options) {
  return all_pages(ImageReader(content, name_of_bytes, options), name_of_bytes);
}

}  // namespace pixlane
