// Reading, writing and converting image files, without the GIL.
#include <nanobind/stl/filesystem.h>

#include <algorithm>
#include <cstdint>

#include "pixlane/pixlane.hpp"
#include "python/native/bindings.hpp"
#include "support/printable.hpp"

namespace pixlane::python {
namespace {

using Path = std::filesystem::path;

class Notices {
 public:
  [[nodiscard]] auto listener() {
    return [this](const std::string& message) { messages_.push_back(message); };
  }
  [[nodiscard]] nb::list list() const {
    nb::list texts;
    for (const std::string& message : messages_) texts.append(text_of(message));
    return texts;
  }

 private:
  std::vector<std::string> messages_;
};

nb::tuple read_file(const Path& path, std::optional<int> page, bool all, bool orient,
                    std::optional<std::uint64_t> max_pixels) {
  Notices notices;
  std::vector<Image> pages;
  without_gil(Repeat::never, [&] {
    const ReadOptions options{.orient = orient, .max_pixels = max_pixels, .notice = notices.listener()};
    if (all) {
      pages = read_pages(path, options);
    } else {
      pages.push_back(page ? read_page(path, *page, options) : read(path, options));
    }
  });
  if (std::ranges::any_of(pages, [](const Image& image) { return image.format().is_bands(); })) {
    notices.listener()(core::printable("'" + path.native() + "': it has bands that are neither colours nor alpha; " +
                                       "give color=\"bands\" when you run or write it"));
  }
  nb::list arrays;
  for (Image& image : pages) arrays.append(to_numpy(std::move(image)));
  return nb::make_tuple(arrays, notices.list());
}

void write_file(const Path& path, const std::vector<const Images*>& arrays, int quality,
                const std::string& compression) {
  without_gil(Repeat::never,
              [&] { write_pages(path, joined(arrays), {.quality = quality, .compression = compression}); });
}

// Every page goes through, with the metadata that still holds.
nb::list convert_file(const CountingEngine& engine, const Pipeline& pipeline, const Path& from, const Path& to,
                      int quality, const std::string& compression, std::optional<std::uint64_t> max_pixels) {
  Notices notices;
  without_gil(Repeat::never, [&] {
    ImageReader reader(from, {.max_pixels = max_pixels, .notice = notices.listener()});
    std::uint64_t bytes = 0;
    for (int page = 0; page < reader.pages(); ++page) bytes += pipeline.output_spec(reader.info(page).spec).bytes();
    ImageWriter writer(to, {.quality = quality, .compression = compression, .big_tiff = bytes >= big_tiff_bytes});
    for (int page = 0; page < reader.pages(); ++page) {
      const PageInfo info = reader.info(page);
      writer.check(pipeline.output_spec(info.spec));
      const Image result = engine.get().run(pipeline, reader.read(page));
      writer.add(result, info.metadata.after(pipeline, info.spec, result.spec()));
    }
    writer.commit();
  });
  return notices.list();
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("read", &read_file, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("write", &write_file);
  module.def("convert", &convert_file, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none());
}

}  // namespace pixlane::python
