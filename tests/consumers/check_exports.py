#!/usr/bin/env python3
"""check_exports.py PREFIX: its shared libraries export what its headers declare, and internals.

No function may be in two of them, as it would be if a layer held a copy of the core.
"""

import re
import subprocess
import sys
from pathlib import Path

PUBLIC = re.compile(r"(?:(?:typeinfo|typeinfo name|vtable) for )?tensorwire::([\w:~]+)")
INTERNAL = re.compile(r"tensorwire::(detail|simd)::")

prefix = Path(sys.argv[1])
headers = [h for h in prefix.glob("include/tensorwire/**/*.h") if not h.name.endswith(".pb.h")]
declared = {
    word for h in headers for word in re.findall(r"\w+", re.sub(r"//.*", "", h.read_text()))
}
# Everything in the library of generated code is public.
libraries = [path for path in prefix.rglob("libtensorwire_*.so") if "protos" not in path.name]
faults = [] if libraries else [f"no shared library under {prefix}"]
homes = {}

for library in libraries:
    command = ["nm", "--dynamic", "--defined-only", "--demangle", library]
    symbols = [
        line.split(" ", 2)[1:] for line in subprocess.check_output(command, text=True).splitlines()
    ]
    print(f"{library.name} exports {len(symbols)} symbols")
    for kind, symbol in symbols:
        if kind == "T" and homes.setdefault(symbol, library) != library:
            faults.append(f"{library.name} and {homes[symbol].name} both hold {symbol}")
        if INTERNAL.search(symbol):
            continue
        name = PUBLIC.match(symbol)
        if name is None or not declared.issuperset(re.findall(r"\w+", name[1])):
            faults.append(f"{library.name} exports {symbol}")

sys.exit("\n".join(faults) or None)
