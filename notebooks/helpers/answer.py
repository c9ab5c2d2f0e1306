"""Print a saved run's table, its answer and the path of its report, as `make run` does last."""

import sys
from pathlib import Path

from floss import load_results
from floss.report.tables import short_table
from floss.report.words import verdict

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    results = load_results(folder)
    print(f"\n{short_table(results)}\n\n{verdict(results)}\n\nReport: {folder / 'report.html'}")
