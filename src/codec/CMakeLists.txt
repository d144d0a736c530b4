# The codec.
