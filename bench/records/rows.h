#pragma once

namespace tensorwire::bench {

void add_example_rows();
void add_reader_rows();
void add_record_rows();
void add_field_rows();

}  // namespace tensorwire::bench
