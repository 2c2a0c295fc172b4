#pragma once

#include <quantiler/ir/op.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace quantiler {

/// The ops that a reader can make by name. Copy the built-in registry to add your own.
class OpRegistry {
 public:
  static const OpRegistry& builtin();

  /// Fails if the name is taken.
  void add(const Op& op);
  /// A new op with default attributes, or null.
  std::shared_ptr<Op> make(std::string_view name) const;
  /// In alphabetical order.
  std::vector<std::string> names() const;

 private:
  std::map<std::string, OpRef, std::less<>> ops_;
};

}  // namespace quantiler
