"""Signs that a table would give a false score, and the check that stops a run on them."""

from floss.data.audit import audit
from floss.data.table import Table


def check_table(table: Table, regression: bool) -> None:
    """Raise one ValueError that lists every finding, each with the flag that mends it."""
    signs = audit(table.X, table.y, regression, table.groups is not None)
    harmless = ("repeated row", "is empty", "an identifier.")
    findings = [sign for sign in signs if not any(words in sign for words in harmless)]
    if findings:
        listed = "".join(f"\n- {finding}" for finding in findings)
        raise ValueError(
            f"The scores of this table could mislead.{listed}\n"
            "If the table is meant to be as it is, give --meant."
        )
