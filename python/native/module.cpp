// The module `pixlane._native`: its errors, sizes and pipelines.
#include <nanobind/stl/array.h>

#include "pixlane/pixlane.hpp"
#include "python/native/bindings.hpp"

namespace pixlane::python {
namespace {

struct Variable {
  Value value;
};

void set_error(const char* type, const std::exception& error) {
  const nb::module_ errors = nb::module_::import_("pixlane._errors");
  PyErr_SetObject(errors.attr(type).ptr(), errors.attr("in_pythons_words")(text_of(error.what())).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const StridesError& error) {
    set_error("StridesError", error);
  } catch (const PipelineError& error) {
    set_error("PipelineError", error);
  } catch (const ImageError& error) {
    set_error("ImageError", error);
  } catch (const BackendError& error) {
    set_error("BackendError", error);
  } catch (const FileError& error) {
    set_error("FileError", error);
  } catch (const Error& error) {
    set_error("Error", error);
  }
}

nb::dict describe(const ParameterInfo& parameter) {
  nb::dict found;
  found["name"] = parameter.name;
  found["kind"] = to_string(parameter.kind);
  found["help"] = parameter.help;
  found["accepts"] = parameter.accepts();
  found["default"] = to_string(parameter.default_value);
  found["required"] = parameter.required;
  found["named_only"] = parameter.named_only;
  found["words"] = parameter.words;
  return found;
}

nb::list describe_stages() {
  nb::list all;
  for (const StageInfo& stage : stages()) {
    nb::list parameters;
    for (const ParameterInfo& parameter : stage.parameters) parameters.append(describe(parameter));
    all.append(nb::make_tuple(stage.name, stage.help, parameters));
  }
  return all;
}

void bind_images(nb::module_& module) {
  nb::class_<ImageSpec>(module, "ImageSpec")
      .def("__init__", [](ImageSpec* spec, int width, int height,
                          std::string_view format) { new (spec) ImageSpec{width, height, Format::parse(format)}; })
      .def_ro("width", &ImageSpec::width)
      .def_ro("height", &ImageSpec::height)
      .def_prop_ro("format", [](const ImageSpec& spec) { return spec.format.name(); })
      .def_prop_ro("color", [](const ImageSpec& spec) { return to_string(spec.format.color); })
      .def_prop_ro("sample_type", [](const ImageSpec& spec) { return to_string(spec.format.type); })
      .def_prop_ro("channels", [](const ImageSpec& spec) { return spec.format.channels(); })
      .def_prop_ro("is_object_table", &ImageSpec::is_object_table)
      .def("as_table",
           [](ImageSpec spec, bool counts) {
             spec.format.type = counts ? SampleType::u64 : SampleType::f64;
             return spec;
           })
      .def_prop_ro("planar", [](const ImageSpec& spec) { return spec.format.layout == Layout::planar; });
  nb::class_<Arrays>(module, "Images").def(nb::init<const nb::list&, std::string_view, const ImageSpec&, bool, bool>());
  module.def("shape_and_type", &shape_and_type);
  module.def("empty_on_gpu", &empty_on_gpu);
}

void bind_pipelines(nb::module_& module) {
  nb::class_<Pipeline>(module, "Pipeline")
      .def("text", &Pipeline::text)
      .def("inputs", &Pipeline::inputs)
      .def("variables", &Pipeline::variables)
      .def("results", &Pipeline::results)
      .def("projects", &projects)
      .def("projected_axis", &projected_axis)
      .def("only", &Pipeline::only)
      .def("with_values",
           [](const Pipeline& pipeline, const nb::list& values) { return pipeline.with_values(arguments_of(values)); })
      .def("transform", [](const Pipeline& pipeline, const ImageSpec& spec,
                           const NamedSpecs& further) { return pipeline.transform(spec, specs_of(further)); })
      .def("converts_colors_of", &Pipeline::converts_colors_of)
      .def("chooses_planar",
           [](const Pipeline& pipeline, const ImageSpec& input, const NamedSpecs& further) -> std::optional<bool> {
             const std::optional<Layout> chosen = pipeline.chosen_layout(input, specs_of(further));
             return chosen ? std::optional(chosen == Layout::planar) : std::nullopt;
           })
      .def("bound_to",
           [](const Pipeline& pipeline, const std::vector<std::string>& names) { return pipeline.bound_to(names); })
      .def("chain", &Pipeline::operator|)
      .def("then", &Pipeline::then)
      .def("output_spec", [](const Pipeline& pipeline, const ImageSpec& spec, const NamedSpecs& further) {
        return pipeline.output_spec(spec, specs_of(further));
      });
  module.def("parse",
             [](std::string_view text, const std::vector<std::string>& names) { return Pipeline::parse(text, names); });
  module.def("input", &input);
  module.def("stage", [](std::string_view name, const nb::list& given) { return stage(name, arguments_of(given)); });
  module.def("output", [](const std::vector<std::pair<std::string, Pipeline>>& given) {
    std::vector<NamedPipeline> results;
    for (const auto& [name, pipeline] : given) results.push_back({name, pipeline});
    return output(results);
  });
  nb::class_<Variable>(module, "Variable")
      .def("__init__", [](Variable* made, std::string_view name) { new (made) Variable{variable(name)}; })
      .def("__repr__", [](const Variable& own) { return "variable('" + own.value.word() + "')"; });
  module.def("stages", &describe_stages);
}

}  // namespace

Value value_of(nb::handle value) {
  if (value.is_none()) return {};
  if (nb::isinstance<Variable>(value)) return nb::cast<const Variable&>(value).value;
  if (nb::isinstance<Pipeline>(value)) return nb::cast<const Pipeline&>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (nb::isinstance<nb::tuple>(value)) return Percent{nb::cast<double>(value[0])};
  if (!nb::isinstance<nb::list>(value)) return nb::cast<double>(value);
  std::vector<Value> items;
  for (const nb::handle item : value) items.push_back(value_of(item));
  return items;
}

std::vector<Argument> arguments_of(const nb::list& pairs) {
  std::vector<Argument> arguments;
  for (const nb::handle each : pairs) arguments.push_back({nb::cast<std::string>(each[0]), value_of(each[1])});
  return arguments;
}

std::vector<NamedSpec> specs_of(const NamedSpecs& further) {
  std::vector<NamedSpec> specs;
  specs.reserve(further.size());
  for (const auto& [name, spec] : further) specs.push_back({name, spec});
  return specs;
}

nb::str text_of(std::string_view message) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace"));
}

}  // namespace pixlane::python

NB_MODULE(_native, module) {
  namespace python = pixlane::python;
  // Python's caches of pipelines and engines may last until the process ends.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::translate);
  module.attr("version") = pixlane::version();
  module.attr("max_side") = pixlane::max_side;
  python::note_main_thread();
  python::bind_images(module);
  python::bind_pipelines(module);
  python::bind_engine(module);
  python::bind_encoded(module);
  python::bind_stacks(module);
  python::bind_calls(module);
  python::bind_files(module);
  python::bind_metadata(module);
  python::bind_conversion(module);
}
