// Discrete Fourier transforms.

// Transforms each column. The adjoint is the conjugate transform, which is the same with the two parts exchanged.
tuple(matrix, matrix) fourier_parts__(matrix real_parts, matrix imaginary_parts) {
  matrix[rows(real_parts), cols(real_parts)] re = real_parts;
  matrix[rows(re), cols(re)] im = imaginary_parts;
  routine__("fft", 2, re, im);
  @adjoint(re, im) {
    matrix[rows(re), cols(re)] re_bar = adjoint__(re);
    matrix[rows(re), cols(re)] im_bar = adjoint__(im);
    routine__("fft", 2, im_bar, re_bar);
    add_adjoint__(real_parts, re_bar);
    add_adjoint__(imaginary_parts, im_bar);
  }
  return (re, im);
}

complex_matrix column_fft__(complex_matrix Z) {
  auto parts = fourier_parts__(get_real(Z), get_imag(Z));
  return complex__(parts.1, parts.2);
}

complex_vector fft(complex_vector z) { return column_fft__(to_matrix(z))[:, 1]; }
complex_matrix fft2(complex_matrix Z) { return column_fft__(column_fft__(Z)')'; }

complex_vector inv_fft(complex_vector z) { return conj(fft(conj(z))) * inv(size(z)); }
complex_matrix inv_fft2(complex_matrix Z) { return conj(fft2(conj(Z))) * inv(size(Z)); }
