// The tables of builtin options in TFLite's schema: each one's number in the union, and its fields in order of id.
#pragma once

#include <cstdint>

namespace lanewise::detail::tflite::schema {

// clang-format off
struct Add             { enum : std::uint8_t { activation, pot_scale_int16, fields, number = 11 }; };
struct ArgMax          { enum : std::uint8_t { output_type, fields, number = 40 }; };
struct ArgMin          { enum : std::uint8_t { output_type, fields, number = 57 }; };
struct BatchMatMul     { enum : std::uint8_t { adj_x, adj_y, asymmetric, fields, number = 101 }; };
struct Cast            { enum : std::uint8_t { in_type, out_type, fields, number = 37 }; };
struct Concatenation   { enum : std::uint8_t { axis, activation, fields, number = 10 }; };
struct Conv            { enum : std::uint8_t { padding, stride_w, stride_h, activation, dilation_w, dilation_h,
                                               bias_type, fields, number = 1 }; };
struct DepthToSpace    { enum : std::uint8_t { block_size, fields, number = 94 }; };
struct Depthwise       { enum : std::uint8_t { padding, stride_w, stride_h, multiplier, activation, dilation_w,
                                               dilation_h, fields, number = 2 }; };
struct Div             { enum : std::uint8_t { activation, fields, number = 29 }; };
struct FullyConnected  { enum : std::uint8_t { activation, weights_format, keep_num_dims, asymmetric, bias_type, fields,
                                               number = 8 }; };
struct LeakyRelu       { enum : std::uint8_t { alpha, fields, number = 75 }; };
struct Lrn             { enum : std::uint8_t { radius, bias, alpha, beta, fields, number = 13 }; };
struct Lstm            { enum : std::uint8_t { activation, cell_clip, projection_clip, kernel_type, asymmetric, fields,
                                               number = 14 }; };
struct Mul             { enum : std::uint8_t { activation, fields, number = 21 }; };
struct Pack            { enum : std::uint8_t { count, axis, fields, number = 59 }; };
struct Pool            { enum : std::uint8_t { padding, stride_w, stride_h, filter_w, filter_h, activation, fields,
                                               number = 5 }; };
struct Reducer         { enum : std::uint8_t { keep_dims, fields, number = 27 }; };
struct Reshape         { enum : std::uint8_t { new_shape, fields, number = 17 }; };
struct ResizeBilinear  { enum : std::uint8_t { unused_height, unused_width, align_corners, half_pixel_centers, fields,
                                               number = 15 }; };
struct ResizeNearest   { enum : std::uint8_t { align_corners, half_pixel_centers, fields, number = 74 }; };
struct SequenceLstm    { enum : std::uint8_t { activation, cell_clip, projection_clip, time_major, asymmetric, diagonal,
                                               fields, number = 71 }; };
struct Shape           { enum : std::uint8_t { out_type, fields, number = 55 }; };
struct Softmax         { enum : std::uint8_t { beta, fields, number = 9 }; };
struct SpaceToDepth    { enum : std::uint8_t { block_size, fields, number = 19 }; };
struct Split           { enum : std::uint8_t { count, fields, number = 35 }; };
struct SplitV          { enum : std::uint8_t { count, fields, number = 79 }; };
struct Squeeze         { enum : std::uint8_t { axes, fields, number = 30 }; };
struct StridedSlice    { enum : std::uint8_t { begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask,
                                               offset, fields, number = 32 }; };
struct Sub             { enum : std::uint8_t { activation, pot_scale_int16, fields, number = 28 }; };
struct Unpack          { enum : std::uint8_t { count, axis, fields, number = 64 }; };
// clang-format on

}  // namespace lanewise::detail::tflite::schema
