// `ImageReader`.
#include "io/reading/pages.hpp"
#include "io/reading/reader.hpp"

namespace pixlane {
namespace {

using codecs::StoredPage;

template <class From>
std::unique_ptr<codecs::Reader> open_reader(const From& from, std::string_view name, const ReadOptions& options) {
  return codecs::naming("read", name, [&] { return std::make_unique<codecs::Reader>(from, name, options); });
}

}  // namespace

ImageReader::ImageReader(const std::filesystem::path& path, const ReadOptions& options)
    : reader_(open_reader(path, path.native(), options)) {}
ImageReader::ImageReader(std::FILE* stream, std::string_view name, const ReadOptions& options)
    : reader_(open_reader(stream, name, options)) {}
ImageReader::ImageReader(std::span<const std::byte> content, std::string_view name, const ReadOptions& options)
    : reader_(open_reader(content, name, options)) {}
ImageReader::ImageReader(ImageReader&& other) noexcept = default;
ImageReader& ImageReader::operator=(ImageReader&& other) noexcept = default;
ImageReader::~ImageReader() = default;

const std::string& ImageReader::format() const { return reader_->format(); }

int ImageReader::pages() const { return reader_->decoder().pages(); }

PageInfo ImageReader::info(int page) {
  return reader_->with_page(page, [&](StoredPage& own) { return reader_->info(own); });
}

void ImageReader::check_limits(int page) {
  reader_->with_page(page, [&](const StoredPage& own) { reader_->check_limits(own); });
}

void ImageReader::check_readable(int page) {
  reader_->with_page(page, [&](const StoredPage& own) {
    reader_->check_limits(own);
    reader_->decoder().probe();
  });
}

void ImageReader::check_convertible(int page) {
  reader_->with_page(page, [&](const StoredPage& own) {
    reader_->check_convertible(own);
    reader_->decoder().probe();
  });
}

Image ImageReader::read(int page) {
  return reader_->with_page(page, [&](StoredPage& own) { return reader_->read(own); });
}

void ImageReader::read(int page, const ImageView& to) {
  reader_->with_page(page, [&](StoredPage& own) { reader_->read(own, codecs::whole(reader_->info(own).spec), 1, to); });
}

std::vector<Image> ImageReader::read_bands(int page) {
  return reader_->with_page(page, [&](StoredPage& own) { return reader_->read_bands(own); });
}

std::vector<std::vector<int>> ImageReader::stacks(std::string_view axis) {
  return reader_->attempt([&] { return codecs::stacks_along(axis, reader_->decoder().stack_axes(), pages()); });
}

SourceInfo ImageReader::source_info(int page) {
  return reader_->with_page(page, [&](StoredPage& own) { return reader_->source_info(own); });
}

void ImageReader::decode(int page, const Rect& part, int shrink, const ImageView& to) {
  reader_->with_page(page, [&](StoredPage& own) { reader_->read(own, part, shrink, to); });
}

std::span<const std::byte> ImageReader::content(std::vector<std::byte>& room) {
  return reader_->attempt([&] { return reader_->source().all(room); });
}

}  // namespace pixlane
