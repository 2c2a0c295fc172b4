// The library's options, from the dictionaries that the Python layer has checked and filled in.
// A callback refers to its Python object without owning it, so none may outlive the call that was given it.
#pragma once

#include <quantiler/rewrite/apply_rules.h>
#include <quantiler/tools/driver/accuracy.h>
#include <quantiler/tools/driver/data.h>
#include <quantiler/tools/driver/edits.h>
#include <quantiler/tools/driver/progress.h>
#include <quantiler/tools/driver/random.h>
#include <quantiler/tools/driver/runner.h>

#include "casters.h"

namespace quantiler::python {

/// Values by name.
class Options {
 public:
  explicit Options(nb::handle values) : values_(values) {}

  template <typename T>
  T get(const char* name) const {
    return nb::cast<T>(values_[name]);
  }
  std::string text(const char* name) const { return get<std::optional<std::string>>(name).value_or(""); }

  /// From None, a path, or a number of batches and the function that gives each.
  std::optional<driver::Data> data(const char* name) const;
  driver::InputShapes shapes() const;
  driver::RandomOptions random() const;
  driver::EngineOptions engine() const;
  driver::AccuracyOptions accuracy() const;
  driver::Edits edits() const;
  driver::Metric metric() const;
  RuleTrace trace() const;
  /// Also runs Python's signal handlers, so it is set even if the user gave no callback.
  driver::ProgressCallback progress() const;

 private:
  nb::handle borrowed(const char* name) const { return nb::object(values_[name]).ptr(); }

  nb::handle values_;
};

nb::dict to_arrays(const driver::NamedTensors& tensors);

}  // namespace quantiler::python
