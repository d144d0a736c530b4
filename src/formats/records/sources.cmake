set(records records/features.cc records/listing.cc)
