// Reading and writing image files, without the GIL.
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>

#include <algorithm>
#include <cstdint>

#include "pixlane/pixlane.hpp"
#include "python/native/bindings.hpp"
#include "python/native/encoded.hpp"
#include "python/native/metadata.hpp"
#include "support/printable.hpp"
#include "support/resources.hpp"

namespace pixlane::python {
namespace {

using Path = std::filesystem::path;

void make_read_options(ReadOptions* made, bool orient, std::optional<std::uint64_t> max_pixels, int shrink,
                       bool keeps_integers, int level, std::optional<std::array<int, 4>> region, std::vector<int> bands,
                       bool palette_indices, bool no_data_as_nan, bool to_srgb) {
  new (made) ReadOptions{.orient = orient,
                         .max_pixels = max_pixels,
                         .shrink = shrink,
                         .type = type_for(keeps_integers),
                         .level = level,
                         .bands = std::move(bands),
                         .palette_indices = palette_indices,
                         .no_data_as_nan = no_data_as_nan,
                         .to_srgb = to_srgb};
  if (region) made->region = {(*region)[0], (*region)[1], (*region)[2], (*region)[3]};
}

void make_write_options(WriteOptions* made, int quality, std::string compression, int tile, bool pyramid,
                        bool progressive, std::optional<int> subsampling, bool strip, nb::handle metadata) {
  new (made) WriteOptions{.quality = quality,
                          .compression = std::move(compression),
                          .metadata = metadata.is_none() ? Metadata{} : metadata_of(metadata),
                          .tile = tile,
                          .pyramid = pyramid,
                          .progressive = progressive,
                          .strip = strip};
  if (subsampling)
    made->subsampling = subsampling == 420   ? Subsampling::s420
                        : subsampling == 422 ? Subsampling::s422
                                             : Subsampling::s444;
}

std::string about(const Path& file, const std::string& message) {
  return core::printable(fmt::format("'{}': {}", file.native(), message));
}

// The images of each page: one or, if it has many, its bands.
std::vector<std::vector<Image>> read_all(ImageReader& reader, const Path& name, std::optional<int> page, bool all) {
  if (!page && !all && reader.pages() > 1) {
    throw FileError(
        fmt::format("cannot read {}: it has {} pages or frames, where one image is wanted; use read_page or read_pages",
                    core::in_quotes(name), reader.pages()));
  }
  const int first = page.value_or(0);
  const int count = all ? reader.pages() : 1;
  std::vector<int> bands;
  std::uint64_t bytes = 0;
  for (int i = 0; i < count; ++i) {
    const PageInfo info = reader.info(first + i);
    if (bands.emplace_back(info.bands) == 0 && count > 1) reader.check_limits(first + i);
    bytes += info.spec.bytes() * std::max(info.bands, 1);
  }
  if (count > 1)
    core::require_memory<FileError>(bytes, fmt::format("cannot read {}: holding all its pages", core::in_quotes(name)));
  std::vector<std::vector<Image>> pages(count);
  for (int i = 0; i < count; ++i) {
    if (bands[i] > 0) {
      pages[i] = reader.read_bands(first + i);
    } else {
      pages[i].push_back(reader.read(first + i));
    }
  }
  return pages;
}

// Gives the pages, the first one's metadata, and the notices.
nb::tuple read_file(nb::handle given, std::optional<int> page, bool all, ReadOptions options, bool keeps_metadata) {
  const File file(given);
  const Path name = file.name();
  Notices notices;
  options.notice = notices.listener();
  std::vector<std::vector<Image>> pages;
  Metadata metadata;
  without_gil(Repeat::never, [&] {
    ImageReader reader = file.open(options);
    pages = read_all(reader, name, page, all);
    metadata = reader.info(page.value_or(0)).metadata;
  });
  // NaN speaks for itself.
  const Metadata obvious{.no_data = options.no_data_as_nan ? metadata.no_data : std::nullopt};
  for (const std::string& loss : metadata.losses(keeps_metadata ? metadata : obvious))
    options.notice(about(name, loss + "; metadata=True gives it too"));
  const auto has_bands = [](const std::vector<Image>& own) { return own.size() > 1 || own[0].format().is_bands(); };
  if (options.bands.empty() && std::ranges::any_of(pages, has_bands))
    options.notice(
        about(name, "it has bands that are neither colours nor alpha; give color=\"bands\" when you run or write it"));
  nb::list arrays;
  for (std::vector<Image>& images : pages) {
    nb::list own;
    for (Image& image : images) own.append(to_numpy(std::move(image)));
    arrays.append(own);
  }
  return nb::make_tuple(arrays, tuple_of(metadata), notices.take());
}

// With `as_bands`, the images are the bands of one page. Gives the notices.
nb::list write_file(const Path& path, const std::vector<const Arrays*>& arrays, WriteOptions options, bool as_bands) {
  Notices notices;
  without_gil(Repeat::never, [&] {
    const std::vector<ImageView> images = joined(arrays);
    if (as_bands) {
      ImageWriter writer(path, options);
      writer.begin({.spec = images[0].spec(), .metadata = options.metadata, .bands = static_cast<int>(images.size())});
      for (const ImageView& band : images) writer.add_rows(band);
      writer.commit();
    } else {
      write_pages(path, images, options);
      options.pages = static_cast<int>(images.size());
    }
    const Metadata kept =
        options.strip ? options.metadata : ImageWriter(path, options).kept(options.metadata, images[0].format());
    for (const std::string& loss : options.metadata.losses(kept)) notices.listener()(about(path, loss));
  });
  return notices.take();
}

void write_columns(const Path& path, const std::vector<std::string>& names,
                   const nb::ndarray<const double, nb::c_contig, nb::device::cpu>& cells) {
  without_gil(Repeat::never, [&] { write_table(path, Table(names, {cells.data(), cells.size()})); });
}

nb::bytes encode_arrays(const std::string& format, const std::vector<const Arrays*>& arrays,
                        const WriteOptions& options) {
  std::vector<std::byte> bytes;
  without_gil(Repeat::safely, [&] { bytes = encode_pages(joined(arrays), format, options); });
  return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace

void bind_files(nb::module_& module) {
  const auto none = nb::arg().none();
  nb::class_<ReadOptions>(module, "ReadOptions")
      .def("__init__", &make_read_options, nb::arg(), none, nb::arg(), nb::arg(), nb::arg(), none, nb::arg(), nb::arg(),
           nb::arg(), nb::arg());
  nb::class_<WriteOptions>(module, "WriteOptions")
      .def("__init__", &make_write_options, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), none, nb::arg(),
           none);
  module.def("read", &read_file, nb::arg(), none, nb::arg(), nb::arg(), nb::arg());
  module.def("write", &write_file);
  module.def("write_columns", &write_columns);
  module.def("encode", &encode_arrays);
}

}  // namespace pixlane::python
