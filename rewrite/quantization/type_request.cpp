#include <quantiler/rewrite/quantization/choose_type.h>
#include <quantiler/rewrite/quantization/type_request.h>

namespace quantiler {
namespace {

// The least scale at which the codes on either side of the zero point cover the range. A side without codes is cut.
float covering_scale(DType storage, int64_t zero_point, const Interval& range) {
  const auto below = static_cast<double>(zero_point - lowest(storage));
  const auto above = static_cast<double>(highest(storage) - zero_point);
  const double scale = std::max(below > 0 ? -range.min / below : 0, above > 0 ? range.max / above : 0);
  return scale > 0 ? static_cast<float>(scale) : type_for_range(storage, range).scale();
}

}  // namespace

TensorAffineType requested_type(const TypeRequest& request, DType storage, const Interval& range) {
  const auto make = [&] {
    if (request.scales.size() > 1) fail("only weights take a scale for each channel; give one number");
    if (!request.scales.empty()) {
      return TensorAffineType::per_tensor(storage, request.scales[0], request.zero_point.value_or(0));
    }
    const Interval covered = request.range.value_or(range);
    if (covered.magnitude() > std::numeric_limits<float>::max()) {
      fail("its range is not known; give a range or a scale as an override, or sample data (--calibrate)");
    }
    if (!request.zero_point) return type_for_range(storage, covered);
    const int64_t zero_point = std::clamp(*request.zero_point, lowest(storage), highest(storage));
    return TensorAffineType::per_tensor(storage, covering_scale(storage, zero_point, covered), *request.zero_point);
  };
  return in_context([&] { return request.origin; }, make);
}

TensorAffineType requested_weight_type(const TypeRequest& request, const TensorAffineType& usual) {
  const DType storage = usual.storage();
  if (request.range || request.scales.size() == 1) return requested_type(request, storage, {});
  const auto make = [&] {
    if (!request.scales.empty()) {
      if (request.scales.size() != usual.scales().size()) {
        fail("{} scales are given for {} channels; give one, or one for each", request.scales.size(),
             usual.scales().size());
      }
      return usual.with_parameters(storage, request.scales, {request.zero_point.value_or(0)});
    }
    if (!request.zero_point) return usual;
    const auto reach = static_cast<double>(highest(storage) - usual.zero_point());
    const int64_t zero_point = std::clamp(*request.zero_point, lowest(storage), highest(storage));
    std::vector<float> scales = usual.scales();
    for (float& scale : scales) scale = covering_scale(storage, zero_point, {-reach * scale, reach * scale});
    return usual.with_parameters(storage, std::move(scales), {*request.zero_point});
  };
  return in_context([&] { return request.origin; }, make);
}

}  // namespace quantiler
