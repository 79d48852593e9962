// One call of a pipeline on arrays: finding the sizes of its results, and running it without the GIL.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <list>

#include "pixlane/projection.hpp"
#include "python/native/bindings.hpp"
#include "python/native/encoded.hpp"
#include "python/native/gil.hpp"
#include "python/native/images.hpp"
#include "python/native/stacks.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::python {
namespace {

using ArrayList = std::vector<const Arrays*>;
using NamedLists = std::vector<std::pair<std::string, ArrayList>>;

// A batch runs in pieces of about this long, between which Python's handlers of other signals than Ctrl-C run.
constexpr double piece_ms = 100;
// The first piece is one image, whose time says little about many.
constexpr double most_growth = 16;

// It keeps the Python objects alive that its views point into.
class Call {
 public:
  Call(Pipeline pipeline, const nb::list& inputs, const nb::list& further, const nb::list& values)
      : pipeline_(std::move(pipeline)),
        held_{inputs, further},
        further_(nb::cast<NamedArrays>(further)),
        inputs_(images_of(nb::cast<ArrayList>(inputs))),
        options_{.with = views_of(further_), .values = arguments_of(values), .any_layout = true} {}

  [[nodiscard]] std::size_t size() const { return files_ != nullptr ? files_->images().size() : inputs_.size(); }

  // In place of the inputs.
  void use_files(const Files& files, bool shrink_on_load) {
    files_ = &files;
    options_.shrink_on_load = shrink_on_load;
  }

  // Likewise, for a pipeline that projects.
  void use_pages(PageStacks& stacks, std::size_t index) {
    stacks_ = &stacks;
    pages_ = stacks.pages(index);
    // It stands in for the pages, and is never read.
    static constexpr std::byte nowhere{};
    inputs_ = Images::stack(ImageView(&nowhere, stacks.spec(index)), pages_.size(), 0);
  }

  void add_numbers(const std::string& name, const nb::ndarray<const double, nb::c_contig, nb::device::cpu>& array) {
    options_.each.emplace_back(name, std::vector(array.data(), array.data() + array.size()),
                               std::vector<std::size_t>(array.shape_ptr(), array.shape_ptr() + array.ndim()));
  }

  void add_values(const std::string& name, const nb::list& values) {
    options_.each.emplace_back(name, value_of(values).items());
  }

  void add_images(const std::string& name, const nb::list& arrays) {
    held_.push_back(arrays);
    options_.each.emplace_back(name, images_of(nb::cast<ArrayList>(arrays)));
  }

  // Of every result of the first `count` images. The others are checked too, unless they can only be like those.
  [[nodiscard]] std::vector<ImageSpec> output_specs(const CountingEngine& engine, std::size_t count) const {
    std::vector<ImageSpec> specs;
    if (files_ != nullptr) {
      without_gil(Repeat::safely, [&] { specs = engine.get().output_specs(pipeline_, files_->images(), options_); });
      return specs;
    }
    const Images inputs = options_.each.empty() ? inputs_.slice(0, count) : inputs_;
    const auto find = [&] { specs = engine.get().output_specs(pipeline_, inputs, options_); };
    inputs.size() > 1 ? without_gil(Repeat::safely, find) : find();
    if (inputs.size() > count && !projects(pipeline_)) specs.resize(specs.size() / inputs.size() * count);
    return specs;
  }

  // It gives the tables of objects, which `results` leaves out.
  nb::dict run(const CountingEngine& engine, const NamedLists& results, std::optional<std::uintptr_t> stream) {
    std::vector<NamedImages> outputs;
    for (const auto& [name, arrays] : results) outputs.push_back({name, images_of(arrays)});
    if (stream) options_.stream = reinterpret_cast<CUstream_st*>(*stream);
    // On a GPU, the work is short, or only queued here.
    const bool may_take_long =
        files_ == nullptr && size() > 1 && !stream && engine.get().options().backend != Backend::cuda;
    if (may_take_long && can_run_in_pieces(outputs)) {
      run_in_pieces(engine.get(), outputs);
      return {};
    }
    Tables tables;
    const auto run_all = [&] {
      tables = stacks_ != nullptr  ? fold_pages(engine.get(), outputs)
               : files_ != nullptr ? engine.get().run_into(pipeline_, files_->images(), outputs, options_)
                                   : engine.get().run_into(pipeline_, inputs_, outputs, options_);
    };
    without_gil(Repeat::safely, std::cref(run_all));
    return to_python(std::move(tables));
  }

 private:
  Images images_of(const ArrayList& arrays) {
    return arrays.size() == 1 ? arrays[0]->images() : Images(lists_.emplace_back(joined(arrays)));
  }

  [[nodiscard]] Tables fold_pages(const Engine& engine, const std::vector<NamedImages>& outputs) const {
    Projection projection(engine, pipeline_, pages_.size());
    RunOptions own = options_;
    for (std::size_t index = 0; index < pages_.size(); ++index) {
      for (std::size_t i = 0; i < own.each.size(); ++i) own.each[i] = options_.each[i].slice(index, 1);
      projection.add(stacks_->read(pages_[index]), own);
    }
    return projection.run_into(outputs, options_);
  }

  // Not if the images make one stack, or if a table of objects has no output.
  [[nodiscard]] bool can_run_in_pieces(const std::vector<NamedImages>& outputs) const {
    return !projects(pipeline_) && outputs.size() >= std::max<std::size_t>(pipeline_.results().size(), 1);
  }

  void run_in_pieces(const Engine& engine, const std::vector<NamedImages>& outputs) const {
    without_gil(Repeat::safely, [&] { engine.check(pipeline_, inputs_, outputs, options_); });
    RunOptions options{.with = options_.with, .values = options_.values, .any_layout = true};
    const auto size_at = [&](std::size_t index) { return static_cast<double>(inputs_[index].spec().bytes()); };
    double budget = 0;
    for (std::size_t first = 0, end = 0; first < size(); first = end) {
      double bytes = 0;
      do {
        bytes += size_at(end++);
      } while (end < size() && bytes + size_at(end) <= budget);
      const std::size_t count = end - first;
      options.each.clear();
      for (const Each& each : options_.each) options.each.push_back(each.slice(first, count));
      std::vector<NamedImages> own = outputs;
      for (NamedImages& output : own) output.images = output.images.slice(first, count);
      const core::Stopwatch stopwatch;
      without_gil(Repeat::safely, [&] { engine.run_into(pipeline_, inputs_.slice(first, count), own, options); });
      budget = bytes * std::min(most_growth, piece_ms / std::max(stopwatch.milliseconds(), 1.0));
    }
  }

  Pipeline pipeline_;
  std::vector<nb::list> held_;
  std::list<std::vector<ImageView>> lists_;
  NamedArrays further_;
  Images inputs_;
  const Files* files_ = nullptr;
  PageStacks* stacks_ = nullptr;
  std::vector<int> pages_;
  RunOptions options_;
};

}  // namespace

void bind_calls(nb::module_& module) {
  nb::class_<Call>(module, "Call")
      .def(nb::init<Pipeline, const nb::list&, const nb::list&, const nb::list&>())
      .def("size", &Call::size)
      .def("use_files", &Call::use_files, nb::keep_alive<1, 2>())
      .def("use_pages", &Call::use_pages, nb::keep_alive<1, 2>())
      .def("add_numbers", &Call::add_numbers)
      .def("add_values", &Call::add_values)
      .def("add_images", &Call::add_images)
      .def("output_specs", &Call::output_specs)
      .def("run", &Call::run, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace pixlane::python
