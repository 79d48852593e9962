// `ImageReader`.
#include <algorithm>
#include <array>

#include "io/reading/reader.hpp"

namespace pixlane {
namespace {

using codecs::StoredPage;

template <class From>
std::unique_ptr<codecs::Reader> open_reader(const From& from, std::string_view name, const ReadOptions& options) {
  return codecs::naming("read", name, [&] { return std::make_unique<codecs::Reader>(from, name, options); });
}

std::vector<std::vector<int>> stacks_along(std::string_view axis, const std::optional<StackAxes>& axes, int pages) {
  int length = pages;
  int step = 1;
  if (!axis.empty()) {
    const std::size_t index = axis.size() == 1 ? std::string_view("czt").find(axis[0]) : std::string_view::npos;
    if (index == std::string_view::npos) throw FileError(fmt::format("an axis is z, t or c, not '{}'", axis));
    if (!axes)
      throw FileError("it is no ImageJ hyperstack, and so names no axes; without axis=, all its pages are folded");
    const auto [c, z, t] = *axes;
    const std::string shape = fmt::format("its axes are c={}, z={} and t={}", c, z, t);
    if (std::min({c, z, t}) < 1 || axes->pages() != pages)
      throw FileError(fmt::format("{}, but it has {} page(s)", shape, pages));
    length = std::array{c, z, t}.at(index);
    if (length == 1 && pages > 1) throw FileError(fmt::format("{}, so there is nothing to fold along {}", shape, axis));
    step = std::array{1, c, c * z}.at(index);
  }
  std::vector<std::vector<int>> stacks(pages / length);
  for (int page = 0; page < pages; ++page) stacks[page / (step * length) * step + page % step].push_back(page);
  return stacks;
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
  return reader_->attempt([&] { return stacks_along(axis, reader_->decoder().stack_axes(), pages()); });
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
