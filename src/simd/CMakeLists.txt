add_library(tensorwire_simd OBJECT dispatch.cc scalar/kernels.cc)
tensorwire_library_code(tensorwire_simd)
