// The pages of one file, as the stacks that `project` folds.
#include "python/native/stacks.hpp"

#include "python/native/bindings.hpp"

namespace pixlane::python {

PageStacks::PageStacks(nb::handle given, const std::string& axis, std::optional<std::uint64_t> max_pixels,
                       bool keeps_integers)
    : file_(given) {
  const ReadOptions options{.max_pixels = max_pixels,
                            .notice = [this](const std::string& message) { notices_.push_back(message); },
                            .type = type_for(keeps_integers)};
  without_gil(Repeat::never, [&] {
    file_.visit([&]<class From>(const From& from) {
      if constexpr (std::is_same_v<From, std::filesystem::path>) {
        reader_.emplace(from, options);
      } else {
        reader_.emplace(from, "<bytes>", options);
      }
    });
    stacks_ = reader_->stacks(axis);
  });
}

nb::list PageStacks::take_notices() {
  nb::list texts;
  for (const std::string& message : std::exchange(notices_, {})) texts.append(text_of(message));
  return texts;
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
