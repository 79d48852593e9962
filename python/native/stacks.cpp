// The pages of one file, as the stacks that `project` folds.
#include "python/native/stacks.hpp"

namespace pixlane::python {

PageStacks::PageStacks(nb::handle given, const std::string& axis, std::optional<std::uint64_t> max_pixels,
                       bool keeps_integers)
    : file_(given) {
  const ReadOptions options{.max_pixels = max_pixels, .notice = notices_.listener(), .type = type_for(keeps_integers)};
  without_gil(Repeat::never, [&] {
    reader_ = file_.open(options);
    stacks_ = reader_->stacks(axis);
  });
}

void bind_stacks(nb::module_& module) {
  nb::class_<PageStacks>(module, "PageStacks")
      .def(nb::init<nb::handle, const std::string&, std::optional<std::uint64_t>, bool>(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg())
      .def("size", &PageStacks::size)
      .def("spec", &PageStacks::spec)
      .def("take_notices", &PageStacks::take_notices);
}

}  // namespace pixlane::python
