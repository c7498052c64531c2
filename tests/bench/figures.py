"""How the benchmarks print what they measured."""

from statistics import median


def spread(values, digits):
    return f"{median(values):.{digits}f} [{min(values):.{digits}f}, {max(values):.{digits}f}]"


def table(title, columns, rows):
    print(f"\n{title}")
    for label, cells in {"": columns, **rows}.items():
        print(f"  {label:26}" + "".join(f"{cell:>26}" for cell in cells))


def verdict(what, value, limit):
    print(f"  {'met   ' if value <= limit else 'MISSED'} {what}: {value:.3g} (at most {limit:g})")
