#!/usr/bin/env python3
"""check_exports.py PREFIX: its shared libraries export only what its headers declare."""

import re
import subprocess
import sys
from pathlib import Path

PUBLIC = re.compile(r"(?:(?:typeinfo|typeinfo name|vtable) for )?tensorwire::([\w:~]+)")

prefix = Path(sys.argv[1])
headers = [h for h in prefix.glob("include/tensorwire/**/*.h") if not h.name.endswith(".pb.h")]
declared = {
    word for h in headers for word in re.findall(r"\w+", re.sub(r"//.*", "", h.read_text()))
}
# Everything in the library of generated code is public.
libraries = [path for path in prefix.rglob("libtensorwire_*.so") if "protos" not in path.name]
faults = [] if libraries else [f"no shared library under {prefix}"]

for library in libraries:
    command = ["nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library]
    symbols = subprocess.check_output(command, text=True).splitlines()
    print(f"{library.name} exports {len(symbols)} symbols")
    for symbol in symbols:
        name = PUBLIC.match(symbol)
        if name is None or not declared.issuperset(re.findall(r"\w+", name[1])):
            faults.append(f"{library.name} exports {symbol}")

sys.exit("\n".join(faults) or None)
