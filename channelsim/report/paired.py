"""Keys that are swept together make one axis of a figure, for which one column stands."""

from dataclasses import replace

from channelsim.core.wording import swept_value
from channelsim.results.stored import Results

_TABLES_ALONG_AXES = "summary", "comparisons", "gains", "break_even"


def axis_columns(results: Results) -> dict[str, list[str]]:
    """Each axis's keys by its column: the first key that tells its rows apart, or else its line."""
    columns = {}
    for keys in results.sweep_axes:
        rows = results.summary[keys].drop_duplicates()
        columns[next((key for key in keys if rows[key].is_unique), ", ".join(keys))] = keys
    return columns


def with_axis_columns(results: Results) -> Results:
    """Add those of the axes' columns that are no key. They hold texts such as "2, 1"."""
    for column, keys in axis_columns(results).items():
        for name in _TABLES_ALONG_AXES:
            if len(table := getattr(results, name)) and column not in table:
                rows = table[keys].itertuples(index=False)
                texts = [", ".join(swept_value(value, 15) for value in row) for row in rows]
                results = replace(results, **{name: table.assign(**{column: texts})})
    return results
