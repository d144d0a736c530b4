# Files.
