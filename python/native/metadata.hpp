// `Metadata` as the nested tuples that python/pixlane/_metadata.py names.
#pragma once

#include <nanobind/nanobind.h>

#include "pixlane/metadata.hpp"

namespace pixlane::python {

nanobind::tuple tuple_of(const Metadata& metadata);
Metadata metadata_of(nanobind::handle fields);

}  // namespace pixlane::python
