set(records records/events.cc records/features.cc records/listing.cc)
