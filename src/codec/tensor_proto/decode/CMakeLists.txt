target_sources(tensorwire_objects PRIVATE
  decode.cc external_data.cc fill.cc fill_strings.cc plan.cc run_plan.cc scan.cc)
