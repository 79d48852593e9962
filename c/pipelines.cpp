// The C API's pipelines.
#include "c/handles.hpp"

namespace c = pixlane::c;

pixlane_status pixlane_pipeline_create(const char* text, pixlane_pipeline** pipeline) {
  return c::guarded([&] {
    c::required(pipeline, "pipeline");
    const pixlane::Pipeline parsed = pixlane::Pipeline::parse(c::required(text, "text"));
    *pipeline = new pixlane_pipeline{
        {}, parsed, parsed.text(), c::Names(parsed.inputs()), c::Names(parsed.variables()), c::Names(parsed.results())};
  });
}

void pixlane_pipeline_destroy(pixlane_pipeline* pipeline) { c::destroy(pipeline); }

pixlane_status pixlane_pipeline_describe(const pixlane_pipeline* pipeline, pixlane_pipeline_info* info) {
  return c::guarded([&] {
    const pixlane_pipeline& own = c::opened(pipeline, "pipeline");
    c::write_struct(info,
                    {.size = 0,
                     .text = own.text.c_str(),
                     .inputs = own.inputs.pointers.data(),
                     .input_count = own.inputs.all.size(),
                     .variables = own.variables.pointers.data(),
                     .variable_count = own.variables.all.size(),
                     .results = own.results.pointers.data(),
                     .result_count = own.results.all.size()},
                    "info");
  });
}
