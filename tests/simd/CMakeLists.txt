# Kernel tests.
