#include <quantiler/backends/tosa/export_integers.h>
#include <quantiler/backends/tosa/export_random.h>
#include <quantiler/backends/tosa/random_samples.h>
#include <quantiler/backends/tosa/random_words.h>
#include <quantiler/ir/ops/random/philox.h>

namespace quantiler::tosa {
namespace {

Carried codes_on_line(const RandomCodes& op, const Carried& samples) {
  const LinearMap& line = op.linear;
  const Carried unshifted = samples * line.slope + line.intercept;
  Carried codes = unshifted >> line.shift;
  if (line.margin > 0) {
    const Carried fraction = (unshifted + line.margin) & ((int64_t{1} << line.shift) - 1);
    codes = choose(is_less(fraction, like(samples, 2 * line.margin)),
                   rounded_after(line.steps, samples, op.bits) + op.to.zero_point(), codes);
  }
  return clamped(codes, line.min, line.max);
}

/// How many thresholds are at most each sample, by a binary search.
Term stairs_of(const Term& thresholds, const Carried& samples) {
  Carried stairs = like(samples, 0);
  for (int64_t candidates = thresholds.size() + 1; candidates > 1; candidates -= candidates / 2) {
    const int64_t half = candidates / 2;
    const Term probes = (stairs + (half - 1)).low;
    const Carried threshold = unsigned_word(gather(thresholds, reshape(probes, {probes.size()})));
    stairs = choose(is_less(samples, threshold), stairs, stairs + half);
  }
  return stairs.low;
}

Carried export_codes(const RandomCodes& op, const Site& site) {
  const int64_t count = site.result().size();
  const Carried samples = samples_of(op, site.operands, count);
  const size_t tables = op.generator.state_operands();
  const Term codes = op.map == CodeMap::linear
                         ? stored(codes_on_line(op, samples), op.to.storage(), {count}).low
                         : gather(site[tables + 1].low, broadcast_to(stairs_of(site[tables].low, samples), {count}));
  return reshape(codes, site.result().shape());
}

Carried export_bits(const RandomBits& op, const Site& site) {
  return reshape(stream_words(op.generator, site.operands, site.result().size()), site.result().shape());
}

template <typename Draw>
Carried refuse_floats(const Draw& op, const Site& /*site*/) {
  fail(
      "the draw writes {} values, and TOSA's integer profile has no floats; quantize them (a QuantizeLinear after the "
      "draw) or draw integer words, or export the program as C",
      to_string(op.dtype));
}

}  // namespace

void add_random_exporters(Exporters& exporters) {
  exporters.add(export_codes);
  exporters.add(export_bits);
  exporters.add(export_threefry_next);
  exporters.add(export_fold_in);
  exporters.add(refuse_floats<RandomValues>);
  exporters.add(refuse_floats<PhiloxUniform>);
}

}  // namespace quantiler::tosa
