#pragma once

#include <memory>
#include <string>

namespace quantiler {

/// Where in the user's model a node or a type came from. Counts for neither equality nor hash.
class Location {
 public:
  struct Place {
    std::shared_ptr<const std::string> file;  ///< Null if there is none.
    int line = 0;                             ///< 0 in a binary file.
    int column = 0;
    std::string node;  ///< The source node's name.
    std::string op;    ///< The source's own word for the op, such as "Gemm".
  };

  Location() = default;
  explicit Location(Place place) : place_(std::make_shared<const Place>(std::move(place))) {}

  bool is_known() const { return place_ != nullptr; }
  /// All empty if the location is not known.
  const Place& place() const;

 private:
  std::shared_ptr<const Place> place_;
};

/// "model.qir:12:3", "model.onnx: Conv 'stem'", or nothing.
std::string to_string(const Location& location);

}  // namespace quantiler
