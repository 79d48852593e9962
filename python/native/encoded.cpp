// Image files and their bytes, as Python gives them.
#include "python/native/encoded.hpp"

#include <algorithm>

#include "python/native/bindings.hpp"

namespace pixlane::python {
namespace {

std::vector<ImageSpec> specs_in(const Files& files, const CountingEngine& engine) {
  std::vector<SourceInfo> all;
  without_gil(Repeat::never, [&] { all = engine.get().info(files.images()); });
  std::vector<ImageSpec> specs(all.size());
  std::ranges::transform(all, specs.begin(), &SourceInfo::spec);
  return specs;
}

// Each run of files of one format: how many it has, and the first one's size.
std::vector<std::pair<std::size_t, ImageSpec>> runs_of(const Files& files, const CountingEngine& engine) {
  std::vector<std::pair<std::size_t, ImageSpec>> runs;
  for (const ImageSpec& spec : specs_in(files, engine)) {
    if (runs.empty() || runs.back().second.format != spec.format) runs.emplace_back(0, spec);
    ++runs.back().first;
  }
  return runs;
}

nb::list pixels_of(const Files& files, const CountingEngine& engine) {
  std::vector<Image> images;
  without_gil(Repeat::never, [&] { images = engine.get().run(Pipeline(), files.images()); });
  nb::list arrays;
  for (Image& image : images) arrays.append(to_numpy(std::move(image)));
  return arrays;
}

}  // namespace

File::File(nb::handle given) {
  if (nb::isinstance<nb::tuple>(given)) {
    const auto name = nb::cast<nb::bytes>(given[0]);
    path_.emplace(std::string_view(name.c_str(), name.size()));
  } else if (PyObject_GetBuffer(given.ptr(), &buffer_, PyBUF_SIMPLE) != 0) {
    throw nb::python_error();
  }
}

Files::Files(const nb::list& given, std::optional<std::uint64_t> max_pixels, bool keeps_integers) {
  images_.reserve(given.size());
  for (const nb::handle each : given) {
    const auto keep = [this, index = files_.size()](const std::string& message) {
      const std::scoped_lock lock(mutex_);
      notices_.emplace_back(index, message);
    };
    files_.emplace_back(each).visit([&](const auto& from) {
      images_.emplace_back(from,
                           ReadOptions{.max_pixels = max_pixels, .notice = keep, .type = type_for(keeps_integers)});
    });
  }
}

nb::list Files::take_notices() {
  std::ranges::stable_sort(notices_, {}, [](const auto& notice) { return notice.first; });
  nb::list texts;
  for (const auto& [index, message] : std::exchange(notices_, {}))
    texts.append(text_of(files_.size() > 1 ? "image " + std::to_string(index) + ": " + message : message));
  return texts;
}

void bind_encoded(nb::module_& module) {
  nb::class_<Files>(module, "Files")
      .def(nb::init<const nb::list&, std::optional<std::uint64_t>, bool>(), nb::arg(), nb::arg().none(), nb::arg())
      .def("specs", &specs_in)
      .def("runs", &runs_of)
      .def("pixels", &pixels_of)
      .def("take_notices", &Files::take_notices);
  module.def("has_image_signature", [](const nb::bytes& bytes) {
    return has_image_signature(std::as_bytes(std::span(bytes.c_str(), bytes.size())));
  });
}

}  // namespace pixlane::python
