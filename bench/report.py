#!/usr/bin/env python3
"""Runs the benchmarks of a build, and prints one table of ratios.

The exit status is 1 if a benchmark failed or gave a wrong result. A missed target is only shown.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True

import chart  # noqa: E402
from results import Row, rows_of, worst_rows  # noqa: E402

RIVALS = ("protobuf", "protozero")
LIBRARIES = ("protobuf", "protozero", "xsimd", "Eigen")
HEADINGS = ("Workload", "Ours", *RIVALS, "Copies", "Target", "Measured", "Met")
# The rows that are measured again with AVX2, which most machines run, if the CPU has a wider set.
KERNEL_ROWS = ("varints/", "regular varints/", "conversions/", "every pair/", "images/")
# The geometric means to reach, as times protobuf's speed.
VARINT_TARGETS = {"avx512": {"decode": 32, "encode": 28}, "avx2": {"decode": 17, "encode": 16}}


def cpu_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def run_program(program: Path, pattern: str, kernels: str | None = None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "results.json"
        command = [str(program), f"--benchmark_filter={pattern}", f"--benchmark_out={output}"]
        environment = {**os.environ, "TENSORWIRE_KERNELS": kernels} if kernels else None
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            lines = []
            for line in process.stdout or []:
                lines.append(line)
                if sys.stderr.isatty() and "/iterations:" in line:
                    name = line.partition("/iterations:")[0]
                    print(f"\r\033[K{name}", end="", file=sys.stderr, flush=True)
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        if process.returncode != 0:
            sys.exit(f"{''.join(lines[-10:])}{program} ended with status {process.returncode}")
        # A program writes nothing if the filter matches none of its rows.
        written = output.read_text() if output.exists() else ""
        return dict(json.loads(written or '{"context": {}, "benchmarks": []}'))


def measure(build: Path, pattern: str) -> dict[str, Any]:
    folder = build / "bench"
    programs = sorted(folder.glob("*_bench"), key=lambda path: path.name != "tensorwire_bench")
    if not programs:
        sys.exit(f"{folder} has no benchmark; `make bench` builds and runs them")
    print("Measuring; the whole table takes a few minutes.", file=sys.stderr)
    context = {"cpu": cpu_name(), "libc": " ".join(platform.libc_ver())}
    benchmarks = []
    for program in programs:
        results = run_program(program, pattern)
        context = results["context"] | context
        benchmarks += results["benchmarks"]
    names = [run["name"].partition("/iterations:")[0] for run in benchmarks]
    again = [name for name in names if name.startswith(KERNEL_ROWS)]
    with_avx2 = []
    if again and context.get("kernels") == "avx512":
        with_avx2 = run_program(programs[0], f"^({'|'.join(again)})/", "avx2")["benchmarks"]
    return {"context": context, "benchmarks": benchmarks, "with_avx2": with_avx2}


def duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("us", 1e3)):
        if nanoseconds >= 0.9995 * size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.3g} ns"


def ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.{1 if value >= 10 else 2}f}x"


def target(row: Row) -> str:
    if row.at_least:
        return f"{row.limit:g}x {row.measure}"
    if row.baseline is None:
        return f"no {row.measure}"
    subject = "" if row.measure == "ours" else f"{row.measure} "
    return f"{subject}<= {row.limit:g}x {row.baseline}"


def title(row: Row) -> str:
    return row.name.replace("/", " ", 1).replace("/", ": ")


def cells(row: Row, is_first_target: bool) -> list[str]:
    measured = ratio(row.value) if row.baseline else f"{row.value:g}"
    if row.variant:
        measured += f" ({row.variant})"
    verdict = [target(row), measured, "yes" if row.met else "NO"]
    if not row.has_target:
        verdict = ["none", "", ""]
    if not is_first_target:
        return [""] * (len(HEADINGS) - len(verdict)) + verdict
    speedups = [ratio(row.speedup(rival)) for rival in RIVALS]
    return [
        title(row),
        duration(row.counters["ours"]),
        *speedups,
        "" if row.copies is None else f"{row.copies:.2f}",
        *verdict,
    ]


def markdown(lines: list[list[str]]) -> str:
    """A table, with its headings first, that also reads well in a terminal."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def table(rows: Sequence[Row]) -> str:
    body = [cells(row, i == 0 or rows[i - 1].name != row.name) for i, row in enumerate(rows)]
    return markdown([list(HEADINGS), *body])


def pair_matrix(runs: Sequence[dict[str, Any]], encoding: str) -> str:
    """The copies that each conversion takes, from the dtype of a line to that of a column."""
    copies = {}
    for run in runs:
        if run["name"].startswith(f"every pair/{encoding}@") and not run.get("error_occurred"):
            for row in rows_of(run):
                source, _, wanted = row.variant.partition(" to ")
                copies[source, wanted] = f"{row.copies:.1f}"
    dtypes = list(dict.fromkeys(dtype for pair in copies for dtype in pair))
    body = [[source, *(copies.get((source, to), "") for to in dtypes)] for source in dtypes]
    return markdown([[f"Copies from {encoding}", *dtypes], *body]) if copies else ""


def sections(runs: Sequence[dict[str, Any]], kernels: str) -> list[str]:
    rows = worst_rows(runs)
    matrices = [pair_matrix(runs, encoding) for encoding in ("raw", "typed")]
    return [table(rows), *matrices, baseline_forms(rows), summary(rows, kernels)]


def summary(rows: Sequence[Row], kernels: str) -> str:
    verdicts = [row.met for row in rows if row.has_target]
    lines = [f"{sum(verdicts)} of {len(verdicts)} targets met."]
    for direction in ("decode", "encode"):
        prefix = f"varints/{direction}/"
        found = [row for row in rows if row.name.startswith(prefix) and row.at_least]
        if not found:
            continue
        speedups = [row.value for row in found]
        goal = VARINT_TARGETS.get(kernels, {}).get(direction)
        copies = statistics.geometric_mean(row.copies or 1 for row in found)
        lines.append(
            f"Varint {direction}: geometric mean {ratio(statistics.geometric_mean(speedups))} "
            f"protobuf{f' (target {goal}x)' if goal else ''}, least {ratio(min(speedups))}; "
            f"{copies:.1f} copies."
        )
    return "\n".join(lines)


def baseline_forms(rows: Sequence[Row]) -> str:
    """For whole messages, where they differ most: each form of protobuf's time divided by ours."""
    lines = {}
    for row in rows:
        forms = [name for name in row.counters if name.startswith("protobuf@")]
        figures = [f"{name.partition('@')[2]} {ratio(row.speedup(name))}" for name in forms]
        if forms and row.name.startswith("messages/"):
            lines[row.name] = f"{title(row)}: {', '.join(figures)}"
    return "\n".join(lines.values())


def describe(context: dict[str, str]) -> str:
    libraries = [f"{name} {context[name]}" for name in LIBRARIES if name in context]
    return (
        f"CPU: {context['cpu']}; kernels: {context.get('kernels', 'unknown')}\n"
        f"Compiler: {context.get('compiler', 'unknown')}\n"
        f"Libraries: {', '.join([*libraries, context['libc']])}\n"
        "A rival's column is its time divided by ours, for the fastest of its forms.\n"
        "Copies is our time divided by that of one memcpy.\n"
        "Of several variants of a row, the worst is shown."
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a build folder, or a file that --json wrote")
    parser.add_argument("--filter", default=".", metavar="REGEX", help="run only matching rows")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the measurements")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="write the bar chart")
    parser.add_argument(
        "--saved-model", type=Path, metavar="FILE", help="use in place of the generated SavedModel"
    )
    options = parser.parse_args()
    if options.saved_model:
        os.environ["TENSORWIRE_BENCH_SAVED_MODEL"] = str(options.saved_model)

    if options.source.is_file():
        results = json.loads(options.source.read_text())
    else:
        results = measure(options.source, options.filter)
    if not results["benchmarks"]:
        sys.exit(f"no row matches {options.filter!r}")
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")

    context, rows = results["context"], worst_rows(results["benchmarks"])
    parts = [describe(context), *sections(results["benchmarks"], context.get("kernels", ""))]
    with_avx2 = results.get("with_avx2", [])
    if with_avx2:
        parts += ["With TENSORWIRE_KERNELS=avx2:", *sections(with_avx2, "avx2")]
    print(*filter(None, parts), sep="\n\n")
    if options.svg:
        caption = (
            f"262,144 values, whole call. {context['cpu']}, {context['kernels']} kernels, "
            f"protobuf {context['protobuf']}."
        )
        options.svg.write_text(chart.draw(rows, caption))

    failures = [run for run in results["benchmarks"] + with_avx2 if run.get("error_occurred")]
    for run in failures:
        print(f"{run['name']} failed: {run['error_message']}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
