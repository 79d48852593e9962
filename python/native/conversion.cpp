// Converting from files to files, without the GIL.
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <set>

#include "pixlane/pixlane.hpp"
#include "python/native/bindings.hpp"
#include "support/printable.hpp"

namespace pixlane::python {
namespace {

// A file's path, what `{dir}` stands for, and its own output or nothing.
using Placed = std::tuple<nb::bytes, nb::bytes, nb::bytes>;

InputFile input_of(const Placed& file) {
  const auto& [path, subfolder, output] = file;
  return {.path = string_of(path), .subfolder = string_of(subfolder), .output = string_of(output)};
}

Placed placed(const InputFile& input) {
  return {bytes_of(input.path), bytes_of(input.subfolder), bytes_of(input.output)};
}

nb::tuple find_inputs(const std::vector<nb::bytes>& names, bool recursive) {
  std::vector<std::string> paths(names.size());
  std::ranges::transform(names, paths.begin(), string_of);
  Notices notices;
  FoundFiles found;
  without_gil(Repeat::never,
              [&] { found = find_files(paths, {.recursive = recursive, .notice = notices.listener()}); });
  nb::list failures;
  for (const std::string& failure : found.failures) failures.append(text_of(failure));
  nb::list files;
  for (const InputFile& input : found.files) files.append(placed(input));
  return nb::make_tuple(files, failures, notices.take());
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

// Gives each file's output and error, and the notices.
nb::tuple convert_all(const CountingEngine& engine, const Pipeline& pipeline, const std::vector<Placed>& files,
                      const std::vector<std::pair<std::string, nb::bytes>>& patterns, const ReadOptions& reading,
                      const WriteOptions& writing, const NamedArrays& further, std::uint64_t memory,
                      std::optional<int> page) {
  std::vector<InputFile> inputs(files.size());
  std::ranges::transform(files, inputs.begin(), input_of);
  std::vector<NamedOutput> outputs;
  for (const auto& [result, pattern] : patterns) outputs.push_back({result, string_of(pattern)});
  Notices notices;
  BatchOptions options{.reading = reading,
                       .writing = writing,
                       .page = page,
                       .make_folders = true,
                       .files_at_once = engine.get().options().threads,
                       .notice = notices.listener(),
                       .memory = memory};
  options.reading.notice = notices.listener();
  options.with = views_of(further);
  std::vector<FileResult> results;
  without_gil(Repeat::never,
              [&] { results = FileBatch(std::move(inputs), outputs, options).convert(engine.get(), pipeline); });
  nb::list outcomes;
  for (const FileResult& result : results)
    outcomes.append(nb::make_tuple(bytes_of(result.output), text_of(result.error)));
  return nb::make_tuple(outcomes, notices.take());
}

}  // namespace

void bind_conversion(nb::module_& module) {
  module.def("find_inputs", &find_inputs);
  module.def("name_outputs", &name_outputs, nb::arg(), nb::arg(), nb::arg().none());
  module.def("convert", &convert_all, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().none());
}

}  // namespace pixlane::python
