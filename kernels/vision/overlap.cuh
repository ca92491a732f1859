#pragma once

// Intersection over union of two boxes, or of two polygons that do not cross themselves.

#include "kernels/vision/box.cuh"

namespace nvgpu {

// A polygon is the sum of the regions under its edges, each signed by the way that the edge runs.
// So the area that two share is the sum, over pairs of edges, of the area under the lower one.
// Double keeps the terms' cancellation harmless.
template <class A>
struct Edge {
  double x0, y0, x1, y1;

  __device__ Edge(const A* corners, int i, int coordinates)
      : x0(corners[i]),
        y0(corners[i + 1]),
        x1(corners[(i + 2) % coordinates]),
        y1(corners[(i + 3) % coordinates]) {}

  __device__ double height_at(double x) const { return y0 + (y1 - y0) * (x - x0) / (x1 - x0); }
  __device__ double area_under() const { return (x1 - x0) * (y0 + y1) / 2; }

  __device__ double area_under_both(const Edge& other) const {
    const double from = fmax(fmin(x0, x1), fmin(other.x0, other.x1));
    const double to = fmin(fmax(x0, x1), fmax(other.x0, other.x1));
    if (!(from < to)) return 0;
    // The lower line is this one, less how far this one is above the other.
    const double start = height_at(from), end = height_at(to);
    const double a = start - other.height_at(from), b = end - other.height_at(to), top = fmax(a, b);
    const double above = top <= 0 ? 0 : fmin(a, b) >= 0 ? a + b : top * top / fabs(a - b);
    const double area = (to - from) * (start + end - above) / 2;
    return (x0 < x1) == (other.x0 < other.x1) ? area : -area;
  }
};

template <class A>
__device__ __attribute__((noinline)) A polygon_overlap(const A* a, const A* b, int coordinates) {
  double area_a = 0, area_b = 0, shared = 0;
  for (int i = 0; i < coordinates; i += 2) {
    const Edge<A> edge(a, i, coordinates);
    area_a += edge.area_under();
    area_b += Edge<A>(b, i, coordinates).area_under();
    for (int j = 0; j < coordinates; j += 2) shared += edge.area_under_both({b, j, coordinates});
  }
  if (area_a == 0 || area_b == 0) return 0;
  return fabs(shared) / (fabs(area_a) + fabs(area_b) - fabs(shared));
}

// Dense rows of coordinates.
template <class A>
struct Shapes {
  const A* data;
  int coordinates;
  A extra;

  Shapes(Context& ctx, const View& shapes, bool in_pixels)
      : data(elements_as<A>(ctx, shapes)), coordinates(shapes.shape.back()), extra(in_pixels) {}

  __device__ A overlap(int64_t i, int64_t j) const {
    if (coordinates != 4) {
      return polygon_overlap(data + i * coordinates, data + j * coordinates, coordinates);
    }
    const auto* boxes = reinterpret_cast<const Box<A>*>(data);
    return boxes[i].overlap(boxes[j], extra);
  }
};

}  // namespace nvgpu
