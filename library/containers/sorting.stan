// Sorting, ranks and quantiles.

// Equal elements keep their order, and NaN comes last.
array[] int sorting_order__(T x, int descending) {
  array[size(x)] int order;
  routine__("sort_indices", 1, order, value__(x), descending);
  return order;
}

T sorted__(T x, int descending) {
  check_each_not_nan__(x, "An element");
  return x[sorting_order__(x, descending)];
}

array[] int sort_indices_asc(array[] int x) { return sorting_order__(x, 0); }
array[] int sort_indices_asc(array[] real x) { return sorting_order__(x, 0); }
array[] int sort_indices_asc(vector x) { return sorting_order__(x, 0); }
array[] int sort_indices_asc(row_vector x) { return sorting_order__(x, 0); }

array[] int sort_indices_desc(array[] int x) { return sorting_order__(x, 1); }
array[] int sort_indices_desc(array[] real x) { return sorting_order__(x, 1); }
array[] int sort_indices_desc(vector x) { return sorting_order__(x, 1); }
array[] int sort_indices_desc(row_vector x) { return sorting_order__(x, 1); }

array[] int sort_asc(array[] int x) { return sorted__(x, 0); }
array[] real sort_asc(array[] real x) { return sorted__(x, 0); }
vector sort_asc(vector x) { return sorted__(x, 0); }
row_vector sort_asc(row_vector x) { return sorted__(x, 0); }

array[] int sort_desc(array[] int x) { return sorted__(x, 1); }
array[] real sort_desc(array[] real x) { return sorted__(x, 1); }
vector sort_desc(vector x) { return sorted__(x, 1); }
row_vector sort_desc(row_vector x) { return sorted__(x, 1); }

int rank(vector x, int s) {
  real pivot = x[s];
  return sum_of__(size(x), i, x[i] < pivot);
}

int rank(row_vector x, int s) { return rank(x', s); }
int rank(array[] real x, int s) { return rank(to_vector(x), s); }

// Interpolates linearly between the order statistics (Hyndman and Fan's type 7).
real quantile_of_sorted__(vector x, real p) {
  check_probability__(p, "The probability");
  if (size(x) == 0) return 0;
  real position = (size(x) - 1) * min__(max__(p, 0.0), 1.0);
  int below = to_int__(position);
  real fraction = position - below;
  return fraction > 0 ? (1 - fraction) * x[below + 1] + fraction * x[below + 2] : x[below + 1];
}

real quantile(data vector x, data real p) { return quantile_of_sorted__(sort_asc(x), p); }
real quantile(data row_vector x, data real p) { return quantile(x', p); }
real quantile(data array[] real x, data real p) { return quantile(to_vector(x), p); }

array[] real quantile(data vector x, data array[] real p) {
  vector[size(x)] sorted = sort_asc(x);
  return array_of__(size(x) == 0 ? 0 : size(p), k, quantile_of_sorted__(sorted, p[k]));
}

array[] real quantile(data row_vector x, data array[] real p) { return quantile(x', p); }
array[] real quantile(data array[] real x, data array[] real p) { return quantile(to_vector(x), p); }
