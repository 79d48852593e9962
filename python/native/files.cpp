// Reading, writing and converting image files, without the GIL.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <set>

#include "pixlane/pixlane.hpp"
#include "python/native/bindings.hpp"
#include "python/native/encoded.hpp"
#include "support/printable.hpp"

namespace pixlane::python {
namespace {

using Path = std::filesystem::path;

class Notices {
 public:
  // A video is read on one thread and written on another, and either may call it.
  [[nodiscard]] auto listener() {
    return [this](const std::string& message) {
      const std::lock_guard lock(mutex_);
      messages_.push_back(message);
    };
  }
  [[nodiscard]] nb::list list() const {
    nb::list texts;
    for (const std::string& message : messages_) texts.append(text_of(message));
    return texts;
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> messages_;
};

nb::tuple read_file(nb::handle given, std::optional<int> page, bool all, bool orient,
                    std::optional<std::uint64_t> max_pixels, int shrink, bool keeps_integers) {
  const File file(given);
  Notices notices;
  std::vector<Image> pages;
  without_gil(Repeat::never, [&] {
    const ReadOptions options{.orient = orient,
                              .max_pixels = max_pixels,
                              .notice = notices.listener(),
                              .shrink = shrink,
                              .type = type_for(keeps_integers)};
    file.visit([&](const auto& from) {
      if (all) {
        pages = read_pages(from, options);
      } else {
        pages.push_back(page ? read_page(from, *page, options) : read(from, options));
      }
    });
  });
  if (std::ranges::any_of(pages, [](const Image& image) { return image.format().is_bands(); })) {
    notices.listener()(core::printable("'" + file.path().value_or("<bytes>").native() +
                                       "': it has bands that are neither colours nor alpha; " +
                                       "give color=\"bands\" when you run or write it"));
  }
  nb::list arrays;
  for (Image& image : pages) arrays.append(to_numpy(std::move(image)));
  return nb::make_tuple(arrays, notices.list());
}

void write_file(const Path& path, const std::vector<const Arrays*>& arrays, int quality,
                const std::string& compression) {
  without_gil(Repeat::never,
              [&] { write_pages(path, joined(arrays), {.quality = quality, .compression = compression}); });
}

void write_columns(const Path& path, const std::vector<std::string>& names,
                   const nb::ndarray<const double, nb::c_contig, nb::device::cpu>& cells) {
  without_gil(Repeat::never, [&] { write_table(path, Table(names, {cells.data(), cells.size()})); });
}

nb::bytes encode_arrays(const std::string& format, const std::vector<const Arrays*>& arrays, int quality,
                        const std::string& compression) {
  std::vector<std::byte> bytes;
  without_gil(Repeat::safely,
              [&] { bytes = encode_pages(joined(arrays), format, {.quality = quality, .compression = compression}); });
  return nb::bytes(bytes.data(), bytes.size());
}

// A file's path, what `{dir}` stands for, and its own output or nothing.
using Placed = std::tuple<nb::bytes, nb::bytes, nb::bytes>;

std::string string_of(const nb::bytes& name) { return {name.c_str(), name.size()}; }
nb::bytes bytes_of(const std::string& name) { return nb::bytes(name.data(), name.size()); }

InputFile input_of(const Placed& file) {
  const auto& [path, subfolder, output] = file;
  return {.path = string_of(path), .subfolder = string_of(subfolder), .output = string_of(output)};
}

Placed placed(const InputFile& input) {
  return {bytes_of(input.path), bytes_of(input.subfolder), bytes_of(input.output)};
}

nb::tuple find_inputs(const std::vector<nb::bytes>& names) {
  std::vector<std::string> paths(names.size());
  std::ranges::transform(names, paths.begin(), string_of);
  Notices notices;
  FoundFiles found;
  without_gil(Repeat::never, [&] { found = find_files(paths, {.notice = notices.listener()}); });
  std::ranges::for_each(found.failures, notices.listener());
  nb::list files;
  for (const InputFile& input : found.files) files.append(placed(input));
  return nb::make_tuple(files, notices.list());
}

// Refuses clashes, and gives each file with its output.
nb::list name_outputs(const std::vector<Placed>& files, const nb::bytes& output,
                      std::optional<std::uint64_t> max_pixels) {
  std::vector<InputFile> inputs(files.size());
  std::ranges::transform(files, inputs.begin(), input_of);
  const std::string pattern = string_of(output);
  std::optional<FileBatch> batch;
  without_gil(Repeat::never,
              [&] { batch = FileBatch(std::move(inputs), pattern, {.reading = {.max_pixels = max_pixels}}); });
  nb::list named;
  std::set<std::string> taken;
  for (const InputFile& input : batch->inputs()) {
    const std::string name = batch->output_of(input);
    if (!taken.insert(name).second)
      throw FileError("workers cannot gather their tables in " + core::in_quotes(name) +
                      "; put {stem} in the output's name");
    named.append(nb::make_tuple(placed(input), bytes_of(name)));
  }
  return named;
}

nb::tuple convert_file(const CountingEngine& engine, const Pipeline& pipeline, const Placed& file,
                       const nb::bytes& output, int quality, const std::string& compression,
                       std::optional<std::uint64_t> max_pixels) {
  const InputFile input = input_of(file);
  const std::string pattern = string_of(output);
  Notices notices;
  FileResult result;
  without_gil(Repeat::never, [&] {
    const FileBatch batch({input}, pattern,
                          {.reading = {.max_pixels = max_pixels, .notice = notices.listener()},
                           .writing = {.quality = quality, .compression = compression},
                           .make_folders = true,
                           .notice = notices.listener()});
    result = batch.convert(engine.get(), pipeline).at(0);
  });
  return nb::make_tuple(text_of(result.error), notices.list());
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("read", &read_file, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
  module.def("write", &write_file);
  module.def("write_columns", &write_columns);
  module.def("encode", &encode_arrays);
  module.def("find_inputs", &find_inputs);
  module.def("name_outputs", &name_outputs, nb::arg(), nb::arg(), nb::arg().none());
  module.def("convert", &convert_file, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none());
}

}  // namespace pixlane::python
