"""A synthetic stand-in with the shape of the paper's table, which is not public."""

import numpy as np
import pandas as pd

SUBJECTS = 31
ROWS_EACH = 20
FEATURES = tuple(f"{camera}_{number}" for camera in ("RGB", "Thermal") for number in range(1, 6))
PLANTED = ("RGB_2", "RGB_4", "Thermal_2", "Thermal_3")


def synthetic_table(seed: int = 0) -> pd.DataFrame:
    """Make a table to try jaxga on, in which four of ten features decide the label.

    It has 20 rows for each of 31 subjects, half of them stressful and half calm. Stress follows
    RGB_2 x Thermal_2 + RGB_4 x Thermal_3 plus noise, so no column says anything on its own. As in
    the table of the paper that jaxga follows, every correlation with the label is under 0.1.

    Parameters
    ----------
    seed : int, default=0
        The seed of the random numbers. A seed gives the same table under every version of NumPy.

    Returns
    -------
    pandas.DataFrame of shape (620, 12)
        The columns are `subject`, `RGB_1` to `RGB_5`, `Thermal_1` to `Thermal_5`, and `label`.

    Examples
    --------
    >>> from jaxga import synthetic_table
    >>> table = synthetic_table()
    >>> X, y = table.drop(columns=["subject", "label"]), table.label
    >>> X.shape, sorted(set(y))
    ((620, 10), ['calm', 'stressful'])
    """
    # The legacy generator's stream is frozen, so the table is the same under every NumPy.
    rng = np.random.RandomState(seed)
    subject = np.repeat(np.arange(SUBJECTS), ROWS_EACH)
    while True:
        habits = 0.3 * rng.standard_normal((SUBJECTS, len(FEATURES)))
        values = (habits[subject] + rng.standard_normal((len(subject), len(FEATURES)))).round(4)
        table = pd.DataFrame(values, columns=list(FEATURES))
        stress = table.RGB_2 * table.Thermal_2 + table.RGB_4 * table.Thermal_3
        stress += 0.6 * rng.standard_normal(len(table))
        stressful = stress > stress.groupby(subject).transform("median")
        if table.corrwith(stressful).abs().max() < 0.1:
            table.insert(0, "subject", [f"S{number + 1:02}" for number in subject])
            return table.assign(label=np.where(stressful, "stressful", "calm"))
