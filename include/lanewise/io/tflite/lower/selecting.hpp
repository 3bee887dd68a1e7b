// The builtins whose data decide how many elements they select.
#pragma once

#include <cstddef>

#include "lanewise/io/tflite/call.hpp"
#include "lanewise/spec/class_nms.hpp"
#include "lanewise/spec/gather.hpp"
#include "lanewise/spec/unique.hpp"

namespace lanewise::detail::tflite {

inline void lower_where(Call& m) { m.out(non_zero_of(m, m.cast(m.in(0), TensorInfo<Bool>()))); }

// The values are listed in the order in which they first appear.
inline void lower_unique(Call& m) {
  const Value x = m.in(0);
  m.require(x.rank() == 1, {"its input has shape ", x.info().shape, "; expected rank 1"});
  const Values found = m.add(Operation::of<UniqueSpec>({.sorted = false}), {m.with_axis(m.built_in(x), 1)});
  if (!m.has_outputs(2)) return;
  m.out(m.add<GatherSpec>({x, counted_rows(m, found[0], found[3])}));
  m.index_out(found[1], 1);
}

inline float soft_sigma_of(Call& m) {
  const auto values = m.builder.constant_of(m.reals(5, "a sigma"), "a sigma").values<float>();
  return m.require(values.size() == 1, {"its sigma has ", values.size(), " values; expected 1"}) ? values[0] : 0;
}

// The inputs are the boxes, their scores, the most to keep, and the thresholds of IoU and of score. The outputs are the
// indices of the kept boxes, padded with zeros to that most, and their count. The soft form, V5, also takes a sigma,
// and gives the kept scores before the count.
template <bool Soft>
void lower_suppression(Call& m) {
  const Value boxes = m.in(0), scores = m.in(1);
  m.require(boxes.rank() == 2 && scores.rank() == 1, {"it has boxes of shape ", boxes.info().shape, " and scores of ",
                                                      scores.info().shape, "; expected ranks 2 and 1"});
  const Dim most = m.builder.bounded_extent(m.dims(2, "limits", 1)[0]);
  m.require(most.most() >= 0, {"its limit is ", most.most()});
  const ClassNmsOptions options{
      .max_per_class = most.largest(), .soft_sigma = Soft ? soft_sigma_of(m) : 0, .inclusive = true};
  const Values kept = m.add(Operation::of<ClassNmsSpec>(options),
                            {m.with_axis(boxes, 0), m.reshape(scores, Dims{1, 1}.then(scores.dims())),
                             m.builder.vector_of({most}), m.in(3), m.in(4)});
  if (!m.has_outputs(Soft ? 3 : 2)) return;
  const Dim rows = extent_of(kept[0], 0);
  const auto padded = [&](const Value& list) { return pad_of(m, m.reshape(list, {rows}), {0}, {most - rows}); };
  m.index_out(padded(slice_of(m, kept[0], 1, 2, 3)));
  if (Soft) m.out(padded(kept[1]), 1);
  m.index_out(m.reshape(kept[2], {}), Soft ? 2 : 1);
}

}  // namespace lanewise::detail::tflite
