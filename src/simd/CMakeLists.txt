# The object library tensorwire_simd.
