// What the tests of the C API share: owners of its handles, and views of C++ images.
#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <memory>

#include "pixlane/pixlane.h"
#include "tests/helpers/backends.hpp"
#include "tests/helpers/samples.hpp"

namespace pixlane::test {

#define ASSERT_OK(call) ASSERT_EQ(call, PIXLANE_OK) << pixlane_message()

inline testing::AssertionResult fails(pixlane_status status, pixlane_status expected, std::string_view words) {
  const std::string message = pixlane_message();
  if (status == expected && message.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ": " << message;
}

template <class T>
T sized() {
  T value{};
  value.size = sizeof(T);
  return value;
}

/// `&owned` is where a function puts the handle.
template <class T, void (*Destroy)(T*)>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Owned() { Destroy(handle_); }

  T** operator&() { return &handle_; }
  operator T*() const { return handle_; }  // NOLINT(google-explicit-constructor)

 private:
  T* handle_ = nullptr;
};

using CEngine = Owned<pixlane_engine, pixlane_engine_destroy>;
using CPipeline = Owned<pixlane_pipeline, pixlane_pipeline_destroy>;
using CPlan = Owned<pixlane_plan, pixlane_plan_destroy>;
using CImages = Owned<pixlane_images, pixlane_images_destroy>;
using CTable = Owned<pixlane_table, pixlane_table_destroy>;
using CSource = Owned<pixlane_source, pixlane_source_destroy>;

inline CEngine c_engine(Backend backend = Backend::cpu) {
  const std::string name(to_string(backend));
  auto options = sized<pixlane_engine_options>();
  options.backend = name.c_str();
  CEngine engine;
  EXPECT_EQ(pixlane_engine_create(&options, &engine), PIXLANE_OK) << pixlane_message();
  return engine;
}

inline CPipeline c_pipeline(const char* text) {
  CPipeline pipeline;
  EXPECT_EQ(pixlane_pipeline_create(text, &pipeline), PIXLANE_OK) << pixlane_message();
  return pipeline;
}

inline pixlane_view c_view(const Image& image, const char* name = nullptr) {
  static std::deque<std::string> formats;
  auto view = sized<pixlane_view>();
  view.name = name;
  view.width = image.width();
  view.height = image.height();
  view.format = formats.emplace_back(image.format().name()).c_str();
  view.data = image.view().address(0, 0);
  view.memory = static_cast<pixlane_memory>(image.location().memory);
  return view;
}

inline pixlane_view c_result(const pixlane_images* images, const char* name = nullptr, std::size_t index = 0) {
  auto view = sized<pixlane_view>();
  EXPECT_EQ(pixlane_images_view(images, name, index, &view), PIXLANE_OK) << pixlane_message();
  return view;
}

/// Of a view that has `data` in host memory.
inline ImageView seen(const pixlane_view& view) {
  return {view.data, {view.width, view.height, Format::parse(view.format)}};
}

}  // namespace pixlane::test
