"""Between the user's rows and a network's visible units.

    rows ── parse ─▶ cells ── encode ─▶ units
    rows ◀─ spell ── cells ◀─ decode ── units

*Rows* are spelled as the user spells them. *Cells* are numbers, with a word as its position in the column's list and
NaN for a missing value. Each class in `kinds` takes all four steps for its columns.
"""
